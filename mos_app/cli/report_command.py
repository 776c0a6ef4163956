"""The command that reports."""

import os
from pathlib import Path
from typing import Any

import click

import mos_app

from .common import (
    FILE,
    NAMED_FILE,
    OUT_FOLDER,
    Number,
    common_items_option,
    language_option,
    metric_option,
    reference_is_clean_option,
    scores_option,
    show_report,
    without_garbage_collection,
)
from .reading_options import reading_options


def _weights(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, float]:
    pairs = [text.rpartition("=") for text in texts]
    try:
        weights = {name.strip(): float(number) for name, _, number in pairs}
    except ValueError:
        raise click.BadParameter("Write each as CATEGORY=NUMBER, such as quality=2.") from None
    if len(weights) < len(pairs):
        raise click.BadParameter("A category has two weights. Give it one.")
    return weights


@click.command()
@click.argument("sources", nargs=-1, type=NAMED_FILE, metavar="STUDY_OR_FILE...")
@click.option("--out", required=True, type=OUT_FOLDER, help="The folder for the report.")
@click.option(
    "--section", metavar="NAME", help="Report only this section of a study.  [default: all]"
)
@click.option("--title", help="The report's title.  [default: the study's, or the file's name]")
@click.option(
    "--screen", multiple=True, metavar="RULE", help="Screening rules, such as mushra, p808 or none."
)
@click.option(
    "--hidden-reference", metavar="SYSTEM", help="The system that is MUSHRA's hidden reference."
)
@click.option("--mid-anchor", metavar="SYSTEM", help="The system that is MUSHRA's 7 kHz anchor.")
@click.option(
    "--control",
    "controls",
    multiple=True,
    metavar="SYSTEM",
    help="Keep this system out of the tests, as an anchor is. 'none' tests all systems.",
)
@click.option("--against", metavar="SYSTEM", help="Test and correct only this system's pairs.")
@click.option(
    "--margin",
    type=Number(0, min_open=True),
    help="Test pairs for equivalence within this difference.",
)
@click.option("--mixed-model", "mixed", is_flag=True, help="Also fit a linear mixed model.")
@click.option(
    "--items", type=FILE, help="A table of item attributes, to break the results down by."
)
@click.option(
    "--without-system",
    "without_systems",
    multiple=True,
    metavar="SYSTEM",
    help="Leave this system out.",
)
@click.option(
    "--without-item", "without_items", multiple=True, metavar="ITEM", help="Leave this item out."
)
@click.option(
    "--by",
    multiple=True,
    metavar="NAME",
    help="Analyse by this attribute of the items or listeners, and test its interaction.",
)
@click.option("--listeners", type=FILE, help="A table of the listeners' attributes, for --by.")
@click.option(
    "--not-worse-than",
    metavar="SYSTEM",
    help="Test whether each other system is at most --margin worse than this one.",
)
@click.option(
    "--rank",
    multiple=True,
    metavar="[CATEGORY=]NAME,...",
    help="Combine these metrics and listening scores into one ranking.",
)
@click.option(
    "--weight",
    "weights",
    multiple=True,
    callback=_weights,
    metavar="CATEGORY=NUMBER",
    help="The weight of a category in the ranking.",
)
@scores_option
@click.option(
    "--lower-is-better",
    multiple=True,
    metavar="COLUMN",
    help="Lower values of this metric are better.",
)
@click.option(
    "--higher-is-better",
    multiple=True,
    metavar="COLUMN",
    help="Higher values of this metric are better.",
)
@click.option(
    "--baseline",
    metavar="SYSTEM",
    help="Add each metric's improvement over this system.  [default: the unprocessed recording]",
)
@common_items_option
@metric_option
@reference_is_clean_option
@language_option
@reading_options
@click.option("--background", is_flag=True, help="Run at low priority, beside a live study.")
def report(
    sources: tuple[str, ...], out: Path, screen: tuple[str, ...], background: bool, **options: Any
) -> None:
    """Analyse a study, a file of ratings or of objective scores, or several together."""
    if background and hasattr(os, "nice"):
        os.nice(19)
    # OpenBLAS reads this when NumPy loads. Its idle threads then spin for only 2**20 clock cycles.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # Nearly all that a report allocates lives to its end, so looking for garbage is wasted.
    click.get_current_context().with_resource(without_garbage_collection())
    rules = [rule.strip() for text in screen for rule in text.split(",")] or None
    results = mos_app.report(sources, out, screen=rules, **options)
    show_report(results, out)
    if status := max((each.exit_status for each in results.supplements), default=0):
        click.get_current_context().exit(status)
