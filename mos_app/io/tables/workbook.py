"""Writes tables as an xlsx workbook.

XlsxWriter makes the workbook with empty sheets. Their cells are filled in here, a column at a time,
since its calls for each cell take three times as long.
"""

import io
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from html import escape
from numbers import Real
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np
import pandas as pd

# Excel refuses anything larger.
LONGEST_SHEET_NAME, LONGEST_TEXT, MAX_SHEET_ROWS = 31, 32_767, 2**20
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
LIKE_AN_ESCAPE = re.compile(r"_(?=x[0-9a-fA-F]{4}_)")  # Excel would read _x0041_ as A.


def to_xlsx(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return the content of a workbook with one sheet for each table."""
    from xlsxwriter import Workbook

    empty, filled, by_path = io.BytesIO(), io.BytesIO(), {}
    with Workbook(empty, {"in_memory": True}) as book:
        for number, (name, table) in enumerate(tables.items(), start=1):
            is_taken = name.lower() in map(str.lower, book.sheetnames)
            fits = len(name) <= LONGEST_SHEET_NAME and not is_taken
            title = name if fits else f"{name[: LONGEST_SHEET_NAME - 4]}~{number}"
            book.add_worksheet(title).freeze_panes(1, 0)
            by_path[f"xl/worksheets/sheet{number}.xml"] = table.head(MAX_SHEET_ROWS - 1)
    with ZipFile(empty) as parts, ZipFile(filled, "w", ZIP_DEFLATED, compresslevel=3) as archive:
        for path in parts.namelist():
            content = parts.read(path)
            if path in by_path:
                content = _filled(content.decode(), by_path.pop(path)).encode()
            archive.writestr(path, content)
    assert not by_path
    return filled.getvalue()


def _filled(sheet: str, table: pd.DataFrame) -> str:
    """Put a table into the XML of an empty sheet."""
    from xlsxwriter.utility import xl_col_to_name

    numbers = list(map(str, range(1, len(table) + 2)))
    pieces, letters = [[f'<row r="{number}">' for number in numbers]], "A"
    content_of = lru_cache(None, typed=True)(_content)
    for position, (header, column) in enumerate(table.items()):
        letters = xl_col_to_name(position)
        convert = _number if column.dtype == float else content_of  # Floats seldom repeat.
        cells = zip(numbers, [_content(header), *map(convert, column.tolist())], strict=True)
        pieces.append([f'<c r="{letters}{row}"{cell}</c>' if cell else "" for row, cell in cells])
    rows = "</row>".join(map("".join, zip(*pieces, strict=True)))
    sheet = sheet.replace('<dimension ref="A1"/>', f'<dimension ref="A1:{letters}{numbers[-1]}"/>')
    before, after = sheet.split("<sheetData/>")
    return f"{before}<sheetData>{rows}</row></sheetData>{after}"


def _content(value: object) -> str:
    """Return what follows a cell's address, or "" for an empty cell. Text is never a formula."""
    if isinstance(value, bool | np.bool_):
        return f' t="b"><v>{int(value)}</v>'
    if isinstance(value, Real):
        return _number(float(value))
    if pd.isna(value) or value == "":
        return ""
    text = LIKE_AN_ESCAPE.sub("_x005F_", NOT_IN_XML.sub("", str(value))[:LONGEST_TEXT])
    text = escape(text, quote=False).replace("\r", "&#13;")
    return f' t="inlineStr"><is><t xml:space="preserve">{text}</t></is>'


def _number(value: float) -> str:
    if math.isfinite(value):
        return f"><v>{value:.16G}</v>"
    # Excel has no infinity, so this is the error that a division by zero gives.
    return "" if math.isnan(value) else f' t="e"><f>{"-" * (value < 0)}1/0</f><v>#DIV/0!</v>'
