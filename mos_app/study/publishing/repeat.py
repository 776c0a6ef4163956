"""Makes a new study that repeats an exported test."""

import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from mos_analysis.controls import own_anchors
from mos_app.design.settings import SHARED_SETTINGS
from mos_app.errors import UserError
from mos_app.io.files import write_whole
from mos_app.io.tables.formats import to_csv
from mos_app.io.terminal import say, tracked
from mos_app.results.export_files import EXPORT_DESIGN, exported_sections
from mos_app.results.loaded_ratings import UNPROCESSED_NAME
from mos_app.sources.costs import CostRecord
from mos_app.study.folder.export_description import Clip, PublishedTest, read_clip, read_description
from mos_app.study.folder.home import make_home
from mos_app.study.folder.new_study import Draft, SectionsDraft, as_toml, whole_draft
from mos_app.study.folder.own_clips import own_clips_table
from mos_app.study.folder.repeated_design import (
    SYSTEMS_TABLE,
    copied_path,
    reference_clips,
    repeated_test,
)
from mos_app.study.folder.settings_file import FILE_NAME, checked_settings
from mos_app.study.folder.system_costs import keep_cost

from .export import item_tables
from .file_names import safe_name
from .public_parts import REMOVED

ORIGINAL = "original"  # the folder of a repeated study that holds its copy of the test
OWN_TABLE = "own-clips.csv"


def write_repeated_study(
    folder: Path, export: Path, chosen: Mapping[str, Any]
) -> Draft | SectionsDraft:
    """Copy an exported test into a new study's folder, and write its study.toml.

    `chosen` has the settings for recruiting, with None for each that was not given.
    """
    path, copy = folder / FILE_NAME, folder / ORIGINAL
    for taken in (path, copy):
        if taken.exists():
            raise UserError(f"{taken} exists. Give the new study another folder.")
    if folder.resolve().is_relative_to(export.resolve()):
        raise UserError(
            f"{folder} is inside {export}, which is for publishing. Put the study elsewhere."
        )
    folders = exported_sections(export)
    tests = {name: read_description(each) for name, each in folders.items()}
    inputs = {name: _inputs(test, f"{ORIGINAL}/{name}".rstrip("/")) for name, test in tests.items()}
    own = {name: _values(test) | inputs[name][1] for name, test in tests.items()}
    values = (own.get("") or _as_sections(own)) | {"seed": secrets.randbelow(10**9)}
    if values.pop("pass_mark", None) is not None:
        say(f"{export} was a qualification. Repeated without its study, it has no pass mark.")
    checked_settings(values, export / EXPORT_DESIGN)
    values |= {name: value for name, value in chosen.items() if value is not None}
    settings = checked_settings(values, path)
    is_new, drafts = not folder.exists(), {}
    try:
        for name, section in settings.by_section.items():
            test, texts = tests[name], inputs[name][0]
            for clip in tracked(test.clips, len(test.clips), "Copying audio"):
                write_whole(copy / name / copied_path(clip), read_clip(folders[name], test, clip))
            for file, text in texts.items():
                write_whole(copy / name / file, text)
            if (repeated := repeated_test(folder, section)) is None:
                raise UserError(
                    f"{folders[name] / EXPORT_DESIGN} has names that a table cannot hold, so its "
                    "test cannot be repeated exactly. Give the audio folders to `mos init` in "
                    "place of --from."
                )
            drafts[name] = Draft(section, repeated.sources, repeated.design)
        write_whole(path, as_toml(settings, list(values)))
    except BaseException:
        shutil.rmtree(folder if is_new else copy, ignore_errors=True)
        raise
    make_home(folder)
    for test in tests.values():
        for system, each in test.costs.items():
            outputs = frozenset(clip.digest for clip in test.clips if clip.system == system)
            keep_cost(folder, system, CostRecord(each.cost, outputs))
    if not chosen.get("consent"):
        say(f"An export has no consent text, so the usual one is shown. Set your own in {path}.")
    if REMOVED in path.read_text(encoding="utf-8"):
        say(f"The wording has {REMOVED} in place of a code or an address. Rewrite that in {path}.")
    return whole_draft(settings, drafts)


def _values(test: PublishedTest) -> dict[str, Any]:
    """Return the settings that an exported test had, without its locations."""
    values = {
        "title": test.settings.title,
        "method": test.experiment.method,
        "labels": test.experiment.labels,
        **test.experiment.model_dump(mode="json", exclude_defaults=True),
        **{name: value for name, value in test.settings.model_dump(mode="json").items() if value},
    }
    if test.settings.screening.rules is None:
        del values["screening"]
    return values


def _as_sections(own: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """Return the settings of a study whose sections have these."""
    shared = {n: v for each in own.values() for n, v in each.items() if n in SHARED_SETTINGS}
    # A check that some method cannot have is off in its section, and on in the study.
    if checks := {
        n: True for each in own.values() for n, on in each.get("checks", {}).items() if on
    }:
        shared["checks"] = checks
    sections = [
        {"name": name, **{n: v for n, v in each.items() if n not in SHARED_SETTINGS}}
        for name, each in own.items()
    ]
    return {**shared, "sections": sections}


def _inputs(test: PublishedTest, copy: str) -> tuple[dict[str, str], dict[str, Any]]:
    """Return the text files of the copy by name, and the settings that point to them."""

    def listed(clips: list[Clip], *columns: str) -> pd.DataFrame:
        rows = [[*(getattr(each, name) for name in columns), copied_path(each)] for each in clips]
        return pd.DataFrame(rows, columns=[*columns, "path"])

    systems = set(test.systems)
    own = [each for each in test.clips if each.role == "system" and each.system in systems]
    tables = item_tables(test)
    locations: dict[str, Any] = {name.removesuffix(".csv"): f"{copy}/{name}" for name in tables}
    tables[SYSTEMS_TABLE] = listed(own, "system", "item")
    locations["systems"] = [f"{copy}/{SYSTEMS_TABLE}"]
    if references := reference_clips(test):
        # Reports call the reference by the name of its table.
        name = f"reference/{safe_name(test.reference_name or 'reference')}.csv"
        table = listed(references, "item")
        tables[name] = table.assign(path="../" + table["path"])
        is_unprocessed = test.reference_name == UNPROCESSED_NAME
        locations["unprocessed" if is_unprocessed else "reference"] = f"{copy}/{name}"
    if test.unprocessed_system and "unprocessed" not in locations:
        inputs = [each for each in own if each.system == test.unprocessed_system]
        tables["unprocessed.csv"] = listed(inputs, "item")
        locations["unprocessed"] = f"{copy}/unprocessed.csv"
    for number, anchor in enumerate(own_anchors(test.control_kinds), start=1):
        name = f"anchor-{number}.csv"
        tables[name] = listed([each for each in test.clips if each.system == anchor], "item")
        locations.setdefault("anchors", []).append(f"{anchor}={copy}/{name}")
    if test.own_trials:
        paths = {(each.role, each.system): copied_path(each) for each in test.clips}
        tables[OWN_TABLE] = own_clips_table(test.own_trials, lambda use, name: paths[use, name])
        locations["own_clips"] = f"{copy}/{OWN_TABLE}"
    files = {name: to_csv(table) for name, table in tables.items()}
    return files | {EXPORT_DESIGN: test.as_json()}, locations
