"""Reads the tables that go beside ratings: item attributes and objective scores."""

from collections.abc import Collection, Mapping
from pathlib import Path

import pandas as pd

from mos_analysis.objective.metrics import METRICS
from mos_analysis.objective.recognition import WORD_COUNT

from ..audio.names import item_name
from ..errors import UserError, listing
from ..tables.sheet import Sheet, header_with, plain, read_sheet, refuse_near_twins


def read_items(
    path: Path, rated: Collection[str], renamed: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """`renamed` has the items that go by other names in the ratings file."""
    sheet = read_sheet(
        path, [header_with("item")], "item, beside attributes such as noise or talker."
    )
    table = sheet.cells.rename(columns={sheet.named("item"): "item"})
    table["item"] = _as_rated(table["item"], rated, renamed)
    table = table.drop_duplicates()
    _refuse_repeats(path, table, ["item"])
    if missing := sorted(set(rated) - set(table["item"])):
        raise UserError(
            f"{path} lacks {listing(map(repr, missing))}. Give it a row for each rated item."
        )
    table = table[table["item"].isin(rated)]
    refuse_near_twins(
        path, table.drop(columns="item").loc[:, lambda each: each.nunique() < len(each)]
    )
    return table.replace("", "(not given)")


def read_scores(
    path: Path, rated: Collection[str], renamed: Mapping[str, str] | None = None
) -> pd.DataFrame:
    """The rows of a `mos score` file that are about rated items."""
    wanted = "system, item and metrics, as `mos score` writes it."
    sheet = read_sheet(path, [header_with("system", "item")], wanted)
    metrics = {name: column for name in METRICS if (column := sheet.named(plain(name)))}
    if not metrics:
        raise UserError(f"{path} has no metric's column. Name them as in: {', '.join(METRICS)}.")
    _refuse_outdated_pesq(sheet)
    keys = ("system", "item", "fault", "note")
    labels = {key: sheet.cells[name] for key in keys if (name := sheet.named(key))}
    if words := sheet.named(WORD_COUNT):
        metrics[WORD_COUNT] = words
    table = pd.DataFrame(labels | {name: sheet.numbers(column) for name, column in metrics.items()})
    table["item"] = _as_rated(table["item"], rated, renamed)
    _refuse_repeats(path, table, ["system", "item"])
    refuse_near_twins(path, table[["system"]])
    if not any(rated):
        return table
    if not table["item"].isin(rated).any():
        raise UserError(
            f"{path} has none of the rated items, such as {min(rated)!r}. Name them alike."
        )
    return table[table["item"].isin(rated)]


def _refuse_outdated_pesq(sheet: Sheet) -> None:
    """Release 0.1.0 shifted, cut and split the signals first. Later ones sign their scores."""
    columns = set(sheet.cells)
    unsigned = {"lag_ms", "problem", "fault", "note"} <= columns and "scored_by" not in columns
    if unsigned and columns & {"pesq_wb", "pesq_nb"}:
        raise UserError(
            f"{sheet.path} is from mos-app 0.1.0, whose PESQ can be wrong. Run `mos score` again."
        )


def _as_rated(
    items: pd.Series, rated: Collection[str], renamed: Mapping[str, str] | None
) -> pd.Series:
    """Item names as the ratings spell them, with or without an audio extension."""
    spelling = {item_name(old): new for old, new in (renamed or {}).items()}
    spelling |= {item_name(name): name for name in rated}
    return items.map(lambda name: spelling.get(item_name(name), name))


def _refuse_repeats(path: Path, table: pd.DataFrame, keys: list[str]) -> None:
    if len(rows := table.index[table.duplicated(keys)]):
        raise UserError(
            f"{path}, row {rows[0]} repeats an earlier row's {' and '.join(keys)}. Keep one."
        )
