"""report.html: one file that needs no network."""

from base64 import b64encode
from collections.abc import Mapping
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ..results.sections import Results, Section
from . import displays
from .figures import Drawn
from .findings import findings, test_statement
from .formats import number
from .methods_text import methods_paragraph
from .objective_displays import objective_pairs_table, objective_table


def render_page(
    results: Results, tables: Mapping[str, pd.DataFrame], figures: Mapping[str, Mapping[str, Drawn]]
) -> str:
    pages = Environment(
        loader=PackageLoader("mos_templates", "report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    objective = []
    if "objective-systems" in tables:
        objective = [objective_table(tables["objective-systems"])]
        if len(tables["objective-pairs"]):
            objective.append(objective_pairs_table(tables["objective-pairs"]))
    overall = results.overall
    return pages.get_template("report.html").render(
        title=results.material.title,
        labels=displays.labels_of(results.material),
        notes=results.material.notes,
        table=displays.main_table(results),
        sections=[_section(results, each, figures[each.question]) for each in results.sections],
        objective=objective,
        listeners=displays.listeners_table(overall.analysis.listeners, overall.decimals),
        reliability=number(overall.analysis.reliability)
        if pd.notna(overall.analysis.reliability)
        else None,
        methods=methods_paragraph(results),
    )


def _section(results: Results, section: Section, figures: Mapping[str, Drawn]) -> dict[str, Any]:
    analysis, decimals = section.analysis, section.decimals
    objective, mixed = analysis.objective, analysis.mixed
    return {
        "prefix": f"{section.name}: " * bool(section.question),
        "findings": findings(results, section),
        "figures": {
            name: {
                "description": drawn.description,
                "svg": b64encode(drawn.formats["svg"]).decode(),
            }
            for name, drawn in figures.items()
        },
        "pairs": displays.pairs_table(analysis.pairs, decimals),
        "breakdowns": displays.breakdown_tables(section),
        "agreement": objective and displays.agreement_table(objective.agreement, decimals),
        "reversed": objective and displays.reversed_table(objective.reversed_pairs, decimals),
        "mixed": mixed
        and {
            "test": test_statement(mixed.overall),
            "variances": ", ".join(
                f"{term} {value:.3g}" for term, value in mixed.variances.items()
            ),
            "means": displays.means_table(mixed.systems, "Model mean", decimals),
            "pairs": displays.pairs_table(mixed.pairs, decimals),
        },
    }
