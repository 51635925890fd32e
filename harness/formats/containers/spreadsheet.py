"""Tables for a spreadsheet, whose cells stay text."""

import csv
import io
from collections.abc import Iterable, Sequence


def inert(text: str) -> str:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def csv_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    csv.writer(text := io.StringIO(), quoting=csv.QUOTE_ALL).writerows(map(inert, r) for r in rows)
    # Excel reads UTF-8 only when the file starts with a byte-order mark.
    return text.getvalue().encode("utf-8-sig", errors="replace")


def workbook_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    sheet = (book := Workbook()).active
    for number, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if text := ILLEGAL_CHARACTERS_RE.sub("", text).encode(errors="replace").decode():
                sheet.cell(number, column, text).data_type = "s"
    sheet.freeze_panes = "A2"
    book.save(file := io.BytesIO())
    return file.getvalue()
