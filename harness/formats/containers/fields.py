"""Files of fields with white space between them and no header: TREC's, and their like.

polars reads a block at one separator. That is exact when every field comes out filled, so any
other block is tidied and tried again, and only then read line by line.
"""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from itertools import chain
from math import isfinite

import numpy as np
import polars as pl

from harness.core.frozen import frozen
from harness.core.parallel import side_by_side
from harness.core.words import count
from harness.formats import ids
from harness.formats.containers.skimming import skimmed
from harness.formats.rows import KEY, RUN, Places, Rows, Wanted
from harness.formats.typed_rows import IDS, NUMBERS, SWAPPED, text_tables, typed

_UNUSED = ("Q0", "tag")
TREC_KEY = ("query", "iteration", "doc", "grade")
TREC_RUN = ("query", "Q0", "doc", "rank", "score", "tag")
_FORMS = {
    KEY.name: {
        TREC_KEY: "TREC qrels",
        ("query", "doc", "grade"): "three columns",
        ("query", "doc"): "two columns",
    },
    RUN.name: {
        TREC_RUN: "TREC run",
        ("query", "doc", "rank", "score"): "ColBERT's ranking",
        ("query", "doc", "rank"): "three columns",
    },
}
LINES_OF_FIELDS = {*_FORMS[KEY.name].values(), *_FORMS[RUN.name].values(), "SMART's judgments"}
_NUMBER = re.compile(rb"[-+]?(\d++\.?\d*+|\.\d++)([eE][-+]?\d++)?")
_SMART = re.compile(rb"\d+\s+\d+(\s+0[.0]*+([eE][-+]?\d+)?){2}\s*")
_HASH_LINE = re.compile(rb"\n[ \t]*+(#.*)")
_TO_SPACES = bytes.maketrans(b"\t\v\f", b"   ")


@frozen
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

    def has_remark(self, fields: list[bytes]) -> bool:
        """What follows a tag is ignored, unless it is another hit, or an id with a space is why."""
        tag, *rest = fields[len(self.names) - 1 :] or [b""]
        return "tag" in self.names and bool(rest) and not is_number(tag) and b"Q0" not in rest

    def is_comment(self, line: bytes) -> bool:
        """`#` can start an id, so a line with exactly the shape of data is data."""
        fields = self.split(line)
        if len(fields) != len(self.names) or not line.split()[0].strip(b"#"):
            return True
        pairs = zip(self.names, fields, strict=True)
        return not all(is_number(field) for name, field in pairs if name in NUMBERS)


def is_number(field: bytes) -> bool:
    return _NUMBER.fullmatch(field) is not None


def field_rows(
    blocks: Iterable[tuple[int, bytes]],
    head: list[tuple[int, bytes]],
    places: Places,
    wanted: Wanted,
) -> Rows:
    """`head` is the first lines that are not blank."""
    layout = _layout(
        [line for line in head if not line[1].startswith(b"#")] or head, places, wanted
    )
    tags: set[str] = set()
    read = side_by_side(lambda block: _read_block(*block, layout, places, wanted, tags), blocks)
    tables = chain.from_iterable(read)
    form = _FORMS[wanted.name][tuple(layout.names)]
    return Rows(form, places, tables=tables, names=layout.kept, tags=tags)


def ends_as_data(line: bytes) -> bool:
    """Whether a line has a number where a key or a run does, and no commas between fields."""
    fields = line.split()
    has_number = len(fields) > 1 and any(map(is_number, [fields[-1], *fields[4:5]]))
    return has_number and (b"\t" in line or not fields[-2].endswith((b",", b";")))


def _layout(head: list[tuple[int, bytes]], places: Places, wanted: Wanted) -> Layout:
    lines, forms = [text for _, text in head], {len(names): names for names in _FORMS[wanted.name]}
    if not lines:
        return Layout(forms[max(forms)])
    width, spaced_ids = _usual_width(lines)
    layout = Layout(forms.get(width, forms[max(forms)]), spaced_ids)
    rows = [fields for fields in map(layout.split, lines) if len(fields) == width]
    is_run = wanted.name == RUN.name
    if is_run and width == 4:
        other, fits = _is_key(rows), all(row[1] != b"Q0" and is_number(row[2]) for row in rows)
    elif width == 2:
        # Without digits, the first line could as well be a header.
        other, fits = False, not is_run and all(re.search(rb"\d", f) for row in rows for f in row)
        fits &= not spaced_ids
    else:
        other = not is_run and width >= 6 and all(all(map(is_number, row[3:5])) for row in rows)
        fits = width in forms or (is_run and (width > 6 or (width == 5 and len(rows) == 1)))
    if lines[0].startswith(b"#") and not fits:
        return Layout(forms[max(forms)])
    if fits and not other and is_run and width == 4 and _ends_in_ranks(rows):
        cause = "the rank seems to follow the score; put the line 'query doc score rank' above"
        raise places.error(head[0][0], cause)
    if fits and not other:
        return layout
    if other:
        cause = f"as a TREC {'key' if is_run else 'run'} has; {SWAPPED}"
    else:
        usual = " or ".join(f"'{' '.join(names)}'" for names in forms.values() if len(names) > 2)
        header = f"query,doc_id,{'score' if is_run else 'grade'}"
        cause = f"but a {wanted.name} has {usual}, or a header such as '{header}'"
    raise places.shape_error(head[0][0], f"the lines have {count(width, 'field')}, {cause}")


def _is_key(rows: list[list[bytes]]) -> bool:
    """Four fields that end in a grade: TREC's, with one iteration throughout, or SMART's."""
    if not all(re.fullmatch(rb"-?\d\d?(\.0*)?", row[3]) for row in rows):
        return False
    return all(row[1] in (b"0", b"Q0") for row in rows) or all(
        row[2] == b"0" and not float(row[3]) for row in rows
    )


def _ends_in_ranks(rows: list[list[bytes]]) -> bool:
    """Read in ColBERT's order, `query doc score rank` would turn each ranking upside down."""
    if not all(row[3].isdigit() for row in rows):
        return False
    first = [row for row in rows if row[0] == rows[0][0]]
    third, fourth = ([float(row[at]) for row in first] for at in (2, 3))
    counts = fourth[0] <= 1 and fourth == [fourth[0] + n for n in range(len(first))]
    return not all(map(float.is_integer, third)) or (counts and third != sorted(third))


def _usual_width(lines: Collection[bytes]) -> tuple[int, bool]:
    """How many fields most of these lines have, and whether ids among them hold spaces."""
    votes = Counter(map(_width, lines))
    width = max(votes, key=lambda n: (votes[n], n))
    return width, any(len(line.split()) > width == len(_tab_cells(line)) for line in lines)


def _width(line: bytes) -> int:
    fields = line.split()
    if fields[1:2] == [b"Q0"] and len(fields) == 3:
        return 6
    if _SMART.fullmatch(line):  # CISI has spaces between its ids, and then tabs.
        return 4
    cells = _tab_cells(line)
    is_trec = (
        fields[1:2] in ([b"0"], [b"Q0"]) and len(fields) in (4, 6) and cells[1:2] != fields[1:2]
    )
    return len(cells) if len(cells) in (3, 4, 6) and not is_trec else len(fields)


def _tab_cells(line: bytes) -> list[bytes]:
    return list(filter(None, map(bytes.strip, line.split(b"\t"))))


def _read_block(
    line: int, block: bytes, layout: Layout, places: Places, wanted: Wanted, tags: set[str]
) -> list[pl.DataFrame]:
    """The block's rows. The run tags that they have are added to `tags`."""
    if b"#" in block:
        kept = _HASH_LINE.sub(lambda m: b"\n" if layout.is_comment(m[1]) else m[0], b"\n" + block)
        block = kept[1:]
    table = _skimmed(block, line, layout, wanted.queries) if wanted.queries else None
    if table is None:
        table = _at_one_separator(block, line, layout)
    if table is None and not layout.spaced_ids:
        table = _at_one_separator(_tidied(block), line, layout)
    if table is None:
        rows = _line_by_line(block, line, layout, places)
        tables = [typed(table, places) for table in text_tables(rows, layout.names)]
    else:
        tables = [table]
    for tag in (table["tag"] for table in tables if "tag" in table and table.height):
        tags.update([tag[0]] if (tag == tag[0]).all() else tag.unique())
    tables = [table[["place", *layout.kept]] for table in tables]
    if b"\xe2" in block and (ids.SPACE.encode() in block or ids.ESCAPE.encode() in block):
        return [t.with_columns(ids.unescape_all(t[name]) for name in IDS) for t in tables]
    return tables


def _skimmed(
    block: bytes, line: int, layout: Layout, queries: Container[str]
) -> pl.DataFrame | None:
    if (kept := skimmed(block, len(layout.names), queries)) is None:
        return None
    some, lines = kept
    table = _at_one_separator(some, 0, layout)
    if table is None or len(table) != len(lines):
        return None
    return table.replace_column(0, pl.Series("place", (line + lines).astype(np.uint32)))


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
    return table


def _tidied(block: bytes) -> bytes:
    """The same lines with single spaces between their fields, and none around them."""
    text = np.frombuffer(block.translate(_TO_SPACES), np.uint8)
    space, gap = text == ord(" "), (text == ord(" ")) | (text == ord("\n"))
    space[1:] &= gap[:-1]
    return bytes(text[~space].data).replace(b" \n", b"\n")


def _line_by_line(
    block: bytes, first: int, layout: Layout, places: Places
) -> Iterator[tuple[int | str, ...]]:
    width = len(layout.names)
    for line, text in enumerate(block.split(b"\n"), first):
        if not (fields := layout.split(text)):
            continue
        if len(fields) != width and not layout.has_remark(fields):
            hint = f"write an id's spaces as {ids.SPACE}"
            if len(fields) < width:
                hint = "is it cut off?"
            elif fields[1] in fields[width:]:
                hint = "are two lines joined?"
            found = f"the line has {count(len(fields), 'field')}"
            raise places.error(
                line, f"{found}, not the {width} of '{' '.join(layout.names)}'; {hint}"
            )
        yield line, *(field.decode() for field in fields[:width])
