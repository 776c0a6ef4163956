"""Removes withdrawn listeners from the files in a study's folder, other than its database."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from mos_app.io.files import write_whole
from mos_app.io.outputs import LEDGER, Outputs
from mos_app.sources.uploaded import UPLOADS
from mos_app.store.erasing import Withdrawn, erase_from_copy
from mos_app.store.sqlite_file import DAMAGED, FILE_NAME, SET_ASIDE

from .decisions_copy import DECISIONS_FOLDER
from .work_folders import WORK_FOLDER_PREFIX, remove_abandoned

ERASED = ".mos-erased"  # lists the identities whose traces have been removed
PAGE_REPORT = ".page-report"
# These two folders have a file for each study whose listeners are concerned, under its random name.
POOLED = f"{PAGE_REPORT}/pooled"  # The report has their ratings.
LISTENER_TABLES = f"{PAGE_REPORT}/listener-tables"  # The file lists uploads that describe them.


def not_yet_erased(folder: Path, withdrawn: Withdrawn) -> frozenset[str]:
    """Return the withdrawn identities whose traces may still be in the folder's files."""
    path = folder / ERASED
    return withdrawn.identities.difference(
        path.read_text("utf-8").split() if path.is_file() else ()
    )


def note_erased(folder: Path, withdrawn: Withdrawn) -> None:
    """Record that the traces of all these withdrawn listeners have been removed."""
    write_whole(folder / ERASED, "\n".join(sorted(withdrawn.identities)))


def erase_from_copies(folder: Path, withdrawn: Withdrawn) -> Iterator[Path]:
    """Erase withdrawn listeners from each copy of the study under `folder`, and yield its path.

    Unfinished copies that a killed backup left in or beside the folder are deleted.
    """
    for parent in {
        folder.resolve().parent,
        *(each.parent for each in folder.rglob(f"{WORK_FOLDER_PREFIX}*")),
    }:
        remove_abandoned(parent)
    for path in list(folder.rglob(FILE_NAME)):
        copy = path.parent
        is_full_copy = (
            copy != folder and copy.name != DECISIONS_FOLDER and not _is_damaged_database(copy)
        )
        if is_full_copy and path.is_file() and erase_from_copy(path, withdrawn):
            # The verdicts in its decisions copy may name the listener.
            shutil.rmtree(copy / DECISIONS_FOLDER, ignore_errors=True)
            discard_page_report(copy)
            yield copy


def delete_unreadable(folder: Path) -> None:
    """Delete damaged databases and half-written files, since nobody can be erased from those."""
    for path in folder.glob(f"{SET_ASIDE}/*"):
        if _is_damaged_database(path):
            shutil.rmtree(path)
    for pattern in (f"{SET_ASIDE}/*/.*.partial*", f"{PAGE_REPORT}/.*.partial", ".*.partial"):
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)


def discard_page_report(folder: Path) -> None:
    """Delete the report that the experimenter's page made, and cancel any that is being made."""
    # The last two names are those of release 0.2.0.
    for name in ("wanted", "result", "report.zip", "problem.txt"):
        (folder / PAGE_REPORT / name).unlink(missing_ok=True)
    shutil.rmtree(folder / POOLED, ignore_errors=True)


def note_pooled(folder: Path, study_names: Iterable[str]) -> None:
    """Record that the page's report in `folder` has the ratings of these studies beside it."""
    for name in study_names:
        write_whole(folder / POOLED / name, "")


def note_listener_table(folder: Path, study_names: Iterable[str], table: str) -> None:
    """Record that one of the uploads in `folder` describes the listeners of these studies."""
    for path in (folder / LISTENER_TABLES / name for name in study_names):
        write_whole(path, json.dumps(sorted({table, *_tables_listed_in(path)})))


def listener_tables(folder: Path) -> set[str]:
    """Return the uploads in `folder` that are known to describe listeners."""
    marks = (folder / LISTENER_TABLES).glob("[!.]*")
    return {table for mark in marks for table in _tables_listed_in(mark)}


def erase_from_lab(folder: Path, study_name: str) -> None:
    """Delete the pooled reports and the uploaded tables that have listeners of this study.

    They may be in any study of the same lab, so the folders beside `folder` are searched too.
    """
    lab = folder.resolve().parent
    for mark in list(lab.glob(f"*/{POOLED}/{study_name}")):
        for draft in mark.parents[1].glob(".*.partial"):
            draft.unlink(missing_ok=True)
        discard_page_report(mark.parents[2])
    for mark in list(lab.glob(f"*/{LISTENER_TABLES}/{study_name}")):
        delete_listener_tables(mark.parents[2], study_name)


def delete_listener_tables(folder: Path, study_name: str) -> None:
    """Delete the uploads that describe a study's listeners, from `folder` and its backups."""
    mark = folder / LISTENER_TABLES / study_name
    for table in _tables_listed_in(mark):
        for uploads in (folder / UPLOADS, *folder.glob(f"*/*/{UPLOADS}")):
            if (uploads / table).resolve().is_relative_to(uploads.resolve()):
                (uploads / table).unlink(missing_ok=True)
    mark.unlink(missing_ok=True)


def delete_reports(folder: Path, patterns: Collection[tuple[str, ...]]) -> None:
    """Delete each report or export under the folder whose ratings.csv matches one of the patterns.

    A pattern is a tuple of texts, and matches if one row contains all of them.
    """
    for ledger in folder.rglob(LEDGER):
        outputs = Outputs(ledger.parent, "report", also=["export"])
        written = outputs.written()
        tables = [path for path in written if path.name == "ratings.csv"]
        rows = (row for path in tables for row in path.read_text("utf-8").splitlines())
        if any(all(text in row for text in pattern) for row in rows for pattern in patterns):
            for path in written:
                outputs.remove(path)


def _is_damaged_database(path: Path) -> bool:
    return path.parent.name == SET_ASIDE and f"-{DAMAGED}-" in path.name


def _tables_listed_in(mark: Path) -> list[str]:
    return json.loads(mark.read_bytes()) if mark.is_file() else []
