"""Opens a study folder, preparing what is missing and refusing what would mix two experiments."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from ..errors import UserError, counted, listing
from ..files import sha256
from ..progress import say
from ..store.database import FILE_NAME, Database
from ..store.studies import Record, count_ratings, load_record, save_design
from ..study.design import Design, Stimulus
from ..study.preparation import prepare, render
from ..study.settings import Settings
from ..study.settings_file import load_settings
from ..study.sources import Sources, check_sources, find_sources, located, system_folders
from .freezing import changed_files, changed_settings


@dataclass(frozen=True)
class Study:
    folder: Path
    settings: Settings
    database: Database
    record: Record

    @property
    def design(self) -> Design:
        return self.record.design


@contextmanager
def stored_study(folder: Path) -> Iterator[Study]:
    """The study as its database has it, whatever has become of the audio since."""
    settings = load_settings(folder)
    unprepared = UserError(f"{folder} has no ratings yet. Start it with `mos serve`.")
    if settings.database is None and not (folder / FILE_NAME).exists():
        raise unprepared
    with _database(folder, settings) as database:
        record = load_record(database)
        if record is None:
            raise unprepared
        yield Study(folder, settings, database, record)


def ready_study(folder: Path, *, simulated: bool = False) -> Study:
    """The study, fit to serve. The caller closes its database."""
    settings = load_settings(folder)
    with FileLock(folder / ".preparing.lock"):
        database = _database(folder, settings)
        try:
            record = _up_to_date(folder, settings, database, simulated)
        except BaseException:
            database.close()
            raise
    return Study(folder.resolve(), settings, database, record)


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
    folders = system_folders(settings, folder)
    reference = settings.reference and located(folder, settings.reference)
    prompts = settings.prompts and located(folder, settings.prompts)
    checked = check_sources(settings.checks, reference, prompts)
    if record:
        changes = changed_settings(record.design, settings, list(folders))
        changes += changed_files(record, folders, reference)
        if checked and checked != record.design.check_sources:
            changes.append("the reference or prompts that the listener checks use have changed")
        ratings = count_ratings(database)
        if changes and ratings:
            raise UserError(
                f"{folder} holds {counted(ratings, 'rating')}, so its audio and design are frozen. "
                "Going on would mix two experiments:\n"
                + "".join(f"  {change}\n" for change in changes[:10])
                + "Undo that to go on. To run the changed experiment, start a new study with "
                "`mos init`; the ratings here stay, and `mos report` still reads them."
            )
        damaged = _damaged(folder, record)
        if not changes and not damaged:
            return record
        if ratings:
            present = all(path.is_dir() for path in filter(None, [*folders.values(), reference]))
            _restore(folder, record, find_sources(folders, reference) if present else None, prompts)
            return record
    sources = find_sources(folders, reference)
    design, stimuli = prepare(folder, settings.experiment, sources, prompts)
    design = design.model_copy(update={"check_sources": checked})
    save_design(database, design, stimuli, simulated or bool(record and record.simulated))
    kept = {stimulus.digest for stimulus in stimuli}
    for stimulus in record.catalogue.by_id.values() if record else ():
        if stimulus.digest not in kept:
            stimulus.path(folder).unlink(missing_ok=True)
    saved = load_record(database)
    assert saved is not None
    return saved


def _damaged(folder: Path, record: Record) -> list[Stimulus]:
    return [
        stimulus
        for stimulus in record.catalogue.by_id.values()
        if not stimulus.path(folder).is_file() or sha256(stimulus.path(folder)) != stimulus.digest
    ]


def _restore(folder: Path, record: Record, sources: Sources | None, prompts: Path | None) -> None:
    """Make lost stimuli again, which counts only if they come out the same to the byte."""
    if sources:
        say("Some prepared audio is missing or changed; making it again.")
        render(folder, record.design, sources, prompts)
    if damaged := _damaged(folder, record):
        raise UserError(
            f"Audio that listeners have rated is missing or changed: "
            f"{listing((each.path(folder) for each in damaged), 3)}. "
            "Put it back from a backup, or start a new study with `mos init`."
        )
