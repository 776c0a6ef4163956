"""Draws the results of a listening test."""

import math

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.patches import Patch

from mos_analysis.agreement import Agreement
from mos_analysis.errors import AnalysisError
from mos_analysis.formatting import number
from mos_analysis.inference.comparisons import ALPHA
from mos_analysis.labels import label_codes
from mos_analysis.names import require_known
from mos_analysis.outcomes import Outcome
from mos_analysis.palette import GREY, GRID, INK, short
from mos_analysis.system_statistics import SystemStatistics
from mos_analysis.systems_table import LINKED_SET

from .snr import draw_with_legend
from .style import MOST_SYSTEMS, draw_intervals, one_row_each

MOST_NUMBERED_SYSTEMS = 12


def intervals(axes: Axes, statistics: SystemStatistics, outcome: Outcome) -> None:
    """Draw each system's mean and interval, with the verdict of its tests on the right."""
    ranked = _ranked_rows(axes, statistics)
    draw_intervals(axes, statistics.shown(ranked), statistics.labelled(outcome.heading))
    low, high = outcome.axis_limits(statistics.shown(ranked))
    if math.isfinite(high - low):
        axes.set_xlim(low, high)
    if high - low <= 10 and high > 1:
        axes.set_xticks(np.arange(low, high + 1))
    for landmark in outcome.landmarks:
        axes.axvline(landmark, color=GREY, linestyle="--", zorder=1)
    verdicts, right = outcome.verdicts(statistics), axes.secondary_yaxis("right")
    right.set_yticks(range(len(ranked)), [verdicts[name] for name in ranked["system"]])
    right.tick_params(right=False, length=0, pad=8)
    right.spines["right"].set_visible(False)


def distributions(axes: Axes, statistics: SystemStatistics, outcome: Outcome) -> None:
    """Draw how each system's scores are spread over the scale, as stacked bars."""
    ranked, ratings = _ranked_rows(axes, statistics), statistics.ratings
    bins, labels = outcome.score_bins(ratings["score"])
    system, names = label_codes(ratings["system"])
    counts = np.bincount(system * len(labels) + np.asarray(bins), None, len(names) * len(labels))
    by_system = pd.DataFrame(counts.reshape(len(names), -1), names.to_numpy())
    counts = by_system.reindex(ranked["system"], fill_value=0).to_numpy()
    shares = 100 * counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = matplotlib.colormaps["YlGnBu"](np.linspace(0.08, 0.95, len(labels)))
    starts, rows = shares.cumsum(axis=1) - shares, np.arange(len(ranked))
    # One collection for each label is drawn much faster than a patch for each bar.
    y = rows[:, None] + 0.375 * np.array([-1, -1, 1, 1])
    for n, label in enumerate(labels):
        x = starts[:, [n]] + shares[:, [n]] * np.array([0, 1, 1, 0])
        style = {"facecolor": shades[n], "edgecolor": "#333", "linewidth": 0.3}
        corners = list(np.dstack([x, y]))
        axes.add_collection(PolyCollection(corners, label=label, joinstyle="miter", **style))
    axes.set(xlim=(0, 100), xlabel=f"Share of {outcome.observations_name} (%)")
    axes.legend(
        ncols=len(labels),
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        frameon=False,
        handlelength=1,
        columnspacing=1,
    )


def pair_matrix(axes: Axes, statistics: SystemStatistics, outcome: Outcome) -> None:
    """Draw a triangle of the pairs' differences (row minus column), dark where significant."""
    names = pd.Index(statistics.contenders["system"].head(MOST_SYSTEMS))
    if len(names) < 2:
        raise AnalysisError("There is no pair of systems to draw.")
    pairs = statistics.pairs
    pairs = pairs[pairs["system_a"].isin(names) & pairs["system_b"].isin(names)]
    a, b = names.get_indexer(pairs["system_a"]), names.get_indexer(pairs["system_b"])
    rows, columns = np.minimum(a, b), np.maximum(a, b) - 1
    differences = np.where(a < b, pairs["difference"], -pairs["difference"])
    significant = (pairs["p_holm"] < ALPHA).to_numpy()
    cells = np.full((len(names) - 1,) * 2, np.nan)
    cells[rows, columns] = np.where(pairs["p"].isna(), np.nan, significant)

    shades = matplotlib.colors.ListedColormap([GRID, INK])
    axes.pcolormesh(cells, cmap=shades, vmin=0, vmax=1, edgecolors="white", linewidth=0.8)
    for row, column, difference, dark in zip(rows, columns, differences, significant, strict=True):
        if len(names) <= MOST_NUMBERED_SYSTEMS:
            text, colour = number(difference, outcome.decimals), "white" if dark else "black"
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", size=8, color=colour)
    ticks = np.arange(len(cells)) + 0.5
    axes.tick_params(length=0, bottom=False, left=False)
    axes.tick_params(labeltop=True, labelbottom=False, labelright=True, labelleft=False)
    axes.set_xticks(ticks, map(short, names[1:]), rotation=90, parse_math=False)
    axes.set_yticks(ticks, map(short, names[:-1]), parse_math=False)
    axes.set(aspect="equal", ylim=(len(cells), 0), frame_on=False)
    keys = [Patch(color=INK, label="differ"), Patch(color=GRID, label="not shown to differ")]
    title = "Row minus column" if len(names) <= MOST_NUMBERED_SYSTEMS else None
    axes.legend(
        handles=keys,
        title=title,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        ncols=2,
        frameon=False,
    )


def against_snr(
    axes: Axes, statistics: SystemStatistics, breakdowns: pd.DataFrame, outcome: Outcome
) -> None:
    """Draw each system's mean against the SNR."""
    draw_with_legend(axes, as_shown(breakdowns, statistics), statistics.labelled(outcome.heading))


def as_shown(breakdowns: pd.DataFrame, statistics: SystemStatistics) -> pd.DataFrame:
    """Return the breakdowns with any linked means, best first, and with any panels in the names."""
    labels = {name: name + statistics.panel_suffix(name) for name in statistics.ranked["system"]}
    if statistics.is_linked:
        places = {name: place for place, name in enumerate(labels)}
        breakdowns = breakdowns.sort_values("system", key=lambda s: s.map(places), kind="stable")
    return statistics.shown(breakdowns).replace({"system": labels})


def against_metric(
    axes: Axes, objective: Agreement | None, outcome: Outcome, metric: str | None
) -> None:
    """Draw mean ratings against a metric, as dots for files and diamonds for systems."""
    if objective is None:
        raise AnalysisError("No objective metric was compared with these ratings. Give `scores`.")
    (name,) = require_known(metric or next(iter(objective.metrics)), objective.metrics, "metric")
    files, systems = objective.files, objective.systems
    is_dense = len(files) > 1000
    axes.plot(files[name], files["mean"], ".", color=GREY, ms=4, clip_on=False, rasterized=is_dense)
    axes.plot(systems[name], systems["mean"], "D", color=INK, mec="white", clip_on=False)
    r = objective.agreement.set_index(["metric", "level"])["pearson"][name, "file"]
    label = f"{short(objective.metrics[name].label)}  (r = {number(r)} per file)"
    axes.locator_params(nbins=5)
    axes.set_xlabel(label, parse_math=False)
    axes.set_ylabel(outcome.heading, parse_math=False)
    if all(map(math.isfinite, outcome.limits)):
        axes.set_ylim(*outcome.limits)


def _ranked_rows(axes: Axes, statistics: SystemStatistics) -> pd.DataFrame:
    """Label a row for each of the best systems, with lines between unlinked sets. Return them."""
    ranked = statistics.ranked.head(MOST_SYSTEMS)
    one_row_each(axes, [short(name) + statistics.panel_suffix(name) for name in ranked["system"]])
    for row in np.flatnonzero(np.diff(ranked[LINKED_SET])) if LINKED_SET in ranked else ():
        axes.axhline(row + 0.5, color=GREY, linewidth=0.8)
    return ranked


OF_SYSTEMS = {"intervals": intervals, "distributions": distributions, "pairs": pair_matrix}
