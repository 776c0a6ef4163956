"""The prepared clips of a study, and what each one is."""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

PREPARED = "prepared"

# "good" and "bad" are the clips of gold trials.
Role = Literal["system", "reference", "good", "bad", "trap", "volume", "headphones"]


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

    def reference(self, item: str) -> Stimulus | None:
        return self.by_name.get(("reference", item, ""))
