"""The ranks of an overall ranking, and how uncertain they are.

Percentiles of the resampled scores would be no 95% interval. Noise shuffles the ranks of nearly
tied systems, which pulls every resampled score towards the middle, and away from the true one. So
the intervals count the rivals that are clearly better or worse, pair by pair, and leave the order
of the others open. tests/bench/ranking_coverage.py checks the coverage.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri, stdtrit

from .ranking_measures import Measure

LEVEL = 0.975  # of each end of a 95% interval
TIE = 1e-9  # Means that differ by less than this share differ only by rounding.
CELLS_AT_ONCE = 2_000_000
UNCERTAINTY = ["rank_low", "rank_high", "ci_low", "ci_high", "chance_first"]


def uncertainty(
    measures: list[Measure],
    shares: pd.Series,
    systems: list[str],
    unit_of_item: pd.Series,
    resamples: int,
    seed: int,
) -> tuple[pd.DataFrame, int]:
    """Return the columns `UNCERTAINTY` by system, and the number of resamples that had every mean.

    `shares` has each measure's share of the overall score.
    """
    means = np.array([each.losses(systems) for each in measures])
    scores = np.zeros((resamples, len(systems)))
    products = np.zeros((len(measures), len(systems), len(systems)))
    used = 0
    for errors in _resampled_errors(measures, systems, unit_of_item, resamples, seed):
        drawn = dense_ranks(means[:, None] + errors)
        scores[used : used + errors.shape[1]] = np.tensordot(shares.to_numpy(), drawn, 1)
        products += errors.transpose(0, 2, 1) @ errors
        used += errors.shape[1]
    if not used:
        return pd.DataFrame(np.nan, range(len(systems)), UNCERTAINTY), 0
    bounds = [_open_ranks(*each) for each in zip(means, products / used, strict=True)]
    drawn, rank = places(scores[:used]), places(shares.to_numpy() @ dense_ranks(means))
    # The share of the resamples in which the row's system is behind the column's.
    behind = np.array([(own > drawn.T).mean(axis=1) for own in drawn.T])
    is_first = drawn == 1
    columns = [
        np.minimum(rank, 1 + (behind > LEVEL).sum(axis=1)),
        np.maximum(rank, 1 + (behind >= 1 - LEVEL).sum(axis=1)),
        *np.tensordot(shares.to_numpy(), bounds, 1),
        (is_first / is_first.sum(axis=1, keepdims=True)).mean(axis=0),  # A tie is shared.
    ]
    return pd.DataFrame(dict(zip(UNCERTAINTY, columns, strict=True))), used


def _open_ranks(means: np.ndarray, covariance: np.ndarray) -> np.ndarray:
    """Return the best and the worst dense rank in one measure that its pairs leave open."""
    own = np.diag(covariance)
    variance = own[:, None] + own - 2 * covariance
    reach = ndtri(LEVEL) * np.sqrt(np.where(variance > TIE * own, variance, 0))
    ranks = dense_ranks(means)
    is_tied, gaps = ranks[:, None] == ranks, means[:, None] - means
    # Systems that tie in every resample, as copies do, take up one rank between them.
    is_copy = is_tied & (reach <= TIE * np.abs(means))
    counts = ~np.tril(is_copy, -1).any(axis=1)
    behind, ahead = (((side * gaps > reach) & ~is_tied & counts).sum(axis=1) for side in (1, -1))
    return np.array([np.minimum(ranks, 1 + behind), np.maximum(ranks, counts.sum() - ahead)])


def _resampled_errors(
    measures: list[Measure], systems: list[str], unit_of_item: pd.Series, resamples: int, seed: int
) -> Iterator[np.ndarray]:
    """Yield blocks of resampled minus observed means, by measure, resample and system.

    A resample that lacks a mean is left out.
    """

    def by_unit(table: pd.DataFrame) -> np.ndarray:
        rows = table[systems].reindex(unit_of_item.index, fill_value=0)
        return rows.groupby(pd.factorize(unit_of_item)[0]).sum().to_numpy(float)

    sums = [(-each.direction * by_unit(each.totals), by_unit(each.counts)) for each in measures]
    of_listeners = [_listener_errors(each, systems, unit_of_item) for each in measures]
    units, rng = unit_of_item.nunique(), np.random.default_rng(seed)
    blocks = 1 + resamples * max(units, len(measures) * len(systems)) // CELLS_AT_ONCE
    for size in map(len, np.array_split(np.arange(resamples), min(resamples, blocks))):
        picks = rng.integers(units, size=(size, units)) + units * np.arange(size)[:, None]
        times = np.bincount(picks.ravel(), minlength=picks.size).reshape(picks.shape).astype(float)
        # All questions get the same draws, since a listener who favours a system does so in each.
        draws = rng.normal(size=(size, len(systems)))
        errors = np.empty((len(measures), size, len(systems)))
        for own, (totals, counts), root in zip(errors, sums, of_listeners, strict=True):
            sizes = times @ counts
            own[:] = times @ totals / np.where(sizes > 0, sizes, np.nan)
            own -= totals.sum(axis=0) / counts.sum(axis=0)
            own *= _widening((counts > 0).sum(axis=0).min())
            own += 0 if root is None else draws @ root
        yield errors[:, ~np.isnan(errors).any(axis=(0, 2))]


def _listener_errors(measure: Measure, systems: list[str], units: pd.Series) -> np.ndarray | None:
    """Return the square root of the covariance that other listeners would add to the means.

    Resampling the sentences already has the noise of single ratings, so that is taken out, as in
    the two-way jackknife. A metric has no listeners, and gives None.
    """
    if measure.ratings is None:
        return None
    rows = measure.ratings[measure.ratings["system"].isin(systems)]
    system, score = pd.Index(systems).get_indexer(rows["system"]), rows["score"].to_numpy(float)
    sizes = np.bincount(system)
    shifts = (score - (np.bincount(system, score) / sizes)[system]) / sizes[system]
    listener, unit = (pd.factorize(each)[0] for each in (rows["listener"], rows["item"].map(units)))
    by_listener, by_cell = (
        sparse.csr_array((shifts, (pd.factorize(cluster)[0], system)))
        for cluster in (listener, listener * (unit.max() + 1) + unit)
    )
    stretch = _widening(measure.fewest_listeners(systems))
    covariance = stretch**2 * (by_listener.T @ by_listener) - by_cell.T @ by_cell
    centring = np.eye(len(systems)) - 1 / len(systems)  # What all systems share moves no rank.
    values, vectors = np.linalg.eigh(centring @ covariance.toarray() @ centring)
    return np.asarray(vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T)


def _widening(clusters: int) -> float:
    """Return the factor that makes 1.96 bootstrap standard errors as long as a t interval."""
    df = max(clusters - 1, 1)
    return float(np.sqrt(1 + 1 / df) * stdtrit(df, LEVEL) / ndtri(LEVEL))


def dense_ranks(values: np.ndarray) -> np.ndarray:
    """Rank along the last axis from the lowest, as 1, 2, 2, 3."""
    order, is_new = _sorted_with_ties(values)
    return np.take_along_axis(is_new.cumsum(axis=-1), order.argsort(axis=-1), -1)


def places(values: np.ndarray) -> np.ndarray:
    """Rank along the last axis from the lowest, as 1, 2, 2, 4."""
    order, is_new = _sorted_with_ties(values)
    found = np.maximum.accumulate(is_new * np.arange(1, values.shape[-1] + 1), axis=-1)
    return np.take_along_axis(found, order.argsort(axis=-1), -1)


def _sorted_with_ties(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the order of the values, and whether each in that order exceeds the one before."""
    order = values.argsort(axis=-1)
    ascending = np.take_along_axis(values, order, -1)
    steps = np.diff(ascending, axis=-1, prepend=-np.inf)
    return order, steps > TIE * np.maximum(np.abs(ascending), TIE**0.5)
