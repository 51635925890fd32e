"""What runs and keys share: numbers for pairs of query and document, in any of the formats.

The format is told from the content, since a suffix often lies and standard input has none.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from io import BytesIO
from itertools import chain, islice
from pathlib import Path

import polars as pl

from harness.core.errors import file_error
from harness.core.words import count
from harness.formats import delimited, fields
from harness.formats.columns import DOC, QUERY, Column
from harness.formats.nested import read_nested
from harness.formats.parquet import is_parquet, read_parquet
from harness.formats.streams import blocks_of, decoded, joined, lines_of
from harness.formats.typed_rows import SWAPPED, Places, text_tables, typed

Blocks = Iterator[tuple[int, bytes]]

_COMMENT = re.compile(rb"#[^,;\t]")
_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*+(\{\s*+(["\'}]|\Z)|\[\s*+(["\[\]{]|\Z))')


@dataclass(frozen=True)
class Kind:
    """A run or a key, as a reader needs to know it."""

    name: str
    numbers: Sequence[Column]
    """The number columns that a header may name. It must name one; JSON holds the first."""
    layouts: Mapping[int, Sequence[str]]
    """The fields of a line, by their count."""

    def is_header(self, names: list[str]) -> bool:
        """Two known names are enough, so that the error can name the column that is missing."""
        if len(names) < 2:
            return False
        known = sum(bool(column.candidates(names)) for column in (QUERY, DOC, *self.numbers))
        return known > 2 or (known == 2 and not any(fields.is_number(n.encode()) for n in names))

    def columns(self, names: list[str], path: Path, line: int | None) -> dict[str, str]:
        """The file's name for each of our columns."""
        numbers = [column for column in self.numbers if column.candidates(names)]
        wanted = {"query": QUERY, "doc": DOC} | {c.what: c for c in numbers or self.numbers[:1]}
        return {ours: column.find(names, path, line) for ours, column in wanted.items()}


@dataclass(frozen=True)
class Pairs:
    tables: Iterator[pl.DataFrame]
    """Consecutive pieces, none empty, with `place`, `query`, `doc` and finite numbers."""
    places: Places
    bare: bool = False
    """Three unnamed columns, which a run and a key can both be."""


def read_pairs(chunks: Iterator[bytes], path: Path, kind: Kind) -> Pairs:
    start = list(islice(chunks, 2))
    head = b"".join(chunk[:4096] for chunk in start)
    chunks = chain(start, chunks)
    if is_parquet(head):
        places = Places(path, unit="row")
        table = read_parquet(joined(chunks, path), path, lambda n: kind.columns(n, path, None))
        pairs = Pairs(iter([typed(_graded(table, places), places)]), places)
    elif _JSON.match(head):
        pairs = Pairs(*read_nested(decoded(joined(chunks, path), path), path, kind.numbers[0].what))
    else:
        pairs = _from_lines(blocks_of(chunks, path), Places(path), kind)
    tables = (table for table in pairs.tables if len(table))
    if (first := next(tables, None)) is None:
        raise file_error(path, 1, f"the {kind.name} is empty")
    return replace(pairs, tables=chain([first], tables))


def _from_lines(blocks: Blocks, places: Places, kind: Kind) -> Pairs:
    start = list(islice(blocks, 2))
    blocks = chain(start, blocks)
    head = _first_lines(start)
    texts = [(line, text.decode()) for line, text in head if not _COMMENT.match(text)]
    header = delimited.find_header(texts, kind.is_header)
    if header := header or delimited.find_header(texts[:1], kind.is_header, " "):
        return Pairs(_below_header(header, blocks, places, kind), places)
    if not head:
        return Pairs(iter([]), places)
    layout = _layout([line for line in head if not line[1].startswith(b"#")] or head, places, kind)
    tables = (t for line, block in blocks for t in fields.read_block(block, line, layout, places))
    return Pairs(tables, places, bare=len(layout.names) == 3)


def _first_lines(blocks: list[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    lines = (line for first, block in blocks for line in enumerate(BytesIO(block), first))
    filled = (
        (n, text.strip(b" \n")) for n, text in lines if text.strip() and text.split()[0] != b"#"
    )
    return list(islice(filled, delimited.HEADER_WITHIN))


def _layout(head: list[tuple[int, bytes]], places: Places, kind: Kind) -> fields.Layout:
    width, spaced_ids = fields.usual_width([text for _, text in head])
    widest = max(kind.layouts)
    if width in kind.layouts or (width > 4 and widest == 6):
        return fields.Layout(kind.layouts.get(width, kind.layouts[widest]), spaced_ids)
    line, text = head[0]
    if text.startswith(b"#"):
        return fields.Layout(kind.layouts[widest])
    if width == 4 or width >= 6:
        cause = f"as a TREC {'key' if width == 4 else 'run'} has; {SWAPPED}"
    else:
        forms = " or ".join(f"'{' '.join(names)}'" for names in kind.layouts.values())
        header = f"query,doc_id,{kind.numbers[0].what}"
        cause = f"but a {kind.name} has {forms}, or a header such as '{header}'"
    raise places.error(line, f"the lines have {count(width, 'field')}, {cause}")


def _below_header(
    header: delimited.Header, blocks: Blocks, places: Places, kind: Kind
) -> Iterator[pl.DataFrame]:
    columns = kind.columns(header.names, places.path, header.line)
    positions = [header.names.index(name) for name in columns.values()]
    rows = (
        (line, *(cells[at] for at in positions))
        for line, cells in delimited.rows_below(header, lines_of(blocks), places.path)
        if not cells[0].startswith("#")
        or fields.is_number(cells[positions[2]].replace(",", ".").encode())
    )
    for table in text_tables(rows, list(columns)):
        if header.delimiter == ";":
            table = table.with_columns(pl.col(list(columns)[2:]).str.replace(",", "."))
        yield typed(_graded(table, places), places)


def _graded(table: pl.DataFrame, places: Places) -> pl.DataFrame:
    """A blank grade is a pair that nobody has judged yet, not a zero."""
    if "grade" not in table.columns:
        return table
    blank = table["grade"].cast(pl.String).fill_null("") == ""
    if blank.any() and not blank.all():
        from harness.core.progress import say

        cause = f"left out {count(int(blank.sum()), 'row')} with no grade, starting here"
        say(str(places.error(table["place"].filter(blank)[0], cause)))
    return table.filter(~blank)
