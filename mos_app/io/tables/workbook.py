"""Writes tables as an xlsx workbook."""

import io
import re
from collections.abc import Mapping

import pandas as pd

LONGEST_SHEET_NAME, MAX_SHEET_ROWS = 31, 2**20  # Excel refuses anything larger.
NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def to_xlsx(tables: Mapping[str, pd.DataFrame]) -> bytes:
    """Return the content of a workbook with one sheet for each table."""
    from xlsxwriter import Workbook

    buffer = io.BytesIO()
    with Workbook(buffer, {"in_memory": True, "nan_inf_to_errors": True}) as book:
        for number, (name, table) in enumerate(tables.items(), start=1):
            is_taken = name.lower() in map(str.lower, book.sheetnames)
            fits = len(name) <= LONGEST_SHEET_NAME and not is_taken
            sheet = book.add_worksheet(
                name if fits else f"{name[: LONGEST_SHEET_NAME - 4]}~{number}"
            )
            sheet.freeze_panes(1, 0)
            for position, (header, column) in enumerate(table.items()):
                cells = [header, *column.astype(object).where(column.notna(), "").tolist()]
                write = sheet.write_number if column.dtype == float else sheet.write
                for row, value in enumerate(cells):
                    if not isinstance(value, str):
                        write(row, position, value)
                    elif value:  # `write` would make a formula or a link of some texts.
                        sheet.write_string(row, position, NOT_IN_XML.sub("", value))
    return buffer.getvalue()
