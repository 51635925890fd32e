"""CSV and TSV files with a header, as spreadsheets and scripts save them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec, module_from_spec
from itertools import chain, islice
from pathlib import Path
from types import ModuleType

from harness.core.errors import file_error
from harness.core.words import count
from harness.formats import limits
from harness.formats.columns import quoted
from harness.formats.text import read_lines

Lines = Iterable[tuple[int, str]]
IsHeader = Callable[[list[str]], bool]

HEADER_WITHIN = 100
"""How many lines a title, comments and blank rows may take."""


def _own_csv() -> ModuleType:
    """A second copy of the standard parser, since the limit on a cell is the whole module's."""
    spec = find_spec("_csv")
    assert spec and spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    module.field_size_limit(limits.LINE_BYTES)
    return module


csv = _own_csv()


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]
    """Stripped and case-folded, up to the last column that has a name."""


def read_delimited(
    path: Path, is_header: IsHeader | None = None
) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's first line and its stripped cells by column.

    The header is the first row whose names `is_header` accepts, or else the first that has
    several names; what stands above it is a title.
    """
    lines = read_lines(path)
    head = list(islice(lines, HEADER_WITHIN))
    header = find_header(head, is_header or _several)
    if header is None:
        header = find_header(head, _several) or find_header(head, any)
        if header is None:
            raise file_error(path, 1, "the file is empty")
        if is_header:
            cause = f"no header with the columns needed; this row has {quoted(header.names)}"
            raise file_error(path, header.line, cause)
    for line, cells in rows_below(header, chain(head, lines), path):
        yield line, {name: cell for name, cell in zip(header.names, cells, strict=False) if name}


def find_header(head: Lines, is_header: IsHeader, delimiters: str = ",;\t") -> Header | None:
    """The first line that is a header, split by the delimiter that gives most names."""
    for line, text in head:
        if text.lstrip().startswith("# "):
            continue
        splits = [Header(line, delimiter, _names(text, delimiter)) for delimiter in delimiters]
        if fitting := [header for header in splits if header.names and is_header(header.names)]:
            return max(fitting, key=lambda header: len(header.names))
    return None


def rows_below(header: Header, lines: Lines, path: Path) -> Iterator[tuple[int, list[str]]]:
    """The rows of data, each with at least the header's number of cells."""
    names, width = header.names, len(header.names)
    if len(set(named := [name for name in names if name])) < len(named):
        twice = next(name for name in named if named.count(name) > 1)
        raise file_error(path, header.line, f"two columns are named '{twice}'")
    below = (line for line in lines if line[0] > header.line)
    for line, cells in _records(below, header.delimiter, path):
        if not any(cells):
            continue
        if len(cells) < width or any(cells[width:]):
            if cells[0].startswith("#"):
                continue
            hint = "is it cut off?" if len(cells) < width else "does a cell lack its quotes?"
            found = f"the row has {count(len(cells), 'cell')}"
            raise file_error(
                path, line, f"{found}, the header on line {header.line} has {width}; {hint}"
            )
        if cells[0].casefold() != names[0] or [c.casefold() for c in cells[:width]] != names:
            yield line, cells


def _several(names: list[str]) -> bool:
    return sum(map(bool, names)) > 1


def _names(text: str, delimiter: str) -> list[str]:
    cells: list[str] = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
    names = [cell.strip().casefold() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return names


def _records(lines: Lines, delimiter: str, path: Path) -> Iterator[tuple[int, list[str]]]:
    fresh = iter(lines)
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
            try:
                cells = next(
                    csv.reader(
                        record_lines(), delimiter=delimiter, skipinitialspace=True, strict=True
                    )
                )
            except csv.Error as error:
                # Most TSV files quote nothing, so there a stray quote is part of the text.
                if not delimiter.isspace() and not text.startswith("# "):
                    cause = f"a quoted cell is not closed properly ({error})"
                    raise file_error(path, line, cause) from error
                again += reversed(taken[1:])
        yield line, [cell.strip() for cell in cells]
