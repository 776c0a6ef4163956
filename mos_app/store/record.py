"""The stored design and stimuli, and the experimenter's switches."""

import secrets
from dataclasses import asdict, dataclass

import sqlalchemy as sa

from ..design.allocation import Turn
from ..design.catalogue import Catalogue, Stimulus
from ..design.design import Design
from ..design.steps import RATED
from ..errors import UserError
from .database import Database
from .schema import (
    answers,
    cells,
    designs,
    heard,
    listeners,
    sessions,
    steps,
    stimuli,
    study,
    tickets,
)
from .tickets import INVITATIONS


@dataclass(frozen=True)
class Record:
    name: str
    secret: str
    edition: int
    simulated: bool
    design: Design
    catalogue: Catalogue


def load_record(database: Database) -> Record | None:
    with database.snapshot() as connection:
        row = connection.execute(sa.select(study, designs).join(designs, sa.true())).first()
        rows = connection.execute(sa.select(stimuli).order_by(stimuli.c.id))
        catalogue = Catalogue([Stimulus(**each._mapping) for each in rows])
    if row is None:
        return None
    design = Design.model_validate_json(row.design)
    return Record(row.name, row.secret, row.edition, row.simulated, design, catalogue)


def count_ratings(database: Database) -> int:
    with database.reading() as connection:
        return _count_ratings(connection)


def save_design(
    database: Database, design: Design, sounds: list[Stimulus], turns: list[Turn], simulated: bool
) -> Record:
    """Replace the design of a study that has no rating yet. Unused invitations stay good."""
    with database.writing() as connection:
        known = connection.execute(sa.select(study.c.id).with_for_update()).first()
        connection.execute(sa.select(listeners.c.id).with_for_update())
        if _count_ratings(connection):
            raise UserError("A first rating came in during preparation, which froze the study.")
        connection.execute(
            sa.delete(tickets).where(tickets.c.kind != INVITATIONS, ~tickets.c.withdrawn)
        )
        connection.execute(sa.update(tickets).values(listener_id=None))
        for table in (answers, steps, sessions, listeners, heard, cells, stimuli, designs):
            connection.execute(sa.delete(table))
        connection.execute(sa.insert(designs), {"design": design.model_dump_json()})
        fresh = {"simulated": simulated, "joined": 0, "seats": 0}
        if known:
            connection.execute(sa.update(study).values(edition=study.c.edition + 1, **fresh))
        else:
            identity = {"name": secrets.token_hex(6), "secret": secrets.token_urlsafe(24)}
            connection.execute(
                sa.insert(study), {"id": 1, "edition": 1, "state": "open"} | identity | fresh
            )
        connection.execute(sa.insert(stimuli), [asdict(each) for each in sounds])
        rows = [
            {"id": design.grid.id_of(cell), "taken": taken, "due": due, **cell._asdict()}
            for due, taken, cell in turns
        ]
        if rows:
            connection.execute(sa.insert(cells), rows)
        row = connection.execute(sa.select(*study.c["name", "secret", "edition"])).one()
    return Record(row.name, row.secret, row.edition, simulated, design, Catalogue(sounds))


def read_state(database: Database) -> str:
    with database.reading() as connection:
        return connection.execute(sa.select(study.c.state)).scalar_one()


def set_state(database: Database, state: str) -> None:
    with database.writing() as connection:
        connection.execute(sa.update(study).values(state=state))


def decide(database: Database, listener: int, decision: str | None, reason: str) -> bool:
    """Exclude or restore a listener, and say whether there is one. No rating is touched."""
    with database.writing() as connection:
        chosen = (listeners.c.id == listener) & (listeners.c.state != "withdrawn")
        change = sa.update(listeners).where(chosen).values(decision=decision, reason=reason)
        return connection.execute(change).rowcount > 0


def _count_ratings(connection: sa.Connection) -> int:
    rated = (
        sa.select(sa.func.count()).select_from(answers.join(steps)).where(steps.c.kind.in_(RATED))
    )
    return connection.execute(rated).scalar_one()
