"""Runs, from any of their formats and to TREC files."""

from collections.abc import Iterator
from contextlib import nullcontext
from io import BytesIO
from pathlib import Path

import polars as pl

from harness.core.files import replacing
from harness.core.run import Run
from harness.formats.cells import cited, first_repeat, first_where
from harness.formats.columns import RANK, SCORE
from harness.formats.ordering import ordered_run
from harness.formats.pairs import Kind, Pairs, read_pairs
from harness.formats.run_text import trec_chunks
from harness.formats.streams import chunks_of, read_chunks
from harness.formats.text import gzip_into

_RUN = Kind(
    "run",
    [SCORE, RANK],
    {6: ("query", "Q0", "doc", "rank", "score", "tag"), 3: ("query", "doc", "rank")},
)
_SWAPPED = "are the key and the run swapped?"


def read_run(path: Path) -> Run:
    """In trec_eval's order: by score as float32, ties by descending id. `-` is standard input."""
    return _run_of(read_chunks(path), path)


def parse_run(content: bytes, name: Path) -> Run:
    return _run_of(chunks_of(BytesIO(content), name), name)


def run_bytes(run: Run, tag: str) -> bytes:
    """The same bytes for the same run: its order is kept, and its scores strictly descend."""
    return b"".join(trec_chunks(run, tag))


def write_run(run: Run, path: Path, tag: str) -> None:
    packed = path.suffix.lower() == ".gz"
    with replacing(path) as file, gzip_into(file) if packed else nullcontext(file) as stream:
        for chunk in trec_chunks(run, tag):
            stream.write(chunk)


def _run_of(chunks: Iterator[bytes], path: Path) -> Run:
    pairs = read_pairs(chunks, path, _RUN)
    if "score" not in pairs.tables[0].columns:
        _check_ranks(pairs)
        pairs.tables[:] = [t.with_columns(score=-pl.col("rank")).drop("rank") for t in pairs.tables]
    return ordered_run(pairs.tables, pairs.places)


def _check_ranks(pairs: Pairs) -> None:
    """Scores or grades read as ranks would turn the order upside down without a word."""
    table, places, rank = pl.concat(pairs.tables), pairs.places, pl.col("rank")
    hint = "; three columns of scores need the header 'query doc score'" if pairs.bare else ""
    if row := first_where(table, (rank != rank.floor()) | (rank < 0)):
        raise places.error(
            row["place"], f"the rank {row['rank']} is not a whole number from 0 up{hint}"
        )
    hashes = table[["query", "rank"]].hash_rows().to_numpy(writable=True)
    hashes.sort()
    if (hashes[1:] == hashes[:-1]).any() and (repeat := first_repeat(table, "query", "rank")):
        first, again = repeat
        twice = f"query {cited(again['query'])} has rank {again['rank']:.0f} here and on"
        raise places.error(again["place"], f"{twice} {places.name(first['place'])}; {_SWAPPED}")
    if pairs.bare and not (table["rank"] <= 1).any():
        raise places.error(table["place"][0], f"no query has a rank 1{hint}")
