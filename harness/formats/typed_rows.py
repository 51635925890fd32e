"""Rows of ids and numbers from any kind of file, each with its place there."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from harness.core.errors import HarnessError, file_error
from harness.formats.query_groups import BATCH_ROWS

IDS = {"query": "query", "doc": "document"}
NUMBERS = {"rank": pl.Float32(), "score": pl.Float64(), "grade": pl.Float64()}
"""Floats all, since spreadsheets write a whole number as `1.0`."""
SWAPPED = "are the key and the run swapped?"


@dataclass(frozen=True)
class Places:
    """What a table's `place` column stands for: a line, unless `line_of` says otherwise."""

    path: Path
    line_of: Callable[[int], int] = int
    unit: str = "line"

    def error(self, place: int, cause: str) -> HarnessError:
        return file_error(self.path, self.line_of(place), cause)

    def name(self, place: int) -> str:
        return f"{self.unit} {self.line_of(place)}"


def first_where(table: pl.DataFrame, condition: pl.Expr) -> dict[str, Any] | None:
    """Of the rows that meet a condition, the one that comes first in the file."""
    rows = table.filter(condition)
    return rows.sort("place").row(0, named=True) if len(rows) else None


def first_repeat(
    table: pl.DataFrame, *columns: str
) -> tuple[dict[str, Any], dict[str, Any]] | None:
    """The first row that repeats another in these columns, after that other row."""
    table = table.sort("place", maintain_order=True)
    again = first_where(table, ~pl.struct(*columns).is_first_distinct())
    if again is None:
        return None
    return table.filter(**{name: again[name] for name in columns}).row(0, named=True), again


def text_tables(rows: Iterable[Sequence[Any]], names: Sequence[str]) -> Iterator[pl.DataFrame]:
    """Rows of a place and then text cells, a batch at a time."""
    schema = pl.Schema({"place": pl.UInt32(), **dict.fromkeys(names, pl.String())})
    remaining = iter(rows)
    while batch := list(islice(remaining, BATCH_ROWS)):
        yield pl.DataFrame(batch, schema=schema, orient="row")


def typed(table: pl.DataFrame, places: Places) -> pl.DataFrame:
    """Ids that are not blank, and finite numbers in the other columns."""
    for name, what in IDS.items():
        if row := first_where(table, pl.col(name).fill_null("") == ""):
            raise places.error(row["place"], f"the {what} id is blank")
    for name in (name for name in table.columns if name in NUMBERS):
        number = pl.col(name).cast(NUMBERS[name], strict=False)
        if row := first_where(table, ~number.is_finite().fill_null(False)):
            fault = (
                "is blank"
                if row[name] in (None, "")
                else f"{cited(row[name])} is not a finite number"
            )
            raise places.error(row["place"], f"the {name} {fault}")
        table = table.with_columns(number)
    return table


def cited(value: object) -> str:
    """A value from a file, quoted, short and safe to print."""
    text = str(value)
    return repr(text if len(text) <= 60 else f"{text[:60]}…")
