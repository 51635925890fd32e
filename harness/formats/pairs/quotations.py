"""Judgments of passages, from rows: one a row, or a list in a cell, as Chroma and Ragas have."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from harness.core.parallel import peeked
from harness.core.passages import Stated
from harness.formats import columns
from harness.formats.columns import Column, bare, quoted, spelled
from harness.formats.pairs.listed import BadCell
from harness.formats.reading import USUAL, Reading
from harness.formats.rows import Rows
from harness.formats.typed_rows import cited, kind_of

Row = Mapping[str, Any]

WHOLE_DOCUMENTS = (
    "\n  If the key judges whole documents, say `--columns quotation=none`"
    " or `columns: {quotation: none}`"
)
_HOP = re.compile(r"\A<\d+-hop>")
"""Ragas puts it before each context of a question that needs several."""
_TEXT = Column("quotation", [*columns.QUOTATION.names, ["content", "text"]])
_ROWS_DOC = Column("document", [*columns.PLAIN_DOC.names, ["source", "path", "title", "url"]])


def passage_columns(row: Row, reading: Reading = USUAL) -> list[str]:
    """The columns that state passages. There are none if the row judges whole documents."""
    if named := reading.columns.get("quotation"):
        return list(filter(None, [spelled(named, row)]))
    names = [name for name in row if isinstance(name, str)]
    lists = [name for name in columns.PASSAGES.all_in(names) if _lists_passages(row[name])]
    if not lists and any(row[name] for name in columns.RELEVANT.all_in(names)):
        return []
    found = columns.QUOTATION.candidates(names)
    if columns.DOC.all_in(names) and columns.GRADE.all_in(names):
        # An excerpt beside a graded document is what its judge was shown.
        found = [name for name in found if bare(name) != "excerpt" and _text(row[name])]
    if lists or found:
        return lists or found
    offsets = [name for side in (columns.START, columns.END) for name in side.candidates(names)]
    numbers = (re.fullmatch(r"\d+(\.0+)?", _text(row[name])) for name in offsets)
    return offsets if offsets[1:] and all(numbers) else []


def of_passages(rows: Rows, reading: Reading) -> tuple[Rows, bool]:
    """The same rows, still unread, and whether they judge passages."""
    first, records = peeked(rows.records, 1)
    holds = any(passage_columns(row, reading) for _, row in first)
    return replace(rows, records=records), holds


def stated_passages(rows: Rows, reading: Reading) -> list[Stated]:
    """A row with no passage and no document is a question that has no answer."""
    stated: list[Stated] = []
    for place, row in rows.records:
        try:
            stated += _in_row(row, reading, place)
        except BadCell as bad:
            raise rows.places.error(place, bad.cause) from None
    if not stated:
        raise rows.places.whole_error("there are no passages in it")
    return stated


def _in_row(row: Row, reading: Reading, place: int) -> Iterator[Stated]:
    def cell(name: str, column: Column) -> Any:
        named = reading.columns.get(name)
        return row.get(spelled(named, row) or "") if named else _cell(row, column)

    if not (query := _text(cell("query", columns.QUERY))):
        raise BadCell(f"no question or query id among {quoted(row)}")
    listed = (row[name] for name in columns.PASSAGES.all_in(row) if _lists_passages(row[name]))
    passages = next(listed, None) or cell("quotation", columns.QUOTATION)
    # Where a row is a question, a `label` or a `score` could be the question's own.
    grades = columns.GRADE if cell("doc", _ROWS_DOC) else columns.PASSAGE_GRADE
    items = _items(passages)
    docs, given = (_for_each(cell(*c), items) for c in (("doc", _ROWS_DOC), ("grade", grades)))
    for item, its_doc, its_grade in zip(items, docs, given, strict=True):
        own = item if isinstance(item, Mapping) else {"quotation": item}
        if not isinstance(quotation := _cell(own, _TEXT) or "", str):
            raise BadCell(f"a quotation is text, not {kind_of(quotation)}")
        doc = _text(_cell(own, columns.DOC)) or _text(its_doc)
        offsets = _offsets(own if own is item else row)
        grade = _text(_cell(own, columns.GRADE)) or _text(its_grade)
        if (quotation := _HOP.sub("", quotation).strip()) or (doc and offsets):
            yield Stated(query, quotation, doc, offsets, _grade(grade, reading), place)
        elif doc or offsets:
            cause = "a passage needs a quotation, or a document with `start` and `end`"
            raise BadCell(cause + WHOLE_DOCUMENTS)


def _for_each(cell: Any, passages: list[Any]) -> list[Any]:
    """A row's one value for all its passages, or its list with a value for each."""
    values = _items(cell)
    return values if len(values) == len(passages) else [cell] * len(passages)


def _items(cell: Any) -> list[Any]:
    """A list's items, whether a CSV spells it as JSON or as Python does. Else the one value."""
    if isinstance(cell, str) and re.match(r"""\s*\[\s*["'{\]]""", cell):
        for parse in (json.loads, ast.literal_eval):
            with suppress(SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
                return list(parse(cell.strip()))
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    return list(cell) if isinstance(cell, list | tuple) else [cell]


def _lists_passages(cell: Any) -> bool:
    first = next(iter(_items(cell)), None)
    if not isinstance(first, Mapping):
        return False
    # An id with its text beside it is a judged document.
    quotes = _TEXT.all_in(first) and not columns.DOC.all_in(first)
    return bool(quotes or columns.QUOTATION.all_in(first) or columns.START.all_in(first))


def _cell(row: Row, column: Column) -> Any:
    found = column.candidates(row)
    if found[1:]:
        raise BadCell(f"{quoted(found)} could each be the {column.what}; keep one")
    return row[found[0]] if found else None


def _text(cell: Any) -> str:
    """A data frame holds a blank as NaN, and whole numbers beside it as floats."""
    if isinstance(cell, float):
        return "" if cell != cell else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell).strip()


def _offsets(row: Row) -> tuple[int, int] | None:
    start, end = (_text(_cell(row, c)).removesuffix(".0") for c in (columns.START, columns.END))
    if not (start or end):
        return None
    if not (all(re.fullmatch("[0-9]{1,15}", n) for n in (start, end)) and int(start) < int(end)):
        got = f"{cited(start)} and {cited(end)}"
        cause = f"a passage's start and end are whole numbers, the start lower, not {got}"
        raise BadCell(cause + WHOLE_DOCUMENTS)
    return int(start), int(end)


def _grade(text: str, reading: Reading) -> int:
    if text in reading.grades:
        return reading.grades[text]
    if not re.fullmatch(r"[0-9]{0,4}", whole := text.removesuffix(".0")):
        raise BadCell(f"a passage's grade is a whole number from 0 up, not {cited(text)}")
    return int(whole or 1)
