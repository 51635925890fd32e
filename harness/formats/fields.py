"""Files of fields with white space between them and no header: TREC's, and three columns.

polars reads a block at one separator. That is exact when every field comes out filled, so any
other block is tidied and tried again, and only then read line by line.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import isfinite

import numpy as np
import polars as pl

from harness.core.words import count
from harness.formats import ids
from harness.formats.typed_rows import IDS, NUMBERS, Places, text_tables, typed

_UNUSED = ("Q0", "0", "tag")
_NUMBER = re.compile(rb"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?")
_HASH_LINE = re.compile(rb"\n[ \t]*+(#.*)")
_TO_SPACES = bytes.maketrans(b"\t\v\f", b"   ")


@dataclass(frozen=True)
class Layout:
    names: Sequence[str]
    spaced_ids: bool = False
    """The first lines have tabs between their fields and spaces inside them."""

    @property
    def kept(self) -> list[str]:
        return [name for name in self.names if name not in _UNUSED]

    def split(self, line: bytes) -> list[bytes]:
        if b"\t" in line:
            cells = _tab_cells(line)
            if self.spaced_ids or len(cells) == len(self.names):
                return cells
        return line.split()

    def is_comment(self, line: bytes) -> bool:
        """`#` can start an id, so a line with exactly the shape of data is data."""
        fields = self.split(line)
        if len(fields) != len(self.names) or not line.split()[0].strip(b"#"):
            return True
        pairs = zip(self.names, fields, strict=True)
        return not all(is_number(field) for name, field in pairs if name in NUMBERS)


def is_number(field: bytes) -> bool:
    return _NUMBER.fullmatch(field) is not None


def usual_width(lines: Collection[bytes]) -> tuple[int, bool]:
    """How many fields most of these lines have, and whether ids among them hold spaces."""
    votes = Counter(map(_width, lines))
    width = max(votes, key=lambda n: (votes[n], n))
    return width, any(len(_tab_cells(line)) == width < len(line.split()) for line in lines)


def _width(line: bytes) -> int:
    fields, cells = line.split(), _tab_cells(line)
    if fields[1:2] == [b"Q0"] and len(fields) == 3:
        return 6
    is_trec = (
        fields[1:2] in ([b"0"], [b"Q0"]) and len(fields) in (4, 6) and cells[1:2] != fields[1:2]
    )
    return len(cells) if len(cells) in (3, 4, 6) and not is_trec else len(fields)


def _tab_cells(line: bytes) -> list[bytes]:
    return [cell for part in line.split(b"\t") if (cell := part.strip())]


def read_block(block: bytes, line: int, layout: Layout, places: Places) -> list[pl.DataFrame]:
    if b"#" in block:
        block = _HASH_LINE.sub(lambda m: b"\n" if layout.is_comment(m[1]) else m[0], b"\n" + block)[
            1:
        ]
    table = _at_one_separator(block, line, layout)
    if table is None and not layout.spaced_ids:
        table = _at_one_separator(_tidied(block), line, layout)
    if table is None:
        rows = _line_by_line(block, line, layout, places)
        tables = [typed(table, places) for table in text_tables(rows, layout.kept)]
    else:
        tables = [table]
    if b"\xe2" in block and (ids.SPACE.encode() in block or ids.ESCAPE.encode() in block):
        return [t.with_columns(ids.unescape_all(t[name]) for name in IDS) for t in tables]
    return tables


def _at_one_separator(block: bytes, line: int, layout: Layout) -> pl.DataFrame | None:
    separators = [chr(byte) for byte in b" \t\v\f" if byte in block]
    if len(separators) != 1:
        return None
    lines = block.lstrip(b"\n")
    schema = {name: NUMBERS.get(name, pl.String()) for name in layout.names}
    try:
        table = pl.read_csv(
            lines, has_header=False, separator=separators[0], quote_char=None, schema=schema
        )
    except (pl.exceptions.PolarsError, OSError):  # OSError: an id that starts as zlib data does
        return None
    table = table.with_row_index("place", line + len(block) - len(lines))
    if any(column.has_nulls() for column in table):
        table = table.filter(pl.any_horizontal(pl.col(layout.names).is_not_null()))
    if any(column.has_nulls() for column in table):
        return None
    if not all(isfinite(table[name].sum()) for name in layout.names if name in NUMBERS):
        return None
    return table[["place", *layout.kept]]


def _tidied(block: bytes) -> bytes:
    """The same lines with single spaces between their fields, and none around them."""
    text = np.frombuffer(block.translate(_TO_SPACES), np.uint8)
    space, gap = text == ord(" "), (text == ord(" ")) | (text == ord("\n"))
    space[1:] &= gap[:-1]
    return bytes(text[~space].data).replace(b" \n", b"\n")


def _line_by_line(
    block: bytes, first: int, layout: Layout, places: Places
) -> Iterator[tuple[int | str, ...]]:
    width, kept = len(layout.names), [layout.names.index(name) for name in layout.kept]
    for line, text in enumerate(block.split(b"\n"), first):
        if not (fields := layout.split(text)):
            continue
        # What follows a tag is ignored, unless a space in an id has pushed the score there.
        trailing = (
            "tag" in layout.names and len(fields) > width and not is_number(fields[width - 1])
        )
        if len(fields) != width and not trailing:
            hint = (
                "is it cut off?" if len(fields) < width else f"write an id's spaces as {ids.SPACE}"
            )
            found = f"the line has {count(len(fields), 'field')}"
            raise places.error(
                line, f"{found}, not the {width} of '{' '.join(layout.names)}'; {hint}"
            )
        yield line, *(fields[at].decode() for at in kept)
