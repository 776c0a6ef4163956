"""Makes the files of a report on all sections: one page, and a subfolder for each section."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from mos_app.io.tables.formats import Display, to_csv

from .page import rendered
from .rating_tables import main_table
from .report_files import Files, report_files, write_files
from .sections_results import SectionsResults
from .session_text import WITHIN_SECTIONS, arrangement
from .stopping_text import stopping_findings

PAGE = "report.html"


@dataclass(frozen=True)
class ShownPart:
    name: str
    heading: str
    is_qualification: bool
    finding: str
    table: Display
    questions: int
    results: str  # as HTML


def write_sections_report(report: SectionsResults, out: Path) -> None:
    """Write the report into a folder. One ledger has all files, so they are deleted together."""
    files: Files = {}
    shown = []
    for name, section in report.sections.items():
        own = report_files(section, layout="one-section.html")
        shown.append(
            ShownPart(
                name=name,
                heading=report.heading(name),
                is_qualification=name not in report.tested,
                finding=section.findings[0],
                table=main_table(section),
                questions=len(section.analyses),
                results=_with_lower_headings(str(own.pop(PAGE))),
            )
        )
        files |= {f"{name}/{path}": content for path, content in own.items()}
    tests = [each.ratings for each in report.sections.values()]
    # A withdrawal finds a report by its ratings.csv, so nobody who is in none may be named here.
    tables = (each.table for test in tests for each in test.parts or [test])
    named = {who for table in tables for who in table["listener"].unique()}
    if len(routes := report.routes[report.routes["listener"].isin(named)]):
        files["routes.csv"] = to_csv(routes)
    summary = {
        name: getattr(report, name) for name in ("title", "labels", "notes", "methods", "findings")
    }
    summary |= {"sections": list(report.sections), "absent": dict(report.absent)}
    files["results.json"] = json.dumps(summary, ensure_ascii=False, indent=1)
    opening = [*map(arrangement, report.sessions.values())]
    opening += [finding for test in tests for finding in stopping_findings(test)]
    opening += [" ".join(test.admission) for test in tests]
    files[PAGE] = rendered(
        "sections.html",
        title=report.title,
        labels=report.labels,
        notes=report.notes,
        methods=report.methods.split("\n\n"),
        arrangement=[*dict.fromkeys(filter(None, opening)), WITHIN_SECTIONS],
        routes=report.by_route,
        absent=report.absent,
        sections=shown,
    )
    write_files(files, out, [path for each in tests for path in each.inputs], tests[0].simulated)


def _with_lower_headings(html: str) -> str:
    """Move each heading one level down. Users' text is escaped, so it has no tag."""
    return re.sub(r"(</?h)([2-5])\b", lambda tag: f"{tag[1]}{int(tag[2]) + 1}", html)
