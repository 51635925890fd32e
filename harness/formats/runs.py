"""Runs, from rows and to TREC files."""

import re
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import polars as pl

from harness.core.files import replacing
from harness.core.run import Run
from harness.formats.containers.streams import CHUNK_BYTES, read_chunks, unpacked
from harness.formats.pairs.ordering import Only, ordered_run
from harness.formats.pairs.query_ids import one_spelling
from harness.formats.pairs.run_text import trec_chunks
from harness.formats.pairs.tables import Pairs, pairs_of
from harness.formats.reader import read_rows, rows_in
from harness.formats.reading import USUAL, Reading
from harness.formats.rows import RUN, Rows
from harness.formats.text import gzip_into
from harness.formats.typed_rows import first_repeat, first_where, typed

_TAG = re.compile(rb"^[ \t]*+(?:\S++[ \t]++){4}[-+.0-9eE]++[ \t]++(\S+)", re.MULTILINE)
_END_BYTES = 1 << 16


def read_run(path: Path, reading: Reading = USUAL, only: Only = None) -> Run:
    """A run file in trec_eval's order: by score as float32, ties by descending id."""
    return run_of(pairs_of(run_rows(path, reading, only), RUN, reading.columns), only)


def run_rows(path: Path, reading: Reading, only: Only = None) -> Rows:
    wanted = replace(RUN.with_names(**reading.columns), queries=only)
    return read_rows(path, wanted, reading.encoding)


def read_tagged_run(path: Path) -> tuple[Run, str]:
    """A run and its tag: that of its last line, as in trec_eval, or else the file's name."""
    end = b""

    def watched() -> Iterator[bytes]:
        nonlocal end
        for chunk in read_chunks(path):
            end = end[-_END_BYTES:] + chunk[-_END_BYTES:]
            yield chunk

    run = _run_in(watched(), path)
    tags = _TAG.findall(end)
    return run, tags[-1].decode(errors="replace") if tags else path.name


def parse_run(content: bytes, name: Path) -> Run:
    return _run_in(unpacked(BytesIO(content), CHUNK_BYTES, name), name)


def run_of(pairs: Pairs, only: Only = None) -> Run:
    tables = _with_sound_ranks(pairs)
    spelled = _respelled(tables) if "text" in pairs.columns else tables
    run = ordered_run(spelled, pairs.places, only)
    return replace(run, tags=tuple(sorted(pairs.tags)))


def run_bytes(run: Run, tag: str, verbatim: bool = False) -> bytes:
    """The same bytes for the same run: its order is kept, and no scores tie unless `verbatim`."""
    return b"".join(trec_chunks(run, tag, verbatim))


def write_run(run: Run, path: Path, tag: str) -> None:
    packed = path.suffix.lower() == ".gz"
    with replacing(path) as file, gzip_into(file) if packed else nullcontext(file) as stream:
        for chunk in trec_chunks(run, tag):
            stream.write(chunk)


def _run_in(chunks: Iterator[bytes], path: Path) -> Run:
    return run_of(pairs_of(rows_in(chunks, path, RUN), RUN, {}))


def _respelled(tables: Iterator[pl.DataFrame]) -> list[pl.DataFrame]:
    """Texts that look the same are one query, unless each has a ranking of its own."""
    table = pl.concat(tables)
    if not (same := one_spelling(table["query"].unique())):
        return [table]
    merged = table.with_columns(pl.col("query").replace(same))
    shared = [name for name in ("doc", "rank") if name in table.columns]
    return [table if any(first_repeat(merged, "query", name) for name in shared) else merged]


def _with_sound_ranks(pairs: Pairs) -> Iterator[pl.DataFrame]:
    """Where ranks alone give the order, scores in their place would turn it upside down."""
    hint = "; three columns of scores need the header 'query doc score'" if pairs.bare else ""
    rank, has_first, start = pl.col("rank"), not pairs.bare, 0
    for table in pairs.tables:
        if not pairs.is_typed:
            table = typed(table, pairs.places)
        start = start or table["place"][0]
        if "score" not in table.columns:
            if row := first_where(table, (rank != rank.floor()) | (rank < 0)):
                cause = f"the rank {row['rank']:g} is not a whole number from 0 up{hint}"
                raise pairs.places.error(row["place"], cause)
            has_first = has_first or (table["rank"] <= 1).any()
        yield table
    if not has_first:
        raise pairs.places.error(start, f"no query has a rank 1{hint}")
