"""The task that matches a study's audio into a grid and checks each file, as `mos init` would.

Its result is one file for each section. The first line sums it up, and each further line is an
item's cells, so that a page parses only the items that it shows.
"""

import json
import secrets
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from mos_analysis.inference.coded import MAX_SYSTEMS
from mos_analysis.phrases import listing
from mos_app.batch.reference_check import doubt_about_reference
from mos_app.design.design import Design
from mos_app.design.settings import Settings
from mos_app.errors import UserError
from mos_app.io.audio.names import is_readable
from mos_app.io.files import write_whole
from mos_app.io.terminal import say
from mos_app.lab.tasks import task_kind
from mos_app.lab.uploads.destinations import few_folders
from mos_app.lab.uploads.locations import uploaded_files
from mos_app.sources.found import Found, NoAudioFound
from mos_app.sources.location import relative_file, with_names
from mos_app.sources.manifest import Manifest
from mos_app.sources.resolve import REFERENCE_NAMES, UNPROCESSED_NAMES, resolve
from mos_app.sources.selection import without_twins
from mos_app.sources.sentences import without_sentence
from mos_app.sources.uploaded import UPLOADS
from mos_app.study.folder.current_sources import new_items, reachable_sources
from mos_app.study.folder.stored_study import open_as_stored
from mos_app.study.stimuli.prepare import uneven_notes

from .choices import AUDIO_FOLDER, Choices, NamedPlace, Reading, own_file
from .file_faults import as_played, checked_files
from .layouts import layouts_of
from .readings import Offered, evident, further_systems, readings_of

SURVEY_FILE = "survey.jsonl"
MISSING = "Missing"
SYSTEM_FIELD = "{system}"
MOST_CELLS = 500_000
MOST_LISTED = 100
# The settings for audio beside the systems, with its names in a table of several sets of files.
USUAL_NAMES = {"unprocessed": UNPROCESSED_NAMES, "reference": REFERENCE_NAMES}


class Cell(NamedTuple):
    path: str  # from the study's folder
    fault: str
    reason: str = ""
    seconds: float = 0


class Column(BaseModel):
    """A system, the reference or the unprocessed audio. With a `problem`, it has no cells."""

    name: str
    source: NamedPlace
    is_reference: bool = False  # True of the unprocessed audio too, which is no system here
    own_place: str | None  # finds its files alone, which a table of several systems cannot
    problem: str = ""
    is_absent: bool = False  # Nothing is at its place.
    files: int = 0
    faults: dict[str, list[int]] = {}  # the numbers of the items, by fault

    @property
    def setting(self) -> str:
        """Which setting names this audio, or "" for a system."""
        return self.name if self.is_reference else ""


class Survey(BaseModel):
    """What a study's audio was found to be, for one version of its uploads."""

    id: str = Field(default_factory=lambda: secrets.token_hex(6))
    version: str
    is_prepared: bool
    is_guess: bool
    reading: Reading | None  # None if there is no audio, or if the user must choose
    offers: list[Offered]
    problem: str = ""
    reference_doubt: str = ""  # why the reference does not look clean
    columns: list[Column] = []
    items: list[str] = []
    uploaded: int
    removable: list[str]
    unused: int = 0
    unused_examples: list[str] = []
    suggestions: list[NamedPlace] = []


def take_survey(
    folder: Path, reading: dict[str, Any] | None, version: str, is_prepared: bool, section: str = ""
) -> None:
    """Survey the audio by a reading or, without one, by the reading that is evident."""
    folder = folder.resolve()
    paths = uploaded_files(folder)
    audio = list(filter(is_readable, paths))
    layouts = list(layouts_of(audio))
    offers = [] if is_prepared else readings_of(folder, paths, layouts)
    tables = [path for path in paths if not is_readable(path)][:MOST_LISTED]
    survey = Survey(
        version=version,
        is_prepared=is_prepared,
        is_guess=reading is None,
        reading=Reading.model_validate(reading) if reading else evident(offers),
        offers=offers,
        uploaded=len(paths),
        removable=[*(f"{each}/" for each in few_folders(paths) if each), *tables],
    )
    rows: list[list[Cell]] = []
    if survey.reading:
        try:
            rows, used = _fill_in(survey, survey.reading, folder, section)
        except UserError as error:
            survey.problem, survey.items = str(error), []
        else:
            unused = [path for path in audio if folder / UPLOADS / path not in used]
            survey.unused, survey.unused_examples = len(unused), unused[:3]
            survey.suggestions = further_systems(layouts, unused, survey.items)
    lines = [survey.model_dump_json(), *map(json.dumps, rows)]
    write_whole(own_file(folder, section, SURVEY_FILE), "\n".join(lines))


SURVEYING = task_kind("surveying", "Looking at the audio", take_survey)


def read_survey(folder: Path, section: str) -> Survey | None:
    with suppress(OSError, ValueError), own_file(folder, section, SURVEY_FILE).open("rb") as lines:
        return Survey.model_validate_json(next(lines, b""))
    return None


def read_cells(folder: Path, survey_id: str, items: Collection[int]) -> dict[int, list[Cell]]:
    """Return the cells of the items with these numbers, or nothing if the survey is another."""
    for path in (folder / AUDIO_FOLDER).glob(f"*{SURVEY_FILE}"):
        with suppress(OSError), path.open("rb") as lines:
            if next(lines, b"").startswith(b'{"id":"%s"' % survey_id.encode()):
                wanted = ((number, line) for number, line in enumerate(lines) if number in items)
                return {n: [Cell(*each) for each in json.loads(line)] for n, line in wanted}
    return {}


def _fill_in(
    survey: Survey, reading: Reading, folder: Path, section: str
) -> tuple[list[list[Cell]], set[Path]]:
    """Give the survey its columns and items. Return their cells, and every file that was found."""
    used: set[Path] = set()
    survey.columns = _columns(reading, folder, used)
    design = None
    if survey.is_prepared:
        with open_as_stored(folder, "read") as stored:
            design = next((e for e in stored.record.designs if e.section == section), None)
    manifest = _manifest(reading, survey.columns, folder, design)
    manifest = manifest.only(reading.use_items) if reading.use_items else manifest
    survey.items = manifest.items
    if len(survey.items) * len(survey.columns) > MOST_CELLS:
        problem = f"That gives {len(manifest.systems):,} systems by {len(survey.items):,} items."
        raise UserError(problem, "Check the folders or the pattern.")
    files = checked_files(folder, {path: 0 for *_, path in manifest.entries()}, reading.mix_down)
    rows: list[list[Cell]] = [[] for _ in survey.items]
    beside = {"reference": manifest.reference, "unprocessed": manifest.unprocessed}
    plays_reference = design and design.method.needs_reference and not manifest.plays_unprocessed
    for column in (each for each in survey.columns if not each.problem):
        own = beside.get(column.setting, manifest.systems.get(column.name, {}))
        is_played = column.setting != "reference" or plays_reference
        column.files = len(own)
        for number, item in enumerate(survey.items):
            cell = Cell("", MISSING)
            if path := own.get(item):
                file = (
                    as_played(files[path], design, reading.mix_down) if is_played else files[path]
                )
                cell = Cell(relative_file(path, folder), file.fault, file.reason, file.seconds)
            rows[number].append(cell)
            if cell.fault:
                column.faults.setdefault(cell.fault, []).append(number)
    sound = [
        row for row in zip(survey.items, rows, strict=True) if not any(c.fault for c in row[1])
    ]
    systems = len(manifest.systems)
    _mention_oddities(manifest, {item: [c.seconds for c in row[:systems]] for item, row in sound})
    survey.reference_doubt = doubt_about_reference(manifest)
    return rows, used


def _columns(reading: Reading, folder: Path, used: set[Path]) -> list[Column]:
    """Return a column for each system that the places hold, and add their files to `used`."""
    reference, of_reference = [], set()
    for setting, names in USUAL_NAMES.items():
        if place := getattr(reading, setting):
            source = NamedPlace(place=place)
            column = Column(name=setting, source=source, is_reference=True, own_place=place)
            found = _found_at(column, folder)
            is_one_set = len({each.system for each in found}) == 1
            of_reference |= {e.path for e in found if is_one_set or e.system.lower() in names}
            reference.append(column)
    used |= of_reference
    columns, unnamed = [], []
    for source in reading.systems:
        column = Column(name=source.name, source=source, own_place=source.place)
        found = _found_at(column, folder)
        used.update(each.path for each in found)
        if not (found and found[0].system):
            columns.append(column)
            unnamed += [] if source.name else [column]
            continue
        is_pattern = SYSTEM_FIELD in source.place
        columns += [
            Column(
                name=f"{source.name}/{name}".removeprefix("/"),
                source=source,
                own_place=source.place.replace(SYSTEM_FIELD, name) if is_pattern else None,
            )
            for name in dict.fromkeys(e.system for e in found if e.path not in of_reference)
        ]
        if len(columns) > MAX_SYSTEMS:
            problem = f"That gives {len(columns):,} systems, and a study takes {MAX_SYSTEMS}."
            raise UserError(problem, "Check the pattern. Systems and items may be swapped.")
    named = with_names([column.source.located(folder) for column in unnamed])
    for column, location in zip(unnamed, named, strict=True):
        column.name = location.name
    # Several tables may each list a part of one system.
    return [*{column.name: column for column in columns}.values(), *reference]


def _found_at(column: Column, folder: Path) -> list[Found]:
    try:
        return column.source.located(folder).find()
    except UserError as error:
        column.problem, column.is_absent = str(error), isinstance(error, NoAudioFound)
        return []


def _manifest(
    reading: Reading, columns: list[Column], folder: Path, design: Design | None
) -> Manifest:
    """Match the files at the places that hold any. A prepared study keeps its items' names."""
    failed = [column.source for column in columns if column.problem]
    systems = [each for each in reading.systems if each not in failed]
    places = {c.setting: c.source for c in columns if c.setting and not c.problem}
    if not systems:
        return Manifest({})
    if not design:
        located = {name: each.located(folder) for name, each in places.items()}
        return resolve(
            [each.located(folder) for each in systems],
            located.get("reference"),
            unprocessed=located.get("unprocessed"),
        )
    usable = Reading.model_validate({"systems": systems, **{n: e.place for n, e in places.items()}})
    settings = Settings.model_validate(Choices(reading=usable).as_settings())
    return new_items(reachable_sources(settings, folder, design)[0], settings, folder, design)[0]


def _mention_oddities(manifest: Manifest, seconds: dict[str, list[float]]) -> None:
    without_twins(manifest)
    names = {name for each in manifest.attributes.values() for name in without_sentence(each)}
    if names:
        say(f"The items have the attributes {listing(sorted(names))}.")
    for note in uneven_notes(seconds):
        say(note)
