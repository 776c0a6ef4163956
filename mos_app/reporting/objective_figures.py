"""Lays out the figures of objective scores, and of any result against the SNR."""

import math
from collections.abc import Mapping
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from mos_analysis.palette import MOST_LINES, short
from mos_analysis.panel_text import linked_levels_caption
from mos_analysis.plots.snr import draw_lines, snr_rows
from mos_analysis.plots.style import MOST_SYSTEMS, draw_intervals, one_row_each
from mos_analysis.score_analysis import ScoreAnalysis, heading

from .drawing import ROW_IN, WIDTH_IN, Sketch

MOST_SUBPLOTS = 12


def means_sketch(analysis: ScoreAnalysis) -> Sketch:
    """Return the figure of the systems' means, with a subplot for each metric."""
    is_cut = (
        len(analysis.metrics) > MOST_SUBPLOTS or analysis.systems["system"].nunique() > MOST_SYSTEMS
    )
    return Sketch(
        partial(_means, _by_metric(analysis, analysis.systems)),
        f"Each system's mean, with its 95% interval over {analysis.unit_name}s.",
        f"The first {MOST_SUBPLOTS} metrics and {MOST_SYSTEMS} systems at most." if is_cut else "",
    )


def metrics_by_snr(analysis: ScoreAnalysis) -> Sketch | None:
    """Return the figure of each metric against the SNR, if the items have one."""
    return by_snr_sketch(_by_metric(analysis, analysis.breakdowns), "Each metric")


def by_snr_sketch(breakdowns: Mapping[str, pd.DataFrame], what: str) -> Sketch | None:
    """Return a figure against the SNR, with a subplot for each labelled table that has one."""
    found = {label: snr_rows(table) for label, table in breakdowns.items()}
    if not (tables := {label: rows for label, rows in found.items() if rows is not None}):
        return None
    is_cut = any(rows["system"].nunique() > MOST_LINES for rows in tables.values())
    linked_levels = linked_levels_caption(next(iter(tables.values())), "the SNR")
    return Sketch(
        partial(_by_snr, tables),
        f"{what} against the SNR, with 95% intervals. {linked_levels}".rstrip(),
        f"The first {MOST_LINES} systems." if is_cut else "",
    )


def _by_metric(analysis: ScoreAnalysis, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    metrics = list(analysis.metrics.items())[:MOST_SUBPLOTS]
    return {heading(metric): table[table["metric"] == name] for name, metric in metrics}


def _means(tables: Mapping[str, pd.DataFrame]) -> Figure:
    names = list(next(iter(tables.values()))["system"])[:MOST_SYSTEMS]
    across = 2 if len(tables) == 4 else min(3, len(tables))
    down = math.ceil(len(tables) / across)
    figure = Figure((WIDTH_IN, 0.2 + down * (0.7 + ROW_IN * len(names))), layout="constrained")
    for number, (label, table) in enumerate(tables.items()):
        axes = figure.add_subplot(down, across, number + 1)
        one_row_each(axes, ["" if number % across else short(name) for name in names])
        draw_intervals(axes, table.head(len(names)), short(label))
        axes.locator_params(axis="x", nbins=4)
    return figure


def _by_snr(tables: Mapping[str, pd.DataFrame]) -> Figure:
    every = dict.fromkeys(name for rows in tables.values() for name in rows["system"])
    names, across = list(every)[:MOST_LINES], min(2, len(tables))
    down = math.ceil(len(tables) / across)
    height = 0.4 + 2.2 * down + 0.2 * math.ceil(len(names) / 3)
    figure = Figure((WIDTH_IN, height), layout="constrained")
    for number, (label, rows) in enumerate(tables.items(), start=1):
        lines = draw_lines(figure.add_subplot(down, across, number), rows, names, label)
    figure.legend(lines, map(short, names), loc="outside lower center", ncols=3, frameon=False)
    return figure
