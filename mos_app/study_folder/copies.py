"""Copies of a study: a backup with its ratings, or a blank one to rehearse on."""

import shutil
import tempfile
from pathlib import Path

import tomlkit

from ..errors import UserError
from ..files import read_text, write_whole
from ..sources.location import parse_locations
from ..store.copy import copy_database
from ..store.database import Database
from .current_sources import located
from .new_study import PLACES, laid_out, written_systems
from .objective_scores import KEPT_SCORES
from .settings_file import FILE_NAME, load_settings
from .stored_study import StoredStudy


def copy_settings(folder: Path, target: Path, **changes: str | int | None) -> None:
    """The same settings in `target`, on SQLite, with paths that still reach the same files."""
    settings = load_settings(folder)
    systems = written_systems(parse_locations(settings.systems, folder.resolve()), target)
    places = {
        name: located(folder, place).written_from(target)
        for name in PLACES
        if (place := getattr(settings, name))
    }
    document = tomlkit.parse(read_text(folder / FILE_NAME))
    values = {"systems": laid_out("systems", systems), **places, "database": None, **changes}
    for name, value in values.items():
        document.pop(name, None)
        if value is not None:
            document[name] = value
    write_whole(target / FILE_NAME, tomlkit.dumps(document))


def back_up(study: StoredStudy, target: Path) -> None:
    """`target` appears only once it is a whole study."""
    if target.exists():
        raise UserError(f"{target} exists. Give the backup a new folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as name:
        partial = Path(name)
        copy_settings(study.folder, partial)
        with Database(partial) as copy:
            copy_database(study.database, copy)
        for stimulus in study.record.catalogue.by_id.values():
            write_whole(stimulus.path(partial), stimulus.path(study.folder).read_bytes())
        if (study.folder / KEPT_SCORES).exists():
            shutil.copytree(study.folder / KEPT_SCORES, partial / KEPT_SCORES)
        shutil.move(partial, target)
