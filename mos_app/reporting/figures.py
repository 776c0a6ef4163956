"""Chooses the figures of a question's ratings, and sizes each to its number of systems."""

import math
from functools import partial

from matplotlib.figure import Figure

from mos_analysis.analysis import Analysis
from mos_analysis.palette import short
from mos_analysis.panel_text import ON_LINKED_SCALE
from mos_analysis.plots import ratings as plots
from mos_analysis.plots.style import MOST_SYSTEMS

from .drawing import ROW_IN, WIDTH_IN, Sketch
from .objective_figures import MOST_SUBPLOTS, by_snr_sketch


def rating_sketches(analysis: Analysis) -> dict[str, Sketch]:
    """Return the figures that one question's results allow, by the names of their files."""
    outcome = analysis.outcome
    is_cut = len(analysis.systems) > MOST_SYSTEMS
    title = f"The {MOST_SYSTEMS} highest-rated systems." if is_cut else ""
    linked = f", {ON_LINKED_SCALE}" if analysis.is_linked else ""
    as_given = ", as they were given and without linking" if linked else ""
    sketches = {
        "intervals": Sketch(
            partial(_one_row_each, analysis, "intervals", 1.0),
            f"{outcome.name} of each system{linked}, with its 95% confidence interval.",
            title,
        ),
        "distributions": Sketch(
            partial(_one_row_each, analysis, "distributions", 1.3),
            f"How each system's ratings are spread over the scale{as_given}.",
            title,
        ),
    }
    if analysis.pairs["p"].notna().any() and not analysis.family.against:
        difference = outcome.difference_meaning("the row's system", "the column's")
        difference += ", within the listeners who heard both or else linked" if linked else ""
        sketches["pairs"] = Sketch(
            partial(_pair_matrix, analysis),
            f"Each cell is {difference}. Dark cells differ significantly (Holm over all pairs, "
            "5%).",
            title,
        )
    breakdowns = plots.as_shown(analysis.breakdowns, analysis)
    if by_snr := by_snr_sketch({analysis.labelled(outcome.heading): breakdowns}, outcome.name):
        sketches["by-snr"] = by_snr
    if analysis.objective and len(analysis.objective.files):
        sketches["metrics"] = Sketch(
            partial(_against_metrics, analysis),
            f"{outcome.name} against each metric: dots are files, diamonds systems.",
        )
    return sketches


def _one_row_each(analysis: Analysis, kind: str, margins_in: float) -> Figure:
    rows = min(len(analysis.systems), MOST_SYSTEMS)
    figure = Figure((WIDTH_IN, margins_in + ROW_IN * rows), layout="constrained")
    plots.OF_SYSTEMS[kind](figure.subplots(), analysis, analysis.outcome)
    return figure


def _pair_matrix(analysis: Analysis) -> Figure:
    names = analysis.contenders["system"].head(MOST_SYSTEMS)
    cells, label_in = len(names) - 1, 0.065 * max(len(short(name)) for name in names)
    size = (min(0.55, 4.6 / cells) if cells < 30 else 0.16) * cells + label_in
    figure = Figure((max(WIDTH_IN, size + 0.8), size + 1.0), layout="compressed")
    plots.pair_matrix(figure.subplots(), analysis, analysis.outcome)
    return figure


def _against_metrics(analysis: Analysis) -> Figure:
    assert analysis.objective is not None
    metrics, files = list(analysis.objective.metrics), analysis.objective.files
    names = ([name for name in metrics if files[name].notna().any()] or metrics)[:MOST_SUBPLOTS]
    across = min(2, len(names))
    down = math.ceil(len(names) / across)
    figure = Figure((WIDTH_IN, 0.3 + 2.5 * down), layout="constrained")
    for number, name in enumerate(names, start=1):
        axes = figure.add_subplot(down, across, number)
        plots.against_metric(axes, analysis.objective, analysis.outcome, name)
    return figure
