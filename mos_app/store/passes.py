"""Passes: the record that someone has qualified in an earlier study, and need not do so again.

A pass ties a listener's identity in the earlier study to a ticket of this one. For a panel, it
holds only the mark of their id. Passes are decisions, so copies merge them and a lost database
does not lose them.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import sqlalchemy as sa
from pydantic import BaseModel

from .compiled_statements import CompiledStatement
from .database import Database
from .decisions import Decision, Kind, add_decisions, latest
from .identities import ticket_mark
from .schema import decisions, study
from .tickets import Tickets, invite_in

_EARLIER = CompiledStatement(sa.select(*decisions.c[Decision._fields]).filter_by(kind="earlier"))


class EarlierStudy(BaseModel, frozen=True):
    """A study whose qualified listeners are carried over into this one."""

    folder: str  # relative to this study's folder
    rules: dict[str, str]  # by qualification, its test and what passed it, in words
    only: bool  # whether nobody without a pass may start


class Pass(NamedTuple):
    """The random name of an earlier study, and a listener's identity in it."""

    study: str
    identity: str


def earlier_studies_in(connection: sa.Connection) -> dict[str, EarlierStudy]:
    """Read the earlier studies by their random names. The latest choice of `only` holds for all."""
    made = sorted(latest(map(Decision._make, _EARLIER.rows(connection)), "earlier").values())
    found = {each.subject: EarlierStudy.model_validate_json(each.value) for each in made}
    only = {"only": found[made[-1].subject].only} if made else {}
    return {name: each.model_copy(update=only) for name, each in found.items()}


def passes_of(connection: sa.Connection, code: str) -> list[Pass]:
    """Return the passes that an invitation code or a panel id has."""
    mark = ticket_mark(connection.execute(sa.select(study.c.secret)).scalar_one(), code)
    held = decisions.c.value.in_([code, mark])
    subjects = sa.select(decisions.c.subject).filter_by(kind="pass").where(held)
    current = _latest(connection, "pass", decisions.c.subject.in_(subjects))
    return [Pass(*who.split("/", 1)) for who, each in current.items() if each.value]


def save_passes(
    database: Database, name: str, earlier: EarlierStudy, ids: Mapping[str, str | None]
) -> None:
    """Make exactly these listeners of the study `name` hold a pass.

    `ids` has each one's panel id by their identity, or None if they are to get an invitation.
    Someone who had an invitation before gets the same one.
    """
    with database.writing() as connection:
        secret = connection.execute(sa.select(study.c.secret).with_for_update()).scalar_one()
        if earlier_studies_in(connection).get(name) != earlier:
            add_decisions(connection, "earlier", [earlier.model_dump_json()], name)
        held, invited = _held(connection, name), _invitations(connection, name)
        new = [who for who, id_ in ids.items() if id_ is None and who not in invited]
        invited |= dict(zip(new, invite_in(connection, len(new)), strict=True))
        wanted = {
            who: ticket_mark(secret, id_) if id_ else invited[who] for who, id_ in ids.items()
        }
        for who, ticket in (dict.fromkeys(held, "") | wanted).items():
            if held.get(who) != ticket:
                add_decisions(connection, "pass", [ticket], f"{name}/{who}")


def revoke(database: Database, passes: Iterable[Pass]) -> None:
    """End these passes."""
    with database.writing() as connection:
        connection.execute(sa.select(study.c.id).with_for_update())
        for each in passes:
            add_decisions(connection, "pass", [""], "/".join(each))


def usable_codes(
    database: Database, name: str, kind: str, ids: Mapping[str, str | None]
) -> dict[str, str]:
    """Return the code that admits each of these listeners here, by their identity in `name`.

    `ids` is as in `save_passes`. Those without a pass, and those who withdrew here, are left out.
    """
    with database.snapshot() as connection:
        held, tickets = _held(connection, name), Tickets(connection, kind)
        codes = {who: id_ or held[who] for who, id_ in ids.items() if who in held}
        for reissue in _read(connection, "reissue"):
            codes = {who: reissue.value if c == reissue.note else c for who, c in codes.items()}
        return {
            who: code
            for who, code in codes.items()
            if not _is_mark(code) and not tickets.find(code).withdrawn
        }


def earlier_identities(database: Database) -> dict[str, str]:
    """Map the mark of each ticket that ever had a pass to its holder's earlier identity."""
    with database.reading() as connection:
        secret = connection.execute(sa.select(study.c.secret)).scalar_one()
        given = [(each.value, each.subject) for each in _read(connection, "pass") if each.value]
    return {
        ticket if _is_mark(ticket) else ticket_mark(secret, ticket): subject.partition("/")[2]
        for ticket, subject in given
    }


def _held(connection: sa.Connection, name: str) -> dict[str, str]:
    current = _latest(connection, "pass", decisions.c.subject.startswith(f"{name}/"))
    return {who.partition("/")[2]: each.value for who, each in current.items() if each.value}


def _invitations(connection: sa.Connection, name: str) -> dict[str, str]:
    made = _read(connection, "pass", decisions.c.subject.startswith(f"{name}/"))
    return {e.subject.partition("/")[2]: e.value for e in made if e.value and not _is_mark(e.value)}


def _is_mark(ticket: str) -> bool:
    return ":" in ticket  # See `ticket_mark`.


def _latest(
    connection: sa.Connection, kind: Kind, *which: sa.ColumnElement[bool]
) -> dict[str, Decision]:
    return latest(_read(connection, kind, *which), kind)


def _read(connection: sa.Connection, kind: Kind, *which: sa.ColumnElement[bool]) -> list[Decision]:
    query = sa.select(*decisions.c[Decision._fields]).where(decisions.c.kind == kind, *which)
    return sorted(Decision(*row) for row in connection.execute(query))
