"""Finds in a table which items are versions of one sentence."""

import re
from collections.abc import Sequence

import pandas as pd

from mos_analysis.labels import distinct
from mos_analysis.phrases import counted, joined
from mos_analysis.ratings import joined_attributes
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE, sentences_in
from mos_app.io.tables.sheet import MISSING, refuse_similar_labels
from mos_app.io.terminal import shell_quoted

from .table_reader import TableReader, column_key, option_for_each, quoted

SENTENCE_NAMES = (
    "sentence", "sentenceid", "sentid", "sentenceno", "sentencenr", "sentencenum", "sentencenumber",
    "sentenceindex", "sentenceidx", "sentencename",
)  # fmt: skip
# What is done to a sentence. A talker, a corpus or a list is not among these, since each of those
# may number its own sentences from 1.
CONDITION = re.compile(
    r"(input|mix|mixture)?(snr|sir|ser)(db|level)?|noise(type|name|level)?|masker|reverb(eration)?"
    r"|r?t60|rir|room|bitrate|kbps|(packet)?loss(rate)?"
)
# An SNR within an item's name, such as "_-5dB" or "snr10".
SNR_IN_NAME = re.compile(
    r"(?<![a-z\d.])(snr[_=]?[-+]?\d+(\.\d+)?(db)?|[-+]?\d+(\.\d+)?db)(?![a-z\d])", re.IGNORECASE
)


def is_sentence_name(name: str) -> bool:
    return column_key(name) in SENTENCE_NAMES


def is_condition_name(name: str) -> bool:
    return bool(CONDITION.fullmatch(column_key(name)))


def group_alike(cells: pd.DataFrame, one: str, other: str) -> bool:
    """Whether two columns sort the rows into the same groups."""
    pairs = len(cells[[one, other]].drop_duplicates())
    return pairs == cells[one].nunique() == cells[other].nunique()


def use_sentence_column(reader: TableReader) -> None:
    """Give its role to a column of sentences that stands beside the item's."""
    if SENTENCE in reader.roles or "item" not in reader.roles:
        return
    found = [n for n in reader.unexplained if is_sentence_name(n) and reader.cells[n].any()]
    if others := [name for name in found[1:] if not group_alike(reader.cells, found[0], name)]:
        raise reader.error(
            f"has several columns that could be the sentence: {quoted([found[0], *others])}. Keep "
            f"one, as with {option_for_each('--ignore', others)}.",
            ignore=[*reader.hints.ignore, *others],
        )
    reader.use(SENTENCE, found)


def sentences_of(reader: TableReader, items: pd.Series, by_pattern: bool) -> pd.DataFrame | None:
    """Return a table of each item's sentence, or None if the columns do not say.

    `items` has the final name of each row's item. A column of sentences beside the item comes
    first, and then the parts of the item's name, unless a pattern has read those.
    """
    use_sentence_column(reader)
    if not distinct(items).any():
        return None
    if SENTENCE in reader.roles and (table := _from_column(reader, items)) is not None:
        return table
    return None if by_pattern else _from_parts(reader, items)


def sharing_remark(table: pd.DataFrame | None, origin: str) -> list[str]:
    """Say how many sentences the items are versions of, if any share one."""
    if not (sentences := sentences_in(table)):
        return []
    return [
        f"By {origin}, the {len(sentences):,} items are versions of "
        f"{counted(len(set(sentences.values())), 'sentence')}."
    ]


def with_sentences_by_name(
    attributes: pd.DataFrame | None, items: pd.Series, ignored: Sequence[str]
) -> tuple[pd.DataFrame | None, list[str]]:
    """Group items whose names differ only in an SNR, unless a column gives the sentences.

    Returns the items' attributes, and a note if anything was added to them.
    """
    if (attributes is not None and SENTENCE in attributes) or any(map(is_sentence_name, ignored)):
        return attributes, []
    names = distinct(items).tolist()
    found = [re.sub(r"^[_-]+|[_-]+$", "", SNR_IN_NAME.sub("", name)) for name in names]
    table = pd.DataFrame({"item": names, SENTENCE: found})
    if not (remark := sharing_remark(table, "their names, which differ only in an SNR")):
        return attributes, []
    return joined_attributes(table, attributes), [
        f"{remark[0]} If the sentences are other ones, as where there are several noises too, give "
        "--items a table with the columns item and sentence."
    ]


def _from_column(reader: TableReader, items: pd.Series) -> pd.DataFrame | None:
    column = reader.roles[SENTENCE][0]
    pairs = _stated_pairs(reader, items, [column])
    if (again := pairs.duplicated("item")).any():
        fact = f"the item {pairs['item'][again].iloc[0]!r} has several values of {column!r}"
        if not (reader.hints.item or reader.is_from_tool):
            both = [column, *reader.roles["item"]]
            raise reader.error(
                f"{fact}. Give {option_for_each('--item', both)} if they name the item together, "
                f"or --ignore {shell_quoted(column)} if that is not the item's sentence.",
                pairs.index[again][0],
                item=both,
            )
        del reader.roles[SENTENCE]
        reader.remarks.append(f"No sentences were read from {column!r}, since {fact}.")
        return None
    if "rating_scale" not in reader.roles:  # an export has exact labels
        refuse_similar_labels(reader.sheet.path, pairs[[SENTENCE]])
    return _for_every_item(reader, pairs, items, [column])


def _from_parts(reader: TableReader, items: pd.Series) -> pd.DataFrame | None:
    """Read the sentence from the columns that name an item together, as sentence and snr do."""
    parts = reader.roles.get("item", [])
    named = [name for name in parts if is_sentence_name(name)]
    columns = named or [name for name in parts if not is_condition_name(name)]
    if not columns or (len(parts) < 2 and not named):
        return None
    if not named and columns == parts:
        if reader.hints.item:
            reader.remarks.append(
                f"Each combination of {joined([repr(name) for name in parts])} counts as a "
                "sentence of its own. If one of them names the sentence, call that column sentence."
            )
        return None
    pairs = _stated_pairs(reader, items, columns)
    if not pairs["item"].is_unique or pairs[SENTENCE].is_unique:
        return None
    return _for_every_item(reader, pairs, items, columns)


def _stated_pairs(reader: TableReader, items: pd.Series, columns: Sequence[str]) -> pd.DataFrame:
    first, *rest = (reader.cells[name] for name in columns)
    texts = (first.str.cat(rest, sep="/") if rest else first).loc[items.index]
    pairs = pd.DataFrame({"item": items, SENTENCE: texts.to_numpy()}).drop_duplicates()
    return pairs[~pairs[SENTENCE].str.casefold().isin([*MISSING, NOT_GIVEN])]


def _for_every_item(
    reader: TableReader, pairs: pd.DataFrame, items: pd.Series, columns: Sequence[str]
) -> pd.DataFrame:
    table = pd.DataFrame({"item": items.unique()}).merge(pairs, "left").fillna(NOT_GIVEN)
    reader.remarks += sharing_remark(table, joined([repr(name) for name in columns]))
    return table
