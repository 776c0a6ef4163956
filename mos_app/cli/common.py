"""Options and output that several commands share."""

import math
import os
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ..results.sections import Results

PATH = click.Path(path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
OUT_FOLDER = click.Path(file_okay=False, path_type=Path)
OUT_FILE = click.Path(dir_okay=False, path_type=Path)

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Number(click.FloatRange):
    """A range that also keeps NaN out."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return (
            number if math.isfinite(number) else self.fail(f"{value} is not a number.", param, ctx)
        )


def stacked(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


dask_option = click.option(
    "--dask", "cluster", metavar="ADDRESS", help="Run on this Dask scheduler."
)
metric_option = click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="Add pesq_nb, seg_snr, lsd, dnsmos or a plug-in's metric.",
)


def typed(*words: object) -> str:
    """A `mos` command that the user can paste, with the program as they called it."""
    import shutil
    import sys

    program = (
        "mos"
        if shutil.which("mos") or Path(sys.argv[0]).stem != "mos"
        else os.path.relpath(sys.argv[0])
    )
    return shlex.join([program, *map(str, words)])


def show(text: str) -> None:
    """With a plain minus, which every terminal can print and every program reads as one."""
    click.echo(text.replace("−", "-"))


def show_results(results: "Results", out: Path) -> None:
    from ..report.displays import labels_of, main_table
    from ..report.findings import findings
    from ..tables.writing import to_text

    for note in results.material.notes:
        click.echo(note, err=True)
    for label in labels_of(results.material):
        show(label)
    show(f"\n{to_text(main_table(results))}\n")
    for sentence in findings(results, results.overall):
        show(sentence)
    click.echo(f"\nThe report is {out / 'report.html'}, with its tables beside it.")
