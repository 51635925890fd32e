"""Rows of named fields from CSV, TSV, JSON, JSON Lines or Parquet, gzipped or not."""

import re
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from harness.core.errors import file_error
from harness.formats import delimited, limits
from harness.formats.columns import bare
from harness.formats.json_rows import Rows, is_json_lines, json_lines, json_rows
from harness.formats.parquet import is_parquet
from harness.formats.streams import read_chunks
from harness.formats.text import read_bytes, read_lines

_JSON = re.compile(rb'(\xef\xbb\xbf)?\s*(\{\s*["}]|\[\s*["\[\]{])')


def read_rows(path: Path, expected: Collection[str] = ()) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row and its line, or in Parquet its number.

    `expected` names columns that a header is likely to have, to tell it from a title above it.
    """
    head = next(read_chunks(path), b"")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if is_parquet(head):
        return _parquet_rows(path)
    if head.startswith(b"PK\x03\x04"):
        raise file_error(path, None, "this is a workbook or an archive; save the table as CSV")
    if suffix in (".jsonl", ".ndjson") and not head.lstrip().startswith(b"["):
        return json_lines(path)
    if suffix == ".json" or _JSON.match(head):
        return json_lines(path) if is_json_lines(head) else json_rows(path)
    return _delimited_rows(path, set(map(bare, expected)))


def _delimited_rows(path: Path, expected: set[str]) -> Rows:
    def is_header(names: list[str]) -> bool:
        return any(bare(name) in expected for name in names)

    def is_wide_header(names: list[str]) -> bool:
        return sum(map(bool, names)) > 1 and is_header(names)

    head = list(islice(read_lines(path), delimited.HEADER_WITHIN))
    first = next((text.split("\t") for _, text in head if text.strip()), [])
    if (
        len(first) == 2
        and re.fullmatch(r"\S*\d\S*", first[0])
        and first[1]
        and not is_header(first)
    ):
        return _id_and_text(path)
    fits = next((f for f in (is_wide_header, is_header) if delimited.find_header(head, f)), None)
    return delimited.read_delimited(path, fits)


def _id_and_text(path: Path) -> Rows:
    """MS MARCO's layout: no header, and no quoting."""
    for line, text in read_lines(path):
        if text.strip():
            name, tab, rest = text.partition("\t")
            if not tab:
                raise file_error(path, line, "expected an id, a tab and a text")
            yield line, {"id": name.strip(), "text": rest.strip()}


def _parquet_rows(path: Path) -> Rows:
    content = read_bytes(path)
    try:
        file = pl.scan_parquet(content)
        if limits.unpacks_too_far(len(content), file.select(pl.len()).collect().item() * 40):
            raise file_error(path, None, limits.TOO_PACKED)
        table = file.collect().fill_nan(None)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = f"the Parquet data is damaged or cut off ({str(error).partition(chr(10))[0]})"
        raise file_error(path, None, cause) from error
    yield from enumerate(table.iter_rows(named=True), 1)
