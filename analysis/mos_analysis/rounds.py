"""Follows the systems through successive rounds of a test, such as one round for each build."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from .analysis import Analysis
from .family import Family
from .inference.coded import CodedRatings
from .observations import observations_of, outcome_key
from .ratings import Ratings
from .systems_table import LINKED_COLUMNS, LINKED_SET


def means_by_round(
    ratings: Ratings, analysis: Analysis, rounds: Mapping[str, pd.DataFrame]
) -> pd.DataFrame:
    """Return each system's plain mean in each round, beside its linked mean over all rounds.

    `rounds` has the rows of `ratings.table` of each round, in order. `shared` marks the systems
    that several rounds have. Their plain means show how the rounds' listeners drifted. Their
    intervals allow for the same interim analyses as those of `analysis`.
    """
    outcome = analysis.outcome
    tables: list[pd.DataFrame] = []
    key = outcome_key(ratings, analysis.question)
    for name, rows in rounds.items():
        own = replace(ratings, table=rows[~rows["listener"].isin(list(ratings.exclusions))])
        if own.answers_to(key).empty or (kept := observations_of(own, key).dropna()).empty:
            continue
        coded = CodedRatings.from_table(outcome.by_system(kept))
        means = outcome.means(coded, Family(looks=analysis.family.looks))
        means = means[["system", "n", "mean", "ci_low", "ci_high"]]
        tables.append(means.assign(round=len(tables) + 1, name=name))
    table = pd.concat(tables, ignore_index=True)
    table = table[["round", "name", *table.columns[:-2]]]
    linked = analysis.systems.set_index("system").filter([*LINKED_COLUMNS.values(), LINKED_SET])
    return table.join(linked, "system").assign(shared=table["system"].duplicated(keep=False))
