"""Commands that give numbers."""

import os
from pathlib import Path
from typing import Any

import click

from .common import (
    EXISTING,
    FILE,
    FOLDER,
    OUT_FILE,
    OUT_FOLDER,
    Number,
    dask_option,
    metric_option,
    show,
    show_results,
)
from .reading_options import reading_options, take_hints


@click.command()
@click.argument("source", type=EXISTING, metavar="STUDY_OR_FILE")
@click.option("--out", required=True, type=OUT_FOLDER, help="The folder for the report.")
@click.option(
    "--screen", multiple=True, metavar="RULE", help="Screening rules, such as mushra, p808 or none."
)
@click.option("--hidden-reference", metavar="SYSTEM", help="For the MUSHRA rules.")
@click.option("--mid-anchor", metavar="SYSTEM", help="The 7 kHz anchor, for the MUSHRA rules.")
@click.option(
    "--control",
    "controls",
    multiple=True,
    metavar="SYSTEM",
    help="Keep this system out of the tests, as an anchor is; or none.",
)
@click.option(
    "--margin",
    type=Number(0, min_open=True),
    help="Test pairs for equivalence within this difference.",
)
@click.option(
    "--mixed-model", "mixed", is_flag=True, help="Add the full mixed model as a second view."
)
@click.option(
    "--items", type=FILE, help="A table of item attributes, to break the results down by."
)
@click.option("--scores", type=FILE, help="Objective scores from `mos score`.")
@metric_option
@reading_options
@click.option("--background", is_flag=True, help="Run at low priority, beside a live study.")
def report(
    source: Path, out: Path, screen: tuple[str, ...], background: bool, **options: Any
) -> None:
    """Analyse a study or a file of ratings."""
    if background and hasattr(os, "nice"):
        os.nice(19)
    from ..results.loading import load
    from ..results.material import Options

    rules = [rule.strip() for text in screen for rule in text.split(",")] or None
    hints = take_hints(options)
    chosen = Options(rules=rules, hints=hints, **options)
    material = load(source, chosen)

    from ..report.building import write_report
    from ..results.sections import analyse_material

    results = analyse_material(material, chosen)
    write_report(results, out)
    show_results(results, out)


@click.command()
@click.argument("systems", nargs=-1, required=True, type=FOLDER, metavar="SYSTEM_DIR...")
@click.option("--reference", type=FOLDER, help="Clean recordings of the same items.")
@click.option(
    "--out", required=True, type=OUT_FILE, help="The CSV file to write, with one row a file."
)
@metric_option
@click.option("--transcripts", type=EXISTING, help="What was said, for word accuracy.")
@dask_option
def score(
    systems: tuple[Path, ...],
    reference: Path | None,
    out: Path,
    metrics: tuple[str, ...],
    transcripts: Path | None,
    cluster: str | None,
) -> None:
    """Compute objective scores, and compare the systems on them."""
    import pandas as pd

    from mos_analysis.objective.summary import summarise

    from ..audio.folders import find_audio, name_systems
    from ..batch.cache import CACHE_FOLDER
    from ..batch.scoring import chosen_metrics, find_outputs, score_files
    from ..errors import counted
    from ..importing.transcripts import read_transcripts
    from ..outputs import claimed_file
    from ..report.objective_displays import objective_pairs_table, objective_table
    from ..tables.writing import to_csv, to_text

    written = claimed_file(out, "score")
    references = find_audio(reference) if reference else None
    said = read_transcripts(transcripts) if transcripts else None
    names = chosen_metrics(references, metrics, said is not None)
    outputs = find_outputs(
        name_systems(systems), references or said or {}, reference or transcripts
    )
    rows = score_files(
        outputs,
        references,
        names,
        transcripts=said,
        cache_folder=out.parent / CACHE_FOLDER,
        cluster=cluster,
    )
    scores = pd.DataFrame(rows)
    written.write(out, to_csv(scores))

    means, pairs = summarise(scores)
    for display in (objective_table(means), *[objective_pairs_table(pairs)] * (len(pairs) > 0)):
        show(f"\n{to_text(display)}\n{display.caption}")
    problems = scores[scores["problem"] != ""]
    if len(problems):
        show(f"\n{counted(len(problems), 'file')} with a problem:")
    for row in problems.head(10).itertuples():
        show(f"  {row.system}/{row.item}: {row.problem}")
    show(f"\nEach file's scores are in {out}.")


@click.command()
@click.option(
    "--difference",
    required=True,
    type=Number(0, min_open=True),
    help="The smallest difference worth finding.",
)
@click.option("--systems", default=4, show_default=True, type=click.IntRange(2, 500))
@click.option(
    "--items",
    "item_counts",
    multiple=True,
    type=click.IntRange(2, 10000),
    help="Plan for this many items.",
)
@click.option(
    "--listeners",
    type=click.IntRange(2, 100000),
    help="Give the power of this many listeners instead.",
)
@click.option("--power", "target", default=0.8, show_default=True, type=Number(0.1, 0.999))
@click.option("--pilot", type=EXISTING, help="A study or ratings file to take the variances from.")
@click.option("--clip-seconds", default=5.0, show_default=True, type=Number(0.1, 120))
@reading_options
def plan(
    difference: float,
    systems: int,
    item_counts: tuple[int, ...],
    listeners: int | None,
    target: float,
    pilot: Path | None,
    clip_seconds: float,
    **options: Any,
) -> None:
    """Say how many listeners and items a difference needs."""
    from ..report.planning import plan_table, plan_variances
    from ..results.material import Options
    from ..tables.writing import to_text

    variances, origin = plan_variances(pilot, Options(hints=take_hints(options)))
    display = plan_table(
        difference, variances, systems, item_counts, listeners, target, clip_seconds
    )
    show(f"{origin}\n\n{to_text(display)}\n\n{display.caption}")
