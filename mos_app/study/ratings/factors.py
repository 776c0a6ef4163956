"""Finds the factors that `--by` names, and puts each with the items, the listeners or the ratings.

Where a factor belongs follows from its values and not from its source. So an export, in which each
factor is a plain column, reads back the same.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from mos_analysis.export_columns import LEFT_OUT
from mos_analysis.phrases import counted, joined, listing
from mos_analysis.ratings import LABELS, LAST_COLUMNS
from mos_analysis.shared_sentences import NOT_GIVEN, SENTENCE
from mos_app.errors import UserError
from mos_app.importers.factor_columns import as_levels, factor_columns, first_difference
from mos_app.importers.listener_attributes import ListenerKeys, read_listeners
from mos_app.io.tables.sheet import refuse_similar_labels
from mos_app.results.loaded_ratings import LoadedRatings
from mos_app.results.options import Options

# The analysis and the export give these columns a meaning, so no factor can take their place.
RESERVED = {*LABELS, "score", *LAST_COLUMNS}
STAY_IN_TABLE = {*RESERVED, "position", "slot", "asked", "plays", "response_ms"}


class _Source(NamedTuple):
    """One column that has a factor's name."""

    column: str
    description: str
    levels: np.ndarray  # one for each rating, or None where it has no value
    describes_items: bool = False


def with_factors(
    loaded: LoadedRatings, options: Options, earlier_items: pd.DataFrame | None = None
) -> LoadedRatings:
    """Put each factor in one of `items`, `listeners` and `table`. An unknown name is passed over.

    `earlier_items` are the items' attributes before an items table could replace any of them.
    """
    given, loaded = None, replace(loaded, factors=[])
    if options.listeners:
        given, note = read_listeners(options.listeners, options.by, _listener_keys(loaded))
        given = given.rename_axis("listener").reset_index()
        notes, inputs = [*loaded.notes, note], [*loaded.inputs, options.listeners]
        loaded = replace(loaded, notes=notes, inputs=inputs)
    for name in {name.strip().casefold(): name.strip() for name in options.by}.values():
        if name.casefold() == SENTENCE and loaded.sentences:
            continue  # It is with the items, and in every export.
        sources = [
            *_sources(loaded, name),
            *_attributes(loaded, earlier_items, "item", name, "the items' own attributes"),
            *_attributes(loaded, given, "listener", name, str(options.listeners)),
        ]
        if sources:
            loaded = _with_factor(loaded, name, sources)
    return loaded


def require_factors(loaded: LoadedRatings, names: Sequence[str]) -> None:
    """Refuse a name that `with_factors` found nowhere."""
    tables = [each for each in (loaded.items, loaded.listeners, loaded.table) if each is not None]
    known = [column for table in tables for column in table]
    for name in (name for name in names if not factor_columns([name], known)):
        files = [each.file_columns for each in (loaded, *loaded.parts)]
        known += [column for cells in files if cells is not None for column in cells]
        offered = listing(dict.fromkeys(each for each in known if each not in RESERVED), 40)
        raise UserError(
            f"{loaded.source} has no column or attribute {name!r}. "
            f"{f'Name one of: {offered}.' if offered else 'Give a table of items or listeners.'}"
        )


def _sources(loaded: LoadedRatings, name: str) -> Iterator[_Source]:
    """Find every column of that name in the ratings, and in the inputs that were pooled."""
    table = loaded.table
    for column in factor_columns([name], table):
        yield _Source(column, "the ratings", as_levels(table[column]).to_numpy())
    yield from _attributes(loaded, loaded.items, "item", name, "the items' attributes")
    yield from _attributes(loaded, loaded.listeners, "listener", name, "the listeners' attributes")
    if (cells := loaded.file_columns) is not None and name.casefold() not in map(
        str.casefold, table
    ):
        for column in factor_columns([name], cells):
            levels = as_levels(cells[column])
            numbered = levels.set_axis(cells.index.get_level_values(0)).to_frame(column)
            refuse_similar_labels(Path(loaded.source), numbered)
            keys = loaded.keys_of(table)
            if not keys.isin(cells.index).all():
                raise _changed_error(name)
            yield _Source(column, str(loaded.source), levels.reindex(keys).to_numpy())
    start, count = 0, sum(len(part.table) for part in loaded.parts)
    for part in () if name.casefold() in STAY_IN_TABLE.intersection(table) else loaded.parts:
        for source in _sources(part, name):
            levels = np.full(count, None, object)
            levels[start : start + len(part.table)] = source.levels
            yield source._replace(
                description=str(part.source), levels=levels[_rows_in_parts(loaded, name)]
            )
        start += len(part.table)


def _rows_in_parts(loaded: LoadedRatings, name: str) -> np.ndarray:
    """Return each pooled rating's position among the ratings of all inputs."""
    compared = ["system", "score"]
    rows = pd.concat([part.table[compared] for part in loaded.parts], ignore_index=True)
    if not (rows.reindex(loaded.table.index).to_numpy() == loaded.table[compared].to_numpy()).all():
        raise _changed_error(name)
    return loaded.table.index.to_numpy()


def _changed_error(name: str) -> UserError:
    return UserError(
        f"These ratings were changed after they were read, so {name!r} cannot be found for each. "
        "Add it to their table as a column, or give the file in their place."
    )


def _attributes(
    loaded: LoadedRatings, table: pd.DataFrame | None, key: str, name: str, description: str
) -> Iterator[_Source]:
    if table is None:
        return
    by_key = table.astype({key: str}).drop_duplicates(key).set_index(key)
    for column in factor_columns([name], by_key):
        levels = as_levels(by_key[column]).reindex(loaded.table[key]).to_numpy()
        yield _Source(column, description, levels, key == "item")


def _with_factor(loaded: LoadedRatings, name: str, sources: list[_Source]) -> LoadedRatings:
    levels, column = _agreed_levels(loaded, name, sources), sources[0].column
    if column.casefold() != name.casefold():  # MTurk's prefix was left out
        column = name
    if column in STAY_IN_TABLE and column in loaded.table:
        return loaded
    if column.casefold() in RESERVED:
        raise UserError(
            f"--by {name}: exported ratings use that name for something else. Rename the column in "
            f"{sources[0].description}."
        )
    is_counted = (loaded.table[LEFT_OUT] == "").to_numpy()
    table, items, listeners = (
        None if each is None else each.drop(columns=factor_columns([name], each))
        for each in (loaded.table, loaded.items, loaded.listeners)
    )
    assert table is not None
    rows = table[["item", "listener"]].assign(level=levels.to_numpy())[is_counted]
    # What one input says of an item holds for that item in the other inputs too.
    of_items = rows.dropna() if all(each.describes_items for each in sources) else rows
    if rows["item"].any() and (by_item := _constant_within(of_items, "item")) is not None:
        items = table[["item"]].drop_duplicates() if items is None else items
        values = items["item"].astype(str).map(by_item).astype(object)
        if loaded.items is not None and column in loaded.items:
            values = values.where(items["item"].isin(rows["item"]), loaded.items[column])
        items = items.assign(**{column: values.where(values.notna(), NOT_GIVEN)})
        kind, noun, known = (
            "an attribute of the items",
            "item",
            by_item.reindex(rows["item"].unique()),
        )
    elif (by_listener := _constant_within(rows, "listener")) is not None:
        everyone = table[["listener"]].drop_duplicates()
        if listeners is not None:
            everyone = everyone.merge(listeners.astype({"listener": str}), "left")
        listeners = everyone.assign(**{column: everyone["listener"].map(by_listener)})
        kind, noun, known = "an attribute of the listeners", "listener", by_listener
    else:
        table = table.assign(**{column: levels.to_numpy()})
        kind, noun, known = "an attribute of each rating", "rating", rows["level"]
    note = f"The factor {column!r} is read as {kind}."
    if lacking := int(known.isna().sum()):
        note += f" It has no value for {counted(lacking, noun)}."
    return replace(
        loaded,
        table=table,
        items=items,
        listeners=listeners,
        factors=[*loaded.factors, column],
        notes=list(loaded.notes) if note in loaded.notes else [*loaded.notes, note],
    )


def _agreed_levels(loaded: LoadedRatings, name: str, sources: Sequence[_Source]) -> pd.Series:
    """Merge the sources into one level for each rating, and refuse any that contradict another."""
    levels, origins = np.full(len(loaded.table), None, object), np.zeros(len(loaded.table), int)
    for number, source in enumerate(sources):
        is_open, is_stated = pd.isna(levels), pd.notna(source.levels)
        if (row := first_difference(levels, source.levels)) is not None:
            rating = loaded.table.iloc[row]
            where = [f"{s.column!r} of {s.description}" for s in (sources[origins[row]], source)]
            on = f" on {rating['item']}" if rating["item"] else ""
            raise UserError(
                f"--by {name} could mean {joined(where, 'or')}, and they differ: {levels[row]!r} "
                f"and {source.levels[row]!r} for {rating['listener']}{on}. Rename or correct one "
                "of them."
            )
        levels[is_open & is_stated] = source.levels[is_open & is_stated]
        origins[is_open & is_stated] = number
    spellings: dict[str, str] = {}
    for level in pd.unique(levels[pd.notna(levels)]):
        if (first := spellings.setdefault(level.casefold(), level)) != level:
            raise UserError(
                f"{loaded.source} has the {name} {first!r} and {level!r}, which differ only in "
                "case. Spell them alike if they are the same, or rename one."
            )
    return pd.Series(levels, dtype=object)


def _constant_within(rows: pd.DataFrame, key: str) -> pd.Series | None:
    """Return the level of each item or listener, or None if some have several."""
    levels = rows[[key, "level"]].drop_duplicates().set_index(key)["level"]
    return levels if levels.index.is_unique else None


def _listener_keys(loaded: LoadedRatings) -> ListenerKeys:
    """Collect what each listener may be called: here, in their own input, and by their panel."""
    names: dict[str, set[str]] = defaultdict(set)
    panel_ids: dict[str, set[str]] = defaultdict(set)
    everyone = set(loaded.table["listener"].unique())
    for listener, code in loaded.panel_ids.items():
        if listener in everyone:
            panel_ids[code].add(listener)
    for part in loaded.parts:
        for ours, theirs in zip((names, panel_ids), _listener_keys(part), strict=True):
            for key, listeners in theirs.items():
                ours[key] |= set(map(part.pooled_name, listeners)) & everyone
        names |= {f"{part.title}/{own}": {name} for own, name in part.shared_names.items()}
    names |= {listener: {listener} for listener in everyone}
    return ListenerKeys(
        *({key: who for key, who in each.items() if who} for each in (names, panel_ids))
    )
