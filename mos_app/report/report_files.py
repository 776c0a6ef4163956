"""Makes every file of a report, and puts them in a folder without harming what else is there."""

import json
import re
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from ..errors import UserError
from ..files import refuse_overlap
from ..outputs import Outputs
from ..results.rating_set import RatingSet
from ..results.sections import Results
from ..tables.formats import to_csv, to_latex, to_markdown, to_xlsx
from .figures import draw_figures
from .findings import findings
from .methods_text import methods_paragraph
from .page import render_page
from .rating_tables import labels_of, main_table


def write_report(results: Results, out: Path) -> None:
    _write(report_files(results), out, results.rating_set)


def report_files(results: Results) -> dict[str, str | bytes]:
    rating_set, tables, table = results.rating_set, results.tables(), main_table(results)
    marks = {
        "SIMULATED RATINGS.": rating_set.simulated,
        "Synthetic speech.": rating_set.synthetic_audio,
    }
    stamp = " ".join(text for text, applies in marks.items() if applies)
    figures = {section.question: draw_figures(section, stamp) for section in results.sections}
    files: dict[str, str | bytes] = {f"{name}.csv": to_csv(each) for name, each in tables.items()}
    if rating_set.scores is not None:
        files["objective-files.csv"] = to_csv(rating_set.scores)
    for number, (question, drawn) in enumerate(figures.items(), start=1):
        suffix = question if re.fullmatch(r"[a-z0-9]{0,30}", question) else str(number)
        for name, figure in drawn.items():
            for kind in ("pdf", "png"):
                stem = f"{name}-{suffix}" if suffix else name
                files[f"figures/{stem}.{kind}"] = figure.formats[kind]
    return files | {
        "ratings.csv": to_csv(rating_set.exported()),
        "table.md": to_markdown(table),
        "table.tex": to_latex(table),
        "tables.xlsx": to_xlsx(tables),
        "results.json": _as_json(results, tables),
        "report.html": render_page(results, tables, figures),
    }


def report_outputs(out: Path, simulated: bool) -> Outputs:
    """Real ratings may replace a rehearsal's report, but never the other way round."""
    if not simulated:
        return Outputs(out, "report", also=["rehearse"])
    if Outputs(out, "report").written():
        raise UserError(f"{out} holds a report of real ratings. Give simulated ones another --out.")
    return Outputs(out, "rehearse")


def _write(files: dict[str, str | bytes], out: Path, rating_set: RatingSet) -> None:
    outputs = report_outputs(out, rating_set.simulated)
    earlier = outputs.written()
    refuse_overlap([*(out / name for name in files), *earlier], rating_set.inputs)
    outputs.claim(out / name for name in files)
    # Old files go first, so that an interruption never leaves two reports' files side by side.
    for path in sorted(earlier, key=lambda path: path.name != "report.html"):
        outputs.remove(path)
    for name, content in files.items():
        outputs.write(out / name, content)


def _as_json(results: Results, tables: dict[str, pd.DataFrame]) -> str:
    scales = [
        {
            "name": section.name,
            "scale": section.analysis.scale,
            "findings": findings(results, section),
            "overall_test": section.analysis.overall and asdict(section.analysis.overall),
            "reliability": None
            if pd.isna(section.analysis.reliability)
            else section.analysis.reliability,
            "mixed_model_variances": section.analysis.mixed and section.analysis.mixed.variances,
        }
        for section in results.sections
    ]
    document = {
        "title": results.rating_set.title,
        "labels": labels_of(results.rating_set),
        "notes": results.rating_set.notes,
        "methods": methods_paragraph(results),
        "scales": scales,
        "tables": {
            name: table.astype(object).where(table.notna(), None).to_dict("records")
            for name, table in tables.items()
        },
    }
    return json.dumps(document, ensure_ascii=False, indent=1, allow_nan=False)
