"""Opens a study's database, and makes sure that it is not an empty, older or foreign one."""

from functools import partial
from pathlib import Path

from mos_app.design.catalogue import PREPARED
from mos_app.design.settings import Settings
from mos_app.errors import UserError
from mos_app.io.files import write_whole
from mos_app.io.terminal import typed
from mos_app.store.database import Database, Use
from mos_app.store.record import Record, count_ratings, load_record
from mos_app.store.sqlite_file import FILE_NAME, LOG_NAME, RESCUED, set_aside_copies

from .decisions_copy import DECISIONS_FOLDER, lacks_decisions, save_decisions_copy
from .home import original_folder

NAME_FILE = ".mos-study"  # holds the study's random name, which ties the folder to its database


class NotStarted(UserError):
    """The study has never been prepared, so it has no listeners."""

    def __init__(self, folder: Path) -> None:
        super().__init__(
            f"{folder} has no ratings yet, and has never been served. Start it with `mos serve`."
        )


def own_database(folder: Path, settings: Settings, use: Use) -> tuple[Database, Record | None]:
    """Open the folder's database, and return it with the study's record.

    The record is None only if `use` is "serve" and the study has never been prepared. For any other
    use, such a study raises NotStarted. A database that is lost, is another study's or lacks a
    decision raises UserError.
    """
    has_file, name = (folder / FILE_NAME).exists(), read_study_name(folder)
    if settings.database and has_file and require_unrated_sqlite(folder) == name:
        name = ""  # a study may move from SQLite to PostgreSQL until its first rating
    if not settings.database and not has_file:
        if name or (folder / LOG_NAME).exists() or any((folder / PREPARED).glob("*.wav")):
            raise _lost_database_error(folder, f"{folder / FILE_NAME} is missing")
        if use != "serve":
            raise NotStarted(folder)
    database = Database(folder, settings.database, use)
    try:
        record = load_record(database)
        if name and not (record and record.name == name):
            fault = "is another study’s" if record else "is empty"
            raise _lost_database_error(folder, f"{database.description} {fault}")
        if record is None and use != "serve":
            raise NotStarted(folder)
        if record and settings.database:
            require_owner(folder, record)
        if record and lacks_decisions(folder, database, record):
            command = typed("restore", folder / DECISIONS_FOLDER, "--to", folder)
            raise UserError(
                f"{database.description} lacks a withdrawal, an amendment or another decision that "
                "was made in this study, as if an older copy had been put in its place. Run "
                f"`{command}` to apply them again."
            )
    except BaseException:
        database.close()
        raise
    database.on_decision = partial(save_decisions_copy, folder, database)
    return database, record


def require_owner(folder: Path, record: Record) -> None:
    """Refuse a PostgreSQL database if only study.toml was copied here from the study using it."""
    # Release 0.1.0 wrote no name file. Its folders are recognised by their prepared audio.
    if not (read_study_name(folder) or any(each.read(folder) for each in record.playable)):
        raise UserError(
            f"{folder / 'study.toml'} names a PostgreSQL database that holds another study. Give "
            "this one an empty database of its own, or remove the database setting. To serve that "
            "study from here too, copy its whole folder."
        )


def require_original(folder: Path, settings: Settings) -> None:
    """Refuse a command that would change a study in PostgreSQL from a copy of its folder."""
    home = original_folder(folder) if settings.database else None
    if home and read_study_name(home) == read_study_name(folder):
        raise UserError(
            f"{folder} is a copy of {home} and shares its PostgreSQL database, so this would "
            "change that study. Make the change there, or start a new study with `mos init`."
        )


def read_study_name(folder: Path) -> str:
    """Return the name of the study that the folder belongs to, or "" if none is recorded."""
    return (folder / NAME_FILE).read_text("utf-8").strip() if (folder / NAME_FILE).is_file() else ""


def write_study_name(folder: Path, record: Record) -> None:
    """Record in the folder which study it belongs to."""
    if read_study_name(folder) != record.name:
        write_whole(folder / NAME_FILE, record.name)


def require_unrated_sqlite(folder: Path) -> str:
    """Refuse to switch to PostgreSQL if the folder's SQLite file has ratings.

    Returns the name of the study in that file, or "" if it holds none.
    """
    with Database(folder, use="read") as local:
        if count_ratings(local):
            raise UserError(
                f"{folder / FILE_NAME} holds this study's ratings, but study.toml names "
                "another database. Remove the database setting, or start a new study."
            )
        record = load_record(local)
    return record.name if record else ""


def _lost_database_error(folder: Path, fault: str) -> UserError:
    rescued = set_aside_copies(folder, RESCUED)
    command = typed("restore", rescued[-1] if rescued else "BACKUP", "--to", folder)
    saved = "A server saved its ratings in time. " if rescued else ""
    return UserError(
        f"{fault}, but this study was started before. {saved}Put its database back, or run "
        f"`{command}`. To begin again with no ratings, make a new study with `mos init`."
    )
