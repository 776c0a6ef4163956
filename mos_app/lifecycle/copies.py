"""Copies of a study: a backup with its ratings, or a blank one to rehearse on."""

import shutil
import tempfile
from pathlib import Path

import tomlkit

from ..errors import UserError
from ..files import read_text, write_whole
from ..store.copying import copy_database
from ..store.database import Database
from ..study.creation import relative_path
from ..study.design import KEPT_SCORES
from ..study.settings_file import FILE_NAME, load_settings
from ..study.sources import located, system_folders
from .opening import stored_study


def copy_settings(folder: Path, target: Path, **changes: str | int | None) -> None:
    """The same settings in `target`, on SQLite, with paths that still reach the same files."""
    settings = load_settings(folder)
    document = tomlkit.parse(read_text(folder / FILE_NAME))
    systems = tomlkit.inline_table()
    for name, path in system_folders(settings, folder).items():
        systems[name] = relative_path(path, target)
    document.pop("systems")
    document["systems"] = systems
    for name in ("reference", "prompts", "items"):
        if path := getattr(settings, name):
            document[name] = relative_path(located(folder, path), target)
    for name, value in {"database": None, **changes}.items():
        document.pop(name, None)
        if value is not None:
            document[name] = value
    write_whole(target / FILE_NAME, tomlkit.dumps(document))


def back_up(folder: Path, target: Path) -> None:
    """`target` appears only once it is a whole study."""
    if target.exists():
        raise UserError(f"{target} exists. Give the backup a new folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        stored_study(folder) as study,
        tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as name,
    ):
        partial = Path(name)
        copy_settings(folder, partial)
        with Database(partial) as copy:
            copy_database(study.database, copy)
        for stimulus in study.record.catalogue.by_id.values():
            write_whole(stimulus.path(partial), stimulus.path(folder).read_bytes())
        if (folder / KEPT_SCORES).exists():
            shutil.copytree(folder / KEPT_SCORES, partial / KEPT_SCORES)
        shutil.move(partial, target)
