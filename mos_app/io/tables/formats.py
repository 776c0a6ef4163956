"""Writes tables as CSV, xlsx, Markdown, LaTeX and plain text.

Users' text is escaped in every format, so that it is never run as a formula or read as markup.
"""

import math
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from mos_analysis.labels import label_codes

from .display import Display
from .latex import to_latex
from .workbook import to_xlsx

__all__ = ["Display", "csv_parts", "to_csv", "to_latex", "to_markdown", "to_text", "to_xlsx"]

# Text that a spreadsheet would run as a formula, after any apostrophes that already escape it.
FORMULA_START = re.compile(r"'*(?![+-]\d+(\.\d+)?$)[=+\-@\t\r]")
NEEDS_QUOTES = re.compile(r'[,"\r\n]')
ROWS_AT_ONCE, ROWS_CODED_AT_ONCE = 10_000, 200_000


def to_csv(table: pd.DataFrame) -> str:
    """Return a table as CSV, with an apostrophe before any text that looks like a formula."""
    return "".join(csv_parts(table))


def csv_parts(table: pd.DataFrame) -> Iterator[str]:
    """Yield the text of `to_csv` in parts, so that a long table is never in memory as text."""
    # pandas and the csv module scan every cell for quoting, and are three times slower for it.
    yield from _csv_lines(pd.DataFrame([list(table.columns)], dtype=object))
    for start in range(0, len(table), ROWS_CODED_AT_ONCE):
        yield from _csv_lines(table.iloc[start : start + ROWS_CODED_AT_ONCE])


def to_markdown(display: Display) -> str:
    """Return a table as Markdown, followed by its caption."""
    rows = _markdown_rows(display)
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    left = display.text_columns
    rows.insert(
        1, ["-" * width if n < left else "-" * (width - 1) + ":" for n, width in enumerate(widths)]
    )
    lines = ["| " + " | ".join(_padded(row, widths, left)) + " |" for row in rows]
    return "\n".join([*lines, "", markdown_text(display.caption), ""])


def to_text(display: Display) -> str:
    """Return a table as aligned plain text, for a terminal."""
    rows = [
        [re.sub(r"[\x00-\x1f\x7f]", " ", cell) for cell in row]
        for row in (display.headers, *display.rows)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(_padded(row, widths, display.text_columns)).rstrip() for row in rows)


def _markdown_rows(display: Display) -> list[list[str]]:
    """Return the escaped cells of the header, and then those of each row."""
    return [
        [
            f"**{markdown_text(cell)}**"
            if (position, column) in display.bold
            else markdown_text(cell)
            for column, cell in enumerate(row)
        ]
        for position, row in enumerate([display.headers, *display.rows], start=-1)
    ]


def _csv_lines(rows: pd.DataFrame) -> Iterator[str]:
    """Yield the lines of some rows in parts, making the text of each distinct cell only once."""
    pieces: list[tuple[np.ndarray, np.ndarray]] = []  # each row's code, and each code's text
    for number, (_, column) in enumerate(rows.items(), start=1):
        codes, cells = _csv_column(column)
        if rows.shape[1] == 1:  # An empty line would not be read as a row.
            cells = [cell or '""' for cell in cells]
        texts = np.array(cells, object) + ("," if number < rows.shape[1] else "\n")
        # Neighbouring columns with few combinations become one piece, which leaves less to join.
        if pieces and len(pieces[-1][1]) * len(texts) <= len(rows) / 8:
            codes_before, before = pieces.pop()
            codes, texts = codes_before * len(texts) + codes, np.add.outer(before, texts).ravel()
        pieces.append((codes, texts))
    for start in range(0, len(rows), ROWS_AT_ONCE):
        in_order = [""] * (min(ROWS_AT_ONCE, len(rows) - start) * len(pieces))
        for position, (codes, texts) in enumerate(pieces):
            in_order[position :: len(pieces)] = texts[codes[start : start + ROWS_AT_ONCE]].tolist()
        yield "".join(in_order)


def _csv_column(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each cell's code, and the text of each code."""
    if column.dtype == float:  # Their bits tell 0.0 from -0.0.
        codes, bits = pd.factorize(column.to_numpy().view(np.int64))
        return codes, ["" if math.isnan(each) else repr(each) for each in bits.view(float).tolist()]
    codes, labels = label_codes(column)
    if column.dtype == int:
        return codes, list(map(str, labels.tolist()))
    values = labels.to_numpy() if column.dtype == "float32" else labels.tolist()
    return codes, list(map(_csv_cell, values))


def _csv_cell(value: object) -> str:
    text = str(value) if isinstance(value, str) or not pd.isna(value) else ""
    if isinstance(value, str) and FORMULA_START.match(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if NEEDS_QUOTES.search(text) else text


def _padded(row: list[str], widths: list[int], left: int) -> list[str]:
    return [
        cell.ljust(widths[n]) if n < left else cell.rjust(widths[n]) for n, cell in enumerate(row)
    ]


def markdown_text(text: str) -> str:
    """Escape text for Markdown.

    An opening bracket alone makes no link, so it is left as it is, and intervals stay readable.
    """
    return re.sub(r"[\\`*_<>|&$~]|(?<=\])[(\[]", r"\\\g<0>", " ".join(text.split()))
