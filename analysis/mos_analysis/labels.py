"""Works on long columns of few labels, such as the listeners of a million ratings.

pandas would read the text of every cell each time. Here that is done once for each distinct label.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd


def label_codes(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Return each cell's code from 0, and the first cell with each code.

    Codes are in the order of appearance. A missing value is a label like any other.
    """
    codes, by_key = _key_codes(column)
    merged = by_key.factorize(use_na_sentinel=False)[0]  # Equal labels may be different objects.
    labels = by_key.iloc[_first_rows(merged)]
    return merged[codes] if len(labels) < len(by_key) else codes, labels


def sorted_codes(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each cell's index into the sorted labels of a column with no gaps, and the labels."""
    codes, labels = label_codes(column)
    ranks, names = pd.factorize(labels.to_numpy(), sort=True)
    return ranks[codes], names


def distinct(column: pd.Series) -> pd.Series:
    """Return the first cell with each label."""
    return label_codes(column)[1]


def mapped(column: pd.Series, values: Mapping[Any, Any] | pd.Series) -> pd.Series:
    """Return what `column.map(values)` does."""
    codes, labels = label_codes(column)
    found = labels.map(values)
    return pd.Series(found.array.take(codes), column.index, found.dtype, column.name, copy=False)


def as_text(column: pd.Series) -> pd.Series:
    """Return a column as text, with one string for each label. If it is so, it is not copied."""
    by_key = _key_codes(column)[1]
    if by_key.is_unique and by_key.astype(str).equals(by_key):
        return column
    codes, labels = label_codes(column)
    return pd.Series(np.asarray(labels.astype(str), object)[codes], column.index)


def has_repeats(table: pd.DataFrame, columns: Iterable[str]) -> bool:
    """Return whether any two rows agree in all of these columns."""
    keys, size = np.zeros(len(table), np.int64), 1
    for name in columns:
        codes, labels = label_codes(table[name])
        if size * len(labels) >= 2**63:
            keys, size = pd.factorize(keys)[0], len(table)
        keys, size = keys * len(labels) + codes, size * len(labels)
    keys.sort()
    return bool((keys[1:] == keys[:-1]).any())


def _key_codes(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    """Do what `label_codes` does, but keep apart equal labels that are different objects."""
    if column.dtype == object or getattr(column.dtype, "storage", "") == "python":
        # An array of objects holds their addresses. Cells with the same label mostly share one
        # object, and addresses are compared several times faster than texts.
        keys = np.frombuffer(np.ascontiguousarray(column).data, np.intp)
    elif isinstance(column.dtype, pd.CategoricalDtype):
        keys = column.cat.codes.to_numpy()
    else:
        keys = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    # A listener's ratings mostly come together, and then only the first needs to be looked up.
    is_new = np.append(True, keys[1:] != keys[:-1]) if isinstance(keys, np.ndarray) else None
    if is_new is not None and 8 * np.count_nonzero(is_new) < len(keys):
        starts = np.flatnonzero(is_new)
        codes, firsts = _key_codes(column.iloc[starts])
        return np.repeat(codes, np.diff(starts, append=len(keys))), firsts
    # Without a hint, the hash table is made large enough for every cell to have its own label.
    codes = pd.factorize(keys, use_na_sentinel=False, size_hint=min(len(keys), 2**16))[0]
    return codes, column.iloc[_first_rows(codes)]


def _first_rows(codes: np.ndarray) -> np.ndarray:
    """Return where each code first occurs, for codes that are in the order of appearance."""
    if not len(codes):
        return codes
    highest = np.maximum.accumulate(codes[: codes.argmax() + 1])
    return np.searchsorted(highest, np.arange(highest[-1] + 1))
