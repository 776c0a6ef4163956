"""The linear mixed model, fitted by REML as a second view beside the default analysis.

In the notation of lme4, it is

    score ~ system + (1|listener) + (1|item) + (1|listener:system) + (1|item:system)

The two interactions touch one system at a time, so they are integrated out system by system.
What is left is a small dense problem in the listeners, the items and the systems' means.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy  # It loads scipy.linalg and scipy.optimize on first use, which few reports come to.
from scipy import sparse
from scipy.special import fdtrc

from mos_analysis.errors import AnalysisError

from .coded import CodedRatings
from .comparisons import OverallTest
from .contrasts import Contrasts
from .estimates import UNBOUNDED, Scale, holm, t_table

TERMS = ("listener", "item", "listener:system", "item:system")
MAX_LEVELS = 2000
STEP = 1e-3


@dataclass(frozen=True, repr=False, eq=False)
class MixedModel:
    """A fitted linear mixed model.

    Attributes
    ----------
    variances : dict of str to float
        The variance of each random term and of the residual.
    reml_criterion : float
        Minus twice the restricted log-likelihood.
    systems, pairs : pandas.DataFrame
        The model's means and differences, with 95% intervals.
    overall : OverallTest
        The F test of the systems.
    """

    variances: dict[str, float]
    reml_criterion: float
    systems: pd.DataFrame
    pairs: pd.DataFrame
    overall: OverallTest

    def __repr__(self) -> str:
        """Give the size of the model and its variances."""
        variances = ", ".join(f"{term} {value:.3g}" for term, value in self.variances.items())
        return f"<MixedModel of {len(self.systems)} systems, with the variances {variances}>"


@dataclass(frozen=True)
class _Solution:
    """The fit at given standard deviations of the four terms, relative to the residual's."""

    log_determinant: float
    residual_squares: float
    means: np.ndarray
    unscaled_covariance: np.ndarray


class _Likelihood:
    """The restricted likelihood, computed from each system's matrix of cross-products."""

    def __init__(self, ratings: CodedRatings) -> None:
        listeners, items = len(ratings.listeners), max(1, len(ratings.items))
        self.levels, self.systems = listeners + items, len(ratings.systems)
        self.df = len(ratings.score) - self.systems
        self.is_item = (np.arange(self.levels) >= listeners).astype(int)
        self.used = np.array([1, bool(ratings.items)] * 2)
        self.blocks = []
        for system, rows in enumerate(ratings.by_system):
            # Columns of the whole problem: listeners, items, systems' means, then the score.
            ones = np.ones(len(rows), int)
            places = [ratings.listener[rows], listeners + ratings.item[rows]]
            places += [ones * (self.levels + system), ones * (self.levels + self.systems)]
            columns, local = np.unique(np.concatenate(places), return_inverse=True)
            values = np.concatenate([ones, ones, ones, ratings.score[rows]])
            design = sparse.csr_array((values, (np.tile(np.arange(len(rows)), 4), local)))
            self.blocks.append((columns, (design.T @ design).toarray()))

    def solve(self, deviations: np.ndarray) -> _Solution:
        deviations = deviations * self.used
        total = np.zeros((self.levels + self.systems + 1,) * 2)
        log_determinant = 0.0
        for columns, products in self.blocks:
            left, logs = _integrated(products, deviations[2 + self.is_item[columns[:-2]]])
            total[np.ix_(columns, columns)] += left
            log_determinant += logs
        total, logs = _integrated(total, deviations[self.is_item])
        information, weighted = (
            total[self.levels : -1, self.levels : -1],
            total[self.levels : -1, -1],
        )
        covariance = np.linalg.inv(information)
        means = covariance @ weighted
        log_determinant += logs + np.linalg.slogdet(information)[1]
        return _Solution(log_determinant, total[-1, -1] - weighted @ means, means, covariance)

    def criterion(self, solution: _Solution, variance: float | None = None) -> float:
        variance = variance or max(solution.residual_squares / self.df, 1e-300)
        fit = self.df * np.log(2 * np.pi * variance) + solution.residual_squares / variance
        return float(solution.log_determinant + fit)


def _integrated(products: np.ndarray, deviations: np.ndarray) -> tuple[np.ndarray, float]:
    """Integrate out random effects on the first columns of a matrix of cross-products.

    Returns the cross-products that remain, and the term that this adds to the log determinant.
    """
    count = len(deviations)
    scaled = deviations[:, None] * products[:count]
    factor = scipy.linalg.cholesky(scaled[:, :count] * deviations + np.eye(count), lower=True)
    explained = scipy.linalg.solve_triangular(factor, scaled, lower=True, check_finite=False)
    return products - explained.T @ explained, 2 * float(np.log(np.diag(factor)).sum())


def mixed_model(
    ratings: CodedRatings, scale: Scale = UNBOUNDED, controls: Collection[str] = ()
) -> MixedModel:
    """Fit the model, and test means and pairs with Satterthwaite's df as lmerTest and emmeans do.

    `controls` are in the fit and the means, and not in the tests.
    """
    tested = np.flatnonzero([name not in controls for name in ratings.systems])
    if len(tested) < 2:
        raise AnalysisError("The mixed model needs at least two systems beside the controls.")
    likelihood = _checked_likelihood(ratings)
    best = scipy.optimize.minimize(
        lambda ratios: likelihood.criterion(likelihood.solve(np.sqrt(ratios))),
        np.full(4, 0.25),
        method="L-BFGS-B",
        bounds=[(0, 1e4)] * 4,
        options={"eps": 1e-7, "ftol": 1e-13},
    )
    deviations = np.sqrt(best.x) * likelihood.used
    solution = likelihood.solve(deviations)
    residual = solution.residual_squares / likelihood.df
    if residual < 1e-4 * np.var(ratings.score):
        raise AnalysisError("The mixed model cannot be estimated: the ratings leave no residual.")
    covariance = residual * solution.unscaled_covariance
    slopes, spread = _sensitivity(likelihood, np.append(deviations, np.sqrt(residual)))

    def df_of(variance: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        return 2 * variance**2 / np.einsum("ic,ij,jc->c", gradient, spread, gradient)

    def table(contrasts: Contrasts, limits: Scale) -> pd.DataFrame:
        variance = contrasts.quadratic(covariance)
        df = df_of(variance, np.array([contrasts.quadratic(slope) for slope in slopes]))
        return t_table(contrasts.difference(solution.means), np.sqrt(variance), df, limits)

    names, span = np.array(ratings.systems, object), scale[1] - scale[0]
    systems = table(Contrasts.each(len(names)), scale).rename(columns={"estimate": "mean"})
    systems.insert(0, "system", names)
    both = Contrasts(*tested[np.array(np.triu_indices(len(tested), 1))])
    pairs = table(both, (-span, span)).rename(columns={"estimate": "difference"})
    pairs.insert(0, "system_a", names[both.first])
    pairs.insert(1, "system_b", names[both.second])
    pairs.insert(6, "p_holm", holm(pairs["p"].to_numpy()))

    picks = np.eye(len(names))[tested]
    against_first = picks[1:] - picks[0]
    variances, axes = np.linalg.eigh(against_first @ covariance @ against_first.T)
    axes = axes.T @ against_first
    dfs = df_of(variances, np.einsum("ci,pij,cj->pc", axes, slopes, axes))
    overall = _f_test((axes @ solution.means) ** 2 / variances, dfs)
    components = dict(zip(TERMS, (residual * deviations**2).tolist(), strict=True))
    return MixedModel(
        components | {"residual": residual}, best.fun, systems.drop(columns="p"), pairs, overall
    )


def _checked_likelihood(ratings: CodedRatings) -> _Likelihood:
    if min(len(ratings.listeners), len(ratings.systems), len(ratings.items) or 2) < 2:
        raise AnalysisError(
            "The mixed model needs at least two listeners, two items and two systems."
        )
    if np.allclose(ratings.score, ratings.means[ratings.system]):
        raise AnalysisError("The mixed model cannot be estimated: no system's scores vary.")
    if len(ratings.listeners) + len(ratings.items) > MAX_LEVELS:
        raise AnalysisError(
            f"The mixed model takes at most {MAX_LEVELS:,} listeners and items together. "
            "Leave it out; the default analysis has no such limit."
        )
    return _Likelihood(ratings)


def _sensitivity(likelihood: _Likelihood, estimate: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the two ingredients of Satterthwaite's degrees of freedom, by finite differences.

    They are the derivative of the means' covariance by each variance parameter, and the
    asymptotic covariance of those parameters.
    """
    steps = STEP * np.diag(np.append(np.ones(4), estimate[-1]))

    def at(point: np.ndarray) -> tuple[float, np.ndarray]:
        solution, variance = likelihood.solve(point[:4]), point[4] ** 2
        return likelihood.criterion(solution, variance), variance * solution.unscaled_covariance

    slopes = np.array([(at(estimate + h)[1] - at(estimate - h)[1]) / 2 for h in steps])
    curvature = np.zeros((5, 5))
    for i, j in zip(*np.triu_indices(5), strict=True):
        corners = [
            a * b * at(estimate + a * steps[i] + b * steps[j])[0] for a in (1, -1) for b in (1, -1)
        ]
        curvature[i, j] = curvature[j, i] = sum(corners) / 4
    # A variance at zero, or one that the design cannot see, is flat and adds no uncertainty.
    values, vectors = np.linalg.eigh(curvature)
    firm = values > 1e-8 * values.max()
    return slopes, 2 * (vectors[:, firm] / values[firm]) @ vectors[:, firm].T


def _f_test(t_squares: np.ndarray, dfs: np.ndarray) -> OverallTest:
    """Combine independent contrasts into an F test, with Fai and Cornelius's denominator df."""
    df2 = float(dfs.min())
    if df2 > 2:
        expected = np.sum(dfs / (dfs - 2))
        df2 = float(2 * expected / (expected - len(dfs)))
    f = float(t_squares.mean())
    return OverallTest(f, len(dfs), df2, float(fdtrc(len(dfs), df2, f)))
