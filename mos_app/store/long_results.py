"""Reads a long result column by column.

A driver makes a Python object for every cell, which takes longer than the query itself. So the
database gathers each column into JSON arrays, and those are parsed in bulk.
"""

import json

import numpy as np
import pandas as pd
import sqlalchemy as sa
from pydantic import TypeAdapter

# Unlike the json module, this makes only one string of a text that repeats.
_TEXTS = TypeAdapter(list[str | None])


def read_by_columns(connection: sa.Connection, query: sa.Select) -> pd.DataFrame:
    """Read a query of integers and texts as a table, with its rows in no particular order.

    The first column is an integer that groups the rows, such as the listener. It keeps each array
    far below the longest text that a database can give. Integers with NULLs among them become
    floats, and a column of only NULLs holds None.
    """
    group, *others = query.selected_columns
    gather = sa.func.json_group_array if connection.dialect.name == "sqlite" else sa.func.json_agg
    # All aggregates of one query take the rows in the same order, and these two keep NULLs.
    arrays = (sa.cast(gather(column), sa.Text) for column in others)
    rows = connection.execute(
        query.with_only_columns(group, sa.func.count(), *arrays).group_by(group)
    ).all()
    if not rows:
        return pd.DataFrame(columns=query.selected_columns.keys())
    groups, sizes, *parts = zip(*rows, strict=True)
    columns = [np.repeat(groups, sizes), *map(_joined, others, parts)]
    return pd.DataFrame(dict(zip(query.selected_columns.keys(), columns, strict=True)), copy=False)


def _joined(column: sa.ColumnElement, arrays: tuple[str, ...]) -> np.ndarray:
    """Return the cells of a column's JSON arrays as one array."""
    if isinstance(column.type, sa.Text):
        # Most groups have the same texts, such as the names of the questions.
        parsed = {array: np.array(_TEXTS.validate_json(array), object) for array in set(arrays)}
        return np.concatenate([parsed[array] for array in arrays])
    text = ",".join(array[1:-1] for array in arrays).encode()
    if not text.translate(None, b"-0123456789, "):  # It has no NULL.
        return np.fromstring(text, np.int64, text.count(b",") + 1, sep=",")
    cells = json.loads(b"[%b]" % text)
    return np.fromiter(cells, float if cells.count(None) < len(cells) else object, len(cells))
