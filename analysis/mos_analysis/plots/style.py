"""The colours and helpers that all figures share."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from mos_analysis.palette import GREY as GREY
from mos_analysis.palette import GRID as GRID
from mos_analysis.palette import INK as INK
from mos_analysis.palette import short as short

MOST_SYSTEMS = 60


@contextmanager
def on_axes(axes: Axes | None, labels: Sequence[str] = ()) -> Iterator[Axes]:
    """Give the caller's axes to draw on, or new ones, and put any warnings in their title."""
    if axes is None:
        from matplotlib import pyplot

        _, axes = pyplot.subplots(layout="constrained")
    # A dollar sign in a system's name is a dollar sign.
    with matplotlib.rc_context({"text.parse_math": False}):
        yield axes
    if labels:
        pad = 26 if axes.get_legend() else 6  # A legend may stand above the axes.
        axes.set_title(" ".join(labels), fontsize="small", fontweight="bold", loc="left", pad=pad)


def one_row_each(axes: Axes, labels: Sequence[str]) -> np.ndarray:
    """Label one row for each system from the top down, and return the rows' positions."""
    rows = np.arange(len(labels))
    axes.set_yticks(rows, labels, parse_math=False)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", left=False, length=0)
    axes.spines["left"].set_visible(False)
    return rows


def draw_intervals(axes: Axes, table: pd.DataFrame, heading: str) -> None:
    """Draw each row's mean as a dot on its interval."""
    rows = np.arange(len(table))
    axes.hlines(rows, table["ci_low"], table["ci_high"], INK, linewidth=1.8)
    axes.plot(table["mean"], rows, "o", color=INK, clip_on=False)
    axes.set_xlabel(heading, parse_math=False)
    axes.grid(color=GRID)
    axes.set_axisbelow(True)
