"""Which items are versions of one sentence, such as that sentence at several SNRs.

A system that suits a sentence suits all of its versions. So the sentence, and not the item, is the
unit of evidence in every interval and test. An item's sentence is its attribute `sentence`.
"""

from collections.abc import Collection, Hashable, Mapping

import pandas as pd

from .errors import AnalysisError
from .labels import distinct, mapped

SENTENCE = "sentence"
NOT_GIVEN = "(not given)"


def sentences_in(table: pd.DataFrame | None) -> dict[str, str]:
    """Read each item's sentence from a table with the columns `item` and `sentence`.

    The result is empty unless some items share a sentence. An item whose cell is empty is a
    sentence of its own.
    """
    if table is None or SENTENCE not in table or "item" not in table:
        return {}
    pairs = table[["item", SENTENCE]].drop_duplicates().astype(object).fillna("").astype(str)
    stated = pairs[~pairs[SENTENCE].isin(["", NOT_GIVEN]) & (pairs["item"] != "")].drop_duplicates()
    if len(twice := stated["item"][stated["item"].duplicated()]):
        raise AnalysisError(
            f"The item {twice.iloc[0]} has two sentences. Give each item one, or rename the column "
            "`sentence` if it holds something else."
        )
    return grouped_by_sentence(list(pairs["item"].unique()), dict(stated.to_numpy().tolist()))


def grouped_by_sentence(
    items: Collection[str], stated: Mapping[str, str], *evidence: Mapping[str, Hashable]
) -> dict[str, str]:
    """Name the sentence of each item, or return nothing if no two items share one.

    Items share a sentence if they have the same `stated` one, or the same value in any mapping of
    `evidence`, such as the digests of their references or their transcripts. A sentence has its
    stated name, or else that of its first item.
    """
    leader = {item: item for item in items}

    def first_of(item: str) -> str:
        while leader[item] != item:
            leader[item] = leader[leader[item]]
            item = leader[item]
        return item

    for values in (stated, *evidence):
        first_with: dict[Hashable, str] = {}
        for item in (item for item in leader if values.get(item)):
            one, other = sorted(map(first_of, (item, first_with.setdefault(values[item], item))))
            leader[other] = one
    groups = {item: first_of(item) for item in leader}
    if len(set(groups.values())) == len(groups):
        return {}
    names = {
        groups[item]: stated[item] for item in sorted(leader, reverse=True) if stated.get(item)
    }
    taken = set(names.values())
    return {
        item: names.get(first) or (f"item {first}" if first in taken else first)
        for item, first in groups.items()
    }


def with_sentences(rows: pd.DataFrame, sentences: Mapping[str, str]) -> pd.DataFrame:
    """Add the column `sentence` to a table with `item`, if some of its items share one."""
    rows = rows.drop(columns=SENTENCE, errors="ignore")
    if not sentences or "item" not in rows:
        return rows
    items = rows["item"].astype(str)
    own = {item: sentences.get(item, f"item {item}") for item in distinct(items)}
    return (
        rows.assign(**{SENTENCE: mapped(items, own)}) if len({*own.values()}) < len(own) else rows
    )


def unit_of(rows: pd.DataFrame) -> str:
    """Return the column, and the noun, of the units of evidence: "sentence" or "item"."""
    return SENTENCE if SENTENCE in rows else "item"
