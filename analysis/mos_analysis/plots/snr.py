"""Draws the systems' means against the SNR of the items."""

from collections.abc import Sequence
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from mos_analysis.attributes import is_snr, numeric_level
from mos_analysis.errors import AnalysisError
from mos_analysis.palette import COLOURS, GRID, MARKERS, MOST_LINES, short

SHIFT, WIDEST_GROUP = 0.04, 0.3  # as shares of the smallest step between two SNRs


def snr_rows(breakdowns: pd.DataFrame) -> pd.DataFrame | None:
    """Return the rows of the first SNR that has two numeric levels, with their number as `snr`."""
    for attribute in filter(is_snr, breakdowns["attribute"].unique()):
        rows = breakdowns[breakdowns["attribute"] == attribute]
        rows = rows.assign(snr=rows["level"].astype(str).map(numeric_level)).dropna(subset="snr")
        if rows["snr"].nunique() > 1:
            return rows
    return None


def draw_lines(
    axes: Axes, rows: pd.DataFrame, systems: Sequence[str], heading: str
) -> list[Line2D]:
    """Draw a line with intervals for each of the systems, and return the lines for a legend."""
    lines, levels = [], np.unique(rows["snr"].astype(float))
    # The systems stand side by side at each SNR, so that no interval hides another.
    room = np.diff(levels).min() * min(SHIFT * (len(systems) - 1), WIDEST_GROUP)
    shifts = np.linspace(-room / 2, room / 2, len(systems))
    for number, (name, colour, marker) in enumerate(zip(systems, cycle(COLOURS), cycle(MARKERS))):
        own = rows[rows["system"] == name]
        snr, style = own["snr"] + shifts[number], "-" if number < len(COLOURS) else "--"
        lines += axes.plot(snr, own["mean"], style, color=colour, marker=marker, markersize=4)
        axes.vlines(snr, own["ci_low"], own["ci_high"], colour, linewidth=1, alpha=0.6)
    if len(levels) <= 8:
        axes.set_xticks(levels)
    axes.set_xlabel("SNR (dB)")
    axes.set_ylabel(short(heading), parse_math=False)
    axes.locator_params(axis="y", nbins=5)
    axes.grid(color=GRID)
    return lines


def draw_with_legend(axes: Axes, breakdowns: pd.DataFrame, heading: str) -> None:
    """Draw the lines of a table of breakdowns, with a legend of their own."""
    if (rows := snr_rows(breakdowns)) is None:
        raise AnalysisError(
            "The items have no SNR with two levels. Give `items` with an snr column."
        )
    systems = list(rows["system"].unique())[:MOST_LINES]
    axes.legend(draw_lines(axes, rows, systems, heading), map(short, systems), frameon=False)
