"""Per-system summaries of per-file scores, in which no system gains by failing."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from ..inference.estimates import UNBOUNDED, holm, t_table
from .metrics import METRICS
from .recognition import WORD_ACCURACY, WORD_COUNT
from .signals import REFERENCE


def metric_columns(scores: pd.DataFrame) -> list[str]:
    return [name for name in scores if name in METRICS]


def comparable(scores: pd.DataFrame, name: str) -> tuple[pd.DataFrame, pd.Series]:
    """An item-by-system table of one metric, and each system's count of failures.

    An item whose reference cannot be scored is left out for all. Any other row without a score
    is that system's failure, and counts as the metric's worst value.
    """
    bad_reference = scores.reindex(columns=["fault"])["fault"].eq(REFERENCE).groupby(scores["item"])
    unscored = scores[name].isna().groupby(scores["item"])
    scores = scores[~(bad_reference.transform("any") & unscored.transform("all"))]
    metric = METRICS[name]
    worse = np.fmin if metric.best > metric.worst else np.fmax
    worst = worse.reduce(scores[name].to_numpy(float), initial=metric.worst)
    table = scores.fillna({name: worst}).pivot(index="item", columns="system", values=name)
    if name == WORD_ACCURACY and WORD_COUNT in scores:
        table = _pooled(table, scores.groupby("item")[WORD_COUNT].max())
    return table, scores[name].isna().groupby(scores["system"]).sum()


def _pooled(table: pd.DataFrame, words: pd.Series) -> pd.DataFrame:
    """Values whose plain mean and standard error are those of the ratio over all words."""
    weights = table.notna().mul(words, axis=0).where(table.notna())
    pooled = (table * weights).sum() / weights.sum()
    return pooled + (table - pooled) * weights / weights.mean()


def summarise(
    scores: pd.DataFrame, controls: Collection[str] = ()
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each metric's means with t intervals over items, and paired tests of all but `controls`."""
    systems, pairs = [], []
    for name in metric_columns(scores):
        table, failures = comparable(scores, name)
        table = table.reindex(columns=scores["system"].unique())
        means = _over_items(table).drop(columns="p").rename(columns={"estimate": "mean"})
        means[["ci_low", "ci_high"]] = means[["ci_low", "ci_high"]].clip(*METRICS[name].limits)
        failed = failures.reindex(table.columns, fill_value=0).to_numpy()
        systems.append(means.assign(metric=name, system=table.columns, failed=failed))

        table = table.drop(columns=list(controls), errors="ignore")
        a, b = np.triu_indices(table.shape[1], 1)
        values = table.to_numpy(float)
        paired = _over_items(pd.DataFrame(values[:, a] - values[:, b]))
        paired = paired.rename(columns={"estimate": "difference"})
        names = {"metric": name, "system_a": table.columns[a], "system_b": table.columns[b]}
        pairs.append(paired.assign(p_holm=holm(paired["p"].to_numpy()), **names))
    interval = ["ci_low", "ci_high"]
    return (
        pd.concat(systems, ignore_index=True)[
            ["metric", "system", "n", "failed", "mean", *interval]
        ],
        pd.concat(pairs, ignore_index=True)[
            ["metric", "system_a", "system_b", "difference", *interval, "p", "p_holm"]
        ],
    )


def _over_items(table: pd.DataFrame) -> pd.DataFrame:
    table = table.astype(float)
    count, se = table.count().to_numpy(), table.sem().to_numpy()
    se = np.where(se > 1e-12, se, np.nan)
    return t_table(table.mean().to_numpy(), se, count - 1, UNBOUNDED).assign(n=count)
