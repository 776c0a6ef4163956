"""Everything that listeners gave, as tables."""

from dataclasses import dataclass

import pandas as pd
import sqlalchemy as sa

from .database import Database
from .record import Record
from .schema import answers, listeners, steps, stimuli, tickets


@dataclass(frozen=True)
class Collected:
    """All at one moment. `listener` is the public id in each table."""

    ratings: pd.DataFrame
    listeners: pd.DataFrame
    checks: pd.DataFrame  # listener, kind, asked, passed


def listener_name(number: int, record: Record) -> str:
    return f"{'SIMULATED-' if record.simulated else 'L'}{number:03d}"


def collect(database: Database, record: Record) -> Collected:
    versus = stimuli.alias()
    scored = (
        sa.select(
            answers.c.listener_id.label("listener"),
            *stimuli.c["item", "system"],
            answers.c.score,
            versus.c.system.label("versus"),
            answers.c.question,
            steps.c.number.label("position"),
            (answers.c.slot + 1).label("slot"),
            (answers.c.part + 1).label("asked"),
            *answers.c["plays", "response_ms"],
        )
        .select_from(answers.join(steps))
        .join(stimuli, answers.c.stimulus_id == stimuli.c.id)
        .outerjoin(versus, answers.c.versus_id == versus.c.id)
        .where(steps.c.kind == "test")
        .order_by(*answers.primary_key)
    )
    with database.snapshot() as connection:
        ratings = _table(connection, scored, record)
        return Collected(ratings, *_listeners_and_checks(connection, record))


def read_listeners(database: Database, record: Record) -> tuple[pd.DataFrame, pd.DataFrame]:
    with database.snapshot() as connection:
        return _listeners_and_checks(connection, record)


def read_intake(database: Database, record: Record) -> pd.DataFrame:
    query = (
        sa.select(
            answers.c.listener_id.label("listener"),
            answers.c.question,
            answers.c.text.label("answer"),
        )
        .where(answers.c.text.is_not(None))
        .order_by(*answers.primary_key)
    )
    with database.reading() as connection:
        return _table(connection, query, record)


def read_tickets(database: Database, record: Record, kind: str) -> pd.DataFrame:
    query = sa.select(tickets.c.code, tickets.c.listener_id.label("listener"))
    with database.reading() as connection:
        return _table(
            connection, query.where(tickets.c.kind == kind).order_by("listener", "code"), record
        )


def count_by_cell(database: Database) -> dict[int, int]:
    """How many listeners have answered each cell."""
    query = (
        sa.select(steps.c.cell_id, sa.func.count())
        .join(listeners)
        .where(steps.c.kind == "test", steps.c.position < listeners.c.position)
        .group_by(steps.c.cell_id)
    )
    with database.reading() as connection:
        return {cell: count for cell, count in connection.execute(query)}  # noqa: C416


def _listeners_and_checks(
    connection: sa.Connection, record: Record
) -> tuple[pd.DataFrame, pd.DataFrame]:
    people = sa.select(listeners.c.id.label("listener"), listeners).order_by(listeners.c.id)
    checks = (
        sa.select(
            answers.c.listener_id.label("listener"),
            steps.c.kind,
            sa.func.count().label("asked"),
            sa.func.sum(sa.case((answers.c.passed, 1), else_=0)).label("passed"),
        )
        .select_from(answers.join(steps))
        .where(answers.c.passed.is_not(None))
        .group_by(answers.c.listener_id, steps.c.kind)
    )
    return _table(connection, people, record), _table(connection, checks, record)


def _table(connection: sa.Connection, query: sa.Select, record: Record) -> pd.DataFrame:
    result = connection.execute(query)
    table = pd.DataFrame(result.all(), columns=list(result.keys()))
    names = {
        number: listener_name(int(number), record) for number in table["listener"].dropna().unique()
    }
    return table.assign(listener=table["listener"].map(names).astype(object))
