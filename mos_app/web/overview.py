"""What the experimenter's first page shows. It holds no score of any system."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from ..design.grid import Cell
from ..design.session_layout import describe_length
from ..results.from_study import exclusions, study_screening
from ..results.options import Options
from ..store.collected import Collected, collect, count_by_cell, read_tickets
from ..store.record import read_state
from ..study_folder.stored_study import StoredStudy


@dataclass(frozen=True)
class ListenerRow:
    id: int
    name: str
    state: str
    done: int
    steps: int
    checks: str
    excluded: str  # the published reason
    reason: str  # the experimenter's own


@dataclass(frozen=True)
class CoverageRow:
    name: str
    trials: int
    heard: int
    items: int
    fewest: int
    most: int


@dataclass(frozen=True)
class Overview:
    state: str
    length: str
    states: Counter[str]
    ratings: int
    listeners: list[ListenerRow]
    coverage: list[CoverageRow]
    recruiting: str
    cap: int | None
    tickets: int
    tickets_used: int
    has_intake: bool


def overview(study: StoredStudy, now: float) -> Overview:
    design, settings = study.design, study.settings
    collected = collect(study.database, study.record)
    listeners = _listeners(study, collected, now)
    tickets = read_tickets(study.database, study.record, settings.recruiting)
    return Overview(
        state=read_state(study.database),
        length=describe_length(design.layout, len(design.grid)),
        states=Counter(person.state for person in listeners),
        ratings=len(collected.ratings),
        listeners=listeners,
        coverage=_coverage(study),
        recruiting=settings.recruiting,
        cap=settings.max_listeners,
        tickets=len(tickets),
        tickets_used=int(tickets["listener"].notna().sum()),
        has_intake=bool(design.experiment.intake),
    )


def _listeners(study: StoredStudy, collected: Collected, now: float) -> list[ListenerRow]:
    excluded = exclusions(collected, study_screening(study, collected, Options()))
    checks = defaultdict(list)
    for check in collected.checks[collected.checks["kind"] != "volume"].itertuples():
        checks[check.listener].append(f"{check.kind} {check.passed}/{check.asked}")
    rows, patience_s = [], 60 * study.settings.abandon_after_minutes
    for person in collected.listeners.itertuples():
        is_idle = person.state == "active" and now - person.opened_at > patience_s
        if person.volume_misses:
            checks[person.listener].append(f"sound check missed {person.volume_misses}×")
        exclusion = excluded.get(person.listener)
        rows.append(
            ListenerRow(
                id=person.id,
                name=person.listener,
                state="abandoned" if is_idle else person.state,
                done=person.position,
                steps=person.steps,
                checks=", ".join(checks[person.listener]),
                excluded=exclusion.reason if exclusion else "",
                reason=person.reason if person.decision in ("exclude", "restore") else "",
            )
        )
    return rows


def _coverage(study: StoredStudy) -> list[CoverageRow]:
    grid, answered, rows = study.design.grid, count_by_cell(study.database), []
    for number, condition in enumerate(grid.conditions):
        counts = [
            answered.get(grid.id_of(Cell(item, number)), 0) for item in range(len(grid.items))
        ]
        name = " against ".join(condition) if len(condition) <= 2 else "all systems"
        heard = len(counts) - counts.count(0)
        rows.append(CoverageRow(name, sum(counts), heard, len(counts), min(counts), max(counts)))
    return rows
