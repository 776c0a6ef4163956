"""Merges the steps and answers that two copies of a study hold for one listener."""

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from mos_app.design.catalogue import Stimulus
from mos_app.design.steps import SECOND_ATTEMPT

from .compiled_statements import compiled_insert
from .formats import BATCH
from .schema import answers, steps
from .session_state import ENDED

Row = dict[str, Any]

_INSERTS = {table: compiled_insert(table) for table in (steps, answers)}


@dataclass(frozen=True)
class StepRows:
    """The row of one step, and the rows of its answers."""

    row: Row
    answers: list[Row]

    @property
    def answered_at(self) -> float | None:
        return self.answers[0]["answered_at"] if self.answers else None

    def versions(self, stimuli: Mapping[int, Stimulus]) -> frozenset[object]:
        """Name the clips of a test trial, whichever files played them. Other steps have none."""
        clips = json.loads(self.row["plan"])["clips"] if self.row["kind"] == "test" else []
        return frozenset((stimuli[clip].section, stimuli[clip].name) for clip in clips)


@dataclass(frozen=True)
class StoredSession:
    """The row of a listener, and the rows of all of their steps."""

    listener: Row
    steps: list[StepRows]

    @property
    def passed(self) -> list[StepRows]:
        """The steps before the open one."""
        return self.steps[: self.listener["position"]]

    def rank(self) -> tuple[object, ...]:
        """Order two copies of a session. The one that got further is greater.

        A second attempt at the headphone check counts for less than any other step, since the
        listener may have passed at once in the other copy.
        """
        others = sum(each.row["kind"] not in SECOND_ATTEMPT for each in self.passed)
        return others, *progress(self.listener)

    def answer_times(self) -> set[tuple[str, float]]:
        """Return the token and the answer time of each answered step, which identify the answer."""
        return {(each.row["token"], at) for each in self.steps if (at := each.answered_at)}


def progress(listener: Row) -> tuple[object, ...]:
    """Order the rows that two copies have for a listener. The one that got further is greater."""
    has_ended = listener["state"] in ENDED
    return listener["position"], has_ended, -listener["steps"], listener["opened_at"] or 0


def read_sessions(
    connection: sa.Connection, people: Collection[Row], stimulus_ids: Mapping[int, int]
) -> dict[str, StoredSession]:
    """Read these listeners' sessions by identity. `stimulus_ids` maps their clips to new ids."""
    given: dict[tuple[int, int], list[Row]] = defaultdict(list)
    planned: dict[int, list[StepRows]] = defaultdict(list)
    numbers = [each["id"] for each in people]
    is_renamed = any(old != new for old, new in stimulus_ids.items())
    for start in range(0, len(numbers), BATCH):
        for table in (answers, steps):
            query = sa.select(table).where(table.c.listener_id.in_(numbers[start : start + BATCH]))
            names = table.c.keys()
            for values in connection.execute(query.order_by(*table.primary_key)).all():
                row = dict(zip(names, values, strict=True))
                if is_renamed:
                    _rename_stimuli(row, stimulus_ids)
                own = given[row["listener_id"], row["position"]]
                if table is answers:
                    own.append(row)
                else:
                    planned[row["listener_id"]].append(StepRows(row, own))
    return {each["identity"]: StoredSession(each, planned[each["id"]]) for each in people}


def merged_session(
    one: StoredSession, other: StoredSession, stimuli: Mapping[int, Stimulus]
) -> StoredSession:
    """Join two copies of a session: the steps passed in either, and then those that are left.

    Of two answers to one step the first counts, since the listener was then hearing it for the
    first time. If a scheduler chose different trials in the two copies, both are kept.
    """
    for cleared, whole in ((one, other), (other, one)):
        # They were screened out under a design that was replaced. That holds, unless they went on.
        if not cleared.steps:
            went_on = whole.listener["ratings"] or whole.listener["state"] in ENDED
            return whole if whole.steps and went_on else cleared
    behind, ahead = sorted((one, other), key=StoredSession.rank)
    passed = {each.row["token"]: each for each in ahead.passed}
    for step in behind.passed:
        kept = passed.setdefault(step.row["token"], step)
        if step.answered_at and step.answered_at < (kept.answered_at or float("inf")):
            passed[step.row["token"]] = step
    # A trial may have another token in each copy: after an amendment, or if a scheduler chose it.
    only_behind = list(passed.values())[len(ahead.passed) :]
    rated = {each.versions(stimuli) for each in only_behind} - {frozenset()}
    coming = [
        step
        for step in ahead.steps[len(ahead.passed) :]
        if step.row["token"] not in passed and not (rated and step.versions(stimuli) in rated)
    ]
    is_finished = not coming and ahead.listener["state"] not in ENDED
    listener = ahead.listener | {
        "state": "finished" if is_finished else ahead.listener["state"],
        "position": len(passed),
        "steps": len(passed) + len(coming),
        **{
            name: max(one.listener[name], other.listener[name])
            for name in ("opened_at", "volume_misses")
        },
    }
    # The steps of a section must stay together, even with those that only one copy has.
    sections = [each.row["section"] for each in ahead.steps]
    in_order = sorted(passed.values(), key=lambda each: sections.index(each.row["section"]))
    return StoredSession(listener, [*in_order, *coming])


def rating_count(session: StoredSession) -> int:
    """Count the ratings in a session's test trials."""
    scored = (step for step in session.steps if step.row["kind"] == "test")
    return sum(row["stimulus_id"] is not None for step in scored for row in step.answers)


def write_steps(connection: sa.Connection, sessions: Mapping[int, StoredSession]) -> None:
    """Replace the steps and answers of the listeners with these numbers."""
    rows: dict[sa.Table, list[Row]] = {steps: [], answers: []}
    for number, session in sessions.items():
        for position, step in enumerate(session.steps):
            where = {"listener_id": number, "position": position}
            rows[steps].append(step.row | where)
            rows[answers] += [each | where for each in step.answers]
    for table in (answers, steps) if sessions else ():
        own = sa.delete(table).where(table.c.listener_id == sa.bindparam("number"))
        connection.execute(own, [{"number": number} for number in sessions])
    for table, new in rows.items():
        _INSERTS[table].run_each(connection, new)


def _rename_stimuli(row: Row, ids: Mapping[int, int]) -> None:
    if "plan" in row:
        plan = json.loads(row["plan"])
        plan["clips"] = [ids[clip] for clip in plan["clips"]]
        row["plan"] = json.dumps(plan, separators=(",", ":"))
    for name in ("stimulus_id", "versus_id"):
        if row.get(name) is not None:
            row[name] = ids[row[name]]
