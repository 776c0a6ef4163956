"""Reads and writes a study's design, its stimuli, and the experimenter's decisions about it."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import sqlalchemy as sa

from mos_app.design.allocation import Turn, first_turns
from mos_app.design.amendment import Amendment
from mos_app.design.catalogue import Catalogue, Stimulus
from mos_app.design.design import Design
from mos_app.design.merging import DesignCopy
from mos_app.design.sections import session_layout
from mos_app.design.session_layout import SessionLayout
from mos_app.design.settings import Serving
from mos_app.design.steps import RATED
from mos_app.errors import UserError

from .compiled_statements import CompiledStatement, compiled_insert
from .database import Database
from .decisions import add_decisions
from .schema import (
    answers,
    cells,
    designs,
    heard,
    listeners,
    looks,
    sessions,
    steps,
    stimuli,
    study,
    tickets,
)
from .tickets import INVITATIONS

INSERT_CELL = compiled_insert(cells)
# The listeners who stay when their design is replaced, and the values that their rows then get.
IS_OWED_PAY = (listeners.c.state == "dismissed") & (listeners.c.ticket != "")
WITHOUT_DESIGN = {"route": "", "began_after": ""}
_REVISION = CompiledStatement(sa.select(study.c.revision))


class SectionNeeded(RuntimeError):
    """Code asked a study of several sections for something that only one section has."""


@dataclass(frozen=True, eq=False)
class Record:
    """One revision of a study as its database holds it, or a view of one of its sections.

    `design`, `catalogue` and `copy` belong to a section. A study without sections is its own only
    section. Any other raises `SectionNeeded`, so that no code takes one section for the whole.
    """

    name: str
    secret: str
    edition: int
    preparation: str
    revision: int
    simulated: bool
    parts: tuple[DesignCopy, ...]  # one for each section
    viewed: int | None = None  # the number of the section, if this is a view of one

    @property
    def has_sections(self) -> bool:
        """Whether this is the whole of a study that has sections."""
        return self.viewed is None and bool(self.parts[0].design.section)

    @cached_property
    def sections(self) -> tuple["Record", ...]:
        """A view of each section of the study, by number."""
        if not self.parts[0].design.section:
            return (self,)
        return tuple(replace(self, viewed=number) for number in range(len(self.parts)))

    @property
    def copy(self) -> DesignCopy:
        """The parts of a section that a merge compares with another copy's."""
        if self.has_sections:
            raise SectionNeeded
        return self.parts[self.viewed or 0]

    @property
    def design(self) -> Design:
        return self.copy.design

    @property
    def catalogue(self) -> Catalogue:
        return self.copy.catalogue

    @property
    def serving(self) -> Serving | None:
        """The serving settings as the latest start or amendment had them.

        The sections differ only in those that a section may set, such as `against`.
        """
        return self.parts[self.viewed or 0].serving

    @property
    def designs(self) -> list[Design]:
        """The design of each section of the study."""
        return [each.design for each in self.parts]

    @cached_property
    def layout(self) -> SessionLayout:
        """The size of a whole session."""
        return session_layout(self.designs)

    @property
    def amendments(self) -> list[Amendment]:
        """The study's amendments. What each changed in a section is in that section's design."""
        return self.parts[0].design.amendments

    @cached_property
    def stimuli(self) -> dict[int, Stimulus]:
        """Every stimulus that any section has had, by id."""
        return {id_: clip for each in self.parts for id_, clip in each.catalogue.by_id.items()}

    @property
    def playable(self) -> list[Stimulus]:
        """The stimuli of all sections that are not withdrawn."""
        return [each for each in self.stimuli.values() if not each.withdrawn]


def load_record(database: Database) -> Record | None:
    """Read the current revision of a study, or return None if it was never prepared."""
    with database.snapshot() as connection:
        return record_in(connection)


def record_in(connection: sa.Connection) -> Record | None:
    """Do as `load_record`, within a transaction."""
    query = sa.select(study, designs).join(designs, sa.true()).order_by(designs.c.section)
    if not (rows := connection.execute(query).all()):
        return None
    row = rows[0]
    return Record(
        name=row.name,
        secret=row.secret,
        edition=row.edition,
        preparation=row.preparation,
        revision=row.revision,
        simulated=row.simulated,
        parts=tuple(
            DesignCopy(
                Design.model_validate_json(each.design),
                Serving.model_validate_json(each.serving) if each.serving else None,
                catalogue_in(connection, each.section),
            )
            for each in rows
        ),
    )


def catalogue_in(connection: sa.Connection, section: int) -> Catalogue:
    """Read every stimulus that a section has had."""
    rows = connection.execute(sa.select(stimuli).filter_by(section=section).order_by(stimuli.c.id))
    return Catalogue([Stimulus(**each._mapping) for each in rows])


def read_revision(database: Database) -> int:
    """Read the number that rises with each change to the design or the stimuli."""
    with database.reading() as connection:
        return int(_REVISION.rows(connection)[0][0])


def count_listeners(database: Database) -> int:
    """Count the listeners, without those who withdrew."""
    present = sa.select(sa.func.count()).where(listeners.c.state != "withdrawn")
    with database.reading() as connection:
        return connection.execute(present).scalar_one()


def count_ratings(database: Database) -> int:
    """Count the ratings, including those of gold and trap trials."""
    with database.reading() as connection:
        return ratings_in(connection)


def rating_counts(database: Database, section: int) -> dict[tuple[int, ...], int]:
    """Count the ratings of each of a section's stimuli, or of each pair that was compared."""
    keys = answers.c.stimulus_id, answers.c.versus_id
    query = (
        sa.select(*keys, sa.func.count())
        .select_from(answers.join(steps))
        .where(steps.c.kind == "test", answers.c.stimulus_id.is_not(None))
        .where(steps.c.section == section)
        .group_by(*keys)
    )
    with database.reading() as connection:
        rows = connection.execute(query)
        return {(one,) if other is None else (one, other): count for one, other, count in rows}


def save_designs(database: Database, parts: Sequence[DesignCopy], simulated: bool) -> None:
    """Replace the sections of a study that has no rating yet. Unused invitations stay valid.

    Listeners who came with an invitation or a panel id and were screened out stay, since they may
    be owed pay. The stimuli of each part are numbered from 1, and get their final ids here.
    """
    queues = [cell_rows(each.design, first_turns(each.design)) for each in parts]
    with database.writing() as connection:
        known = connection.execute(sa.select(study.c.id).with_for_update()).first()
        connection.execute(sa.select(listeners.c.id).with_for_update())
        if ratings_in(connection):
            raise UserError(
                "The first rating came in while the study was being prepared again, so it keeps "
                "its design. Use `mos amend` to change it."
            )
        last_id = connection.scalar(sa.select(sa.func.max(stimuli.c.id))) or 0
        kept = connection.scalars(sa.select(listeners.c.id).where(IS_OWED_PAY)).all()
        clear_design(connection, kept)
        connection.execute(sa.insert(designs), [design_row(each) for each in parts])
        fresh = {
            "simulated": simulated,
            "joined": max(kept, default=0),
            "seats": 0,
            "preparation": secrets.token_hex(8),
        }
        if known:
            counts = {"edition": study.c.edition + 1, "revision": study.c.revision + 1}
            connection.execute(sa.update(study).values(counts | fresh))
        else:
            identity = {"name": secrets.token_hex(6), "secret": secrets.token_urlsafe(24)}
            connection.execute(
                sa.insert(study), {"id": 1, "edition": 1, "state": "open"} | identity | fresh
            )
        for part, queue in zip(parts, queues, strict=True):
            design, clips = part.design, part.catalogue.by_id.values()
            rows = [replace(e, id=last_id + e.id, section=design.section_number) for e in clips]
            connection.execute(sa.insert(stimuli), [asdict(each) for each in rows])
            last_id = max(each.id for each in rows)
            INSERT_CELL.run_each(connection, queue)


def design_row(part: DesignCopy) -> dict[str, object]:
    """Return a section's row of the table `designs`."""
    return {
        "section": part.design.section_number,
        "design": part.design.model_dump_json(),
        "serving": part.serving.model_dump_json() if part.serving else "",
    }


def clear_design(connection: sa.Connection, kept: Sequence[int] = ()) -> None:
    """Delete the design, and everyone who has begun it. Invitations and decisions stay.

    The listeners with the numbers in `kept` lose only what refers to the design: their steps,
    answers, sections and amendments.
    """
    is_freed = tickets.c.listener_id.is_(None) | tickets.c.listener_id.not_in(kept)
    connection.execute(
        sa.delete(tickets).where(is_freed, tickets.c.kind != INVITATIONS, ~tickets.c.withdrawn)
    )
    connection.execute(sa.update(tickets).where(is_freed).values(listener_id=None))
    for table in (answers, steps, heard, cells, stimuli, designs, looks):
        connection.execute(sa.delete(table))
    connection.execute(sa.delete(sessions).where(sessions.c.listener_id.not_in(kept)))
    connection.execute(sa.delete(listeners).where(listeners.c.id.not_in(kept)))
    connection.execute(sa.update(listeners).values(WITHOUT_DESIGN))


def cell_rows(design: Design, turns: list[Turn]) -> list[dict[str, int]]:
    """Return the rows of the table `cells` for a queue."""
    section = {"section": design.section_number}
    return [
        {"id": design.grid.id_of(cell), "taken": taken, "due": due, **cell._asdict(), **section}
        for due, taken, cell in turns
    ]


def save_serving(database: Database, servings: Sequence[Serving]) -> None:
    """Store the serving settings of each section, which every running server then takes up."""
    with database.writing() as connection:
        connection.execute(sa.update(study).values(revision=study.c.revision + 1))
        for section, serving in enumerate(servings):
            row = sa.update(designs).filter_by(section=section)
            connection.execute(row.values(serving=serving.model_dump_json()))


def read_state(database: Database) -> str:
    """Read whether the study is open, paused, settled by an interim analysis, or closed."""
    with database.reading() as connection:
        return connection.execute(sa.select(study.c.state)).scalar_one()


def set_state(database: Database, state: str) -> None:
    """Open, pause or close the study."""
    with database.writing() as connection:
        change_state(connection, state)


def change_state(connection: sa.Connection, state: str) -> None:
    """Change the study's state within a transaction, and record the decision."""
    connection.execute(sa.update(study).values(state=state))
    add_decisions(connection, "state", [state])


def decide(database: Database, listener: int, decision: str | None, reason: str) -> bool:
    """Exclude or restore a listener, and say whether there is one. No rating is touched."""
    with database.writing() as connection:
        connection.execute(sa.select(study.c.id).with_for_update())
        chosen = (listeners.c.id == listener) & (listeners.c.state != "withdrawn")
        if identity := connection.scalar(sa.select(listeners.c.identity).where(chosen)):
            change = sa.update(listeners).where(chosen).values(decision=decision, reason=reason)
            connection.execute(change)
            add_decisions(connection, "verdict", [decision or ""], identity, reason)
        return bool(identity)


def ratings_in(connection: sa.Connection) -> int:
    """Do as `count_ratings`, within a transaction."""
    rated = (
        sa.select(sa.func.count()).select_from(answers.join(steps)).where(steps.c.kind.in_(RATED))
    )
    return connection.execute(rated.where(answers.c.stimulus_id.is_not(None))).scalar_one()
