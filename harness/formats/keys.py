"""A key's judgments, from any of its formats and to TREC qrels."""

from pathlib import Path

import polars as pl

from harness.core.key import JUDGMENTS, Key
from harness.formats import limits
from harness.formats.columns import GRADE
from harness.formats.ids import escape_all
from harness.formats.pairs import Kind, read_pairs
from harness.formats.streams import read_chunks
from harness.formats.typed_rows import IDS, SWAPPED, Places, cited, first_repeat, first_where

_KEY = Kind("key", [GRADE], {4: ("query", "0", "doc", "grade"), 3: ("query", "doc", "grade")})
_LONGEST_SCALE = 5


def read_judgments(path: Path) -> Key:
    pairs = read_pairs(read_chunks(path), path, _KEY)
    table = pl.concat(pairs.tables)
    _check_grades(table, pairs.places)
    table = table.cast({"grade": pl.Int32})
    if pairs.bare and _are_ranks(table):
        cause = f"the third column counts 1, 2, 3, … as ranks do; {SWAPPED}"
        raise pairs.places.error(table["place"][0], cause)
    return Key(_one_row_a_pair(table, pairs.places).select(*JUDGMENTS))


def key_bytes(key: Key) -> bytes:
    rows = key.table.sort("query", "doc")
    query, doc = (escape_all(rows[name]) for name in IDS)
    lines = pl.DataFrame([query, pl.zeros(len(rows), pl.UInt8, eager=True), doc, rows["grade"]])
    return lines.write_csv(separator=" ", include_header=False, quote_style="never").encode()


def _check_grades(table: pl.DataFrame, places: Places) -> None:
    grade = pl.col("grade")
    if row := first_where(table, grade != grade.floor()):
        cause = f"the grade {row['grade']} is not a whole number"
        if table.filter(grade != grade.floor()).height > len(table) / 2 > 1:
            cause += f"; {SWAPPED}"
        raise places.error(row["place"], cause)
    if row := first_where(table, grade.abs() > limits.GRADE):
        cause = f"the grade {row['grade']:.10g} is beyond the limit of {limits.GRADE:,}"
        raise places.error(row["place"], cause)


def _are_ranks(table: pl.DataFrame) -> bool:
    grade = pl.col("grade")
    if not table.select(grade.max() > _LONGEST_SCALE).item():
        return False
    counting = (grade.min() == 1) & (grade.max() == pl.len()) & (grade.n_unique() == pl.len())
    return table.group_by("query").agg(counting)["grade"].all()


def _one_row_a_pair(table: pl.DataFrame, places: Places) -> pl.DataFrame:
    if table.select(*IDS).hash_rows().n_unique() == len(table):
        return table
    table = table.unique([*JUDGMENTS], keep="first", maintain_order=True)
    if repeat := first_repeat(table, *IDS):
        first, again = repeat
        pair = f"document {cited(again['doc'])} of query {cited(again['query'])}"
        grades = f"{again['grade']} here and {first['grade']} on {places.name(first['place'])}"
        raise places.error(again["place"], f"{pair} has two grades, {grades}")
    return table
