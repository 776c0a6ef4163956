"""How well objective metrics follow the listeners, following ITU-T P.1401."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.polynomial import polynomial
from scipy.special import stdtrit

from .inference.comparisons import ALPHA
from .labels import distinct, sorted_codes
from .objective.columns import Metrics
from .objective.comparable import ComparableScores
from .objective.directions import Direction
from .phrases import listing

MAPPING_TERMS = 4  # the coefficients of the cubic that maps a metric onto the ratings


@dataclass(frozen=True, repr=False, eq=False)
class Agreement:
    """How well objective metrics follow the listeners.

    Attributes
    ----------
    metrics : dict of str to Metric
        The metrics, by the names of their columns.
    files, systems : pandas.DataFrame
        The mean rating of each file and of each system, beside its objective scores.
    agreement : pandas.DataFrame
        The correlations and errors of each metric, per file and per system.
    reversed_pairs : pandas.DataFrame
        The pairs of systems that a metric puts in the opposite order to the listeners.
    leads : pandas.DataFrame
        For each tested pair, how much better `system_a` is than `system_b` in each metric.
    among : int or None
        If panels heard different systems, the number of listeners whose means are correlated. They
        are those who could hear the most systems. None stands for all listeners.
    """

    metrics: Metrics
    files: pd.DataFrame
    systems: pd.DataFrame
    agreement: pd.DataFrame
    reversed_pairs: pd.DataFrame
    leads: pd.DataFrame
    among: int | None = None

    def __repr__(self) -> str:
        """Name the metrics."""
        return f"<Agreement of listeners with {listing(self.metrics)}>"


def agreement_with_listeners(
    ratings: pd.DataFrame,
    means: pd.DataFrame,
    pairs: pd.DataFrame,
    scores: pd.DataFrame,
    metrics: Metrics,
    by_metric: Mapping[str, ComparableScores],
) -> Agreement:
    """Compare objective `scores` with the `ratings`, their systems' `means` and their `pairs`."""
    files = file_means(ratings, scores, metrics)
    systems = system_scores(means, ratings, by_metric)
    leads = metric_leads(pairs, metrics, by_metric)
    statistics = metric_agreement(files, systems, metrics)
    return Agreement(metrics, files, systems, statistics, reversed_pairs(pairs, leads), leads)


def file_means(ratings: pd.DataFrame, scores: pd.DataFrame, metrics: Metrics) -> pd.DataFrame:
    """Return each file's mean rating and its 95% half-width, beside its objective scores."""
    (system, systems), (item, items) = (sorted_codes(ratings[name]) for name in ("system", "item"))
    files = ratings["score"].groupby(system * len(items) + item).agg(["mean", "sem", "size"])
    system, item = np.divmod(files.index.to_numpy(), len(items))
    files = files.assign(system=systems[system], item=items[item]).reset_index(drop=True)
    files["ci95"] = stdtrit(files["size"] - 1, 0.975) * files["sem"]
    objective = scores[["system", "item", *metrics]].replace([np.inf, -np.inf], np.nan)
    return files[["system", "item", "mean", "ci95"]].merge(objective)


def system_scores(
    systems: pd.DataFrame, ratings: pd.DataFrame, by_metric: Mapping[str, ComparableScores]
) -> pd.DataFrame:
    """Add to the table of systems their mean in each metric, over the items that were rated."""
    rated = pd.Index(distinct(ratings["item"]).tolist())
    means = {
        name: found.values(rated if found.table.index.isin(rated).any() else None).mean()
        for name, found in by_metric.items()
    }
    return systems.assign(**{name: systems["system"].map(each) for name, each in means.items()})


def metric_agreement(files: pd.DataFrame, systems: pd.DataFrame, metrics: Metrics) -> pd.DataFrame:
    """Compute the statistics of ITU-T P.1401 for each metric, per file and per system."""
    half_width = stdtrit(systems["df"], 0.975) * systems["se"]
    rows = []
    for name, metric in metrics.items():
        for level, table in (("file", files), ("system", systems.assign(ci95=half_width))):
            known = table.dropna(subset=name)
            x, mos, ci95 = (known[column].to_numpy(float) for column in (name, "mean", "ci95"))
            rows.append(
                {"metric": name, "level": level, "n": len(x)}
                | _statistics(x, mos, ci95, metric.direction)
            )
    columns = ["metric", "level", "n", "pearson", "spearman", "rmse", "rmse_star", "outlier_ratio"]
    return pd.DataFrame(rows, columns=columns)


def metric_leads(
    pairs: pd.DataFrame, metrics: Metrics, by_metric: Mapping[str, ComparableScores]
) -> pd.DataFrame:
    """Say for each pair and metric how much better `system_a` scores, on the items of both.

    It is NaN where the two share no scored item, and where the metric's direction is unknown.
    """
    leads = {
        name: by_metric[name].differences(pairs["system_a"], pairs["system_b"]).mean().to_numpy()
        * (metric.direction or np.nan)
        for name, metric in metrics.items()
    }
    return pd.DataFrame(leads, pairs.index)


def reversed_pairs(pairs: pd.DataFrame, leads: pd.DataFrame) -> pd.DataFrame:
    """List the pairs that a metric puts in the opposite order to the listeners."""
    rows = []
    for name, lead in leads.items():
        for pair in pairs.assign(gap=lead)[lead * pairs["difference"] < -1e-12].itertuples():
            order = (pair.system_a, pair.system_b)[:: 1 if pair.difference > 0 else -1]
            rows.append((name, *order, abs(pair.difference), abs(pair.gap), pair.p_holm < ALPHA))
    columns = [
        "metric",
        "listeners_prefer",
        "metric_prefers",
        "rating_gap",
        "metric_gap",
        "significant",
    ]
    return pd.DataFrame(rows, columns=columns)


def monotone_cubic(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Fit `y` by the least-squares cubic that rises with `x`, and return the fitted values."""
    from scipy import optimize  # slow to import, and most reports have no metric

    powers = polynomial.polyvander(2 * (x - x.min()) / np.ptp(x) - 1, 3)
    slopes = polynomial.polyvander(np.linspace(-1, 1, 201), 2) @ np.diag([1, 2, 3], 1)[:3]
    target = (y - y.mean()) / y.std()
    gram, moment = powers.T @ powers / len(x), powers.T @ target / len(x)
    fit = optimize.minimize(
        lambda c: (c @ gram @ c - 2 * moment @ c, 2 * (gram @ c - moment)),
        np.array([0, 0.1, 0, 0]),
        jac=True,
        method="SLSQP",
        constraints=optimize.LinearConstraint(slopes, lb=0),
        options={"ftol": 1e-14, "maxiter": 500},
    )
    return y.mean() + y.std() * powers @ fit.x


def _statistics(
    x: np.ndarray, mos: np.ndarray, ci95: np.ndarray, direction: Direction
) -> dict[str, float]:
    if len(x) < 3 or np.ptp(x) < 1e-9 or np.ptp(mos) < 1e-9:
        return {}
    ranks = pd.DataFrame({"x": x, "mos": mos}).rank().to_numpy().T
    result = {"pearson": np.corrcoef(x, mos)[0, 1], "spearman": np.corrcoef(ranks)[0, 1]}
    if len(x) > MAPPING_TERMS:
        sign = direction or math.copysign(1, result["pearson"])
        error = np.abs(mos - monotone_cubic(sign * x, mos))
        result["rmse"] = np.sqrt(np.sum(error**2) / (len(x) - MAPPING_TERMS))
        excess = np.maximum(0, error - ci95)[~np.isnan(ci95)]
        if len(excess) > MAPPING_TERMS:
            result["rmse_star"] = np.sqrt(np.sum(excess**2) / (len(excess) - MAPPING_TERMS))
            result["outlier_ratio"] = np.mean(excess > 0)
    return result
