"""Reads where a listener is in their session, and saves their answers, once for every trial."""

import json
import secrets
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import sqlalchemy as sa

from mos_app.design.scheduling import Continuation
from mos_app.design.steps import Answer, History, Kind, Step
from mos_app.methods import Ask

from .compiled_statements import CompiledStatement, compiled_insert
from .database import Database
from .qualifications import store_judgement
from .schema import answers, listeners, sessions, steps, study

ENDED = ("finished", "dismissed")  # the states of a listener who has no step left to take

_STEP_COLUMNS = steps.c["kind", "number", "cell_id", "plan", "token", "section"]
_COMING = (steps.c.listener_id == listeners.c.id) & steps.c.position.between(
    listeners.c.position, listeners.c.position + sa.literal_column("2")
)
_STATES = sa.select(
    *listeners.c["id", "identity", "state", "position", "steps"],
    *listeners.c["consented_at", "opened_at", "plan_mark"],
    sa.select(study.c.state).scalar_subquery(),
    sa.select(study.c.revision).scalar_subquery(),
    *listeners.c["dismissal", "excluded"],
    *_STEP_COLUMNS,
    steps.c.fetched_at,
).order_by(steps.c.position)
_OF_SESSION = CompiledStatement(
    _STATES.select_from(sessions.join(listeners).outerjoin(steps, _COMING)).where(
        sessions.c.digest == sa.bindparam("whose")
    )
)
_OF_LISTENER = CompiledStatement(
    _STATES.select_from(listeners.outerjoin(steps, _COMING)).where(
        listeners.c.id == sa.bindparam("whose"), listeners.c.state != "withdrawn"
    )
)
_ADVANCE = CompiledStatement(
    sa.update(listeners)
    .where(
        listeners.c.id == sa.bindparam("listener"),
        listeners.c.position == sa.bindparam("answered"),
        listeners.c.plan_mark == sa.bindparam("mark"),
        listeners.c.state == "active",
    )
    .values({name: sa.bindparam(name) for name in ("position", "opened_at", "state")})
    .values(ratings=listeners.c.ratings + sa.bindparam("rated"))
)
# An excluded listener adds nothing to a cell's count, but the row must exist in case they are
# restored.
_HEARD = CompiledStatement(
    sa.text(
        "INSERT INTO heard (cell_id, times) "
        "SELECT cell_id, CASE WHEN excluded THEN 0 ELSE 1 END "
        "FROM steps JOIN listeners ON id = listener_id "
        "WHERE listener_id = :listener AND steps.position = :answered AND cell_id IS NOT NULL "
        "ON CONFLICT (cell_id) DO UPDATE SET times = heard.times + EXCLUDED.times"
    )
)
_ONE_STEP = sa.update(steps).where(
    steps.c.listener_id == sa.bindparam("listener"), steps.c.token == sa.bindparam("step")
)
_FETCHED = CompiledStatement(
    _ONE_STEP.where(steps.c.fetched_at.is_(None)).values(fetched_at=sa.bindparam("fetched_at"))
)
_ANSWER = compiled_insert(answers)
INSERT_STEP = compiled_insert(steps, "listener_id", "position", *_STEP_COLUMNS.keys())


@dataclass(frozen=True)
class Hearings:
    """How often a play-once clip has played. It is stored in the JSON of the step's plan.

    Attributes
    ----------
    count
        The number of hearings that have begun, in any tab or browser.
    latest_id
        The page's id for the latest one, by which a repeated request is recognised.
    is_complete
        Whether one of them has reached the end of the clip.
    """

    count: int = 0
    latest_id: int | None = None
    is_complete: bool = False

    def begun(self, hearing_id: int) -> "Hearings":
        """Count one more hearing, unless it is counted already or the clip has been heard."""
        if self.is_complete or hearing_id == self.latest_id:
            return self
        return Hearings(self.count + 1, hearing_id)

    def completed(self) -> "Hearings":
        """Record that a hearing has reached the end of the clip."""
        return replace(self, count=max(1, self.count), is_complete=True)


@dataclass(frozen=True)
class ComingStep:
    """A step that is not answered yet, with what the page has done with its audio."""

    step: Step
    fetched_at: float | None = None
    hearings: Hearings = Hearings()


@dataclass(frozen=True)
class SessionState:
    """A listener's row, with their open step and up to two steps after it."""

    listener: int
    identity: str
    state: str
    position: int
    steps: int
    consented_at: float
    opened_at: float
    plan_mark: int
    study_state: str
    revision: int  # of the study
    coming: list[ComingStep]
    dismissal: str = ""
    is_excluded: bool = False  # Their seat was given away.

    @property
    def has_ended(self) -> bool:
        return self.state in ENDED

    def open_step_with(self, token: str) -> ComingStep | None:
        """Return the open step, if it has this token."""
        is_open = not self.has_ended and self.coming[0].step.token == token
        return self.coming[0] if is_open else None


class Overtaken(Exception):
    """Another request moved the listener on or changed their steps first. Nothing was written."""


def state_of_session(database: Database, session: str) -> SessionState | None:
    """Read the state of the listener whose cookie has this digest."""
    return _read_state(database, _OF_SESSION, session)


def state_of_listener(database: Database, listener: int) -> SessionState | None:
    """Read the state of a listener, unless they have withdrawn."""
    return _read_state(database, _OF_LISTENER, listener)


def _read_state(
    database: Database, query: CompiledStatement, whose: str | int
) -> SessionState | None:
    with database.reading() as connection:
        rows = query.rows(connection, whose=whose)
    if not rows:
        return None
    coming = [
        ComingStep(stored_step(kind, number, cell, plan, token, section), fetched, _hearings(plan))
        for *_, kind, number, cell, plan, token, section, fetched in rows
        if token is not None
    ]
    return SessionState(*rows[0][:10], coming, rows[0][10], bool(rows[0][11]))  # type: ignore[call-arg]


def read_history(database: Database, state: SessionState) -> History:
    """Read a listener's steps and answers as of `state`. Raises Overtaken if that is outdated."""
    row = sa.select(*listeners.c["position", "plan_mark", "steps"]).filter_by(id=state.listener)
    with database.snapshot() as connection:
        if connection.execute(row).first() != (state.position, state.plan_mark, state.steps):
            raise Overtaken
        return history_in(connection, state.listener, state.position)


def history_in(connection: sa.Connection, listener: int, position: int) -> History:
    """Read the steps and answers of a listener whose open step is at `position`."""
    planned = sa.select(*_STEP_COLUMNS).filter_by(listener_id=listener).order_by(steps.c.position)
    given = sa.select(answers.c.position, *answers.c[Answer._fields]).filter_by(
        listener_id=listener
    )
    by_position = defaultdict(list)
    for answered, *values in connection.execute(given.order_by(*answers.primary_key)):
        by_position[answered].append(Answer(*values))
    session = [stored_step(*row) for row in connection.execute(planned)]
    return History(listener, session, position, dict(by_position))


def stored_step(
    kind: Kind, number: int, cell: int | None, text: str, token: str = "", section: int = 0
) -> Step:
    """Make a step from its row. `text` is the JSON in the column `plan`."""
    plan = json.loads(text)
    asks = [Ask(*ask) for ask in plan["asks"]]
    return Step(
        kind, plan["clips"], asks, plan.get("data", {}), number, plan["total"], cell, token, section
    )


def step_with_token(database: Database, token: str) -> Step | None:
    """Read any listener's step. This is slow, and serves only simulated listeners."""
    with database.reading() as connection:
        row = connection.execute(sa.select(*_STEP_COLUMNS).filter_by(token=token)).first()
    return stored_step(*row) if row else None


def step_row(listener: int, position: int, step: Step) -> dict[str, Any]:
    """Return the row of a new step."""
    plan: dict[str, object] = {"clips": step.clips, "asks": step.asks, "total": step.total}
    if step.data:
        plan["data"] = step.data
    return {
        "listener_id": listener,
        "position": position,
        "token": step.token or secrets.token_hex(16),
        "kind": step.kind,
        "number": step.number,
        "cell_id": step.cell,
        "section": step.section,
        "plan": json.dumps(plan, separators=(",", ":")),
    }


def replace_rest(
    connection: sa.Connection, listener: int, first: int, rest: Sequence[Step]
) -> None:
    """Replace a listener's steps from position `first` on. Their row must be locked.

    A step that keeps its token is updated and not written anew. It then keeps the record of its
    download and its hearings, even if the page is downloading it at this moment.
    """
    own = steps.c.listener_id == listener
    later = sa.select(*steps.c["token", "position", "number", "cell_id", "plan"])
    old = {
        row.token: row for row in connection.execute(later.where(own, steps.c.position >= first))
    }
    added, changed = [], []
    for position, step in enumerate(rest, start=first):
        row = step_row(listener, position, step)
        if (kept := old.pop(step.token, None)) is None:
            added.append(row)
            continue
        plan = _with_hearings(row["plan"], _hearings(kept.plan))
        if (position, step.number, step.cell, plan) != kept[1:]:
            # Positions are unique at every moment, so a row first moves to a negative one.
            values = {"position": -1 - position, "number": step.number, "cell_id": step.cell}
            changed.append({"listener": listener, "step": step.token, "plan": plan, **values})
    if old:
        connection.execute(sa.delete(steps).where(own, steps.c.token.in_(old)))
    if changed:
        connection.execute(_ONE_STEP, changed)
        moved = sa.update(steps).where(own, steps.c.position < 0)
        connection.execute(moved.values(position=-1 - steps.c.position))
    if added:
        INSERT_STEP.run_each(connection, added)
    planned = {"steps": first + len(rest), "plan_mark": secrets.randbits(31)}
    connection.execute(sa.update(listeners).filter_by(id=listener).values(planned))


def save_answers(
    database: Database,
    state: SessionState,
    given: Sequence[Answer],
    response_ms: int,
    now: float,
    decided: Continuation | None,
) -> SessionState:
    """Store the open step's answers and open the next step, in one transaction.

    `decided` replaces the rest of the session. Without it, the next step is the planned one.
    Returns the listener's new state, or raises Overtaken.
    """
    saved = database.write_shared(
        lambda connection: save_answers_in(connection, state, given, response_ms, now, decided)
    )
    if saved is None:
        raise Overtaken
    return saved


def save_answers_in(
    connection: sa.Connection,
    state: SessionState,
    given: Sequence[Answer],
    response_ms: int,
    now: float,
    decided: Continuation | None,
) -> SessionState | None:
    """Do as `save_answers` within a transaction, but return None if `state` is outdated."""
    position, is_test = state.position + 1, state.coming[0].step.kind == "test"
    length = position + len(decided.rest) if decided else state.steps
    status = "finished" if position == length else "active"
    dismissal = decided.dismissal if decided else ""
    status = "dismissed" if dismissal else status
    rated = sum(each.stimulus_id is not None for each in given) if is_test else 0
    moved = {"position": position, "opened_at": now, "state": status, "rated": rated}
    shared = {"listener_id": state.listener, "position": state.position}
    shared_values = {**shared, "response_ms": response_ms, "answered_at": now}
    rows = [{"part": part, **shared_values, **each._asdict()} for part, each in enumerate(given)]
    where = {"listener": state.listener, "answered": state.position, "mark": state.plan_mark}
    if not _ADVANCE.run(connection, where | moved).rowcount:
        return None
    for row in rows:
        _ANSWER.run(connection, row)
    if is_test:
        _HEARD.run(connection, where)
    if decided:
        replace_rest(connection, state.listener, position, decided.rest)
        store_judgement(connection, state.listener, decided)
    coming = [ComingStep(step) for step in decided.rest[:2]] if decided else state.coming[1:]
    return replace(
        state,
        position=position,
        steps=length,
        opened_at=now,
        state=status,
        coming=coming,
        dismissal=dismissal,
    )


def change_hearings(
    database: Database, listener: int, token: str, change: Callable[[Hearings], Hearings]
) -> Hearings | None:
    """Change the open step's hearings and return them, or None if `token` is not its token."""

    def save(connection: sa.Connection) -> Hearings | None:
        # The lock on the listener keeps out other tabs, and whatever would plan the steps again.
        locked = sa.select(listeners.c.position).filter_by(id=listener).with_for_update()
        step = {"listener_id": listener, "position": connection.scalar(locked), "token": token}
        plan = connection.scalar(sa.select(steps.c.plan).filter_by(**step))
        if plan is None:
            return None
        hearings = change(_hearings(plan))
        changed = sa.update(steps).filter_by(**step).values(plan=_with_hearings(plan, hearings))
        connection.execute(changed)
        return hearings

    return database.write_shared(save)


def earlier_response_ms(database: Database, state: SessionState, token: str) -> list[int] | None:
    """Return the response times stored for a past step, or None if no past step has this token."""
    query = sa.select(answers.c.response_ms).select_from(steps.outerjoin(answers))
    earlier = (steps.c.listener_id == state.listener) & (steps.c.position < state.position)
    with database.reading() as connection:
        stored = connection.scalars(query.where(earlier, steps.c.token == token)).all()
    return [each for each in stored if each is not None] if stored else None


def mark_fetched(database: Database, listener: int, token: str, now: float) -> None:
    """Record the first download of a step's audio."""
    values = {"listener": listener, "step": token, "fetched_at": now}
    database.write_shared(lambda connection: _FETCHED.run(connection, values).rowcount)


def count_volume_miss(database: Database, listener: int, now: float) -> None:
    """Count a wrong answer to the sound check, which stays open to be tried again."""
    with database.writing() as connection:
        miss = {"volume_misses": listeners.c.volume_misses + 1, "opened_at": now}
        connection.execute(sa.update(listeners).where(listeners.c.id == listener).values(miss))


def _hearings(plan: str) -> Hearings:
    is_there = '"hearings"' in plan  # which saves parsing most plans a second time
    return Hearings(**json.loads(plan).get("hearings", {})) if is_there else Hearings()


def _with_hearings(plan: str, hearings: Hearings) -> str:
    if not hearings.count:
        return plan
    return json.dumps(json.loads(plan) | {"hearings": asdict(hearings)}, separators=(",", ":"))
