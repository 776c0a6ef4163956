"""Makes every file of a report, and puts them in a folder without harming what else is there."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from pydantic import TypeAdapter

from mos_app.errors import UserError
from mos_app.io.files import Content, refuse_overlap
from mos_app.io.outputs import Outputs
from mos_app.io.tables.formats import csv_parts, to_csv, to_xlsx
from mos_app.results.results import Results
from mos_app.results.supplement import Plot, Supplement

from .drawing import WIDTH_IN, Drawn, Sketch, draw_figures
from .figures import rating_sketches
from .findings import findings
from .methods_text import methods_paragraph
from .objective_figures import metrics_by_snr
from .objective_part import ObjectivePart, table_files
from .page import render_page
from .rating_tables import SYNTHETIC, labels_of, main_table

Files = dict[str, Content]
# These can be as long as the ratings, and would make tables.xlsx and results.json slow to write.
ONLY_AS_CSV = ("clips",)


def write_report(results: Results, out: Path) -> None:
    """Write the report of a listening test into a folder."""
    write_files(report_files(results), out, results.ratings.inputs, results.ratings.simulated)


def report_files(results: Results, layout: str = "base.html") -> Files:
    """Return the contents of every file of the report, by its path within the folder.

    `layout` is the template that goes around the results in report.html.
    """
    loaded = results.ratings
    figures, by_question = _figures(results)
    methods = methods_paragraph(results)
    files = data_files(results.tables(), figures, _json_summary(results, methods))
    files |= {
        "ratings.csv": csv_parts(loaded.to_table()),
        **table_files({"table": main_table(results)}),
        **supplement_files(results.supplements),
    }
    objective = None
    if results.objective and loaded.scores is not None:
        marks = {
            "From a report of simulated ratings.": loaded.simulated,
            SYNTHETIC: loaded.synthetic_audio,
        }
        remark = " ".join(text for text, applies in marks.items() if applies)
        objective = ObjectivePart.of(results.objective, loaded.scores, remark)
        objective = objective.with_costs(loaded.costs)
        files |= {
            "objective-files.csv": to_csv(loaded.scores),
            **objective.files("objective-table"),
        }
    page = render_page(results, methods, objective, figures, by_question, layout)
    return files | {"report.html": page}


def supplement_files(supplements: Sequence[Supplement]) -> dict[str, str]:
    """Return the supplements' tables for a paper, as LaTeX and Markdown."""
    return table_files({name: t for each in supplements for name, t in each.paper_tables.items()})


def supplement_sketches(supplements: Sequence[Supplement]) -> dict[str, Sketch]:
    """Return the supplements' figures, by the names of their files."""
    return {
        name: Sketch(partial(_figure_of, plot), plot.description)
        for each in supplements
        for name, plot in each.plots.items()
    }


def _figure_of(plot: Plot) -> Figure:
    figure = Figure((WIDTH_IN, plot.height_in), layout="constrained")
    plot.draw(figure.subplots())
    return figure


def data_files(
    tables: dict[str, pd.DataFrame], figures: Mapping[str, Drawn], summary: Mapping[str, object]
) -> Files:
    """Return the CSV, xlsx, JSON and figure files, which every kind of report has."""
    summaries = {name: table for name, table in tables.items() if name not in ONLY_AS_CSV}
    return {
        **{f"{name}.csv": to_csv(table) for name, table in tables.items()},
        **{
            f"figures/{name}.{kind}": content
            for name, figure in figures.items()
            for kind, content in figure.formats.items()
        },
        "tables.xlsx": to_xlsx(summaries),
        "results.json": _to_json(summary, summaries),
    }


def _to_json(summary: Mapping[str, object], tables: Mapping[str, pd.DataFrame]) -> bytes:
    records = {
        name: table.astype(object).where(table.notna(), None).to_dict("records")
        for name, table in tables.items()
    }
    # The json module indents in Python, which is ten times slower.
    return TypeAdapter(dict).dump_json({**summary, "tables": records}, indent=1)


def report_outputs(out: Path, simulated: bool) -> Outputs:
    """Open the folder's ledger. A real report may replace a rehearsal's, but not vice versa."""
    if not simulated:
        return Outputs(out, "report", also=["rehearse"])
    if Outputs(out, "report").written():
        raise UserError(f"{out} holds a report of real ratings. Give simulated ones another --out.")
    return Outputs(out, "rehearse")


def write_files(files: Files, out: Path, inputs: Sequence[Path], simulated: bool) -> None:
    """Replace an earlier report in a folder. Neither the inputs nor users' files are touched."""
    outputs = report_outputs(out, simulated)
    earlier = outputs.written()
    refuse_overlap([*(out / name for name in files), *earlier], inputs)
    outputs.claim(out / name for name in files)
    # Old files go first, so that an interruption never leaves two reports' files side by side.
    for path in sorted(earlier, key=lambda path: path.name != "report.html"):
        outputs.remove(path)
    for name, content in files.items():
        outputs.write(out / name, content)


def _figures(results: Results) -> tuple[dict[str, Drawn], dict[str, dict[str, Drawn]]]:
    """Draw all figures. Return them by file name, and those of the ratings by question and kind."""
    sketches, kinds = {}, {}
    for number, analysis in enumerate(results.analyses, start=1):
        question = analysis.question
        suffix = question if re.fullmatch(r"[a-z0-9]{0,30}", question) else str(number)
        for kind, sketch in rating_sketches(analysis).items():
            name = f"{kind}-{suffix}" if suffix else kind
            sketches[name], kinds[name] = sketch, (question, kind)
    if results.objective and (by_snr := metrics_by_snr(results.objective)):
        sketches["objective-by-snr"] = by_snr
    further = supplement_sketches(results.supplements)
    sketches |= further
    figures = draw_figures(sketches, " ".join(results.ratings.labels), len(results.ratings))
    by_question: dict[str, dict[str, Drawn]] = {each.question: {} for each in results.analyses}
    for name in (name for name in figures if name in kinds and name not in further):
        question, kind = kinds[name]
        by_question[question][kind] = figures[name]
    return figures, by_question


def _json_summary(results: Results, methods: str) -> dict[str, object]:
    scales = [
        {
            "name": analysis.outcome.name,
            "scale": [end if math.isfinite(end) else None for end in analysis.scale],
            "findings": findings(results, analysis),
            "overall_test": analysis.overall and asdict(analysis.overall),
            "reliability": None if pd.isna(analysis.reliability) else analysis.reliability,
            "mixed_model_variances": analysis.mixed and analysis.mixed.variances,
        }
        for analysis in results.analyses
    ]
    return {
        "title": results.ratings.title,
        "labels": labels_of(results.ratings),
        "notes": results.ratings.notes,
        "methods": methods,
        "scales": scales,
    }
