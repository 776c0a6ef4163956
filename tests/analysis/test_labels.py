"""Columns of labels give what pandas gives, whether or not equal cells share one object."""

import numpy as np
import pandas as pd
import pytest

from mos_analysis.labels import distinct, has_repeats, label_codes, mapped, sorted_codes

# Each of these texts is an object of its own.
TEXTS = [f"item{number}" for number in (7, 3, 7, 7, 5, 3)]
COLUMNS = {
    "objects": pd.Series(TEXTS * 2, dtype=object),
    "texts": pd.Series(TEXTS * 2),
    "every other": pd.Series(TEXTS * 2, dtype=object)[::-2],
    "gaps": pd.Series([None, "b", np.nan, "a", "b", float("nan")], dtype=object),
    "texts with gaps": pd.Series(["b", None, "a", "b", None], dtype="string"),
    "categories": pd.Series(["b", None, "a", "b"], dtype="category"),
    "numbers": pd.Series([3, 1, 3, 2], [9, 9, 4, 1]),
    "nullable": pd.Series([3, None, 1, 3], dtype="Int64"),
    "empty": pd.Series([], dtype=object),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_labels_are_coded_in_their_order_of_appearance(column):
    expected = column.factorize(use_na_sentinel=False)[0]
    assert list(label_codes(column)[0]) == list(expected)
    pd.testing.assert_series_equal(distinct(column), column[~pd.Index(expected).duplicated()])


@pytest.mark.parametrize("name", ["objects", "texts", "every other", "numbers", "empty"])
def test_labels_are_sorted_and_mapped(name):
    column = COLUMNS[name]
    codes, labels = sorted_codes(column)
    assert list(labels) == sorted(set(column))
    assert list(labels[codes]) == list(column)
    for values in ({}, {"item7": "seven", 3: "three"}, {"item3": 3.5, 1: 1.5}):
        pd.testing.assert_series_equal(mapped(column, values), column.map(values))


def test_repeats_are_found_among_more_combinations_than_an_integer_holds():
    # Five columns of 2¹⁶ labels: the last row differs from the first only in the first column.
    table = pd.DataFrame({name: [*range(2**16), 0] for name in "abcde"})
    assert has_repeats(table, "abcde")
    table.loc[2**16, "a"] = 1
    assert not has_repeats(table, "abcde")
