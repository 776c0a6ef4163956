"""What a report is made from, whichever way the ratings came."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mos_analysis.marks import CONTROL, EXCLUDED, SCALE, scale_text
from mos_analysis.scales import Scale
from mos_analysis.screening import Screening

from ..importing.hints import Hints

if TYPE_CHECKING:
    from ..study.design import Design

BY_EXPERIMENTER = "by the experimenter"


@dataclass(frozen=True)
class Options:
    rules: Sequence[str] | None = None
    hidden_reference: str | None = None
    mid_anchor: str | None = None
    controls: Sequence[str] = ()
    margin: float | None = None
    mixed: bool = False
    items: Path | None = None
    scores: Path | None = None
    metrics: Sequence[str] = ()
    hints: Hints = field(default_factory=Hints)


@dataclass
class Material:
    title: str
    source: Path
    ratings: pd.DataFrame
    method: str | None
    scales: Mapping[str, Scale]  # by question, which is "" if there is one
    controls: Mapping[str, str]  # system: kind
    screening: Screening
    excluded: dict[str, str]  # listener: a reason that may be published
    simulated: bool
    synthetic_audio: bool
    notes: list[str] = field(default_factory=list)
    items: pd.DataFrame | None = None
    scores: pd.DataFrame | None = None
    scored_here: bool = False
    renamed_items: Mapping[str, str] = field(default_factory=dict)
    design: "Design | None" = None
    states: Mapping[str, int] = field(default_factory=dict)  # listeners per state, in a study
    inputs: list[Path] = field(default_factory=list)

    def exported(self) -> pd.DataFrame:
        """Every rating, with what it takes to give the same results when read back."""
        table = self.ratings.reset_index(drop=True)
        if (table["score"] % 1 == 0).all():
            table["score"] = table["score"].astype(int)
        labels = [
            name for name in ("listener", "item", "system", "versus", "question") if name in table
        ]
        if table.duplicated(labels).any():
            table["repeat"] = table.groupby(labels).cumcount() + 1
        table[EXCLUDED] = [self.excluded.get(name, "") for name in table["listener"]]
        if self.controls:
            table[CONTROL] = [self.controls.get(name, "") for name in table["system"]]
        if self.method:
            table["method"] = self.method
        for name, is_so in {
            "simulated": self.simulated,
            "synthetic_audio": self.synthetic_audio,
        }.items():
            if is_so:
                table[name] = "yes"
        scales = {question: scale_text(scale) for question, scale in self.scales.items()}
        table[SCALE] = table["question"].map(scales) if "question" in table else scales[""]
        return table
