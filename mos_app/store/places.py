"""Where a listener is, and the saving of their answers. These run for every trial."""

import json
from dataclasses import dataclass, replace

import sqlalchemy as sa

from ..design.steps import Answer, Step
from ..methods import Ask
from .database import Database
from .prepared import Prepared
from .schema import answers, listeners, sessions, steps, study

_COMING = (steps.c.listener_id == listeners.c.id) & steps.c.position.between(
    listeners.c.position, listeners.c.position + sa.literal_column("2")
)
_PLACE = Prepared(
    sa.select(
        *listeners.c["id", "state", "position", "steps", "consented_at", "opened_at"],
        sa.select(study.c.state).scalar_subquery(),
        *steps.c["token", "kind", "number", "plan", "fetched_at"],
    )
    .select_from(sessions.join(listeners).outerjoin(steps, _COMING))
    .where(sessions.c.digest == sa.bindparam("session"))
    .order_by(steps.c.position)
)
_ADVANCE = Prepared(
    sa.update(listeners)
    .where(
        listeners.c.id == sa.bindparam("listener"),
        listeners.c.position == sa.bindparam("answered"),
        listeners.c.state == "active",
    )
    .values({name: sa.bindparam(name) for name in ("position", "opened_at", "state")})
)
_FETCHED = Prepared(
    sa.update(steps)
    .where(
        steps.c.listener_id == sa.bindparam("listener"),
        steps.c.position == sa.bindparam("step"),
        steps.c.fetched_at.is_(None),
    )
    .values(fetched_at=sa.bindparam("fetched_at"))
)
_ANSWER = Prepared(sa.insert(answers))


@dataclass(frozen=True)
class Planned:
    token: str
    step: Step
    fetched_at: float | None


@dataclass(frozen=True)
class Place:
    """A listener, with the open step and the two after it."""

    listener: int
    state: str
    position: int
    steps: int
    consented_at: float
    opened_at: float
    study_state: str
    coming: list[Planned]


def find_place(database: Database, session: str) -> Place | None:
    with database.reading() as connection:
        rows = _PLACE.run(connection, {"session": session}).fetchall()
    if not rows:
        return None
    coming = []
    for *_, token, kind, number, stored, fetched_at in rows:
        if token is not None:
            plan = json.loads(stored)
            asks = [Ask(*ask) for ask in plan["asks"]]
            step = Step(kind, plan["clips"], asks, number, plan["total"])
            coming.append(Planned(token, step, fetched_at))
    listener, state, position, count, consented_at, opened_at, study_state = rows[0][:7]
    return Place(listener, state, position, count, consented_at, opened_at, study_state, coming)


def save_answers(
    database: Database, place: Place, given: list[Answer], response_ms: int, now: float
) -> Place:
    """Store the open step's answers and open the next step, both or neither."""
    state = "finished" if place.position + 1 == place.steps else "active"
    moved = {"position": place.position + 1, "opened_at": now, "state": state}
    shared = {"listener_id": place.listener, "position": place.position}
    shared_values = {**shared, "response_ms": response_ms, "answered_at": now}
    rows = [{"part": part, **shared_values, **each._asdict()} for part, each in enumerate(given)]

    def save(connection: sa.Connection) -> bool:
        where = {"listener": place.listener, "answered": place.position}
        advanced = _ADVANCE.run(connection, where | moved).rowcount > 0
        for row in rows if advanced else ():
            _ANSWER.run(connection, row)
        return advanced

    if not database.write_shared(save):
        raise Overtaken
    return replace(
        place, position=place.position + 1, opened_at=now, state=state, coming=place.coming[1:]
    )


class Overtaken(Exception):
    """Another request moved this listener first. Nothing was written."""


def was_answered(database: Database, place: Place, token: str) -> bool:
    earlier = (steps.c.listener_id == place.listener) & (steps.c.position < place.position)
    with database.reading() as connection:
        return token in connection.scalars(sa.select(steps.c.token).where(earlier)).all()


def mark_fetched(database: Database, listener: int, position: int, now: float) -> None:
    values = {"listener": listener, "step": position, "fetched_at": now}
    database.write_shared(lambda connection: _FETCHED.run(connection, values).rowcount)


def count_volume_miss(database: Database, listener: int, now: float) -> None:
    with database.writing() as connection:
        miss = {"volume_misses": listeners.c.volume_misses + 1, "opened_at": now}
        connection.execute(sa.update(listeners).where(listeners.c.id == listener).values(miss))
