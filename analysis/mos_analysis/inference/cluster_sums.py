"""Counts and sums of ratings by cluster and system, which is all that the jackknife needs."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from .coded import CodedRatings


def counts_and_sums(
    rows: np.ndarray, columns: np.ndarray, values: np.ndarray
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Count and add up the values at each row and column. Both matrices have the same entries."""
    # As one complex number, each value and its count are sorted into place together.
    values = values + 1j
    both = sparse.csr_array((values, (np.asarray(rows, np.int32), np.asarray(columns, np.int32))))
    del values
    return with_entries(both, both.data.imag.copy()), with_entries(both, both.data.real.copy())


def with_entries(matrix: sparse.csr_array, entries: np.ndarray) -> sparse.csr_array:
    """Return a sparse matrix with other values in the same positions."""
    return sparse.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)


@dataclass(frozen=True)
class ClusterSums:
    """What the clusters of one kind, such as the listeners, contribute to each system's mean.

    A residual is a score minus its system's mean, and a cluster's shift is the change in each mean
    when that cluster is left out. Each matrix has a row and a column for each system.
    """

    overlap: np.ndarray  # the number of clusters that have both systems
    shift_totals: np.ndarray  # by system
    shift_products: np.ndarray  # summed over the clusters
    share_products: np.ndarray  # of the clusters' shares of each system's ratings, summed likewise
    # Over the pairs of ratings that share a cluster but not a system: their number, and the sum of
    # the products of their residuals.
    pairs: float
    residual_products: float

    @classmethod
    def of(cls, ratings: CodedRatings, cluster: np.ndarray) -> "ClusterSums":
        """Add up the ratings, given the code of each one's cluster."""
        counts, residuals = counts_and_sums(
            cluster, ratings.system, ratings.score - ratings.means[ratings.system]
        )

        def products(entries: np.ndarray) -> np.ndarray:
            matrix = with_entries(counts, entries)
            is_dense = math.prod(matrix.shape) < 4 * min(matrix.nnz, 10**6)
            return matrix.T @ matrix.toarray() if is_dense else (matrix.T @ matrix).toarray()

        def across_systems(sums: sparse.csr_array) -> float:
            return float(np.sum((sums @ np.ones(sums.shape[1])) ** 2) - np.sum(sums.data**2))

        given = ratings.counts[counts.indices]
        shifts = -residuals.data / np.maximum(given - counts.data, 1)
        return cls(
            overlap=products(np.ones(counts.nnz)),
            shift_totals=np.bincount(counts.indices, shifts),
            shift_products=products(shifts),
            share_products=products(counts.data / given),
            pairs=across_systems(counts),
            residual_products=across_systems(residuals),
        )
