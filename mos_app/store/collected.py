"""Reads what listeners have given, as tables."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import pandas as pd
import sqlalchemy as sa

from mos_analysis.labels import as_text
from mos_app.design.steps import COMMENT, TRIALS

from .database import Database
from .long_results import read_by_columns
from .record import Record
from .repeated_sessions import repeated_sessions_in
from .schema import answers, listeners, steps, stimuli, study, tickets
from .unfinished_listeners import Unfinished, unfinished_in

TYPED = "typed"  # the column of ratings that holds the typed words
MOST_LISTED = 900  # values in one SQL statement


@dataclass(frozen=True)
class Collected:
    """A consistent snapshot of a study's answers. Each table names listeners as "L007"."""

    ratings: pd.DataFrame
    listeners: pd.DataFrame
    checks: pd.DataFrame  # listener, kind, asked, passed
    label: str  # the random name of the study in exports
    revision: int
    unfinished: Unfinished  # of the whole study
    withheld_names: frozenset[str]
    repeated: dict[int, int]  # of the whole study. See `repeated_sessions_in`.

    def usable(self) -> "Collected":
        """Leave out the ratings and checks of the listeners whose answers are withheld."""
        ratings, checks = map(self.without_withheld, (self.ratings, self.checks))
        return replace(self, ratings=ratings, checks=checks)

    @property
    def people(self) -> pd.DataFrame:
        """The rows of `listeners`, with only one session of a person who has several."""
        return self.listeners[~self.listeners["id"].isin(list(self.repeated))]

    def without_withheld(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return a table without the rows of the listeners whose answers are withheld."""
        if not self.withheld_names:
            return table
        return table[~table["listener"].isin(self.withheld_names)].reset_index(drop=True)


def listener_name(number: int, record: Record) -> str:
    """Return the name under which exports list a listener, such as "L007"."""
    return f"{'SIMULATED-' if record.simulated else 'L'}{number:03d}"


def collect(
    database: Database,
    record: Record,
    only: Collection[int] | None = None,
    *,
    keep_unfinished: bool = False,
) -> Collected:
    """Read the stored answers, including withheld ones. `only` limits it to these listeners.

    The ratings are those of the record's section. The listeners and their checks are those of the
    whole study.
    """
    with database.snapshot() as connection:
        ratings = _ratings(connection, record, _among(answers.c.listener_id, only))
        people, checks = _listeners_and_checks(connection, record, only)
        label, revision = connection.execute(sa.select(*study.c["label", "revision"])).one()
        unfinished = unfinished_in(connection, keep_unfinished)
        repeated = repeated_sessions_in(connection, unfinished.withheld)
    withheld = frozenset(listener_name(number, record) for number in unfinished.withheld)
    return Collected(ratings, people, checks, label, revision, unfinished, withheld, repeated)


def ratings_of_listeners(database: Database, record: Record, only: Collection[int]) -> pd.DataFrame:
    """Read the ratings of these listeners alone."""
    with database.reading() as connection:
        return _ratings(connection, record, _among(answers.c.listener_id, only))


def _among(column: sa.Column, only: Collection[int] | None) -> sa.ColumnElement[bool]:
    return sa.true() if only is None else column.in_(only)


def _ratings(
    connection: sa.Connection, record: Record, wanted: sa.ColumnElement[bool]
) -> pd.DataFrame:
    """Read and score the wanted answers to the test trials of the record's section."""
    design = record.design
    query = (
        sa.select(
            answers.c.listener_id.label("listener"),
            *answers.c["stimulus_id", "score"],
            answers.c.text.label(TYPED),
            *answers.c["versus_id", "question"],
            steps.c.number.label("position"),
            (answers.c.slot + 1).label("slot"),
            (answers.c.part + 1).label("asked"),
            *answers.c["plays", "response_ms"],
            answers.c.position.label("step"),
        )
        .select_from(answers.join(steps))
        .where(steps.c.kind == "test", steps.c.section == design.section_number, wanted)
        .where(answers.c.stimulus_id.is_not(None))
    )
    ratings = read_by_columns(connection, query)
    ratings = ratings.sort_values(["listener", "step", "asked"], ignore_index=True)
    ratings = _with_names(ratings.drop(columns="step"), record)
    # The stimuli are joined here, since a join in SQL would make new strings for every rating.
    clips = _stimuli(connection, ratings["stimulus_id"], ratings["versus_id"])
    own, other = (clips.reindex(ratings.pop(side)) for side in ("stimulus_id", "versus_id"))
    own.index = other.index = ratings.index
    ratings.insert(1, "item", own["item"])
    ratings.insert(2, "system", own["system"])
    ratings.insert(5, "versus", other["system"])
    is_in_use = own["withdrawn"].isin([""])
    ratings["left_out"] = own["withdrawn"].mask(is_in_use, other["withdrawn"].fillna(""))
    scored = ratings.assign(score=design.method.score_table(ratings, design.transcripts))
    return (
        scored
        if design.method.is_typed or design.method.has_own_choices
        else scored.drop(columns=TYPED)
    )


def _stimuli(connection: sa.Connection, *ids: pd.Series) -> pd.DataFrame:
    """Read the stimuli by their ids. Those of a few ratings are read without all the others."""
    query = sa.select(*stimuli.c["id", "item", "system", "withdrawn"])
    wanted = {int(each) for column in ids for each in column.unique() if pd.notna(each)}
    rows = connection.execute(
        query.where(_among(stimuli.c.id, wanted if len(wanted) < MOST_LISTED else None))
    )
    clips = pd.DataFrame(rows.all(), columns=list(rows.keys())).set_index("id")
    return clips.assign(item=as_text(clips["item"]), system=as_text(clips["system"]))


def trials_given(database: Database, section: int) -> dict[int, int]:
    """Count the test trials that each listener has in a section."""
    query = sa.select(steps.c.listener_id, sa.func.count()).filter_by(kind="test", section=section)
    with database.reading() as connection:
        return {
            who: int(count)
            for who, count in connection.execute(query.group_by(steps.c.listener_id))
        }


def read_questionnaire(database: Database, record: Record, kind: str) -> pd.DataFrame:
    """Read the answers to the questions of the "intake" or the "debrief"."""
    query = (
        sa.select(
            answers.c.listener_id.label("listener"),
            answers.c.question,
            answers.c.text.label("answer"),
        )
        .select_from(answers.join(steps))
        .where(steps.c.kind == kind)
        .order_by(*answers.primary_key)
    )
    with database.reading() as connection:
        return _table(connection, query, record)


def read_comments(database: Database, record: Record) -> pd.DataFrame:
    """Read the comments on trials, each with the stored `plan` of its trial."""
    query = (
        sa.select(
            answers.c.listener_id.label("listener"),
            *steps.c["kind", "number", "plan"],
            answers.c.text.label("comment"),
        )
        .select_from(answers.join(steps))
        .where(steps.c.kind.in_(TRIALS), answers.c.stimulus_id.is_(None))
        .where(answers.c.question == COMMENT, steps.c.section == record.design.section_number)
        .order_by(*answers.primary_key)
    )
    with database.reading() as connection:
        return _table(connection, query, record)


def read_tickets(database: Database, record: Record, kind: str) -> pd.DataFrame:
    """Read the invitations or the panel ids, in the order in which they were issued."""
    query = sa.select(*tickets.c["code", "withdrawn"], tickets.c.listener_id.label("listener"))
    in_order = query.filter_by(kind=kind).order_by(*tickets.c["number", "code"])
    with database.reading() as connection:
        return _table(connection, in_order, record)


def codes_by_listener(tickets: pd.DataFrame, people: pd.DataFrame) -> dict[str, str]:
    """Return the code that each listener came with, from `read_tickets` and the listeners' rows."""
    codes = dict(zip(tickets["listener"], tickets["code"], strict=True))
    # Someone who began in two copies of the study has two names, and one mark of their ticket.
    marks = people.set_index("listener")["ticket"]
    by_mark = {mark: codes[name] for name, mark in marks.items() if mark and name in codes}
    found = {str(name): codes.get(name) or by_mark.get(mark) for name, mark in marks.items()}
    return {name: code for name, code in found.items() if code}


def _listeners_and_checks(
    connection: sa.Connection, record: Record, only: Collection[int] | None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    people = (
        sa.select(listeners.c.id.label("listener"), listeners)
        .where(_among(listeners.c.id, only))
        .order_by(listeners.c.id)
    )
    # A clean clip or an own gold clip that had to be withdrawn may have deserved its answer.
    is_users = stimuli.c.role.in_(("good", "gold"))
    faulty = sa.select(stimuli.c.id).where(is_users, stimuli.c.withdrawn != "")
    is_fair = answers.c.passed | answers.c.stimulus_id.not_in(faulty)
    checks = (
        sa.select(
            answers.c.listener_id.label("listener"),
            steps.c.kind,
            sa.func.count().label("asked"),
            sa.func.sum(sa.case((answers.c.passed, 1), else_=0)).label("passed"),
        )
        .select_from(answers.join(steps))
        .where(answers.c.passed.is_not(None), is_fair, _among(answers.c.listener_id, only))
        .group_by(answers.c.listener_id, steps.c.kind)
        .order_by(answers.c.listener_id, steps.c.kind)
    )
    return _table(connection, people, record), _table(connection, checks, record)


def _table(connection: sa.Connection, query: sa.Select, record: Record) -> pd.DataFrame:
    result = connection.execute(query)
    return _with_names(pd.DataFrame(map(tuple, result.all()), columns=list(result.keys())), record)


def _with_names(table: pd.DataFrame, record: Record) -> pd.DataFrame:
    """Replace the listeners' numbers by their names."""
    names = {
        number: listener_name(int(number), record) for number in table["listener"].dropna().unique()
    }
    return table.assign(listener=table["listener"].map(names).astype(object))
