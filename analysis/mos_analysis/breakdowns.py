"""Breaks the systems' means down by the attributes of the items, such as the SNR."""

from collections.abc import Sequence

import pandas as pd

from .attributes import groupings
from .errors import AnalysisError
from .family import Family
from .inference.coded import CodedRatings
from .labels import distinct, mapped
from .linking import Link, link_of
from .observations import in_units_of_means
from .outcomes import Outcome
from .systems_table import (
    LINKED_SET,
    linked_means,
    separate_panels,
    with_plain_as_linked,
)


def breakdowns_by_item(
    rated: pd.DataFrame,
    items: pd.DataFrame | None,
    outcome: Outcome,
    link: Link | None,
    family: Family,
) -> pd.DataFrame:
    """Estimate each system's mean at each level of each attribute of the items."""
    columns = ["attribute", "level", "system", "n", "mean", "ci_low", "ci_high"]
    if items is None:
        return pd.DataFrame(columns=columns)
    levels = groupings(items)
    if levels and (
        unknown := sorted(set(distinct(rated["item"])) - set(items["item"].astype(str)))
    ):
        raise AnalysisError(
            f"The items table lacks {unknown[0]!r}. Give it a row for each rated item."
        )
    tables = []
    for attribute, by_item in levels.items():
        level_of_rating = mapped(rated["item"].astype(str), by_item).astype(by_item.dtype)
        for level, part in rated.groupby(level_of_rating, observed=True):
            means = outcome.means(CodedRatings.from_table(part), Family(looks=family.looks))
            means = means.assign(attribute=attribute, level=level)[columns]
            if link and (panels := separate_panels(part, family.controls)):
                means["panel"] = means["system"].map(panels).astype("Int64")
                linked = _linked_at(in_units_of_means(part, outcome), link, family.looks)
                means = means.join(linked, "system")
            elif link:  # The plain means are comparable at this level.
                means = with_plain_as_linked(means)
            tables.append(means)
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=columns)


def _linked_at(part: pd.DataFrame, whole: Link, looks: Sequence[float]) -> pd.DataFrame:
    """Link the ratings at one level of an attribute, where the panels' shifts may be others.

    A system is left out if, at this level, nothing links it to the largest part of its set.
    """
    linked = linked_means(link_of(part, whole.limits, list(whole.names[whole.is_stuck])), looks)
    sets = linked.pop(LINKED_SET)
    largest = sets.groupby(whole.sets[whole.names.get_indexer(sets.index)]).transform("min")
    return linked[sets == largest]
