"""The tasks that copy a study: a backup, a data set to publish, and a duplicate to run again."""

import re
import secrets
from pathlib import Path

from mos_app.design.catalogue import PREPARED
from mos_app.sources.uploaded import UPLOADS
from mos_app.study.copies.backup import copy_settings, copy_uploads
from mos_app.study.folder.erasing_files import listener_tables
from mos_app.study.folder.home import make_home
from mos_app.study.folder.settings_file import FILE_NAME
from mos_app.study.study import Study

from .tasks import task_kind
from .uploads.limits import require_room

# Both are plain folders inside the study, where a listener's withdrawal reaches them.
BACKUPS, EXPORT_FOLDER = "backups", "export"
BACKUP_NAME_FORMAT = "%Y-%m-%d-%H%M%S"  # in UTC


def back_up(folder: Path, name: str) -> None:
    if not (folder / BACKUPS / name).exists():  # It appears only once it is whole.
        _require_room_for(folder, UPLOADS, PREPARED)
        Study(folder).backup(folder / BACKUPS / name)


def export(folder: Path) -> None:
    _require_room_for(folder, PREPARED)
    Study(folder).export(folder / EXPORT_FOLDER)


def duplicate(folder: Path, original: str) -> None:
    """Give a new study the audio and the settings of its neighbour `original`, but no listeners."""
    source = folder.parent / original
    _require_room_for(source, UPLOADS)
    copy_uploads(source, folder, without=listener_tables(source))  # No withdrawal would reach them.
    if (source / FILE_NAME).exists():
        copy_settings(source, folder, seed=secrets.randbelow(10**9))
    make_home(folder)


def backups_of(folder: Path) -> list[str]:
    """Return the names of the backups that the lab has made of a study, the latest first."""
    names = (each.name for each in (folder / BACKUPS).glob("*"))
    return sorted((name for name in names if re.fullmatch(r"[\d-]{17}", name)), reverse=True)


def _require_room_for(folder: Path, *parts: str) -> None:
    """Refuse to copy these subfolders if that would leave the ratings too little of the disk."""
    sizes = [each.stat().st_size for part in parts for each in (folder / part).rglob("*")]
    require_room(folder, sum(sizes), len(sizes))


BACKUP = task_kind("backup", "Making the backup", back_up)
EXPORT = task_kind("export", "Writing the data set", export)
DUPLICATION = task_kind("duplication", "Copying the study", duplicate)
