"""Decides which listeners are out of the results so far, by the rules that the report will use."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd

from mos_analysis.screening import (
    PANEL_RULES,
    PanelCounts,
    ScreeningResult,
    expand_rules,
    panel_counts,
)
from mos_app.results.options import Options
from mos_app.store.collected import Collected, listener_name, ratings_of_listeners
from mos_app.store.tally import tally_of
from mos_app.study.folder.stored_study import StoredStudy

from .from_study import collected_of
from .screening import exclusions, study_rules, study_screening, with_flags_of

NOT_YET, NOT_FINISHED = "has not finished yet", "did not finish"


@dataclass(frozen=True)
class Verdicts:
    """The listeners who are flagged or excluded, by number, and the answers that show it."""

    collected: Collected  # with the ratings of the first section alone
    flagged: set[int]  # by the screening, whatever the experimenter decided
    excluded: dict[int, str]  # with the reason that may be published

    @property
    def withheld(self) -> Collection[int]:
        """A panel's listeners who have not finished. The screening judges them once they count."""
        return self.collected.unfinished.withheld.keys()

    def reason(self, listener: int, state: str) -> str:
        """Say why a listener in this state is out of the results, or nothing if they are in."""
        unfinished = NOT_YET if state == "active" else NOT_FINISHED
        return self.excluded.get(listener, unfinished if listener in self.withheld else "")


def verdicts(study: StoredStudy, only: Collection[int] | None = None) -> Verdicts:
    """Screen the listeners, and return those to exclude. `only` limits the work to these ids."""
    first, *others = study.sections
    collected, screening = _screened(first, only)
    for section in others:
        screening = with_flags_of(section, _screened(section, only)[1], screening)
    reasons, people = exclusions(collected, screening), collected.listeners
    excluded = {e.id: reasons[e.listener] for e in people.itertuples() if e.listener in reasons}
    flagged = people["id"][people["listener"].isin(list(screening.flagged))]
    return Verdicts(collected, set(flagged), excluded)


def _screened(
    section: StoredStudy, only: Collection[int] | None
) -> tuple[Collected, ScreeningResult]:
    collected = collected_of(section, only)
    rules = [each for each in expand_rules(study_rules(section, Options())) if each in PANEL_RULES]
    everyone = {rule: _everyones_counts(section, rule, collected) for rule in rules}
    return collected, study_screening(section, collected.usable(), Options(), everyone)


def _everyones_counts(section: StoredStudy, rule: str, collected: Collected) -> PanelCounts:
    """Return what a rule that compares a listener with the others must know of all ratings.

    Beyond `collected`, only the listeners who have rated since the last call are read.
    """
    database, record, people = section.database, section.record, collected.listeners

    def counted(ratings: pd.DataFrame, numbers: Collection[int]) -> dict[int, PanelCounts]:
        counts = panel_counts(ratings, rule, section.design.controls)
        return {number: counts[listener_name(number, record)] for number in numbers}

    def read(numbers: list[int]) -> dict[int, PanelCounts]:
        return counted(ratings_of_listeners(database, record, numbers), numbers) if numbers else {}

    tally = tally_of(record, rule)
    known = dict(zip(people["id"].tolist(), people["ratings"].tolist(), strict=True))
    tally.note(known, counted(collected.ratings, known))
    return tally.total(database, read, collected.unfinished.withheld, with_excluded=True)
