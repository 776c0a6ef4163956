"""Describes the interim analyses for the experimenter's page, without any score or comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from mos_app.design.sections import without_stopping_rule
from mos_app.errors import UserError
from mos_app.results.stopping import Stopping
from mos_app.store.interim_analyses import SETTLED, InterimAnalysis, InterimHistory
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.ratings.interim_analyses import is_rule_met, next_analysis_at, planned_analyses
from mos_app.study.ratings.stopping_state import stopping_rules

from .jobs import StudyJobs
from .report_basis import basis_of

RULE_TEST = "stopping rule"  # the kind of its job
MOST_RATINGS_WAITED_FOR = 5000


@dataclass(frozen=True)
class InterimRow:
    """One past or planned interim analysis."""

    listeners: int
    outcome: str


@dataclass(frozen=True)
class StoppingView:
    """The interim analyses of a study, and whether it should stop recruiting."""

    looks: list[InterimRow]
    is_complete: bool = False  # all the planned listeners have finished
    stopped_after: int | None = None  # the number of listeners at the analysis that stopped it
    is_still_met: bool | None = None  # whether the rule holds for today's ratings, if known
    without_rule: Sequence[str] = ()  # the sections that keep the others from stopping early


class StoppingViews:
    """Makes the `StoppingView` of one study, and caches its last test of the stopping rule.

    Exclusions, withdrawals, amendments and late finishers can all undo what an interim analysis
    found. So the page of a stopped study repeats the test whenever the data have changed. In a
    large study, the page does not wait for that, and shows the result when it next refreshes
    itself.
    """

    def __init__(self, jobs: StudyJobs) -> None:
        self._jobs = jobs
        self._last_test: tuple[tuple[str, int], bool] | None = None

    def of(self, study: StoredStudy) -> StoppingView:
        if not (rules := stopping_rules(study)):
            designs = study.record.designs
            is_wanted = any(each.experiment.difference for each in designs)
            return StoppingView(
                [], without_rule=without_stopping_rule(designs) if is_wanted else []
            )
        stopping = rules[0][1]  # The sections share their analyses.
        history, rows = stopping.history, _rows(stopping)
        if history.state == SETTLED and history.stop:
            is_met = self._is_still_met(study, stopping)
            return StoppingView(rows, stopped_after=history.stop.listeners, is_still_met=is_met)
        return StoppingView(rows, is_complete=history.finished >= stopping.planned)

    def _is_still_met(self, study: StoredStudy, stopping: Stopping) -> bool | None:
        # The rule uses only listeners who have finished, so other new ratings need no new test.
        basis = basis_of(study, with_reference=False)
        data = basis.digest, stopping.history.finished
        if basis.ratings <= MOST_RATINGS_WAITED_FOR:
            self._test(study, data)
        elif not self._has_tested(data):
            self._jobs.submit(RULE_TEST, partial(self._test, study, data))
        return test[1] if (test := self._last_test) else None

    def _has_tested(self, data: tuple[str, int]) -> bool:
        test = self._last_test
        return test is not None and test[0] == data

    def _test(self, study: StoredStudy, data: tuple[str, int]) -> None:
        if self._has_tested(data):
            return
        try:
            rules = stopping_rules(study.latest())
            self._last_test = data, all(is_rule_met(section, its.looks) for section, its in rules)
        except UserError:  # A faulty spellings.csv must not take the whole page down.
            self._last_test = None


def _rows(stopping: Stopping) -> list[InterimRow]:
    history, cap = stopping.history, stopping.planned
    rows = [InterimRow(look.listeners, _outcome(look, history)) for look in history.taken]
    if stopping.stopped:
        return rows
    due = next_analysis_at(cap, history.taken) if history.finished < cap else None
    ahead = "Not reached" if history.state == "closed" else "To come"
    rows += [InterimRow(count, ahead) for count in planned_analyses(cap) if due and count >= due]
    return [*rows, InterimRow(cap, "The planned end")]


def _outcome(look: InterimAnalysis, history: InterimHistory) -> str:
    if look in history.overruled:
        return "Stopping rule met, but recruitment continued"
    return "Stopping rule met" if look.stops else "Stopping rule not met"
