"""Tables with a header, as spreadsheets and scripts save them: CSV, TSV and a workbook's cells."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec, module_from_spec
from itertools import chain, pairwise
from types import ModuleType

from harness.core.frozen import frozen
from harness.core.words import count
from harness.formats import limits
from harness.formats.containers.fields import is_number
from harness.formats.rows import Places, Records, Rows, Wanted

Lines = Iterable[tuple[int, str]]
Cells = tuple[int, list[str]]

HEADER_WITHIN = 100
"""How many lines a title, comments and blank rows may take."""

_FORMS = {",": "CSV", ";": "CSV with semicolons", "\t": "TSV", " ": "columns under a header"}
_TOTAL = re.compile(r"(Grand )?(Totals?|TOTALS?|Sum|SUM):?")
_AMOUNT = re.compile(r"[-+\d\s.,%$€£]*")


def _own_csv() -> ModuleType:
    """A second copy of the standard parser, since the limit on a cell is the whole module's."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(limits.LINE_BYTES)
    return module


csv = _own_csv()


@frozen
class Header:
    line: int
    delimiter: str
    names: list[str]
    """Stripped and case-folded, up to the last column that has a name."""

    @classmethod
    def of(cls, line: int, cells: Iterable[str], delimiter: str = "") -> "Header":
        names = [cell.strip().casefold() for cell in cells]
        while names and not names[-1]:
            names.pop()
        return cls(line, delimiter, names)


def splits(head: Lines, delimiters: str = ",;\t") -> list[Header]:
    """Each line that is no comment, as the header that each delimiter would make of it."""
    return [
        Header.of(line, next(csv.reader([text], delimiter=mark, skipinitialspace=True), []), mark)
        for line, text in head
        if not text.lstrip().startswith("# ")
        for mark in delimiters
    ]


def known_header(headers: Sequence[Header], wanted: Wanted) -> Header | None:
    """The first header with names that are wanted. What stands above it is a title."""

    def of_pairs(names: list[str]) -> bool:
        # Two known names are enough, so that an error can name the column that is missing.
        known = wanted.known(names)
        return known > 2 or (known == 2 and not any(is_number(name.encode()) for name in names))

    if wanted.pairs:
        return _first(headers, of_pairs)
    known = [header for header in headers if wanted.known(header.names)]
    return _first(known, _several) or _first(known, any)


def any_header(headers: Sequence[Header]) -> Header | None:
    return _first(headers, _several) or _first(headers, any)


def check_title(header: Header, head: Sequence[Header], places: Places) -> None:
    """Refuse a line above the header that looks like those below it, as after sorting a file."""
    rows = [row for row in head if row.names != header.names and _several(row.names)]
    below = {_shape(row.names) for row in rows if row.line > header.line}
    for row in (row for row in rows if row.line < header.line and row.names[0][:1] != "#"):
        # Two cells of words are more likely a label and its value.
        if (shape := _shape(row.names)) in below and shape != ("words", "words"):
            cause = f"this looks like data, but the header is on {places.name(header.line)}"
            raise places.error(row.line, f"{cause}; move the header up, or delete this title")


def _shape(cells: list[str]) -> tuple[str, ...]:
    def kind(cell: str) -> str:
        if is_number(cell.encode()):
            return "number"
        return "id" if any(map(str.isdigit, cell)) else cell and "words"

    return tuple(map(kind, cells))


def delimited_rows(header: Header, lines: Lines, places: Places) -> Rows:
    cells = _cells((line for line in lines if line[0] > header.line), header, places)
    return rows_below(header, cells, places, _FORMS[header.delimiter])


def rows_below(header: Header, cells: Iterable[Cells], places: Places, form: str) -> Rows:
    named = [name for name in header.names if name]
    if twice := next((name for name in named if named.count(name) > 1), None):
        cause = f"two columns are named '{twice}'"
        if is_number(twice.encode()):
            cause = "this row is data; put a header above it that names the columns"
        raise places.shape_error(header.line, cause)
    notes: list[str] = []

    def records() -> Records:
        rows = chain(_data(header, cells, places), [(0, [])])
        for (line, row), (more, _) in pairwise(rows):
            if not more and _is_total(row):
                notes.append(f"the row of totals on {places.name(line)} is left out")
            else:
                record = dict(zip(header.names, row, strict=False))
                record.pop("", None)
                yield line, record

    return Rows(form, places, records(), named, header.line, header.delimiter, notes=notes)


def _first(headers: Sequence[Header], fits: Callable[[list[str]], bool]) -> Header | None:
    """Of the first line that fits, the split that gives most names."""
    fitting = (header for header in headers if fits(header.names))
    return min(fitting, key=lambda header: (header.line, -len(header.names)), default=None)


def _several(names: list[str]) -> bool:
    return sum(map(bool, names)) > 1


def _data(header: Header, rows: Iterable[Cells], places: Places) -> Iterator[Cells]:
    """The rows of data, each with at least the header's number of cells."""
    names, width = header.names, len(header.names)
    for line, cells in rows:
        if not any(cells):
            continue
        if len(cells) < width or any(cells[width:]):
            if cells[0].startswith("#"):
                continue
            hint = "is it cut off?" if len(cells) < width else "does a cell lack its quotes?"
            hint = hint if header.delimiter else "name every column"
            found = f"the row has {count(len(cells), 'cell')}"
            raise places.error(
                line, f"{found}, the header on line {header.line} has {width}; {hint}"
            )
        if cells[0].casefold() != names[0] or [c.casefold() for c in cells[:width]] != names:
            yield line, cells


def _is_total(cells: list[str]) -> bool:
    """Whether a row is the word Total, with amounts, and blanks where nothing adds up."""
    word, *rest = filter(None, cells)
    has_gap = "" in cells or len(cells) == 2
    return bool(_TOTAL.fullmatch(word)) and has_gap and all(map(_AMOUNT.fullmatch, rest))


def _cells(lines: Lines, header: Header, places: Places) -> Iterator[Cells]:
    delimiter, fresh = header.delimiter, iter(lines)
    again: list[tuple[int, str]] = []
    taken: list[tuple[int, str]] = []

    def record_lines() -> Iterator[str]:
        yield taken[0][1] + "\n"
        while more := again.pop() if again else next(fresh, None):
            taken.append(more)
            yield more[1] + "\n"

    while first := again.pop() if again else next(fresh, None):
        line, text = first
        cells = text.split(None if delimiter == " " else delimiter)
        if '"' in text:
            taken[:] = [first]
            reader = csv.reader(
                record_lines(), delimiter=delimiter, skipinitialspace=True, strict=True
            )
            try:
                quoted = next(reader)
            except csv.Error as error:
                # Most TSV files quote nothing, so there a stray quote is part of the text.
                if not delimiter.isspace() and not text.startswith("# "):
                    cause = f"a quoted cell is not closed properly ({error})"
                    raise places.error(line, cause) from error
                quoted = None
            if quoted is None or (delimiter == "\t" and _stray(taken, quoted, header, places)):
                again += reversed(taken[1:])
            else:
                cells = quoted
        yield line, [cell.strip() for cell in cells]


def _stray(lines: list[tuple[int, str]], cells: list[str], header: Header, places: Places) -> bool:
    """Whether two quotes in a TSV only seem to make one cell of what stands between them."""
    width = len(header.names)
    whole = [text.count("\t") + 1 == width for _, text in lines if text.strip()]
    if len(whole) == 1 or width == 1:
        return whole[0] and len(cells) < width
    if whole[0] and any(whole[1:]) and not all(whole):
        cause = f"a quote opens here and closes on line {lines[-1][0]}, around what look like rows"
        raise places.error(lines[0][0], f"{cause}; remove it, or save the table as CSV")
    return all(whole)
