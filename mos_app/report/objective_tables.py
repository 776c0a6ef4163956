"""Summaries of objective scores as tables of formatted text."""

import pandas as pd

from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.objective.metrics import METRICS

from ..tables.formats import Display
from .numbers import MOST_ROWS, interval, number


def objective_tables(means: pd.DataFrame, pairs: pd.DataFrame) -> list[Display]:
    """Of the two tables that `summarise` gives."""
    return [_means_table(means), _pairs_table(pairs)] if len(pairs) else [_means_table(means)]


def _means_table(summary: pd.DataFrame) -> Display:
    metrics = list(summary["metric"].unique())
    rows = []
    for system, part in summary.groupby("system", sort=False):
        cells = []
        for row in part.itertuples():
            decimals = METRICS[row.metric].decimals
            spread = "" if pd.isna(row.ci_low) else f" {interval(row, decimals)}"
            cells.append(number(row.mean, decimals) + spread)
        rows.append([str(system), f"{part['n'].max():,}", f"{part['failed'].max():,}", *cells])
    caption = (
        "Means with 95% intervals over items. A failed file counts as the metric's worst value."
    )
    return Display(
        ["System", "Items", "Failed", *(METRICS[name].label for name in metrics)], rows, caption
    )


def _pairs_table(pairs: pd.DataFrame) -> Display:
    metrics = list(pairs["metric"].unique())
    rows = [
        [str(a), str(b)]
        + [
            number(row.difference, METRICS[row.metric].decimals)
            + ("*" if row.p_holm < ALPHA else " ")
            for row in part.itertuples()
        ]
        for (a, b), part in list(pairs.groupby(["system_a", "system_b"], sort=False))[:MOST_ROWS]
    ]
    caption = "A minus B on the same items. * differs by a paired t-test (Holm, 5%)."
    return Display(["A", "B", *(METRICS[name].label for name in metrics)], rows, caption, 2)
