"""The analysis of each of a study's scales, and the tables that hold all of them."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mos_analysis.analysis import Analysis, analyse
from mos_analysis.errors import AnalysisError
from mos_analysis.objective.summary import metric_columns, summarise

from ..errors import UserError
from ..study.methods import METHODS
from .loading import load
from .material import Material, Options

SCORE_NAMES = {
    "acr": "MOS",
    "dcr": "DMOS",
    "ccr": "CMOS",
    "mushra": "MUSHRA score",
    "ab": "Win share",
}


@dataclass(frozen=True)
class Section:
    """One rating scale. `question` is empty where there is only one."""

    question: str
    name: str
    analysis: Analysis

    @property
    def decimals(self) -> int:
        return 1 if self.analysis.scale[1] > 10 else 2

    @property
    def ranked(self) -> pd.DataFrame:
        return self.analysis.systems.sort_values("mean", ascending=False, kind="stable")

    @property
    def on_trial(self) -> pd.DataFrame:
        """`ranked`, without the controls."""
        return self.ranked[~self.ranked["system"].isin(self.analysis.controls)]


@dataclass(frozen=True)
class Results:
    material: Material
    options: Options
    sections: list[Section]

    @property
    def overall(self) -> Section:
        return self.sections[-1]

    @property
    def metrics(self) -> list[str]:
        return metric_columns(self.overall.analysis.systems)

    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table that has rows, and always those of systems and pairs."""
        parts: dict[str, Callable[[Analysis], pd.DataFrame | None]] = {
            "systems": lambda each: each.systems,
            "pairs": lambda each: each.pairs,
            "control-pairs": lambda each: each.control_pairs,
            "listeners": lambda each: each.listeners,
            "breakdowns": lambda each: each.breakdowns,
            "agreement": lambda each: each.objective.agreement if each.objective else None,
            "reversed-pairs": lambda each: (
                each.objective.reversed_pairs if each.objective else None
            ),
            "mixed-systems": lambda each: each.mixed.systems if each.mixed else None,
            "mixed-pairs": lambda each: each.mixed.pairs if each.mixed else None,
        }
        tables = {}
        for name, part in parts.items():
            found = [
                (s.question, table)
                for s in self.sections
                if (table := part(s.analysis)) is not None
            ]
            if name == "pairs" or any(len(table) for _, table in found):
                labelled = [table.assign(question=q) if q else table for q, table in found]
                tables[name] = pd.concat(labelled, ignore_index=True)
        if self.material.scores is not None:
            tables["objective-systems"], tables["objective-pairs"] = summarise(
                self.material.scores, self.material.controls
            )
        if self.material.simulated:
            return {name: table.assign(simulated="yes") for name, table in tables.items()}
        return tables


def results_of(source: Path, options: Options, *, objective: bool = True) -> Results:
    return analyse_material(load(source, options, objective=objective), options)


def analyse_material(material: Material, options: Options) -> Results:
    try:
        return Results(material, options, _sections(material, options))
    except AnalysisError as error:
        raise UserError(f"{material.source}: {error}") from None


def _sections(material: Material, options: Options) -> list[Section]:
    ratings = material.ratings
    parts = (
        dict(tuple(ratings.groupby("question", sort=False)))
        if "question" in ratings
        else {"": ratings}
    )
    order = list(METHODS["p835"].questions)
    sections = []
    for name in sorted(parts, key=lambda name: order.index(name) if name in order else -1):
        analysis = analyse(
            parts[name],
            scale=material.scales[name],
            exclude=material.excluded,
            margin=options.margin,
            items=material.items,
            scores=material.scores,
            mixed=options.mixed,
            controls=material.controls,
        )
        usual = SCORE_NAMES.get(
            material.method or "", "MOS" if analysis.scale == (1, 5) else "Mean score"
        )
        sections.append(Section(name, name.upper() or usual, analysis))
    return sections
