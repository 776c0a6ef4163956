"""Loads the ratings of a study or a file, with the tables that go beside them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from mos_analysis.errors import AnalysisError

from ..errors import UserError, listing
from .from_file import ratings_of_file
from .options import Options
from .rating_set import RatingSet
from .rules import unapplied_notes

if TYPE_CHECKING:
    from ..study_folder.stored_study import StoredStudy

# The store and the metrics take seconds to import, which a faulty file should not wait for. So the
# functions here import them when they need them.


def load_file(path: Path, options: Options) -> RatingSet:
    with blaming(path):
        return _completed(ratings_of_file(path, options), options)


def load_study(study: "StoredStudy", options: Options, *, objective: bool = True) -> RatingSet:
    """`objective` false leaves out the objective scores, which take time."""
    from .from_study import ratings_of_study, with_items_table, with_objective_scores

    with blaming(study.folder):
        rating_set = ratings_of_study(study, options)
        if rating_set.ratings.empty:
            raise UserError(
                f"{study.folder} has no ratings yet. Take the test first, with `mos serve`."
            )
        if objective and not options.items:
            rating_set = with_items_table(rating_set, study)
        if objective and not options.scores:
            rating_set = with_objective_scores(rating_set, study, options)
        return _completed(rating_set, options)


@contextmanager
def blaming(source: Path) -> Iterator[None]:
    """Puts the name of the study or file to the analysis library's errors."""
    try:
        yield
    except AnalysisError as error:
        raise UserError(f"{source}: {error}") from None


def _completed(rating_set: RatingSet, options: Options) -> RatingSet:
    from ..importers.side_tables import read_items, read_scores

    screening = rating_set.screening
    if options.rules and screening.not_applied and not screening.applied:
        raise UserError(f"{rating_set.source}: {' '.join(unapplied_notes(screening))}")
    rated, renamed = set(rating_set.ratings["item"]), rating_set.renamed_items
    if options.items:
        rating_set = rating_set.with_items(read_items(options.items, rated, renamed), options.items)
    if options.scores:
        scores = read_scores(options.scores, rated, renamed)
        _check_coverage(options.scores, scores, rating_set.ratings)
        rating_set = replace(rating_set, scores=scores, inputs=[*rating_set.inputs, options.scores])
    return rating_set


def _check_coverage(path: Path, scores: pd.DataFrame, ratings: pd.DataFrame) -> None:
    """A system may have no scores, as an anchor does, but not scores of only some rated items."""
    rated = ratings[ratings["system"].isin(scores["system"])]
    if rated.empty:
        raise UserError(f"{path} has none of the rated systems. Name them alike.")
    scored = set(zip(scores["system"], scores["item"], strict=True))
    files = set(zip(rated["system"], rated["item"], strict=True))
    if missing := sorted(f"{system}/{item}" for system, item in files - scored if item):
        raise UserError(f"{path} has no row for the rated {listing(missing)}. Score those too.")
