"""Options and output that several commands share."""

import gc
import math
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mos_app.errors import UserError

if TYPE_CHECKING:
    from mos_app.reporting.reports import Report, ScoreReport
    from mos_app.reporting.sections_report import SectionsReport

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
EXISTING = click.Path(exists=True, path_type=Path)
OUT_FOLDER = click.Path(file_okay=False, path_type=Path)
OUT_FILE = click.Path(dir_okay=False, path_type=Path)

ARGUMENT_IN_MESSAGE = re.compile(r'`(\w+)(?:=True|="([^"]*)")?`')

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


class Number(click.FloatRange):
    """A range of floats that also refuses NaN and infinity."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        return (
            number if math.isfinite(number) else self.fail(f"{value} is not a number.", param, ctx)
        )


class NamedFileType(click.ParamType):
    """The path of an existing file, with an optional `NAME=` in front."""

    name = "path"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        named = str(value).partition("=")[2]
        is_named = named and not os.path.lexists(value) and os.path.lexists(named)
        EXISTING.convert(named if is_named else value, param, ctx)
        return str(value)


NAMED_FILE = NamedFileType()


class ApiCommand(click.Command):
    """A command whose options have the same names as the arguments of its Python call.

    In an error message from that call, `count` becomes --count, `mix_down=True` becomes --mix-down,
    and `metrics="dnsmos"` becomes --metric dnsmos.
    """

    def invoke(self, ctx: click.Context) -> Any:
        options = {
            each.name: each.opts[0] for each in self.params if isinstance(each, click.Option)
        }

        def as_option(match: re.Match[str]) -> str:
            name, value = match.groups("")
            return f"{options[name]} {value}".rstrip() if name in options else match[0]

        try:
            return super().invoke(ctx)
        except UserError as error:
            raise UserError(ARGUMENT_IN_MESSAGE.sub(as_option, str(error))) from None


def stacked(*options: Decorator) -> Decorator:
    """Combine several click options into one decorator."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


dask_option = click.option(
    "--dask", metavar="ADDRESS", help="Run on the Dask cluster that has this scheduler."
)
common_items_option = click.option(
    "--common-items", is_flag=True, help="Leave out the items that some system lacks."
)
scores_option = click.option(
    "--scores",
    multiple=True,
    type=NAMED_FILE,
    metavar="[SYSTEM=]FILE",
    help="A file of objective scores: any table, or VERSA's output.",
)
metric_option = click.option(
    "--metric",
    "metrics",
    multiple=True,
    metavar="NAME",
    help="Also compute this metric: composite, pesq_nb, pesq_raw, seg_snr, lsd, "
    "speaker_similarity, word_accuracy or cer; dnsmos, distill_mos or plcmos, which need no "
    "reference; or one from a plug-in.",
)
language_option = click.option(
    "--language",
    metavar="CODE",
    help="The language of the speech, such as ko, for a recogniser. By default, it is detected.",
)


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """Pause the garbage collector, to speed up a short command."""
    gc.disable()
    try:
        yield
    finally:
        # This counts all objects as old ones. Or else the collector would at once search them all.
        gc.freeze()
        gc.unfreeze()
        gc.enable()


def show(text: str) -> None:
    """Print text with ASCII minus signs, which every terminal and program understands."""
    click.echo(text.replace("−", "-"))


def show_report(report: "Report | SectionsReport | ScoreReport", out: Path) -> None:
    """Print a report's notes, main table and findings, and say where its files are."""
    for note in report.notes:
        click.echo(note, err=True)
    show(str(report))
    click.echo(f"\nThe report is {out / 'report.html'}, with its tables beside it.")


unprocessed_option = click.option(
    "--unprocessed",
    metavar="AUDIO",
    help="The noisy recordings that the systems were given. They are the baseline, and ccr "
    "compares with them. No metric takes them for clean speech.",
)
reference_is_clean_option = click.option(
    "--reference-is-clean",
    is_flag=True,
    help="Score against the reference even if it looks noisier than the outputs.",
)
