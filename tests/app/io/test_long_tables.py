"""Long tables are read and written in parts, with the same result as in one piece."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

from mos_app.errors import UserError
from mos_app.io.files import write_whole
from mos_app.io.tables import formats
from mos_app.io.tables.sheet import header_with, read_sheet

AWKWARD = pd.DataFrame(
    {
        "text, quoted": ['say "so"', "a,b", "two\nlines", " padded ", "", None, "ü"],
        "double": [0.1, -0.0, 1e-7, 1e22, np.inf, np.nan, 1 / 3],
        "single": np.array([0.1, 2, 3, 4, 5, np.nan, 7], "float32"),
        "whole": [1, 1, 300, -4, 0, 2**40, 1],
        "nullable": pd.array([1, None, 3, 4, 5, 6, 7], "Int64"),
        "flag": [True, False] * 3 + [True],
        "level": pd.Categorical(["a", "b", None, "a", "b", "a", "b"]),
    }
)


def test_csv_in_parts_is_what_pandas_writes(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "ROWS_AT_ONCE", 3)
    monkeypatch.setattr(formats, "ROWS_CODED_AT_ONCE", 5)
    for table in (AWKWARD, AWKWARD.head(0), AWKWARD[["text, quoted"]], AWKWARD[["double"]]):
        write_whole(path := tmp_path / "table.csv", formats.csv_parts(table))
        assert path.read_bytes().decode() == table.to_csv(index=False, lineterminator="\n")


def test_columns_with_few_labels_are_written_as_pandas_writes_them():
    table = AWKWARD.sample(2000, replace=True, random_state=0)
    assert formats.to_csv(table) == table.to_csv(index=False, lineterminator="\n")


def test_a_workbook_holds_every_kind_of_cell():
    table = AWKWARD.drop(columns="single").assign(mixed=[1, True, 1.5, "a\nb", "<&>", pd.NA, "1"])
    content = formats.to_xlsx({"all": table, "no rows": table.head(0), "empty": pd.DataFrame()})
    book = openpyxl.load_workbook(io.BytesIO(content), data_only=True)
    expected = table.astype(object).where(table.notna() & ~table.isin([""]), None)
    expected.loc[4, "double"] = "#DIV/0!"
    assert list(book["all"].values) == [tuple(table), *expected.itertuples(index=False)]
    assert [cell.data_type for cell in book["all"]["G"][1:4]] == ["n", "b", "n"]
    assert book["all"].freeze_panes == "A2"
    assert list(book["no rows"].values) == [tuple(table)]
    assert not list(book["empty"].values)
    # Some programs read only as far as the size that a sheet states.
    stated = openpyxl.load_workbook(io.BytesIO(content), read_only=True)["all"]
    assert stated.calculate_dimension() == "A1:G8"


def test_a_workbook_keeps_text_as_text():
    texts = ["=1+1", "{=1+1}", "https://example.org", "007", "<r>a</r>", "bell\a"]
    table = pd.DataFrame({"=name": texts, "n": range(6), "x": [0.1, np.nan] * 3, "is": True})
    book = openpyxl.load_workbook(io.BytesIO(formats.to_xlsx({"by-a": table, "by-A": table})))
    assert book.sheetnames == ["by-a", "by-A~2"]
    names = book["by-a"]["A"]
    assert [cell.value for cell in names] == ["=name", *texts[:-1], "bell"]
    assert {(cell.data_type, cell.hyperlink) for cell in names} == {("s", None)}
    assert [row[1:] for row in book["by-a"].values][1:3] == [(0, 0.1, True), (1, None, True)]


def test_cells_that_repeat_share_their_memory(tmp_path):
    path = tmp_path / "ratings.csv"
    path.write_text("listener,system\n" + "".join(f"P{n % 5},ours\n" for n in range(1000)))
    cells = read_sheet(path, [header_with("listener")], "a listener").cells
    assert list(cells.index) == list(range(2, 1002))
    assert len(set(map(id, cells.to_numpy().ravel()))) == 6


def with_row_700(tmp_path, row):
    lines = ["listener,system,score", *(f"P{n},ours,3" for n in range(1500))]
    lines.insert(699, row)
    (path := tmp_path / "ratings.csv").write_text("\n".join(lines))
    return read_sheet(path, [header_with("listener")], "a listener")


@pytest.mark.parametrize(
    ("row", "cells", "skipped"),
    [
        ("", None, {}),
        (",,", None, {}),
        ("listener,system,score", None, {"the header again": [700]}),
        ("# a break,,", None, {"a remark": [700]}),
        ("#1,ours,2", ["#1", "ours", "2"], {}),
        (",ours,2", ["", "ours", "2"], {}),
        ("P,ours", ["P", "ours", ""], {}),
        ("P, ours ,2,,", ["P", "ours", "2"], {}),
        ('P,"two\nlines",2', ["P", "two\nlines", "2"], {}),
    ],
)
def test_an_unusual_row_is_noticed_far_down_a_file(tmp_path, row, cells, skipped):
    sheet = with_row_700(tmp_path, row)
    assert sheet.skipped == skipped
    assert list(sheet.cells.index) == [n for n in range(2, 1503) if cells or n != 700]
    assert not cells or list(sheet.cells.loc[700]) == cells


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ("P,ours,2,3", "has more cells"),
        ('P,ours,"2', "opens a quote"),
        ("P,ours," + "2" * 200_000, "opens a quote"),
    ],
    ids=["long row", "open quote", "long cell"],
)
def test_a_faulty_row_is_refused_far_down_a_file(tmp_path, row, fault):
    with pytest.raises(UserError, match=f"row 700 {fault}"):
        with_row_700(tmp_path, row)
