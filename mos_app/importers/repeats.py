"""Handles ratings that have the same listener, item and system as an earlier one.

The usual cause is a column that was not read, or rows that were pasted twice. Counting those as
repeats would average unlike things, or claim ratings that nobody gave.
"""

import numpy as np
import pandas as pd

from mos_analysis.errors import AnalysisError
from mos_analysis.export_columns import IDENTITY, STUDY, with_studies_apart
from mos_analysis.labels import has_repeats
from mos_analysis.phrases import counted
from mos_app.errors import UserError
from mos_app.io.tables.sheet import plain
from mos_app.io.terminal import shell_quoted

from .table_reader import TableReader, option_for_each, quoted

LABELS = ("listener", "item", "system", "versus", "question", "repeat")
BOOKKEEPING = {
    "time", "timestamp", "date", "duration", "responsems", "responsetime", "ratingtime", "rt",
    "position", "order", "plays", "comment", "comments", "note", "notes",
}  # fmt: skip
PASTED_RUN = 12  # this many rows do not recur in the same order by chance
FEWEST_SCATTERED, MOST_SCATTERED_SHARE = 20, 0.05


def with_distinct_listeners(reader: TableReader, table: pd.DataFrame) -> pd.DataFrame:
    """Rename listeners who share a name across pasted exports, as every study has an L001."""
    marks = reader.texts_at((STUDY, IDENTITY), table.index)
    labels = {mark: column.to_numpy() for mark, column in marks.items()}
    studies = set(labels.get(STUDY, ()))
    try:
        apart = with_studies_apart(table.assign(**labels)).drop(columns=list(labels))
    except AnalysisError as error:
        raise UserError(f"{reader.sheet.path}: {error}") from None
    if len(studies) > 1 and apart["listener"].nunique() > table["listener"].nunique():
        options = " ".join(f"--ignore {shell_quoted(reader.roles[mark][0])}" for mark in marks)
        reader.remarks.append(
            f"The rows are from {len(studies)} studies, whose listeners count as different "
            f"people. If they are the same, give {options}."
        )
    if {"position", "response_ms", "plays"} <= set(reader.cells) and not reader.hints.repeats:
        # In an export, a listener's trial has one position, one item and one time.
        trials = reader.cells.loc[table.index, ["position", "response_ms"]]
        trials = trials.assign(listener=apart["listener"].to_numpy(), item=table["item"].to_numpy())
        trials = trials.assign(study=labels.get(STUDY, ""))[trials["position"] != ""]
        twice = trials.drop_duplicates().duplicated(["listener", "position", "study"])
        if twice.any():
            raise reader.error(
                "this listener has had a trial at that position before, so two people share the "
                "name, as in the exports of two studies. Give `mos report` each export by itself, "
                "or add a column `study`.",
                twice.idxmax(),
            )
    return apart


def resolve_repeats(reader: TableReader, table: pd.DataFrame) -> pd.DataFrame:
    """Keep or drop repeated ratings as --repeats says. Without it, ask unless they look real."""
    keys = [label for label in LABELS if label in table]
    if not has_repeats(table, keys):
        return table
    again, choice = table.duplicated(keys).to_numpy(), reader.hints.repeats
    has_items = table["item"].any()
    if choice in ("first", "last"):
        if not has_items:
            raise reader.error("names no items, so repeats cannot be recognised. Give --item.")
        dropped = table.duplicated(keys, keep=choice).to_numpy()
        why = f"only the {choice} of repeats counts"
        reader.note_left_out(list(table.index[dropped]), why, "rating")
        return table[~dropped]
    if choice is None:
        _require_true_repeats(reader, table, keys, again)
    if has_items:
        reader.remarks.append(
            f"{counted(int(again.sum()), 'rating')} repeat a listener's earlier one of the same "
            "item and system, and count as repeats. --repeats first leaves them out."
        )
    return table


def _require_true_repeats(
    reader: TableReader, table: pd.DataFrame, keys: list[str], again: np.ndarray
) -> None:
    has_items, row = table["item"].any(), table.index[again][0]
    what = "listener, item and system" if has_items else "listener and system"
    if columns := distinguishing_columns(reader, table, keys):
        item = [*reader.roles.get("item", []), columns[0]]
        dismiss = "--repeats keep if " + ("they are true repeats" if has_items else "it is neither")
        raise reader.error(
            f"an earlier row has the same {what}, and differs in {quoted(columns, 3)}. Say what "
            f"that is: {option_for_each('--item', item)} if it names the item, --question "
            f"{shell_quoted(columns[0])} if it names the scale, or {dismiss}.",
            row,
            item=item,
        )
    pasted = _pasted_row(table, keys)
    if has_items and (pasted or not _are_scattered(table, keys, again)):
        same = table.duplicated([*keys, "score"]).sum() == again.sum()
        raise reader.error(
            f"an earlier row has the same {what}{' and score' if same else ''}, and "
            f"{counted(int(again.sum()), 'rating')} recur like this. If they were pasted twice, "
            "give --repeats first; if later ones are corrections, --repeats last; if the design "
            "repeats trials, --repeats keep. If two people share a name, rename one.",
            row,
            repeats="first",
        )
    if pasted:
        raise reader.error(
            "from here the rows repeat earlier ones, as if pasted twice. Remove them, or give "
            "--repeats keep if they are true ratings.",
            pasted,
        )


def distinguishing_columns(reader: TableReader, table: pd.DataFrame, keys: list[str]) -> list[str]:
    """Return the unread columns that tell most repeated rows apart, fewest values first."""
    recurring = table[table.duplicated(keys, keep=False).to_numpy()]
    group = recurring.groupby(keys).ngroup().to_numpy()
    distinct = {}
    for name in reader.unread:
        cells = reader.cells[name]
        is_label = cells.nunique() <= len(cells) / 2 and plain(name) not in BOOKKEEPING
        if is_label and (cells.loc[recurring.index].groupby(group).nunique() > 1).mean() > 0.5:
            distinct[name] = cells.nunique()
    return sorted(distinct, key=distinct.__getitem__)


def _pasted_row(table: pd.DataFrame, keys: list[str]) -> int | None:
    """Return the row where a long, varied run of rows starts to repeat an earlier run."""
    rows = table.groupby([*keys, "score"]).ngroup().to_numpy()
    # Only a run in which every row recurs can be a copy, or have one.
    recurring = np.append(0, np.cumsum(np.bincount(rows)[rows] > 1))
    starts = np.flatnonzero(recurring[PASTED_RUN:] - recurring[:-PASTED_RUN] == PASTED_RUN)
    first_seen: dict[tuple[int, ...], int] = {}
    for start in starts.tolist():
        run = tuple(rows[start : start + PASTED_RUN].tolist())
        if start - first_seen.setdefault(run, start) >= PASTED_RUN and len(set(run)) > 3:
            return int(table.index[start])
    return None


def _are_scattered(table: pd.DataFrame, keys: list[str], again: np.ndarray) -> bool:
    """Whether the repeats are few, spread over listeners, and often have a different score.

    That happens when crowd workers take several tasks and meet a few clips again. Pasted rows
    repeat the scores, and a forgotten column or a shared name causes far more repeats.
    """
    shares = pd.Series(again).groupby(table["listener"].to_numpy()).mean()
    other_score = 1 - table.duplicated([*keys, "score"]).sum() / again.sum()
    return bool(
        FEWEST_SCATTERED <= again.sum() <= MOST_SCATTERED_SHARE * len(table)
        and (shares > 0).sum() >= 3
        and shares.max() < 0.25
        and other_score >= 0.2
    )
