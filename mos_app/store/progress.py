"""How far a study is, from running counts. None of it reads the ratings."""

from collections import Counter
from dataclasses import dataclass

import sqlalchemy as sa

from .database import Database
from .schema import heard, listeners


@dataclass(frozen=True)
class Progress:
    states: Counter[str]  # listeners by state; the idle count as abandoned
    ratings: int
    heard: dict[int, int]  # by cell, how many listeners who are not excluded have answered it
    listeners: list[int]  # the newest first, without those who withdrew


def read_progress(database: Database, idle_before: float) -> Progress:
    people = sa.select(*listeners.c["id", "state", "opened_at", "ratings"])
    with database.snapshot() as connection:
        rows = connection.execute(people.order_by(listeners.c.id.desc())).all()
        times = {row.cell_id: row.times for row in connection.execute(sa.select(heard))}
    return Progress(
        Counter(shown_state(row.state, row.opened_at, idle_before) for row in rows),
        sum(row.ratings for row in rows),
        times,
        [row.id for row in rows if row.state != "withdrawn"],
    )


def shown_state(state: str, opened_at: float, idle_before: float) -> str:
    """The store marks someone as gone only when a newcomer needs their seat."""
    return "abandoned" if state == "active" and opened_at < idle_before else state
