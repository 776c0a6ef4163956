"""Puts systems that different listeners heard on one scale, through the systems that they share.

A *cell* is the ratings of one system in one lineup (see `lineups`). Its mean is modelled as

    the system's quality + the lineup's shift + disagreement + sampling error,

and the first two terms are fitted by least squares, with each cell weighted by its number of
ratings. A system's *linked mean* is its quality plus the average shift. So it estimates the mean
that all listeners together would have given, had each of them been able to hear the system.

The fit removes a shift, but not a difference in taste. That is the disagreement: one lineup likes
a system more than its shift explains. It shows only where lineups share two systems or more. It is
then taken to be as large for the systems that are not shared, and widens their intervals. Where it
cannot show, it is taken to be as large as between two real panels of different languages. That
assumption also sets a floor under the intervals where a few shared systems happen to agree.

A test with a fixed anchor has the anchor and the hidden reference in every trial. Listeners who
are milder about the anchor cannot be as much milder about a system near the top of the scale, so
one shift would not do. `AnchoredLink` fits a shift and a stretch through those two controls.

Every estimate is a weighted sum of the cells' means. Its sampling variance comes from a jackknife
over listeners and sentences, either of which may occur in several lineups.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from .controls import FIXED_ANCHOR, HIDDEN_REFERENCE
from .export_columns import CONTROL, LINEUP
from .inference.coded import CodedRatings
from .inference.comparisons import OverallTest
from .inference.contrasts import Contrasts
from .inference.estimates import NOT_ESTIMABLE, holm, t_table
from .inference.interaction import interaction_contrasts, interaction_test
from .inference.jackknife import LEAST_SHARE
from .lineups import PAIR, connected_sets
from .scales import Scale

LINKED = "linked through shared systems"  # the `method` of a pair that never met
# A mean within this share of the scale from one of its ends has no room to follow a shift.
NEAR_END = 0.05
# An estimate has no interval if cells with one listener or one sentence give more of its noise.
MOST_FROM_THIN_CELLS = 1 / 3
# The standard deviation of the disagreement that is assumed, as a share of that of all scores
# without their lineups' shifts. It is about what tests/bench/linked_real_ratings.py finds for two
# real panels.
ASSUMED_DISAGREEMENT = 1 / 6
# Listeners who put the anchor nearer to the reference than this share of the scale give no stretch.
LEAST_SPAN = 0.1
BATCH = 2000  # contrasts at a time, which bounds the memory

_VarianceAndDf = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class LinkSummary:
    """What the link between the panels rests on.

    Attributes
    ----------
    shared : list of str
        The systems that link the lineups.
    sole : list of str
        Those of them that are the only link between some lineups, which therefore has no test.
    stuck : list of str
        The systems that several lineups have, but that are too near an end of the scale to link.
    test : OverallTest or None
        The test of whether the shared systems disagree about the shifts, where there is one.
    disagreement : float
        The standard deviation of a system's mean between lineups, beyond their shifts and
        sampling error. It is 0 if none shows.
    ends : tuple of str
        The fixed anchor and the hidden reference, if the link runs through those.
    """

    shared: list[str]
    sole: list[str]
    stuck: list[str]
    test: OverallTest | None
    disagreement: float
    ends: tuple[str, ...] = ()


class Misfit(NamedTuple):
    """The mean square of the shared cells about the fit, and the part that is sampling error."""

    mean_square: float
    noise: float
    df: float
    cells: np.ndarray  # those that it rests on

    def with_assumed(self, disagreement: float) -> "Misfit":
        """Average an assumed variance of disagreement in, as one further degree of freedom."""
        total = self.df * self.mean_square + self.noise + disagreement
        return self._replace(mean_square=total / (self.df + 1), df=self.df + 1)


class Link:
    """The fit of systems and lineups to rows with `listener`, `system`, `score` and `lineup`.

    `stuck` names the systems that must not link. By default they are found from `limits`.
    """

    def __init__(
        self, rows: pd.DataFrame, limits: Scale, stuck: Collection[str] | None = None
    ) -> None:
        self.ratings = ratings = CodedRatings.from_table(rows)
        self.limits, self.names = limits, pd.Index(ratings.systems)
        count = len(self.names)
        keys = pd.factorize(rows[LINEUP])[0] * count + ratings.system
        keys, self.cell = np.unique(keys, return_inverse=True)
        # These have one entry for each cell.
        self.lineup, self.system = np.divmod(keys, count)
        self.size = np.bincount(self.cell)
        self.mean = np.bincount(self.cell, ratings.score) / self.size

        self.is_in_several = np.bincount(self.system) > 1
        self.is_stuck = self.is_in_several & (
            _is_at_an_end(ratings.means, limits) if stuck is None else self.names.isin(stuck)
        )
        # A stuck system gets a quality of its own in each lineup, and so says nothing of shifts.
        own = np.where(self.is_stuck[self.system], count + np.arange(len(keys)), self.system)
        quality = pd.factorize(own)[0]
        self.terms = np.array([quality, quality.max() + 1 + self.lineup])
        self.solver = _least_squares(self.terms, self.size)
        self.fitted = (self.solver @ self.mean)[self.terms].sum(axis=0)

        # Sets of linked lineups are numbered from the one with the most ratings. Only a stuck
        # system can be in several, and it is listed with the first.
        set_of_cell = connected_sets(self.terms.max() + 1, *self.terms)[quality]
        sizes = np.bincount(set_of_cell, self.size * ~self.is_stuck[self.system])
        set_of_cell = np.argsort(np.argsort(-sizes, kind="stable"))[set_of_cell]
        self.sets = pd.Series(set_of_cell).groupby(self.system).min().to_numpy()
        self.weights, self.targets, self.spread = self._weights(set_of_cell)

    def means(self) -> pd.DataFrame:
        """Estimate each system's linked mean, with `linked_set` to say which are comparable."""
        table = self._estimates(Contrasts.each(len(self.names)), self.limits).drop(columns="p")
        return table.rename(columns={"estimate": "mean"}).assign(
            mean=table["estimate"].clip(*self.limits),
            system=self.names,
            linked_set=np.unique(self.sets, return_inverse=True)[1] + 1,
        )

    def differences(self, pairs: pd.DataFrame) -> pd.DataFrame:
        """Estimate and test those of the pairs that are linked. Their rows keep their index."""
        a, b = (self.names.get_indexer(pairs[side]) for side in PAIR)
        is_linked = self.sets[a] == self.sets[b]
        a, b, span = a[is_linked], b[is_linked], self.limits[1] - self.limits[0]
        table, means = self._estimates(Contrasts(a, b), (-span, span)), self.weights @ self.mean
        table = table.assign(
            estimate=table["estimate"].clip(-span, span),
            mean_a=means[a].clip(*self.limits),
            mean_b=means[b].clip(*self.limits),
        )
        return table.rename(columns={"estimate": "difference"}).set_axis(pairs.index[is_linked])

    def summary(self) -> LinkSummary:
        """Say which systems the link rests on, and how well they agree."""
        is_shared = self.is_in_several & ~self.is_stuck
        # A cell is fitted exactly if nothing else connects its system with its lineup.
        leverage = self.solver[self.terms, np.arange(len(self.size))].sum(axis=0)
        is_bridge = (leverage > 1 - 1e-9) & is_shared[self.system]
        misfit = self.misfit
        return LinkSummary(
            shared=list(self.names[is_shared]),
            sole=list(self.names[np.unique(self.system[is_bridge])]),
            stuck=list(self.names[self.is_stuck]),
            test=self.disagreement_test(),
            disagreement=max(0, misfit.mean_square - misfit.noise) ** 0.5 if misfit else 0.0,
        )

    @cached_property
    def clusterings(self) -> list["_Clustering"]:
        """The jackknives over listeners, and with item ids over sentences and over both at once."""
        ratings = self.ratings
        codes = (ratings.listener, ratings.item, ratings.cell)
        return [_clustering(self, each) for each in codes[: 3 if ratings.items else 1]]

    @cached_property
    def is_thin(self) -> np.ndarray:
        """Whether each cell has only one listener or one sentence, and so hides their variance."""
        return np.any([each.clusters < 2 for each in self.clusterings], axis=0)

    @cached_property
    def misfit(self) -> Misfit | None:
        """How far the shared systems disagree about the shifts, or None if that cannot show."""
        cells, form = self._squared_residuals()
        if not len(cells):
            return None
        form /= np.trace(form)
        parts = [form @ each.covariance[cells][:, cells] for each in self.clusterings]
        squares = np.zeros((1, len(self.size)))
        squares[0, cells] = np.diag(form)
        variances = [np.array([np.trace(each)]) for each in parts]
        noise = float(self._combined(variances, squares)[0][0])
        if not noise > 1e-18:
            return None
        mean_square = max(0.0, float(self.mean[cells] @ form @ self.mean[cells]))
        return Misfit(mean_square, noise, float(1 / np.sum(form**2)), cells)

    @cached_property
    def assumed_disagreement(self) -> float:
        """The variance of disagreement that is expected before any is measured."""
        unshifted = self.ratings.score - (self.solver @ self.mean)[self.terms[1]][self.cell]
        return float(ASSUMED_DISAGREEMENT**2 * unshifted.var())

    def _squared_residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells that can show disagreement, which may be none, and a matrix B.

        The weighted sum of the squared residuals is m' B m, for those cells' means m.
        """
        is_usable = (self.is_in_several & ~self.is_stuck)[self.system] & ~self.is_thin
        if len(cells := np.flatnonzero(is_usable)) < 4:
            return cells[:0], np.zeros(0)
        terms, size = self.terms[:, cells], self.size[cells]
        residuals = np.eye(len(cells)) - _least_squares(terms, size)[terms].sum(axis=0)
        return cells if round(np.trace(residuals)) else cells[:0], size[:, None] * residuals

    def _disagreement_contrasts(self, cells: np.ndarray) -> np.ndarray:
        factors = [pd.factorize(each[cells])[0] for each in (self.system, self.lineup)]
        weights = self.size[cells] / self.size[cells].max()
        return interaction_contrasts(np.arange(len(cells)), factors, weights)

    def disagreement_test(self) -> OverallTest | None:
        """Test the interaction of the shared systems with the lineups, as for any other factor."""
        if self.misfit is None:
            return None
        cells, ratings = self.misfit.cells, self.ratings
        rows = np.isin(self.cell, cells)
        clusters = (ratings.listener, ratings.item) if ratings.items else (ratings.listener,)
        return interaction_test(
            ratings.score[rows],
            np.searchsorted(cells, self.cell[rows]),
            [pd.factorize(each[rows])[0] for each in clusters],
            pd.factorize(self.lineup[cells])[0],
            self._disagreement_contrasts(cells),
        )

    def _weights(self, set_of_cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the cells' weights in each linked mean, and in the true mean that it estimates.

        That true mean is over all lineups of the set, each weighted by its ratings per system, and
        also over cells that nobody heard. The third result is the sum of its squared weights.
        """
        first = np.unique(self.lineup, return_index=True)[1]
        per_system = np.bincount(self.lineup, self.size) / np.bincount(self.lineup)
        shares = per_system * (set_of_cell[first] == self.sets[:, None])
        shares /= shares.sum(axis=1, keepdims=True)
        targets = shares[:, self.lineup] * (self.system == np.arange(len(self.names))[:, None])
        own = sparse.csr_array(targets / targets.sum(axis=1, keepdims=True))
        qualities = (own @ _indicators(self.terms[0], len(self.solver))) @ self.solver
        return qualities + shares @ self.solver[self.terms[1, first]], targets, (shares**2).sum(1)

    def _estimates(self, contrasts: Contrasts, limits: Scale) -> pd.DataFrame:
        weights = self.weights
        variances = [
            contrasts.quadratic(weights @ (each.covariance @ weights.T))
            for each in self.clusterings
        ]
        padded = np.pad(weights, ((0, 1), (0, 0)))
        variance, df, thin = np.zeros((3, len(contrasts.first)))
        for start in range(0, len(variance), BATCH):
            rows = slice(start, start + BATCH)
            squares = (padded[contrasts.first[rows]] - padded[contrasts.second[rows]]) ** 2
            parts = [each[rows] for each in variances]
            # Subtracting V_cell can leave so few degrees of freedom that the interval is wider than
            # the cautious one that subtracts nothing.
            unreduced = [*parts[:2], *(np.zeros_like(each) for each in parts[2:])]
            (variance[rows], df[rows]), _ = _narrower_and_wider(
                self._combined(parts, squares), self._combined(unreduced, squares)
            )
            thin[rows] = squares @ (self.is_thin / self.size) / (squares @ (1 / self.size))
        is_known = variance > (1e-9 * np.abs(self.ratings.score).max()) ** 2
        is_known &= thin <= MOST_FROM_THIN_CELLS
        variance, df = (np.where(is_known, each, np.nan) for each in (variance, df))
        # Each cell's disagreement enters the error by its weight, less its weight in the truth.
        both = weights @ self.targets.T
        exposure = contrasts.quadratic(weights @ weights.T - both - both.T + np.diag(self.spread))
        if self.misfit:
            # A few shared systems often agree by chance, although their panels differ in taste.
            cautious = self.misfit.with_assumed(self.assumed_disagreement)
            _, (variance, df) = _narrower_and_wider(
                _with_disagreement(variance, df, exposure, self.misfit),
                _with_disagreement(variance, df, exposure, cautious),
            )
        else:
            assumed = np.maximum(exposure, 0) * self.assumed_disagreement
            # By Satterthwaite's rule, in which a part that is not estimated has infinite df.
            variance, df = variance + assumed, df * (1 + assumed / variance) ** 2
        table = t_table(contrasts.difference(weights @ self.mean), np.sqrt(variance), df, limits)
        return table.assign(method=np.where(is_known, LINKED, NOT_ESTIMABLE))

    def _combined(
        self, variances: list[np.ndarray], squares: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Combine the jackknives as V_L + V_I - V_cell, and return the degrees of freedom too.

        `squares` has the squared weights of the cells, in one row for each estimate.
        """
        dfs = [
            (squares @ (1 / self.size)) ** 2 / np.sum((squares @ each.overlap) * squares, axis=1)
            for each in self.clusterings[:2]
        ]
        if len(variances) == 1:
            return variances[0], np.maximum(dfs[0], 1)
        listeners, items, both = variances
        variance = np.maximum(listeners + items - both, LEAST_SHARE * np.maximum(listeners, items))
        return variance, np.maximum(self._df(variance, variances, dfs), 1)

    def _df(self, total: np.ndarray, parts: list[np.ndarray], dfs: list[np.ndarray]) -> np.ndarray:
        """Return Satterthwaite's degrees of freedom, from those of the listeners and the items."""
        with np.errstate(invalid="ignore", divide="ignore"):
            return total**2 / (parts[0] ** 2 / dfs[0] + parts[1] ** 2 / dfs[1])


class AnchoredLink(Link):
    """The link of lineups that all have the `ends`: a fixed anchor and the hidden reference.

    A cell's mean lies some share of the way from its lineup's anchor to its lineup's reference.
    Its rescaled mean lies as far between those of all lineups together. That is not linear in the
    cells' means, so its derivatives serve as weights (the delta method). They give the estimate
    exactly too, since doubling all means doubles it.
    """

    def __init__(self, rows: pd.DataFrame, limits: Scale, ends: tuple[str, str]) -> None:
        self.ends = ends
        super().__init__(rows, limits, stuck=())

    def summary(self) -> LinkSummary:
        """Say which systems the link rests on, and how well any others agree with the ends."""
        return replace(super().summary(), sole=[], ends=self.ends)

    def _weights(self, set_of_cell: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        _, targets, spread = super()._weights(set_of_cell)
        codes, count = self.names.get_indexer(self.ends), len(self.size)
        # For each cell, the cells of the two ends in its lineup.
        self.low, self.high = (np.flatnonzero(self.system == code)[self.lineup] for code in codes)
        span = self.mean[self.high] - self.mean[self.low]
        share = ((self.mean - self.mean[self.low]) / span)[:, None]
        bottom, top = targets[codes]
        stretch, own = ((top - bottom) @ self.mean / span)[:, None], np.eye(count)
        self.rescaling = stretch * (own - (1 - share) * own[self.low] - share * own[self.high])
        self.rescaling += (1 - share) * bottom + share * top
        return targets / targets.sum(axis=1, keepdims=True) @ self.rescaling, targets, spread

    def _df(self, total: np.ndarray, parts: list[np.ndarray], dfs: list[np.ndarray]) -> np.ndarray:
        """Take the fewer of the two, as the jackknife within one study does.

        With a dozen items, Satterthwaite's give 5.7% false positives here.
        tests/bench/anchored_studies.py checks the rate.
        """
        return np.minimum(*dfs)

    def _squared_residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Compare the rescaled means of each system that several lineups have, but the ends."""
        is_usable = ~(self.is_thin | self.is_thin[self.low] | self.is_thin[self.high])
        is_usable &= ~self.names.isin(self.ends)[self.system]
        is_usable &= np.bincount(self.system, is_usable)[self.system] > 1
        shared = np.flatnonzero(is_usable)
        cells = np.unique([shared, self.low[shared], self.high[shared]])
        same = (self.system[shared, None] == self.system[shared]) * self.size[shared]
        rescaling = self.rescaling[shared][:, cells]
        residuals = rescaling - same / same.sum(axis=1, keepdims=True) @ rescaling
        return cells, residuals.T @ (self.size[shared, None] * residuals)

    def _disagreement_contrasts(self, cells: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(self._squared_residuals()[1])
        kept = values > 1e-9 * values.max()
        return vectors[:, kept] * np.sqrt(values[kept] / values.max())


def link_of(rows: pd.DataFrame, limits: Scale, stuck: Collection[str] | None = None) -> Link:
    """Link the lineups through a fixed anchor and the reference if they can be, else by shifts.

    Those two are known by their kinds, in the column `control` of the rows.
    """
    if CONTROL not in rows:
        return Link(rows, limits, stuck)
    low, high = (rows[rows[CONTROL] == kind] for kind in (FIXED_ANCHOR, HIDDEN_REFERENCE))
    spans = high.groupby(LINEUP)["score"].mean() - low.groupby(LINEUP)["score"].mean()
    is_wide = spans.reindex(rows[LINEUP].unique()) >= LEAST_SPAN * (limits[1] - limits[0])
    if is_wide.all() and low["system"].nunique() == high["system"].nunique() == 1:
        return AnchoredLink(rows, limits, (low["system"].iloc[0], high["system"].iloc[0]))
    return Link(rows, limits, stuck)


def _with_disagreement(
    variance: np.ndarray, df: np.ndarray, exposure: np.ndarray, misfit: Misfit
) -> _VarianceAndDf:
    """Allow for disagreement in sampling variances, and return them with their degrees of freedom.

    `exposure` is how many times a cell's disagreement enters each variance. As in Hartung and
    Knapp's meta-analysis, the misfit that was seen takes the place of the part that sampling error
    would give. A few shared systems measure it only roughly, so the inverse degrees of freedom are
    averaged by the two parts' shares. Satterthwaite's rule, or adding only a positive excess,
    covers too rarely where there is disagreement. tests/bench/linked_panels.py checks the coverage.
    """
    seen = np.maximum(exposure, 0) * misfit.mean_square
    rest = np.maximum(variance - exposure * misfit.noise, LEAST_SHARE * variance)
    total = rest + seen
    return total, np.maximum(1, total / (rest / df + seen / misfit.df))


def _narrower_and_wider(one: _VarianceAndDf, other: _VarianceAndDf) -> np.ndarray:
    """Put the two in the order of the widths of their 95% intervals, for each estimate."""
    squared_widths = [stdtrit(df, 0.975) ** 2 * variance for variance, df in (one, other)]
    return np.where(squared_widths[0] > squared_widths[1], [other, one], [one, other])


def with_linked_pairs(pairs: pd.DataFrame, rows: pd.DataFrame, limits: Scale) -> pd.DataFrame:
    """Fill in the pairs that never met, where shared systems link them."""
    if (never_met := pairs[pairs["difference"].isna()]).empty:
        return pairs
    linked, pairs = link_of(rows, limits).differences(never_met), pairs.copy()
    for name, column in linked.items():
        pairs.loc[linked.index, name] = column
    return pairs.assign(p_holm=holm(pairs["p"].to_numpy(float)))


class _Clustering(NamedTuple):
    """A jackknife of the cells' means over one kind of cluster, such as the listeners."""

    clusters: np.ndarray  # how many each cell has
    covariance: sparse.csr_array  # of the cells' means
    # For Kish's effective number of clusters, which is small if a few of them carry an estimate.
    overlap: sparse.csr_array


def _clustering(link: Link, cluster: np.ndarray) -> _Clustering:
    cells = len(link.size)
    keys, key = np.unique(cluster.astype(np.int64) * cells + link.cell, return_inverse=True)
    rows, cell = np.divmod(keys, cells)
    clusters, own, size = np.bincount(cell), np.bincount(key), link.size[cell]
    has_others = clusters[cell] > 1
    factor = np.where(has_others, 1 - 1 / clusters[cell], 1)
    shifts = np.bincount(key, link.ratings.score - link.mean[link.cell]) / np.maximum(size - own, 1)
    # A cell's only cluster cannot be left out, so its distance from the fit stands in.
    shifts = np.where(has_others, shifts, (link.mean - link.fitted)[cell]) * np.sqrt(factor)
    covariance, overlap = (
        sparse.csr_array((values, (rows, cell)))
        for values in (shifts, own / size**2 / np.sqrt(factor))
    )
    return _Clustering(clusters, (covariance.T @ covariance).tocsr(), (overlap.T @ overlap).tocsr())


def _is_at_an_end(means: np.ndarray, limits: Scale) -> np.ndarray:
    """Find the means at the ceiling or the floor. If most are there, they can link each other."""
    low, high = limits
    is_near = np.minimum(means - low, high - means) < NEAR_END * (high - low)
    return is_near & (is_near.mean() <= 0.5)


def _indicators(codes: np.ndarray, count: int) -> sparse.csr_array:
    rows = np.arange(len(codes))
    return sparse.csr_array((np.ones(len(codes)), (rows, codes)), (len(codes), count))


def _least_squares(terms: np.ndarray, size: np.ndarray) -> np.ndarray:
    """Return the matrix that turns the cells' means into the qualities and the shifts."""
    count = terms.max() + 1
    design = _indicators(terms[0], count) + _indicators(terms[1], count)
    weighted = design.T * size
    return np.linalg.pinv((weighted @ design).toarray(), 1e-11, hermitian=True) @ weighted
