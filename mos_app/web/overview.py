"""Gathers what the experimenter's first page shows, which includes no score of any system."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from mos_app.design.amendment import Amendment
from mos_app.design.design import Design
from mos_app.design.grid import Cell, Grid
from mos_app.design.idleness import Deadlines
from mos_app.design.sections import describe_session
from mos_app.design.steps import ABOUT_THE_LISTENER
from mos_app.errors import UserError
from mos_app.store.coverage import clips_rated
from mos_app.store.interim_analyses import read_interim_analyses
from mos_app.store.progress import newest_listeners, read_progress, steps_done
from mos_app.store.record import read_state
from mos_app.store.tickets import count_tickets
from mos_app.study.amend.apply import ONLY_ELSEWHERE
from mos_app.study.folder.settings_file import load_settings
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.folder.unapplied_edits import unapplied_settings
from mos_app.study.ratings.exclusions import NOT_YET, verdicts
from mos_app.study.ratings.free_text import kinds_asked
from mos_app.study.ratings.from_study import route_names

from .keys import resume_code

LISTENERS_PER_PAGE = 50


@dataclass(frozen=True)
class ListenerRow:
    """One row of the table of listeners."""

    id: int
    name: str
    state: str
    done: int
    steps: int
    checks: str
    has_ratings: bool
    excluded: str  # the published reason for leaving them out, or "" if they count
    can_be_restored: bool
    exempt: bool  # kept, whatever the screening says
    reason: str  # the experimenter's private reason for excluding or restoring them
    resume_code: str
    route: str  # the names of their sections in order, if the study has any


@dataclass(frozen=True)
class CoverageRow:
    """How often one system, or one comparison, has been rated."""

    name: str
    trials: int
    heard: int  # the number of items with at least one rating
    items: int
    fewest: int  # the fewest and the most listeners of any one item
    most: int


@dataclass(frozen=True)
class SectionView:
    """One section, or the whole of a study that has none."""

    name: str
    method: str
    finished: int  # of its listeners, without the excluded
    coverage: list[CoverageRow]
    private_tables: list[str]


@dataclass(frozen=True)
class Overview:
    """The values that overview.html shows."""

    state: str
    length: str
    states: Counter[str]
    ratings: int  # as many as ratings.csv has
    withheld_ratings: int
    listeners: list[ListenerRow]
    page: int
    pages: int
    sections: list[SectionView]
    has_sections: bool
    recruiting: str
    cap: int | None
    tickets: int
    tickets_used: int
    private_tables: list[str]  # those of the whole study
    amendments: list[Amendment]
    unapplied: list[str]  # the settings that were edited in study.toml and not applied
    unreadable: str  # why study.toml cannot be read, if it cannot


def overview(study: StoredStudy, now: float, page: int) -> Overview:
    """Read a study's progress, with one page of its listeners."""
    record, settings = study.record, study.settings
    deadlines, state = Deadlines.at(now, settings, record.layout), read_state(study.database)
    progress = read_progress(study.database, *deadlines, keep_unfinished=settings.keep_unfinished)
    present = progress.states.total() - progress.states["withdrawn"]
    pages = max(1, math.ceil(present / LISTENERS_PER_PAGE))
    page = min(max(1, page), pages)
    shown = newest_listeners(study.database, (page - 1) * LISTENERS_PER_PAGE, LISTENERS_PER_PAGE)
    tickets, tickets_used = count_tickets(study.database, settings.recruiting)
    unapplied, unreadable = _edits(study)
    return Overview(
        state=state,
        length=describe_session(record.designs),
        states=progress.states,
        ratings=progress.ratings,
        withheld_ratings=progress.withheld_ratings,
        listeners=_listeners(study, shown, progress.unfinished_states, state == "closed")[::-1],
        page=page,
        pages=pages,
        sections=_sections(study, progress.heard),
        has_sections=record.has_sections,
        recruiting=settings.recruiting,
        cap=settings.max_listeners,
        tickets=tickets,
        tickets_used=tickets_used,
        private_tables=[
            kind
            for kind in kinds_asked(study.sections[0])
            if kind in ABOUT_THE_LISTENER or not record.has_sections
        ],
        amendments=_amendments(record.designs),
        unapplied=unapplied,
        unreadable=unreadable,
    )


def _sections(study: StoredStudy, heard: Mapping[int, int]) -> list[SectionView]:
    finished = read_interim_analyses(study.database).by_section
    return [
        SectionView(
            name=each.design.section,
            method=each.design.method.title,
            finished=count,
            coverage=_subset_coverage(each)
            if each.design.subset_size
            else _coverage(each.design.grid, heard),
            private_tables=[kind for kind in kinds_asked(each) if kind not in ABOUT_THE_LISTENER],
        )
        for each, count in zip(study.sections, finished, strict=True)
    ]


def _amendments(designs: Sequence[Design]) -> list[Amendment]:
    """Return the study's amendments, with what each changed in every section."""
    if not designs[0].section:
        return designs[0].amendments
    whole = []
    for own in zip(*(each.amendments for each in designs), strict=True):
        having = defaultdict(list)
        for design, amendment in zip(designs, own, strict=True):
            for change in (each for each in amendment.changes if each != ONLY_ELSEWHERE):
                having[change].append(design.section)
        changes = [f"{change} ({', '.join(names)})" for change, names in having.items()]
        whole.append(own[0].model_copy(update={"changes": changes}))
    return whole


def _edits(study: StoredStudy) -> tuple[list[str], str]:
    """Return the settings that are edited and not applied, and any error in reading them."""
    try:
        return unapplied_settings(study.record, load_settings(study.folder)), ""
    except (UserError, OSError) as error:
        return [], str(error)


def _listeners(
    study: StoredStudy, shown: list[int], states: Mapping[int, str], is_closed: bool
) -> list[ListenerRow]:
    judged, counts = verdicts(study, shown), steps_done(study.database, shown)
    checks = defaultdict(list)
    for check in judged.collected.checks.itertuples():
        if check.kind != "volume":
            kind = check.kind.replace("_", " ")
            checks[check.listener].append(f"{kind} {check.passed}/{check.asked}")
    rows = []
    for person in judged.collected.listeners.fillna({"reason": ""}).itertuples():
        if person.volume_misses:
            checks[person.listener].append(f"sound check missed {person.volume_misses}×")
        done, total = counts.get(person.id, (0, 0))
        state = states.get(person.id, person.state)
        why_out = judged.reason(person.id, state)
        rows.append(
            ListenerRow(
                id=person.id,
                name=person.listener,
                state=state,
                done=done,
                steps=total,
                checks=", ".join(checks[person.listener]),
                has_ratings=person.ratings > 0,
                excluded=why_out,
                # Someone who is about to count is offered Exclude, like the others under way.
                can_be_restored=bool(why_out) and (why_out != NOT_YET or is_closed),
                exempt=person.decision == "restore",
                reason=person.reason,
                resume_code=resume_code(study.record, person.identity),
                route=route_names(study.record.designs, person.route),
            )
        )
    return rows


def _coverage(grid: Grid, heard: Mapping[int, int]) -> list[CoverageRow]:
    rows = []
    for number, condition in enumerate(grid.conditions):
        counts = [heard.get(grid.id_of(Cell(item, number)), 0) for item in range(len(grid.items))]
        name = " against ".join(condition) if len(condition) <= 2 else "all systems"
        rows.append(_coverage_row(name, counts))
    return rows


def _subset_coverage(study: StoredStudy) -> list[CoverageRow]:
    """Count each system apart, for a study whose trials play subsets of them."""
    design = study.design
    rated = clips_rated(study.database, study.record, study.settings.keep_unfinished)
    counts: Counter[tuple[str, str]] = Counter()
    for clip in study.record.catalogue.playable:
        counts[clip.system, clip.item] += rated[clip.id]
    return [
        _coverage_row(system, [counts[system, item] for item in design.items])
        for system in design.all_systems
    ]


def _coverage_row(name: str, counts: list[int]) -> CoverageRow:
    """Summarise the number of listeners of each item."""
    items = len(counts) - counts.count(0)
    return CoverageRow(name, sum(counts), items, len(counts), min(counts), max(counts))
