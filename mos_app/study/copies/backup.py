"""Writes copies of a study: a backup with its ratings, or its settings alone for a rehearsal."""

import shutil
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import tomlkit
from pydantic import BaseModel

from mos_analysis.phrases import counted, listing
from mos_app.design.catalogue import Stimulus
from mos_app.errors import UserError
from mos_app.io.files import read_text, write_whole
from mos_app.sources.location import Location, parse_locations
from mos_app.sources.uploaded import UPLOADED_MARK, UPLOADS
from mos_app.store.copy import copy_database
from mos_app.store.database import Database
from mos_app.store.record import load_record
from mos_app.study.folder.current_sources import location_of, reachable_sources
from mos_app.study.folder.home import mark_as_copy
from mos_app.study.folder.lost_clips import remake_clips
from mos_app.study.folder.new_study import (
    INPUT_SETTINGS,
    laid_out,
    written_locations,
    written_systems,
)
from mos_app.study.folder.objective_scores import SAVED_SCORES
from mos_app.study.folder.own_database import NAME_FILE
from mos_app.study.folder.settings_file import FILE_NAME, load_settings
from mos_app.study.folder.stored_study import StoredStudy
from mos_app.study.folder.work_folders import work_folder

SPELLINGS = "spellings.csv"  # the experimenter's decisions on listeners' misspellings

Values = Mapping[str, object]  # settings by name


def copy_settings(folder: Path, target: Path, **changes: str | int | None) -> None:
    """Write a copy of study.toml into `target`, with `changes` applied.

    The copy uses SQLite, and its paths are adjusted so that they still reach the same files. If
    `copy_uploads` has given the target its own uploads, the paths lead to those.
    """

    def carried(location: Location) -> Location:
        uploads = folder.resolve() / UPLOADS
        if location.root.is_relative_to(uploads) and (target / UPLOADS / UPLOADED_MARK).exists():
            return replace(location, root=target / UPLOADS / location.root.relative_to(uploads))
        return location

    def paths(table: BaseModel) -> dict[str, object]:
        given = {name: value for name, value in table if value}
        moved: dict[str, object] = {
            name: carried(location_of(folder, given[name])).written_from(target)
            for name in INPUT_SETTINGS
            if name in given
        }
        if "systems" in given:
            locations = parse_locations(given["systems"], folder.resolve())
            moved = {"systems": written_systems(list(map(carried, locations)), target), **moved}
        if anchors := parse_locations(given.get("anchors", []), folder.resolve()):
            moved["anchors"] = written_locations(list(map(carried, anchors)), target)
        return moved

    settings = load_settings(folder)
    values = {**paths(settings), "database": None, **changes}
    of_sections = {each.name: paths(each) for each in settings.sections}
    write_whole(target / FILE_NAME, settings_text_with(folder, values, of_sections))


def copy_uploads(folder: Path, target: Path, without: Collection[str] = ()) -> None:
    """Copy the files that came through a lab's pages, of which the server has no other copy.

    `without` are the paths below the uploads of files to leave out.
    """
    left_out = {folder / UPLOADS / path for path in without}

    def ignored(parent: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(parent, name) in left_out]

    if (folder / UPLOADS / UPLOADED_MARK).exists():
        shutil.copytree(folder / UPLOADS, target / UPLOADS, ignore=ignored, dirs_exist_ok=True)


def settings_text_with(folder: Path, values: Values, of_sections: Mapping[str, Values]) -> str:
    """Return the text of a folder's study.toml with these values set. None removes a setting."""
    document = tomlkit.parse(read_text(folder / FILE_NAME))
    sections = ((each, of_sections.get(each["name"], {})) for each in document.get("sections", ()))
    for table, changed in ((document, values), *sections):
        for name, value in changed.items():
            table.pop(name, None)
            if value is not None:
                table[name] = laid_out(name, value)
    return tomlkit.dumps(document)


def back_up(study: StoredStudy, target: Path) -> None:
    """Write a consistent copy of a study into the new folder `target`.

    The folder appears only once it is complete. If clips are lost and cannot be made again, the
    backup is still written, so that the ratings are safe, and UserError is raised afterwards.
    """
    if target.exists():
        raise UserError(f"{target} exists. Give the backup a new folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with work_folder(target.parent) as partial:
        copy_uploads(study.folder, partial)
        copy_settings(study.folder, partial)
        # Listeners' data is written last, so that a killed backup seldom leaves any behind.
        known = study.record.stimuli
        lost = copy_clips(known.values(), study.folder, partial)
        copy_saved_scores(study.folder, partial)
        with Database(partial) as copy:
            copy_database(study.database, copy)
            record = load_record(copy) or study.record
        # An amendment may have added clips while the first ones were being copied.
        now = record.stimuli
        lost += copy_clips((now[id_] for id_ in now.keys() - known.keys()), study.folder, partial)
        needed = [each for each in lost if each.id in now and not now[each.id].withdrawn]
        lost = []
        for section, stored in zip(study.sections, record.sections, strict=True):
            own = [each for each in needed if each.section == stored.design.section_number]
            if own:
                with suppress(UserError):
                    current, _ = reachable_sources(section.settings, study.folder, stored.design)
                    own = remake_clips(partial, stored, own, current)
            lost += own
        if (study.folder / SPELLINGS).is_file():
            write_whole(partial / SPELLINGS, (study.folder / SPELLINGS).read_bytes())
        write_whole(partial / NAME_FILE, record.name)
        mark_as_copy(partial)
        shutil.move(partial, target)
    if lost:
        raise UserError(
            f"Every rating is saved in {target}, but it is not a whole study. It lacks "
            f"{counted(len(lost), 'clip')}, missing or damaged here too: "
            f"{listing((each.path(study.folder) for each in lost), 3)}. Put that back from an "
            "earlier backup with `mos restore`, and back up again."
        )


def copy_clips(stimuli: Iterable[Stimulus], folder: Path, target: Path) -> list[Stimulus]:
    """Copy prepared clips to `target`, and return the stimuli that were missing or damaged."""
    lost = []
    for stimulus in stimuli:
        content = stimulus.read(folder)
        if content is None:
            lost.append(stimulus)
        else:
            write_whole(stimulus.path(target), content)
    return lost


def copy_saved_scores(folder: Path, target: Path) -> None:
    """Copy the objective scores that the last report saved."""
    for path in (folder / SAVED_SCORES).glob("*.json"):
        write_whole(target / SAVED_SCORES / path.name, path.read_bytes())
