"""The record of a prepared study. It is stored with the ratings, and never changes under them."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from .layout import Layout, conditions
from .methods import METHODS, Method, Question
from .settings import Experiment

PREPARED = "prepared"
KEPT_SCORES = ".mos-scores"  # the last report's, for when the references are out of reach
HIDDEN_REFERENCE = "reference"

Role = Literal["system", "reference", "good", "bad", "trap", "volume", "headphones"]


class Design(BaseModel, frozen=True):
    experiment: Experiment
    instructions: str
    questions: dict[str, Question]
    systems: list[str]  # the user's, from the worst to the best by a rough objective measure
    added_systems: list[str]  # MUSHRA's hidden reference and anchors
    items: list[str]
    layout: Layout
    rate: int
    level_dbov: float
    check_sources: str | None = None  # a digest of the user's files behind the listener checks

    @property
    def method(self) -> Method:
        return METHODS[self.experiment.method]

    @cached_property
    def conditions(self) -> list[tuple[str, ...]]:
        return conditions(self.experiment.method, sorted(self.systems) + self.added_systems)

    @property
    def cells(self) -> int:
        return len(self.items) * len(self.conditions)

    @property
    def is_partial(self) -> bool:
        return self.layout.trials < self.cells


@dataclass(frozen=True)
class Stimulus:
    """One prepared file. `answer` is the right one, for a check that has it in the sound."""

    id: int
    role: Role
    item: str
    system: str
    digest: str
    source_digest: str | None
    seconds: float
    answer: int | None

    def path(self, study: Path) -> Path:
        return study / PREPARED / f"{self.digest[:32]}.wav"


class Catalogue:
    """A study's stimuli, by id and by what they are."""

    def __init__(self, stimuli: list[Stimulus]) -> None:
        self.by_id = {stimulus.id: stimulus for stimulus in stimuli}
        self.by_name = {(each.role, each.item, each.system): each for each in stimuli}
        self.by_role: dict[Role, list[Stimulus]] = defaultdict(list)
        for stimulus in stimuli:
            self.by_role[stimulus.role].append(stimulus)

    def version(self, item: str, system: str) -> Stimulus:
        return self.by_name["system", item, system]

    def reference(self, item: str) -> Stimulus:
        return self.by_name["reference", item, ""]
