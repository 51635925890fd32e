"""A sheet of an .xlsx workbook as rows."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from decimal import Decimal
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from harness.core.errors import HarnessError, file_error
from harness.formats import limits
from harness.formats.columns import bare, quoted
from harness.formats.containers import delimited
from harness.formats.rows import Places, Rows, Wanted

_MOST_ROWS = 1 << 20
"""Excel's own limit."""
_CONTROL = re.compile("_x(00[01][0-9A-F])_")
"""Excel's escape for a carriage return and its like, which openpyxl leaves in the text."""


def workbook_rows(content: bytes, path: Path, wanted: Wanted) -> Rows:
    """The rows of the sheet named for what is wanted, or of the only one that could hold it."""
    sheets = {sheet.title: _cells(sheet, path) for sheet in _visible_sheets(content, path)}
    heads = {name: list(islice(cells, delimited.HEADER_WITHIN)) for name, cells in sheets.items()}
    splits = {name: [delimited.Header.of(*row) for row in head] for name, head in heads.items()}
    headers = {name: h for name in sheets if (h := delimited.known_header(splits[name], wanted))}
    headers = headers or {name: h for name in sheets if (h := delimited.any_header(splits[name]))}
    names = [name for name in headers if bare(name) in (wanted.name, *wanted.aliases)]
    names = names or list(headers)
    if not names:
        raise file_error(path, None, "the workbook is empty")
    if len(names) > 1:
        cause = f"the sheets {quoted(names)} could each hold the {wanted.name}"
        raise file_error(path, None, f"{cause}; rename the right one '{wanted.name}'")
    name, header = names[0], headers[names[0]]
    delimited.check_title(header, splits[name], places := Places(path, unit="row"))
    rows = (
        (line, cells + [""] * (len(header.names) - len(cells)))
        for line, cells in chain(heads[name], sheets[name])
        if line > header.line
    )
    return delimited.rows_below(header, rows, places, f"workbook, sheet '{name}'")


def _visible_sheets(content: bytes, path: Path) -> list[Any]:
    from openpyxl import load_workbook

    with _reading(path):
        size = sum(member.file_size for member in ZipFile(BytesIO(content)).infolist())
        if size > limits.WHOLE_BYTES:
            raise file_error(path, None, limits.TOO_LARGE)
        if limits.unpacks_too_far(len(content), size):
            raise file_error(path, None, limits.TOO_PACKED)
        book = load_workbook(BytesIO(content), read_only=True, data_only=True, keep_links=False)
        return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _cells(sheet: Any, path: Path) -> Iterator[delimited.Cells]:
    sheet.reset_dimensions()  # Some programs state a wrong size.
    rows = enumerate(islice(sheet.iter_rows(values_only=True), _MOST_ROWS), 1)
    while True:
        with _reading(path):
            row = next(rows, None)
        if row is None:
            return
        yield row[0], list(map(_text, row[1]))


def _text(value: object) -> str:
    """A cell as the same sheet would have it in a CSV file."""
    # Excel keeps 15 digits. A whole number with more was written by another program, and exactly.
    if isinstance(value, int | float) and abs(value) >= 1e15:
        if isinstance(value, float) or len(str(abs(value)).rstrip("0")) <= 15:
            return f"{Decimal(str(value)).normalize():E}"
    elif isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    text = _CONTROL.sub(lambda code: chr(int(code[1], 16)), "" if value is None else str(value))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):  # Of styles and validations, unused here.
            yield
    except HarnessError:
        raise
    except Exception as error:  # openpyxl lets through whatever zipfile and its parsers raise.
        cause = "this is an archive or a damaged workbook; unpack it, or save the table as CSV"
        raise file_error(path, None, cause) from error
