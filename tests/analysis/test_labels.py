"""Columns of labels give what pandas gives, whether or not equal cells share one object."""

import numpy as np
import pandas as pd
import pytest

from mos_analysis.inference.coded import combined
from mos_analysis.labels import as_text, distinct, has_repeats, label_codes, mapped, sorted_codes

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
    "runs": pd.Series(np.repeat(np.array([*TEXTS, None], object), 20), range(140, 0, -1)),
    "runs of numbers": pd.Series(np.repeat([3.0, 1.0, 3.0, 2.0], [40, 1, 30, 2])),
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


@pytest.mark.parametrize("name", ["objects", "texts", "every other", "numbers"])
def test_labels_as_text_have_one_string_each_and_are_not_copied_again(name):
    texts = as_text(COLUMNS[name])
    pd.testing.assert_series_equal(texts, COLUMNS[name].astype(str))
    if getattr(texts.dtype, "storage", "python") == "python":  # Arrow holds no objects.
        assert len({id(each) for each in np.asarray(texts)}) == texts.nunique()
    assert as_text(texts) is texts


def test_codes_of_32_bits_are_combined_without_overflow():
    one, other = np.array([[2**16, 0, 0], [0, 0, 2**16 - 1]], np.int32)
    assert list(combined(one, other)) == [2, 0, 1]


def test_repeats_are_found_among_more_combinations_than_an_integer_holds():
    # Five columns of 2¹⁶ labels: the last row differs from the first only in the first column.
    table = pd.DataFrame({name: [*range(2**16), 0] for name in "abcde"})
    assert has_repeats(table, "abcde")
    table.loc[2**16, "a"] = 1
    assert not has_repeats(table, "abcde")
