"""Loads the ratings of a study or a file, with the tables that go beside them."""

from pathlib import Path

import pandas as pd

from mos_analysis.errors import AnalysisError

from ..errors import UserError, listing
from .from_file import file_material
from .material import Material, Options
from .screening import unapplied_notes


def load(source: Path, options: Options, *, objective: bool = True) -> Material:
    """`objective` false leaves out a study's objective scores, which take time."""
    try:
        material = _ratings(source, options, objective)
    except AnalysisError as error:
        raise UserError(f"{source}: {error}") from None
    if options.rules and material.screening.not_applied and not material.screening.applied:
        raise UserError(f"{source}: {' '.join(unapplied_notes(material.screening))}")
    _add_side_tables(material, options)
    return material


def _ratings(source: Path, options: Options, objective: bool) -> Material:
    folder = source.parent if source.name == "study.toml" else source
    if not folder.is_dir():
        return file_material(source, options)
    # The store and the metrics take seconds to import, which a faulty file should not wait for.
    from ..lifecycle.opening import stored_study
    from .from_study import add_side_tables, study_ratings

    with stored_study(folder) as study:
        material = study_ratings(study, options)
        if material.ratings.empty:
            raise UserError(f"{folder} has no ratings yet. Take the test first, with `mos serve`.")
        if objective:
            add_side_tables(material, study, options)
    return material


def _add_side_tables(material: Material, options: Options) -> None:
    from ..importing.side_tables import read_items, read_scores

    rated = set(material.ratings["item"])
    if options.items:
        material.items = read_items(options.items, rated, material.renamed_items)
    if options.scores:
        material.scores = read_scores(options.scores, rated, material.renamed_items)
        _check_coverage(options.scores, material.scores, material.ratings)
    material.inputs += filter(None, (options.items, options.scores))


def _check_coverage(path: Path, scores: pd.DataFrame, ratings: pd.DataFrame) -> None:
    """A system may have no scores, as an anchor does, but not scores of only some rated items."""
    rated = ratings[ratings["system"].isin(scores["system"])]
    if rated.empty:
        raise UserError(f"{path} has none of the rated systems. Name them alike.")
    scored = set(zip(scores["system"], scores["item"], strict=True))
    files = set(zip(rated["system"], rated["item"], strict=True))
    if missing := sorted(f"{system}/{item}" for system, item in files - scored if item):
        raise UserError(f"{path} has no row for the rated {listing(missing)}. Score those too.")
