"""Finds the table in a CSV, TSV or xlsx file, and reads its cells as the text that was typed."""

import csv
import io
import re
import unicodedata
import zipfile
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np
import pandas as pd

from mos_analysis.labels import distinct
from mos_app.errors import UserError
from mos_app.io.files import decoded

from .formats import FORMULA_START
from .workbook import MAX_SHEET_ROWS

MAX_MEGABYTES = 200
MAX_CELLS = 20_000_000
MAX_COLUMNS = 5000
REMEMBERED_TEXTS = 2**17
ROWS_AT_ONCE = 500
SHARED_BY_HEADERS = 3  # a row with this many of the header's names is a header too
HEADER_WITHIN = 50  # the header must be among this many first rows
DAMAGE = (zipfile.BadZipFile, zlib.error, ParseError, LookupError, ValueError)  # from a workbook
UNNAMED = "unnamed column"
MISSING = ("", "na", "n/a", "nan", "null", "none", "-", "–", "#n/a")
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)

# A function that tests whether a row starts the table. If so, it returns the names of the columns,
# and whether that row is itself data. Otherwise it returns None.
Recogniser = Callable[[list[str]], tuple[list[str], bool] | None]


@dataclass(frozen=True)
class Sheet:
    """A table that was read from a file.

    `cells` holds text, and is indexed by the row numbers that a spreadsheet or an editor shows.
    """

    path: Path
    cells: pd.DataFrame
    form: str  # the encoding, or the sheet of a workbook
    skipped: dict[str, list[int]]  # the numbers of the rows that hold no data, by the reason
    separator: str = ""  # between the cells of a text file

    def named(self, *keys: str) -> str | None:
        """Return the column whose `plain` name is the earliest of `keys`, or None."""
        return next((name for key in keys for name in self.cells if plain(name) == key), None)


@lru_cache(maxsize=2 * MAX_COLUMNS)
def plain(name: str) -> str:
    """Return a header in lower case, without spaces, punctuation or a remark in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", name.casefold())


def to_number(text: str) -> float | None:
    """Return a cell's number, NaN for a missing value such as NA, or None for any other text."""
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    if text in MISSING:
        return np.nan
    return float(text.replace(",", ".")) if NUMBER.fullmatch(text) else None


def refuse_similar_labels(path: Path, labels: pd.DataFrame) -> None:
    """Refuse labels that differ only in case, spaces or final punctuation.

    Labels are kept as typed, so "Noisy" and "noisy." would otherwise silently be two systems.
    """
    for name, column in labels.items():
        spellings: dict[str, str] = {}
        for label in distinct(column).dropna():
            loose = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".,;")
            if (first := spellings.setdefault(loose, label)) != label:
                raise UserError(
                    f"{path}, row {column.index[column == label][0]}: the {name} {label!r} "
                    f"differs from {first!r} only in case, spaces or punctuation. Spell them alike "
                    "if they are the same, or rename one if they are different."
                )


def header_with(*keys: str) -> Recogniser:
    """Return a recogniser of a header row that has all of these `plain` names."""
    return lambda row: (row, False) if set(keys) <= set(map(plain, row)) else None


def read_sheet(
    path: Path,
    recognisers: Sequence[Recogniser],
    wanted: str,
    tab: str | None = None,
) -> Sheet:
    """Read the table that the earliest of `recognisers` finds in a file.

    `wanted` ends the error message "... has no header row with", and `tab` names one sheet of a
    workbook.
    """
    if not path.is_file():
        raise UserError(f"{path} is not a file. Check the path.")
    check_size(path, path.stat().st_size)
    workbook = _is_workbook(path)
    try:
        readings, encoding = (
            (_rows_by_sheet(path, tab), "") if workbook else _rows_by_separator(path)
        )
        tops = {name: _top(path, blocks) for name, blocks in readings.items()}
        for recognise in recognisers:
            found = {
                name: start
                for name, top in tops.items()
                if (start := _start(top[:HEADER_WITHIN], recognise))
            }
            if len(found) > 1 and workbook:
                raise UserError(
                    f"{path} has such a table on {', '.join(found)}. Name one with --sheet."
                )
            if found:
                name = max(found, key=lambda name: len(found[name].header))
                start = found[name]
                first = (_Block(at, [len(row)], row) for at, row in tops[name][start.first_data :])
                blocks = chain(first, readings[name])
                cells, skipped = _cells(path, start.header, blocks, "" if workbook else name)
                skipped["above the header"] = [number for number, _ in tops[name][: start.position]]
                form = f"sheet {name!r}" if workbook else encoding
                skipped = {why: at for why, at in skipped.items() if at}
                return Sheet(path, cells, form, skipped, "" if workbook else name)
    except DAMAGE as error:
        raise UserError(f"{path} is damaged ({error}). Save it again as CSV or xlsx.") from None
    raise UserError(f"{path} has no header row with {wanted}")


def sheet_names(path: Path) -> list[str]:
    """Return the names of a workbook's sheets. Any other file, or a damaged one, has none."""
    with suppress(UserError, *DAMAGE):
        return list(_rows_by_sheet(path, None)) if _is_workbook(path) else []
    return []


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


class _Block(NamedTuple):
    """Rows that follow one another, with all their cells in one list."""

    first: int  # the number of its first row
    lengths: list[int]
    cells: list[str]

    def filled_rows(self, path: Path) -> Iterator[tuple[int, list[str]]]:
        """Yield each row that is not blank, with its number."""
        for number, (start, end) in enumerate(pairwise([0, *accumulate(self.lengths)]), self.first):
            if any(row := self.cells[start:end]):
                _check_width(path, row)
                yield number, row


class _CleanedCells(dict[str, str]):
    """Cleans each distinct text once, so that the cells that repeat it share one string."""

    def __missing__(self, cell: str) -> str:
        if len(self) >= REMEMBERED_TEXTS:
            self.clear()
        cleaned = self[cell] = _unguarded(_trimmed(cell))
        return cleaned


Rows = Iterator[_Block]


class _Start(NamedTuple):
    """A table's header, with the positions of its first row and its first row of data."""

    header: list[str]
    position: int
    first_data: int


def _top(path: Path, blocks: Rows) -> list[tuple[int, list[str]]]:
    """Take blocks until they hold all the rows that may be the header, and return their rows."""
    rows: list[tuple[int, list[str]]] = []
    while len(rows) < HEADER_WITHIN and (block := next(blocks, None)):
        rows += block.filled_rows(path)
    return rows


def _start(top: list[tuple[int, list[str]]], recognise: Recogniser) -> _Start | None:
    for position, (_, row) in enumerate(top):
        if match := recognise(row):
            header, is_data = match
            return _Start(header, position, position if is_data else position + 1)
    return None


def _rows_by_separator(path: Path) -> tuple[dict[str, Rows], str]:
    """Return the rows that each possible separator would give, and the file's encoding."""
    text, encoding = decoded(path)
    content = text.encode()  # A StringIO would take four bytes for each character.
    cleaned = _CleanedCells()

    def rows(separator: str) -> Rows:
        lines = io.TextIOWrapper(io.BytesIO(content), "utf-8")
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        first, is_broken = 1, False
        while not is_broken:
            block: list[list[str]] = []
            try:
                block.extend(islice(reader, ROWS_AT_ONCE if first > HEADER_WITHIN else 1))
            except csv.Error:  # a cell of over 128 kB
                is_broken = True
            if not block:
                break
            cells = [*map(cleaned.__getitem__, chain.from_iterable(block))]
            yield _Block(first, [*map(len, block)], cells)
            first += len(block)
        if is_broken and (first > HEADER_WITHIN or separator == separators[0]):
            raise _open_quote(path, first)

    counts = Counter({mark: text.count(mark) for mark in ",;\t|" if mark in text})
    separators = [mark for mark, _ in counts.most_common()] or [","]
    return {separator: rows(separator) for separator in separators}, encoding


def _rows_by_sheet(path: Path, only: str | None) -> dict[str, Rows]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        check_size(path, sum(member.file_size for member in archive.infolist()))
    content = io.BytesIO(path.read_bytes())
    try:
        book = load_workbook(content, read_only=True, data_only=True)
    except OSError as error:  # This is how openpyxl says that a zip holds no workbook.
        raise zipfile.BadZipFile(error) from None
    if only is not None and only not in book.sheetnames:
        raise UserError(f"{path} has no sheet {only!r}. It has {', '.join(book.sheetnames)}.")

    def rows(sheet: Any) -> Rows:
        sheet.reset_dimensions()  # some programs record a wrong size, which would cut rows off
        spanned = 0
        for number, row in enumerate(sheet.iter_rows(), start=1):
            # A tiny file can put one cell so far out that the blanks before it would never end.
            if number > MAX_SHEET_ROWS or (spanned := spanned + len(row)) > 5 * MAX_CELLS:
                raise UserError(f"{path} has cells far beyond its table. Save it as CSV.")
            if any(cells := [_cell_text(cell) for cell in row]):
                yield _Block(number, [len(cells)], cells)

    return {sheet.title: rows(sheet) for sheet in book.worksheets if only in (None, sheet.title)}


def _cell_text(cell: Any) -> str:
    """Return a workbook cell as text.

    A number that is formatted as 007 or 1.10 keeps that form, unless that would lose a digit.
    """
    if cell.value is None:
        return ""
    if cell.data_type == "n" and (zeros := re.fullmatch(r"0+(?:\.(0+))?", cell.number_format)):
        text = f"{cell.value:0{len(zeros[0])}.{len(zeros[1] or '')}f}"
        if float(text) == cell.value:
            return text
    return _trimmed(str(cell.value))


def _trimmed(cell: str) -> str:
    return unicodedata.normalize("NFC", cell.strip().strip("\0"))


def _unguarded(cell: str) -> str:
    """Remove the apostrophe that `to_csv` puts before text that looks like a formula."""
    return cell[1:] if cell.startswith("'") and FORMULA_START.match(cell) else cell


def _cells(
    path: Path, header: list[str], blocks: Iterable[_Block], separator: str
) -> tuple[pd.DataFrame, dict[str, list[int]]]:
    """Return the rows of data as a table, and the numbers of the skipped rows by reason."""
    while not header[-1]:
        header = header[:-1]
    if twice := [name for name, count in Counter(header).items() if name and count > 1]:
        raise UserError(f"{path} has two columns named {twice[0]!r}. Rename or remove one.")
    width, skipped = len(header), defaultdict(list)
    # A list for each row would triple the memory.
    numbers, columns = array("q"), [list[str]() for _ in header]
    for block in blocks:
        if _is_ordinary(block, header):
            numbers.extend(range(block.first, block.first + len(block.lengths)))
            data = block.cells
        else:
            data = []
            for number, given in block.filled_rows(path):
                if numbers:  # Straight under the header, such a row is its second line.
                    _refuse_other_header(path, number, given, header)
                row = _fitted(path, number, given, width, separator)
                if row == header:
                    skipped["the header again"].append(number)
                elif row[0][:1] == "#" and sum(map(bool, row)) < min(3, width):
                    skipped["a remark"].append(number)
                else:
                    numbers.append(number)
                    data += row
        for position, column in enumerate(columns):
            column += data[position::width]
        if len(numbers) * width > MAX_CELLS:
            raise UserError(
                f"{path} has over {MAX_CELLS:,} cells. Remove unused columns, or split it."
            )
    names = [name or f"{UNNAMED} {position}" for position, name in enumerate(header, start=1)]
    grid = np.empty((width, len(numbers)), object)
    for position in range(width):
        grid[position] = np.fromiter(columns.pop(0), object, len(numbers))
    cells = pd.DataFrame(grid.T, np.array(numbers), names, dtype=object, copy=False)
    empty = [
        new for name, new in zip(header, names, strict=True) if not name and not cells[new].any()
    ]
    return cells.drop(columns=empty), skipped


def _is_ordinary(block: _Block, header: list[str]) -> bool:
    """Return whether all rows are plainly data, so that none needs to be looked at by itself."""
    return (
        set(block.lengths) == {len(header)}
        and not any(
            first[:1] in ("", "#") or first == header[0]
            for first in set(block.cells[:: len(header)])
        )
        and "\n" not in "".join(block.cells)
    )


def _refuse_other_header(path: Path, number: int, row: list[str], header: list[str]) -> None:
    """Refuse the header of a second table that was pasted below, if its columns are others."""
    if row[:1] != header[:1] or list(filter(None, row)) == list(filter(None, header)):
        return
    if len(set(row) & set(header) - {""}) >= SHARED_BY_HEADERS:
        raise UserError(
            f"{path}, row {number} is a second header, with other columns than the first. Save "
            "each table as a file of its own, and give both."
        )


def _fitted(path: Path, number: int, row: list[str], width: int, separator: str) -> list[str]:
    """Return a row with as many cells as the header. Refuse it if that would lose any data."""
    has_lines = separator and "\n" in "".join(row)
    if has_lines and any(_holds_rows(cell, separator, width) for cell in row):
        raise _open_quote(path, number)
    if any(row[width:]):
        raise UserError(
            f"{path}, row {number} has more cells than the header. Put quotes around a "
            "value that holds the separator, or give the extra column a name."
        )
    return row[:width] + [""] * (width - len(row))


def _holds_rows(cell: str, separator: str, width: int) -> bool:
    """Return whether a cell of several lines looks like rows that an unclosed quote swallowed."""
    for line in cell.split("\n")[1:]:
        parts = line.split(separator)
        has_number = any(NUMBER.fullmatch(part.strip()) for part in parts)
        if len(parts) == width or (len(parts) >= max(3, width - 2) and has_number):
            return True
    return False


def _open_quote(path: Path, number: int) -> UserError:
    return UserError(
        f'{path}, row {number} opens a quote (") and does not close it, so the rows after it '
        "would be lost. Remove that quote, or close it."
    )


def _check_width(path: Path, row: list[str]) -> None:
    if any(row[MAX_COLUMNS:]):
        raise UserError(
            f"{path} has over {MAX_COLUMNS:,} columns. Remove unused ones, or give it one row per "
            "rating."
        )


def check_size(path: Path, size: int) -> None:
    """Raise UserError if a file's size in bytes is more than we read."""
    if size > MAX_MEGABYTES * 10**6:
        raise UserError(
            f"{path} holds over {MAX_MEGABYTES} MB. Remove unused columns, or split it."
        )
