"""Commands that score and publish audio. Each passes its options to the Python call of its name."""

from typing import Any

import click

import mos_app
from mos_app.api.ranges import RANGES

from .common import (
    EXISTING,
    OUT_FILE,
    OUT_FOLDER,
    ApiCommand,
    common_items_option,
    dask_option,
    language_option,
    metric_option,
    reference_is_clean_option,
    scores_option,
    show,
    unprocessed_option,
)

reference_option = click.option(
    "--reference", metavar="AUDIO", help="Clean recordings of the same items."
)


@click.command(cls=ApiCommand)
@click.argument("systems", nargs=-1, required=True, metavar="[NAME=]AUDIO...")
@reference_option
@unprocessed_option
@reference_is_clean_option
@click.option(
    "--out", required=True, type=OUT_FILE, help="The CSV file to write, with one row per file."
)
@metric_option
@language_option
@click.option(
    "--transcripts", type=EXISTING, help="What is said in each item, for word accuracy and cer."
)
@common_items_option
@click.option(
    "--missing-as-failure",
    is_flag=True,
    help="Count a file that a system lacks as the worst score.",
)
@click.option(
    "--mix-down", is_flag=True, help="Score the mean of a file's channels, not each channel."
)
@dask_option
def score(**options: Any) -> None:
    """Compute objective scores, and compare the systems on them.

    AUDIO is a folder, a pattern such as "demo/{item}/{system}.wav", a table of system,item,path,
    or a Kaldi wav.scp.
    """
    result = mos_app.score(**options)
    written = "Each file's scores are in" if result.analysis.metrics else "There are no scores in"
    show(f"\n{result.describe()}\n\n{written} {result.path}.")
    if not result.analysis.metrics:  # A script must not go on as if it had scores.
        raise click.exceptions.Exit(1)


@click.command(cls=ApiCommand)
@click.argument("systems", nargs=-1, required=True, metavar="STUDY | [NAME=]AUDIO...")
@reference_option
@reference_is_clean_option
@click.option("--out", required=True, type=OUT_FOLDER, help="The folder for the page.")
@click.option("--section", metavar="NAME", help="The section to show, if the study has sections.")
@click.option(
    "--count",
    default=10,
    show_default=True,
    type=click.IntRange(*RANGES["count"]),
    help="The number of items to draw at random.",
)
@click.option(
    "--seed",
    default=0,
    show_default=True,
    type=click.IntRange(*RANGES["seed"]),
    help="The random seed for drawing the items.",
)
@click.option(
    "--item", "items", multiple=True, metavar="ITEM", help="Show this item instead of drawing any."
)
@click.option("--title", default="Audio samples", show_default=True, help="The page's heading.")
@metric_option
@language_option
@scores_option
@common_items_option
def samples(**options: Any) -> None:
    """Write a static page of audio samples, for a paper's website."""
    page = mos_app.samples(**options)
    click.echo(f"{page.choice}\nThe page is {page.path}. Publish its whole folder.")
