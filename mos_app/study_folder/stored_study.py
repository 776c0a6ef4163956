"""Opens a study folder, preparing what is missing and refusing what would mix two experiments."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from filelock import FileLock

from ..design.allocation import Queue
from ..design.catalogue import Stimulus
from ..design.design import Design
from ..design.languages import translated
from ..design.settings import Settings
from ..errors import UserError, counted, listing
from ..files import sha256
from ..sources.manifest import Manifest
from ..stimuli.prepare import prepare, render
from ..store.database import FILE_NAME, Database
from ..store.record import Record, count_ratings, load_record, save_design
from ..terminal import say
from .changes import changes_since
from .current_sources import fresh_sources, reachable_sources
from .settings_file import load_settings


class NotStarted(UserError):
    """The study has never been prepared, so it has no listeners."""


@dataclass(frozen=True)
class StoredStudy:
    """A study with its database open. Leaving its `with` block closes that."""

    folder: Path
    settings: Settings
    database: Database
    record: Record

    @property
    def design(self) -> Design:
        return self.record.design

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()


def open_as_stored(folder: Path) -> StoredStudy:
    """The study as its database has it, whatever has become of the audio since."""
    settings = load_settings(folder)
    if settings.database or (folder / FILE_NAME).exists():
        database = _database(folder, settings)
        if record := load_record(database):
            return StoredStudy(folder, settings, database, record)
        database.close()
    raise NotStarted(f"{folder} has no ratings yet. Start it with `mos serve`.")


def open_to_serve(folder: Path, *, simulated: bool = False) -> StoredStudy:
    settings = load_settings(folder)
    with FileLock(folder / ".preparing.lock"):
        database = _database(folder, settings)
        try:
            record = _up_to_date(folder, settings, database, simulated)
        except BaseException:
            database.close()
            raise
    return StoredStudy(folder.resolve(), settings, database, record)


def _database(folder: Path, settings: Settings) -> Database:
    if settings.database and (folder / FILE_NAME).exists():
        with Database(folder) as local:
            if count_ratings(local):
                raise UserError(
                    f"{folder / FILE_NAME} holds this study's ratings, but study.toml names "
                    "another database. Remove the database setting, or start a new study."
                )
    return Database(folder, settings.database)


def _up_to_date(folder: Path, settings: Settings, database: Database, simulated: bool) -> Record:
    record = load_record(database)
    if record is None:
        return _prepared_anew(folder, settings, database, simulated)
    today, is_whole = reachable_sources(settings, folder, record.design)
    changes, ratings = changes_since(record, settings, today, is_whole), count_ratings(database)
    if changes and ratings:
        raise UserError(
            f"{folder} holds {counted(ratings, 'rating')}, so its audio and design are frozen. "
            "Going on would mix two experiments:\n"
            + "".join(f"  {change}\n" for change in changes[:10])
            + "Undo that to go on. To run the changed experiment, start a new study with "
            "`mos init`; the ratings here stay, and `mos report` still reads them."
        )
    # Once there are ratings, the questions stay in the language in which they were asked.
    is_reworded = not ratings and settings.language != record.design.language
    if not changes and not is_reworded and not _damaged(folder, record):
        return record
    if ratings:
        _restore(folder, record, today if is_whole else None)
        return record
    renewed = _prepared_anew(folder, settings, database, simulated or record.simulated)
    kept = {stimulus.digest for stimulus in renewed.catalogue.by_id.values()}
    for stimulus in record.catalogue.by_id.values():
        if stimulus.digest not in kept:
            stimulus.path(folder).unlink(missing_ok=True)
    return renewed


def _prepared_anew(folder: Path, settings: Settings, database: Database, simulated: bool) -> Record:
    design, stimuli = prepare(folder, settings.experiment, fresh_sources(settings, folder))
    design = translated(design, settings.language)
    queue = Queue.of(design)
    turns = [queue.turn(cell, 0) for cell in design.grid.cells()] if design.is_partial else []
    return save_design(database, design, stimuli, turns, simulated)


def _damaged(folder: Path, record: Record) -> list[Stimulus]:
    return [
        stimulus
        for stimulus in record.catalogue.by_id.values()
        if not stimulus.path(folder).is_file() or sha256(stimulus.path(folder)) != stimulus.digest
    ]


def _restore(folder: Path, record: Record, today: Manifest | None) -> None:
    """Make lost stimuli again, which counts only if they come out the same to the byte."""
    if today:
        say("Some prepared audio is missing or changed; making it again.")
        # The checks are cut from the first and last system, so their order must be as it was.
        order = dict.fromkeys(each.system for each in record.catalogue.by_role["system"])
        systems = {name: today.systems[name] for name in order if name in record.design.systems}
        render(folder, record.design, replace(today, systems=systems).only(record.design.items))
    if damaged := _damaged(folder, record):
        raise UserError(
            f"Audio that listeners have rated is missing or changed: "
            f"{listing((each.path(folder) for each in damaged), 3)}. "
            "Put it back from a backup, or start a new study with `mos init`."
        )
