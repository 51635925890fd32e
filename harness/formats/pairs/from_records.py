"""A run's or a key's pairs from rows with named columns, which may each list several documents."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from harness.core.key import EXCLUDED
from harness.core.parallel import batches, peeked
from harness.formats.containers.fields import is_number
from harness.formats.containers.json_text import Repeats
from harness.formats.pairs.choice import Chooser, Chosen
from harness.formats.pairs.listed import BadCell, documents_in, is_list, parsed
from harness.formats.pairs.query_ids import text_ids
from harness.formats.query_groups import BATCH_ROWS
from harness.formats.reading import NONE
from harness.formats.rows import KEY, Places, Record, Rows, Wanted
from harness.formats.typed_rows import IDS, NUMBERS, cited, column_of, kind_of, with_decimal_points

_SAMPLE = 1000
"""How many rows of a run show what its columns hold. Of a key, all rows do."""
_RISES = 10
"""Fewer scores could rise by chance."""


def by_their_columns(
    rows: Rows, wanted: Wanted, named: Mapping[str, str]
) -> tuple[Iterator[pl.DataFrame], Places, Mapping[str, str], Iterable[str]]:
    """The tables and their places, the columns that were used, and notes on that choice."""
    is_key = wanted.name == KEY.name
    sample, every = peeked(rows.records, None if is_key and not rows.select else _SAMPLE)
    names = rows.names or list(dict.fromkeys(str(name) for _, row in sample for name in row))
    if not names:
        return iter(()), rows.places, {}, ()
    chosen = Chooser(rows, sample, names, wanted, named).choose()
    records: Iterable[Record] = every
    if rows.delimiter:
        records = _without_comments(records, names[0], chosen)
    if chosen.telling or (chosen.listed and "text" in chosen.columns):
        records = _with_query_ids(list(records), chosen)
    places = rows.places
    if chosen.listed:
        numbers = [n for n in (["grade"] if is_key else ["score", "rank"]) if named.get(n) != NONE]
        lists = _Lists(chosen.columns, numbers, is_key, rows)
        tables, places = lists.tables(records), lists.places
    elif "grade" in chosen.columns and _has_lists(sample, chosen.columns["grade"]):
        tables = _tables(_a_row_a_grade(records, chosen.columns["grade"]), chosen.columns, places)
    elif rows.select and not chosen.telling:
        tables = iter([_selected(rows, chosen.columns)])
    else:
        tables = _tables(records, chosen.columns, places)
    if rows.delimiter == ";":
        tables = map(_with_decimal_points, tables)
    if not is_key and named.get("rank") != NONE:
        tables = _with_listed_order(tables)
    return tables, places, chosen.columns, chain(chosen.notes, rows.notes)


def _without_comments(records: Iterable[Record], start: str, chosen: Chosen) -> Iterator[Record]:
    """`#` can start a query, so such a row is data if it has a number, or a word as others do."""
    column = next((name for ours, name in chosen.columns.items() if ours in NUMBERS), None)
    above = ""
    for place, row in records:
        first, value = row[start], row[column] if column else ""
        if first[:1] != "#" or _is_number(value):
            above = value
        elif not first[1:2].strip() or _is_number(above):
            continue
        yield place, row


def _is_number(cell: str) -> bool:
    return is_number(cell.replace(",", ".").encode())


def _with_query_ids(records: list[Record], chosen: Chosen) -> Iterator[Record]:
    """A row without an id is known by its text, and by what sets it apart from its namesakes."""
    query, text = chosen.columns["query"], chosen.columns["text"]
    lacking = [
        (place, row)
        for place, row in records
        if (query == text or row.get(query) in (None, "")) and isinstance(row.get(text), str)
    ]
    rows = [row for _, row in lacking]
    ids = text_ids([row[text] for row in rows], rows, chosen.telling)
    by_place = {place: id_ for (place, _), id_ in zip(lacking, ids, strict=True)}
    for place, row in records:
        yield place, {**row, query: by_place[place]} if place in by_place else row


def _has_lists(sample: Iterable[Record], column: str) -> bool:
    return any(isinstance(row.get(column), list) for _, row in sample)


def _a_row_a_grade(records: Iterable[Record], column: str) -> Iterator[Record]:
    """A pair's row may list the grades of several raters."""
    for place, row in records:
        grades = row.get(column)
        for grade in grades if isinstance(grades, list) else [grades]:
            yield place, {**row, column: grade}


def _used(columns: Mapping[str, str]) -> dict[str, str]:
    return {ours: name for ours, name in columns.items() if ours not in ("text", "excluded")}


def _tables(
    records: Iterable[Record], columns: Mapping[str, str], places: Places
) -> Iterator[pl.DataFrame]:
    used = _used(columns)
    # Tuples of text, unlike the rows themselves, cost the garbage collector nothing to hold.
    rows: Iterator[tuple[Any, ...]] = (
        (place, *map(row.get, used.values())) for place, row in records
    )
    for batch in batches(rows, BATCH_ROWS):
        at, *cells = ([row[n] for row in batch] for n in range(len(used) + 1))
        yield _table(at, dict(zip(used, cells, strict=True)), places)


def _table(at: Sequence[int], cells: Mapping[str, list[Any]], places: Places) -> pl.DataFrame:
    def refuse(index: int, cause: str) -> Exception:
        return places.error(at[index], cause)

    typed = (column_of(name, values, refuse) for name, values in cells.items())
    return pl.DataFrame([pl.Series("place", at, pl.UInt32), *typed])


def _selected(rows: Rows, columns: Mapping[str, str]) -> pl.DataFrame:
    assert rows.select
    names = list(dict.fromkeys(_used(columns).values()))
    found, table = dict(zip(names, rows.select(names), strict=True)), {}
    for ours, name in _used(columns).items():
        column, kind = found[name], found[name].dtype
        is_text = kind in (pl.String, pl.Categorical, pl.Enum, pl.Null)
        if ours in NUMBERS and kind.is_numeric():
            number = column.cast(pl.Float64)
            table[ours] = number.fill_nan(None) if ours == "grade" else number
        elif is_text or kind.is_integer() or (ours == "grade" and kind == pl.Boolean):
            table[ours] = column.cast(pl.String)
        elif ours in IDS or ours in NUMBERS:
            needed = "text or whole numbers" if ours in IDS else "numbers"
            raise rows.places.error(None, f"column '{name}' holds {kind}, not {needed}")
    return pl.DataFrame(table).with_row_index("place", 1)


def _with_listed_order(tables: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Where scores only ever rise, as distances do, the order of the hits states their ranks."""
    score = pl.col("score").cast(pl.Float64, strict=False)
    same = pl.col("query") == pl.col("query").shift()
    counts = None
    for table in filter(len, tables):
        if counts is None and "score" in table.columns:
            steps = table.select(score.diff().filter(same)).to_series()
            has_ranks = "rank" in table.columns and table["rank"].n_unique() > 1
            counts = not (has_ranks or (steps < 0).any()) and (steps > 0).sum() >= _RISES
        unordered = {"score", "rank"}.isdisjoint(table.columns)
        yield table.with_columns(rank="place") if counts or unordered else table


def _negated(rank: Any, at: int) -> float:
    try:
        return -float(rank)
    except (TypeError, ValueError):
        raise BadCell(f"the rank should be a number, not {kind_of(rank)}", at) from None


def _with_decimal_points(table: pl.DataFrame) -> pl.DataFrame:
    texts = (column for column in table if column.name in NUMBERS and column.dtype == pl.String)
    return table.with_columns(map(with_decimal_points, texts))


@dataclass
class _Lists:
    """Rows that each list a query's documents. A place is then a document's number among all."""

    columns: Mapping[str, str]
    numbers: Sequence[str]
    """Those to take from the items: `grade`, or `score` and `rank`."""
    is_key: bool
    rows: Rows
    starts: list[int] = field(default_factory=list)
    origins: list[int] = field(default_factory=list)

    @property
    def places(self) -> Places:
        return replace(self.rows.places, find=self._find)

    def tables(self, records: Iterable[Record]) -> Iterator[pl.DataFrame]:
        cells: dict[str, list[Any]] = defaultdict(list)
        first = end = 1
        for place, row in records:
            self.starts.append(end)
            self.origins.append(place)
            try:
                found = self._documents(row)
            except BadCell as bad:
                if bad.item is None:
                    raise self.rows.places.error(place, bad.cause) from None
                raise self.places.error(end + bad.item, bad.cause) from None
            found["query"] = [row.get(self.columns["query"])] * len(found["doc"])
            for name, values in found.items():
                cells[name] += values
            if (end := end + len(found["doc"])) - first >= BATCH_ROWS:
                yield _table(range(first, end), cells, self.places)
                cells, first = defaultdict(list), end
        yield _table(range(first, end), cells, self.places)

    def _documents(self, row: Mapping[str, Any]) -> dict[str, list[Any]]:
        cell = row.get(self.columns["doc"])
        if not is_list(docs := cell if self.rows.fixed else parsed(cell)) or isinstance(docs, str):
            query = cited(row.get(self.columns["query"]))
            raise BadCell(f"query {query} should hold documents, not {kind_of(cell)}")
        beside = [number for number in self.numbers if number in self.columns]
        found = documents_in(docs, [] if beside and self.is_key else self.numbers)
        ids = found["doc"]
        for number in beside:
            given = row.get(name := self.columns[number])
            found[number] = list(parsed(given)) if is_list(given) else [given] * len(ids)
            if len(found[number]) != len(ids):
                raise BadCell(f"'{name}' has {len(found[number])} values for {len(ids)} documents")
        if self.is_key:
            return self._with_excluded(ids, found.get("grade", [1.0] * len(ids)), row)
        # A list's own order counts as its ranks. An object of scores by id has no order.
        ordered = isinstance(docs, Sequence | np.ndarray) and not isinstance(docs, Repeats)
        places = map(float, range(1, len(ids) + 1))
        ordered &= "rank" in self.numbers
        ranks = found.get("rank") or (list(places) if ordered or "score" not in found else [])
        scores = found.get("score") or [_negated(rank, at) for at, rank in enumerate(ranks)]
        return {"doc": ids, "score": scores, "rank": ranks or [0.0] * len(ids)}

    def _with_excluded(
        self, ids: list[Any], grades: list[Any], row: Mapping[str, Any]
    ) -> dict[str, list[Any]]:
        cell = row.get(self.columns["excluded"]) if "excluded" in self.columns and ids else None
        listed = documents_in(parsed(cell), [])["doc"] if isinstance(cell, Collection) else []
        # BRIGHT writes "N/A" for none.
        out = [doc for doc in listed if doc not in ("N/A", None)]
        if both := [doc for doc in ids if doc in out]:
            raise BadCell(f"document {cited(both[0])} is both judged and excluded")
        return {"doc": ids + out, "grade": grades + [float(EXCLUDED)] * len(out)}

    def _find(self, place: int) -> int | str:
        at = bisect_right(self.starts, place) - 1
        return self.rows.places.find(self.origins[at], self.columns["doc"], place - self.starts[at])
