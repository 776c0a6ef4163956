"""Leaves out the rows of means and totals that people add to a table of ratings."""

import pandas as pd

from mos_analysis.export_columns import SCALE
from mos_analysis.labels import distinct
from mos_app.io.tables.sheet import plain

from .columns import SUMMARIES, SURE_SUMMARIES, is_exported_scale
from .table_reader import TableReader

ROUNDING = 0.051
WHY = "a summary, not a rating"


def drop_summary_rows(reader: TableReader) -> None:
    """Leave out the rows that summarise others, and ask about any that may be ratings.

    A name alone is no proof, since "SD" may be a listener and "total" an item. Tools write no
    summaries, so in a tool's file only a row that lacks a label can have been added by hand.
    """
    roles = [role for role in ("listener", "item", "system") if role in reader.roles]
    columns: dict[str, pd.Series] = {role: reader.texts(role) for role in roles}
    columns["first column"] = reader.cells.iloc[:, 0]
    # Someone's own table may state its scale too, but perhaps only once.
    if SCALE in reader.roles and "system" in roles:
        scales = reader.texts(SCALE)
        is_added = ~scales.isin(list(filter(is_exported_scale, distinct(scales))))
        if is_added.mean() < 0.5:
            _drop_added_rows(reader, pd.DataFrame(columns)[is_added])
            return
    spellings = {text for column in columns.values() for text in distinct(column)}
    word_of = {text: plain(text) for text in spellings if plain(text) in SUMMARIES}
    if not word_of:
        reader.drop_rows([], WHY)  # which refuses a table without rows
        return
    labels = pd.DataFrame(columns)
    words = labels.apply(lambda column: column.map(word_of))
    named = words.notna().any(axis=1)
    if reader.is_from_tool:
        is_bare = (reader.cells != "").sum(axis=1) <= len(reader.cells.columns) / 2
        summary = named & ((labels[roles] == "").any(axis=1) | is_bare & (labels == "").any(axis=1))
    else:
        summary = named & (labels[roles] == "").any(axis=1)
        at_the_end = named[::-1].cummin()[::-1].astype(bool)
        if len(roles) == 1 and words[at_the_end].isin(SURE_SUMMARIES).any(axis=None):
            summary |= at_the_end
        for role in (role for role in roles if role != "system"):
            suspects = words[role].isin(SURE_SUMMARIES) & ~summary
            ratings = ~words[role].isin(SUMMARIES) & ~summary
            if suspects.any() and ratings.any():
                _require_summaries(reader, labels[roles], role, suspects, ratings)
                summary |= suspects
    reader.drop_rows(list(labels.index[summary]), WHY)


def _drop_added_rows(reader: TableReader, added: pd.DataFrame) -> None:
    """Leave out the rows that were added to an export to sum it up, and ask about other scores.

    `added` has the labels of the rows with no scale, which an export states in every rating.
    """
    if added.empty:
        return
    words, is_blank = added.map(plain), added == ""
    is_summary = words.isin(SURE_SUMMARIES).any(axis=1)
    is_summary |= words.isin(SUMMARIES).any(axis=1) & is_blank.any(axis=1)
    scores = reader.numbers(reader.roles.get("score") or reader.unread).loc[added.index]
    is_other_score = scores.notna().any(axis=1) & ~is_summary
    if (unclear := is_other_score & ~is_blank.filter(["item", "system"]).all(axis=1)).any():
        raise reader.error(
            f"there is a score but no {SCALE}, which every rating of an export has. Remove the row "
            "if it sums up others. If it is a rating, fill in its cells as in the other rows.",
            unclear.idxmax(),
        )
    reader.drop_rows(list(added.index[is_summary]), WHY)
    reader.drop_rows(list(added.index[is_other_score]), "a number with no item and no system")


def _require_summaries(
    reader: TableReader, labels: pd.DataFrame, role: str, suspects: pd.Series, ratings: pd.Series
) -> None:
    """Refuse rows that are named like a summary in `role`, unless their numbers confirm it."""
    numbers = reader.numbers(reader.roles.get("score") or reader.unread)
    groups = labels.assign(**{role: ""}).groupby(list(labels)).ngroup()
    for name, own in numbers[suspects].groupby(labels[role]):
        if not _are_summaries(own, numbers[ratings], groups, plain(str(name))):
            raise reader.error(
                f"the {role} {name!r} is named like a summary, but its numbers look like ratings. "
                f"Remove its rows if they sum up others, or give the {role} another name if they "
                "are ratings.",
                own.index[0],
            )


def _are_summaries(own: pd.DataFrame, others: pd.DataFrame, groups: pd.Series, name: str) -> bool:
    """Whether `own` has values that no rating has, or summarises the `others` in its group."""
    values, given = own.stack().dropna(), others.stack().dropna()
    if values.empty or given.empty:
        return True
    is_finer = (values * 2 % 1 > 0).any() and not (given * 2 % 1 > 0).any()
    if is_finer or values.median() > given.max():
        return True
    for kind in ("median",) if name == "median" else ("mean", "sum"):
        for by in (groups, groups * 0):
            expected = others.groupby(by).agg(kind).reindex(by[own.index]).set_axis(own.index)
            misses = (expected - own).abs().stack().dropna()
            tolerance = ROUNDING if (values % 1 > 0).any() or given.max() <= 10 else 0.5
            if len(misses) and (misses <= tolerance).mean() > 0.9:
                return True
    return False
