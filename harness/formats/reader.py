"""The one reader: any file to rows.

The container is told from the content, since a suffix often lies and standard input has none.
What a TREC file does not need is imported where it is used, to keep a small `score` quick.
"""

import re
from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from itertools import islice
from pathlib import Path

from harness.core.errors import file_error
from harness.core.parallel import peeked
from harness.formats.containers import delimited, fields
from harness.formats.containers.parquet import is_parquet, parquet_rows
from harness.formats.containers.ranklib import ranklib_rows
from harness.formats.containers.streams import (
    as_utf8,
    blocks_of,
    decoded,
    joined,
    lines_of,
    pieces_of,
    read_chunks,
    unpacked_name,
)
from harness.formats.rows import Places, Rows, Wanted

_START = rb"(?:\xef\xbb\xbf)?\s*+"
_REQUEST = r"\A\s*(?:GET|POST|PUT) +\S*_\S+(?=\s+\{)"
"""The line above a body that was copied from a search engine's console."""
_REMARK = rb"(?:(?://|```)[^\r\n]*\s+)?"
"""A comment or a code fence above JSON, which its parser refuses with the clearest words."""
_OPENING = rb'(\{\s*+(["\'}]|\Z)|\[\s*+(["\[\]{]|\Z))'
_JSON = re.compile(_START + _REMARK + _OPENING + b"|" + _REQUEST.encode())
_JSON_LINES = re.compile(_START + rb"(\{[^\r\n]*\}[ \t]*[\r\n]\s*\{|\[[^\r\n]*\][ \t]*[\r\n]\s*\[)")
_COMMENT = re.compile(r"#[^,;\t]")
_TREC_LINE = re.compile(r"[^\s,;]+\s+(Q0\s+\S+\s+\d+\s|Q?0\s+[^\s,;]+\s+-?\d\d?\s*$)")
"""No title looks like a hit or a judgment, so a file that starts with one has no header."""
_UNREADABLE = {
    rb"\x04\x22\x4d\x18": "compressed with lz4; unpack it, or use gzip, bz2, xz or zstd",
    rb"\x1f\x9d": "packed by `compress`; unpack it with gzip -d",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[ \0]{1,2}\0?": "an archive; unpack it",
    rb"\xd0\xcf\x11\xe0": "an .xls or an encrypted workbook; save it as .xlsx or CSV",
    rb"ARROW1\0|\xff\xff\xff\xff": "an Arrow file; save it as Parquet",
    rb"\x80[\x02-\x05]": "a pickle; load it in Python and pass the object, or save it as JSON",
    rb"SQLite format 3\0": "a database; export the table as CSV",
    rb"%PDF-": "a PDF; harness reads text",
}


def read_rows(path: Path, wanted: Wanted, encoding: str | None = None) -> Rows:
    """The rows of a file, or of standard input if the path is `-`."""
    return rows_in(read_chunks(path), path, wanted, encoding)


def rows_in(
    chunks: Iterator[bytes], path: Path, wanted: Wanted, encoding: str | None = None
) -> Rows:
    rows = _as_stored(chunks, path, wanted, encoding)
    if rows.tables:
        return rows
    from harness.formats.nested import unnested

    return unnested(rows, wanted)


def _as_stored(
    chunks: Iterator[bytes], path: Path, wanted: Wanted, encoding: str | None = None
) -> Rows:
    start, chunks = peeked(chunks, 2)
    head = b"".join(start[:1] + [c[:4096] for c in start[1:]])
    if is_parquet(head):
        return parquet_rows(joined(chunks, path), path)
    if head.startswith(b"PK\x03\x04"):
        from harness.formats.containers.workbook import workbook_rows

        return workbook_rows(joined(chunks, path), path, wanted)
    for magic, what in _UNREADABLE.items():
        if re.match(magic, head):
            raise file_error(path, None, f"this is {what}")
    if encoding:
        text = as_utf8(joined(chunks, path), encoding, path)
        return _as_stored(pieces_of(text), path, wanted)
    # Only the suffix can tell that a single object is a row, whatever its names.
    suffix = "" if wanted.pairs else unpacked_name(path).suffix.lower()
    if _JSON_LINES.match(head) or (suffix in (".jsonl", ".ndjson") and head.lstrip()[:1] != b"["):
        from harness.formats.containers.json_rows import json_lines

        return json_lines(lines_of(blocks_of(chunks, path)), path, wanted)
    if suffix == ".json" or _JSON.match(head):
        from harness.formats.containers.json_rows import json_rows

        return json_rows(re.sub(_REQUEST, "", decoded(joined(chunks, path), path)), path, wanted)
    return _line_rows(blocks_of(chunks, path), Places(path), wanted)


def _line_rows(blocks: Iterator[tuple[int, bytes]], places: Places, wanted: Wanted) -> Rows:
    start, blocks = peeked(blocks, 2)
    head = _first_lines(start)
    texts = [(line, text.decode()) for line, text in head]
    in_layout = [text for _, text in texts], lines_of(blocks), places, wanted
    if rows := ranklib_rows(*in_layout):
        return rows
    if not wanted.pairs:
        from harness.formats.containers.text_layouts import layout_rows

        if rows := layout_rows(*in_layout):
            return rows
    if header := _header(texts, wanted):
        delimited.check_title(header, delimited.splits(texts, header.delimiter), places)
        return delimited.delimited_rows(header, lines_of(blocks), places)
    if not wanted.pairs:
        raise places.error(1, "the file is empty")
    return fields.field_rows(blocks, head, places, wanted)


def _first_lines(blocks: list[tuple[int, bytes]]) -> list[tuple[int, bytes]]:
    lines = (line for first, block in blocks for line in enumerate(BytesIO(block), first))
    filled = (
        (n, text.strip(b" \n")) for n, text in lines if text.strip() and text.split()[0] != b"#"
    )
    return list(islice(filled, delimited.HEADER_WITHIN))


def _header(head: list[tuple[int, str]], wanted: Wanted) -> delimited.Header | None:
    if not wanted.pairs:
        splits = delimited.splits(head)
        return delimited.known_header(splits, wanted) or delimited.any_header(splits)
    head = [(line, text) for line, text in head if not _COMMENT.match(text)]
    if head and _TREC_LINE.match(head[0][1]):
        return None
    splits = delimited.splits(head)
    return (
        delimited.known_header(splits, wanted)
        or delimited.known_header(delimited.splits(head[:1], " "), wanted)
        or _unknown_header(head, splits)
    )


def _unknown_header(
    head: list[tuple[int, str]], splits: list[delimited.Header]
) -> delimited.Header | None:
    """The first row of a table whose names harness does not know, so that it can ask for them."""
    is_data = (fields.ends_as_data(text.encode()) for _, text in head)
    shapes = Counter((h.delimiter, len(h.names)) for h in splits if len(h.names) > 1)
    for (delimiter, width), lines in shapes.most_common(1):
        first = next(h for h in splits if (h.delimiter, len(h.names)) == (delimiter, width))
        if delimiter == "\t":
            is_table = not any(map(str.isdigit, "".join(first.names)))
            is_table = is_table and not next(is_data) and any(is_data)
        else:
            is_table = sum(is_data) < len(head) / 2 <= lines
        if is_table:
            return first
    return None
