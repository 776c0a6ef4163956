"""Turns figures into files, in one style, and on several cores if they are many."""

import io
import logging
import multiprocessing
import os
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import matplotlib
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "text.parse_math": False,  # a $ in a system's name is a $
    "text.hinting": "no_hinting",  # It is slow, and letters of this many pixels do not need it.
    "svg.fonttype": "none",
    "pdf.fonttype": 42,
}
# Matplotlib's own font has no Chinese, Japanese or Korean. These come with Windows, macOS or Linux,
# and have the TrueType outlines that it can put into a PDF.
FALLBACK_FONTS = (
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Arial Unicode MS"),
    *("WenQuanYi Micro Hei", "Droid Sans Fallback", "NanumGothic"),
)
# Some of them have no bold, of which matplotlib would warn even where they draw no letter.
logging.getLogger("matplotlib.font_manager").addFilter(
    lambda record: (
        "font weight" not in record.getMessage()
        or not any(name in record.getMessage() for name in FALLBACK_FONTS)
    )
)
WIDTH_IN, ROW_IN, DPI = 6.5, 0.24, 200
FORMATS: dict[str, dict[str, Any]] = {"png": {"pil_kwargs": {"compress_level": 3}}, "pdf": {}}
# Workers cost more than they save if they have few figures to share, or much memory to inherit.
FEWEST_FIGURES_TO_FORK, MOST_RATINGS_TO_FORK = 4, 500_000


@dataclass(frozen=True)
class Sketch:
    """A figure that is yet to be drawn, with its description for screen readers."""

    draw: Callable[[], Figure]
    description: str
    title: str = ""


@dataclass(frozen=True)
class Drawn:
    """A figure as the contents of its files, by their extension."""

    description: str
    formats: dict[str, bytes]


_inherited: dict[str, Sketch] = {}  # filled only in a worker process


@contextmanager
def drawing() -> Iterator[None]:
    """Apply the style of reports to the figures that are drawn within this context."""
    installed = set(fontManager.get_font_names())
    fonts = [*matplotlib.rcParams["font.family"], *(f for f in FALLBACK_FONTS if f in installed)]
    with matplotlib.rc_context(STYLE | {"font.family": fonts}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def draw_figures(sketches: Mapping[str, Sketch], stamp: str, ratings: int = 0) -> dict[str, Drawn]:
    """Draw figures into files. `stamp` is a warning for each, which may be shown by itself."""
    is_worth_forking = len(sketches) >= FEWEST_FIGURES_TO_FORK and ratings <= MOST_RATINGS_TO_FORK
    workers = min(len(sketches), os.cpu_count() or 1) if is_worth_forking else 1
    # A new process would take longer to start than to draw, and a fork is safe only on Linux and
    # with no other thread.
    if workers > 1 and sys.platform == "linux" and threading.active_count() == 1:
        import_module("matplotlib.backends.backend_pdf")  # or else each worker would import it
        # A forked worker inherits its initial arguments, so the ratings are never pickled.
        with ProcessPoolExecutor(
            workers, multiprocessing.get_context("fork"), _inherited.update, (sketches,)
        ) as pool:
            # The last are the slowest.
            names = list(sketches)[::-1]
            drawn = list(pool.map(partial(_drawn_by_worker, stamp=stamp), names))[::-1]
    else:
        drawn = [_drawn(sketch, stamp) for sketch in sketches.values()]
    return dict(zip(sketches, drawn, strict=True))


def _drawn_by_worker(name: str, stamp: str) -> Drawn:
    return _drawn(_inherited[name], stamp)


def _drawn(sketch: Sketch, stamp: str) -> Drawn:
    with drawing():
        figure = sketch.draw()
        if title := f"{stamp} {sketch.title}".strip():
            figure.suptitle(title, fontsize=9, fontweight="bold")
        _lay_out(figure)
        formats = {}
        for kind, options in FORMATS.items():
            buffer = io.BytesIO()
            figure.savefig(buffer, format=kind, dpi=DPI, **options)
            formats[kind] = buffer.getvalue()
    # Reports pause the garbage collector, so the figure stays. A new canvas frees its pixels.
    FigureCanvasAgg(figure)
    return Drawn(sketch.description, formats)


def _lay_out(figure: Figure) -> None:
    """Fix the positions of a figure's parts, so that saving it need not find them again."""
    for axis in figure.findobj(Axis):
        if not axis.get_label_text():
            # Or else each pass would measure all tick labels, to keep this empty one clear of them.
            axis.set_label_coords(0.5, 0.5)
    figure.set_dpi(DPI)  # The PNG can then reuse this canvas and the sizes of its texts.
    FigureCanvasAgg(figure)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    figure.set_layout_engine(None)  # With any engine still set, each format would be drawn twice.
