"""Adds what an export knows beside its ratings.csv, when a report is given the export's folder."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from mos_analysis.ratings import joined_attributes
from mos_analysis.shared_sentences import NOT_GIVEN
from mos_app.errors import UserError
from mos_app.methods import method_named
from mos_app.results.export_files import EXPORT_DESIGN, EXPORT_RATINGS, exported_sections
from mos_app.results.loaded_ratings import LoadedRatings, without_trial_inputs
from mos_app.results.sessions import Session
from mos_app.study.folder.export_description import read_description, read_inside, text_digest


def with_export(loaded: LoadedRatings, export: Path) -> LoadedRatings:
    """Add the title, turnout, costs, items' attributes and the digests by which pooling works."""
    test = read_description(export)
    if text_digest(read_inside(export, EXPORT_RATINGS)) != test.ratings_digest:
        raise UserError(
            f"{export / EXPORT_RATINGS} has been changed since it was exported. Get a fresh copy "
            "or, if the change is yours, give that file in place of its folder."
        )
    items = loaded.items
    if test.attributes:
        method = method_named(test.experiment.method)
        rows = [test.attributes.get(item, {}) | {"item": item} for item in test.items]
        table = without_trial_inputs(pd.DataFrame(rows).fillna(NOT_GIVEN), method)
        items = joined_attributes(items, table)
    session, title = _session_around(export, test.settings.title), test.settings.title
    return replace(
        loaded,
        title=f"{title}: {export.name}" if session else title,
        session=session,
        section=export.name if session else "",
        source=export,
        items=items,
        turnout=test.turnout,
        unprocessed_system=test.unprocessed_system,
        costs={system: each.cost for system, each in test.costs.items()},
        audio={
            (each.system, each.item): each.source_digest
            for each in test.clips
            if each.role in ("system", "reference") and each.source_digest
        },
    )


def _session_around(export: Path, title: str) -> Session | None:
    """Describe the study that an export is a section of, if all of it lies in the folder above."""
    folders = exported_sections(export.parent)
    if (
        "" in folders
        or export.name not in folders
        or not all((each / EXPORT_DESIGN).is_file() for each in folders.values())
    ):
        return None
    return Session(title, {name: read_description(e).experiment for name, e in folders.items()})
