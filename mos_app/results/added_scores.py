"""Adds files of objective scores to a set of ratings."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from mos_analysis.objective.columns import BOOKKEEPING, is_same_name
from mos_analysis.objective.marks import withheld_in, without_withheld
from mos_analysis.objective.metrics import METRICS
from mos_analysis.phrases import listing
from mos_analysis.ratings import joined_attributes
from mos_app.errors import UserError
from mos_app.importers.columns import is_rating_name
from mos_app.importers.factor_columns import without_shared_factors
from mos_app.importers.item_attributes import with_rated_names
from mos_app.importers.recognition import InputFile
from mos_app.importers.score_files import Scores, merged, scores_in
from mos_app.importers.table_reader import quoted
from mos_app.io.audio.names import item_name

from .loaded_ratings import LoadedRatings
from .objective import rows_by_metric, usable_scores
from .options import Options

# How close a column may come to the files' mean ratings, as a share of their standard deviation.
# Rounding stays within the first. Means after another screening stay within the second, which
# would take a correlation of 0.95, and no offset, from a predictor.
SAME_VALUES, SAME_RATINGS = 0.06, 0.3
FEWEST_FILES = 4


class ItemsUnscored(UserError):
    """Some system has no scores for these rated `items`, which --common-items leaves out."""

    def __init__(self, message: str, items: Sequence[str]) -> None:
        super().__init__(message)
        self.items = items


def with_scores(
    loaded: LoadedRatings, files: Sequence[InputFile], options: Options
) -> LoadedRatings:
    """Add the files' scores of the rated items. They replace any of the same name computed here."""
    rated = set(loaded.counted["item"])
    given = scores_in(
        files,
        items={item_name(name) for name in (*rated, *loaded.renamed_items) if name},
        systems=loaded.systems,
        metrics=options.stated_metrics,
    )
    source = listing(given.paths)
    if withheld := withheld_in(given.table):
        loaded = replace(loaded, withheld_metrics=withheld, inputs=[*loaded.inputs, *given.paths])
        if usable_scores(given.table) is None:
            return loaded
    table = without_withheld(given.table).assign(
        item=with_rated_names(given.table["item"], rated, loaded.renamed_items)
    )
    table = table[~table["system"].isin(options.without_systems)]
    attributes = None
    if any(rated):
        if not table["item"].isin(rated).any():
            raise UserError(
                f"{source} has none of the rated items, such as {min(rated)!r}. Name them alike."
            )
        table = table[table["item"].isin(rated)]
        if (attributes := given.attributes) is not None:
            attributes = attributes.assign(
                item=with_rated_names(attributes["item"], rated, loaded.renamed_items)
            )
            attributes = (
                pd.DataFrame({"item": sorted(rated)})
                .merge(attributes, "left")
                .fillna("(not given)")
            )
    _check_coverage(source, table, loaded.counted)
    sources = source, str(loaded.source)
    attributes = without_shared_factors(attributes, loaded.items, options.by, sources)
    notes = list(given.notes)
    if own := _mean_ratings(table, given, loaded, options):
        table = table.drop(columns=own)
        notes.append(
            f"These columns of {source} hold listeners' mean ratings, and are no objective "
            f"metrics: {quoted(own)}. If one is a prediction, give --higher-is-better NAME."
        )
    names = [name for name in table if name not in BOOKKEEPING]
    if not names:
        raise UserError(f"{source} has no objective scores, so leave it out. {notes[-1]}")
    if loaded.scores is not None:
        if twice := [name for name in names if name in loaded.scores]:
            notes.append(f"{listing(twice)} is taken from {source}, and not computed here.")
        table = merged([loaded.scores.drop(columns=twice), table], source)
    return replace(
        loaded,
        scores=table,
        scored_here=[name for name in loaded.scored_here if name not in names],
        scored_earlier=given.scored_earlier,
        items=joined_attributes(attributes, loaded.items),
        notes=[*loaded.notes, *notes],
        inputs=[*loaded.inputs, *given.paths],
    )


def _mean_ratings(
    table: pd.DataFrame, given: Scores, loaded: LoadedRatings, options: Options
) -> list[str]:
    """Find the columns that hold means of ratings, unless the user has called them metrics."""
    columns = [
        name
        for name in table
        if name not in (*BOOKKEEPING, *METRICS)
        and not any(is_same_name(name, each) for each in options.stated_metrics)
    ]
    kept = ~loaded.counted["listener"].isin(list(loaded.exclusions))
    by_file = table.set_index(["system", "item"])
    means = [
        ratings[ratings["question"] == question] if question else ratings
        for ratings in (loaded.counted, loaded.counted[kept])
        for question in loaded.outcomes
    ]
    means = [ratings.groupby(["system", "item"])["score"].mean() for ratings in means]
    return [
        name
        for name in columns
        if name in given.mean_ratings
        or any(
            _distance(by_file[name], each) < (SAME_RATINGS if is_rating_name(name) else SAME_VALUES)
            for each in means
        )
    ]


def _distance(values: pd.Series, means: pd.Series) -> float:
    """Return the RMS difference of two columns, over the standard deviation of the means."""
    both = pd.concat([values.where(np.isfinite(values)), means], axis=1).dropna().to_numpy(float)
    if len(both) < FEWEST_FILES or not both[:, 1].std():
        return np.inf
    return float(np.sqrt(np.mean((both[:, 0] - both[:, 1]) ** 2)) / both[:, 1].std())


def _check_coverage(source: str, scores: pd.DataFrame, ratings: pd.DataFrame) -> None:
    """Refuse scores that cover only some of a system's rated items. Covering none is allowed."""
    if not ratings["system"].isin(scores["system"]).any():
        raise UserError(
            f"{source} has none of the rated systems, but {listing(scores['system'].unique())}. "
            "Name them alike, or give SYSTEM=FILE."
        )
    missing: set[tuple[str, str]] = set()
    for rows in rows_by_metric(scores).values():
        rated = ratings[ratings["system"].isin(rows["system"]) & (ratings["item"] != "")]
        scored = set(zip(rows["system"], rows["item"], strict=True))
        missing |= set(zip(rated["system"], rated["item"], strict=True)) - scored
    if not missing:
        return
    items = sorted({item for _, item in missing})
    fact = f"{source} has no row for the rated {listing(sorted(map('/'.join, missing)))}."
    if len(items) == ratings["item"].nunique():
        raise UserError(f"{fact} Score those too.")
    raise ItemsUnscored(
        f"{fact} Score those too, or give --common-items to leave those items out for all "
        "systems, with their ratings.",
        items,
    )
