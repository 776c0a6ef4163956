"""Counts which steps cover which cells and clips, and recounts after an amendment or a merge."""

import json
from collections import Counter, defaultdict
from functools import cache

import sqlalchemy as sa

from mos_app.design.allocation import FRONT, Queue
from mos_app.design.catalogue import Catalogue
from mos_app.design.design import Design
from mos_app.design.replanning import covered_cell
from mos_app.methods import Condition

from .database import Database
from .record import INSERT_CELL, Record, cell_rows
from .schema import IS_ANSWERED, answers, cells, heard, listeners, steps
from .tally import tally_of
from .unfinished_listeners import unfinished_in

# For each item and condition: the queue's count minus the number of listeners who hold the cell,
# and whether the cell leads the queue. Only amendments make them other than 0 and False.
QueueOffsets = dict[tuple[str, Condition], tuple[int, bool]]

# A step that is being listened to keeps its audio, whatever an amendment does.
_IS_HEARD = IS_ANSWERED | (
    (steps.c.position == listeners.c.position) & steps.c.fetched_at.is_not(None)
)


def cell_holders(
    connection: sa.Connection, which: sa.ColumnElement[bool] | None = None
) -> dict[int, int]:
    """Count the listeners who have heard or will hear each cell, without the excluded.

    `which` limits the count to some steps.
    """
    query = (
        sa.select(steps.c.cell_id, sa.func.count())
        .join(listeners)
        .where(steps.c.cell_id.is_not(None), ~listeners.c.excluded)
        .where(IS_ANSWERED | (listeners.c.state != "abandoned"))
        .where(sa.true() if which is None else which)
        .group_by(steps.c.cell_id)
    )
    return {cell: int(count) for cell, count in connection.execute(query).all()}


def held_trials(connection: sa.Connection, section: int, first_listener: int) -> list[list[int]]:
    """List the clips of each test trial that is held by this listener or a later one."""
    query = (
        sa.select(steps.c.plan)
        .join(listeners)
        .where(steps.c.listener_id >= first_listener, steps.c.kind == "test", ~listeners.c.excluded)
        .where(IS_ANSWERED | (listeners.c.state != "abandoned"), steps.c.section == section)
    )
    return [clips for plan in connection.scalars(query) if (clips := json.loads(plan)["clips"])]


def clips_rated(database: Database, record: Record, keep_unfinished: bool) -> Counter[int]:
    """Count the listeners in the results who have rated each of a section's clips in a test."""
    keys = answers.c.listener_id, answers.c.stimulus_id
    query = (
        sa.select(*keys)
        .select_from(answers.join(steps))
        .where(steps.c.kind == "test", steps.c.section == record.design.section_number)
        .where(answers.c.stimulus_id.is_not(None))
    )

    def count(numbers: list[int]) -> dict[int, Counter[int]]:
        clips: dict[int, Counter[int]] = defaultdict(Counter)
        with database.reading() as connection:
            for who, clip in connection.execute(query.where(keys[0].in_(numbers))).all():
                clips[who][clip] = 1
        return clips

    with database.reading() as connection:
        withheld = unfinished_in(connection, keep_unfinished).withheld
    return tally_of(record, "clips").total(database, count, withheld, with_excluded=False)


def reassign_cells(
    connection: sa.Connection, design: Design, catalogue: Catalogue, which: sa.ColumnElement[bool]
) -> None:
    """Give each of these test steps the cell that its clips cover in this design, or none."""
    query = (
        sa.select(steps.c.listener_id, steps.c.position, steps.c.cell_id, steps.c.plan, _IS_HEARD)
        .join(listeners)
        .where(steps.c.kind == "test", steps.c.section == design.section_number, which)
    )

    @cache
    def cell_of(clips: frozenset[int], is_heard: bool) -> int | None:
        return covered_cell(design, catalogue, clips, is_heard)

    clips_of, changes = cache(lambda plan: frozenset(json.loads(plan)["clips"])), []
    for listener, position, cell, plan, is_heard in connection.execute(query).all():
        if (covered := cell_of(clips_of(plan), bool(is_heard))) != cell:
            changes.append({"listener": listener, "step": position, "cell_id": covered})
    if changes:
        one_step = sa.update(steps).where(
            steps.c.listener_id == sa.bindparam("listener"),
            steps.c.position == sa.bindparam("step"),
        )
        connection.execute(one_step, changes)


def recount_heard(connection: sa.Connection) -> None:
    """Count again how many listeners have answered each cell, without the excluded."""
    counts = (
        sa.select(steps.c.cell_id, sa.func.sum(sa.case((listeners.c.excluded, 0), else_=1)))
        .join(listeners)
        .where(steps.c.cell_id.is_not(None), IS_ANSWERED)
        .group_by(steps.c.cell_id)
    )
    connection.execute(sa.delete(heard))
    connection.execute(sa.insert(heard).from_select(["cell_id", "times"], counts))


def queue_offsets(connection: sa.Connection, design: Design) -> QueueOffsets:
    """Read what amendments have done to the queue, so that `requeue` can keep it."""
    grid, held = design.grid, cell_holders(connection)
    return {
        (grid.items[row.item], grid.conditions[row.condition]): (
            row.taken - held.get(row.id, 0),
            row.due == FRONT,
        )
        for row in connection.execute(sa.select(cells).filter_by(section=design.section_number))
    }


def requeue(connection: sa.Connection, design: Design, offsets: QueueOffsets) -> None:
    """Rebuild the queue from the number of listeners who hold each cell."""
    connection.execute(sa.delete(cells).filter_by(section=design.section_number))
    if not design.has_queue:
        return
    grid, queue, held = design.grid, Queue.of(design), cell_holders(connection)
    turns = []
    for cell in grid.cells():
        name = grid.items[cell.item], grid.conditions[cell.condition]
        offset, leads = offsets.get(name, (0, False))
        turn = queue.turn(cell, max(0, held.get(grid.id_of(cell), 0) + offset))
        turns.append(turn._replace(due=FRONT) if leads and not turn.taken else turn)
    INSERT_CELL.run_each(connection, cell_rows(design, turns))
