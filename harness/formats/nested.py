"""Runs and keys in JSON: `{query: {doc: number}}`, `{query: [doc]}` and golden datasets."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any

import polars as pl

from harness.core.errors import HarnessError, file_error
from harness.formats.json_text import Members, line_of, parse_as_written
from harness.formats.typed_rows import SWAPPED, Places, cited, text_tables, typed

_CASES = "test_cases"


@dataclass(frozen=True)
class _Entry:
    steps: tuple[int, ...]
    """Where its documents stand in the file."""
    query: str
    docs: list[Any]


def read_nested(text: str, path: Path, value: str) -> tuple[Iterator[pl.DataFrame], Places]:
    """`value` is `score` or `grade`. A list of documents is a ranking, or all of grade 1."""
    entries = list(_Document(text, path).entries(value))
    ends = list(accumulate(len(entry.docs) for entry in entries))

    def line(place: int) -> int:
        at = bisect_left(ends, place)
        return line_of(text, (*entries[at].steps, place - 1 - ends[at] + len(entries[at].docs)))

    places = Places(path, line)
    tables = text_tables(_rows(entries, value, places), ("query", "doc", value))
    return (typed(table, places) for table in tables), places


def _rows(entries: list[_Entry], value: str, places: Places) -> Iterator[tuple[int, str, str, str]]:
    place = 0
    for entry in entries:
        listed = not isinstance(entry.docs, Members)
        for rank, item in enumerate(entry.docs, 1):
            place += 1
            doc, number = (item, str(-rank) if value == "score" else "1") if listed else item
            if not isinstance(doc, str):
                raise places.error(place, f"a document's id should be text, not {_kind(doc)}")
            if not isinstance(number, str):
                raise places.error(place, f"the {value} should be a number, not {_kind(number)}")
            yield place, entry.query, doc, number


def _kind(value: object) -> str:
    if isinstance(value, list):
        return "an object" if isinstance(value, Members) else "a list"
    return cited(value) if isinstance(value, str) else json.dumps(value)


@dataclass(frozen=True)
class _Document:
    text: str
    path: Path

    def error(self, steps: tuple[int, ...], cause: str) -> HarnessError:
        return file_error(self.path, line_of(self.text, steps), cause)

    def entries(self, value: str) -> Iterator[_Entry]:
        top = parse_as_written(self.text, self.path)
        if not isinstance(top, Members):
            raise self.error((), f'expected {{"query": {{"doc": {value}}}}}, not {_kind(top)}')
        if cases := self.member(top, (), _CASES):
            if value != "grade":
                raise self.error(cases[0], f"this is a golden dataset; {SWAPPED}")
            yield from self.golden(*cases)
        else:
            yield from (self.entry((at,), *member) for at, member in enumerate(top))

    def entry(self, steps: tuple[int, ...], query: str, docs: Any) -> _Entry:
        if not isinstance(docs, list):
            raise self.error(
                steps, f"query {cited(query)} should hold documents, not {_kind(docs)}"
            )
        return _Entry(steps, query, docs)

    def member(
        self, members: Any, steps: tuple[int, ...], name: str
    ) -> tuple[tuple[int, ...], Any] | None:
        pairs = members if isinstance(members, Members) else []
        found = [((*steps, at), item) for at, (key, item) in enumerate(pairs) if key == name]
        if len(found) > 1:
            raise self.error(found[1][0], f"'{name}' is given twice")
        return found[0] if found and found[0][1] is not None else None

    def golden(self, steps: tuple[int, ...], cases: Any) -> Iterator[_Entry]:
        if type(cases) is not list:
            raise self.error(steps, f"'{_CASES}' should be a list, not {_kind(cases)}")
        for at, case in enumerate(cases):
            here = (*steps, at)
            query = self.member(case, here, "id") or self.member(case, here, "query")
            docs = self.member(case, here, "relevant_docs")
            if not (query and isinstance(query[1], str) and docs):
                raise self.error(here, "a test case needs a 'query' text and 'relevant_docs'")
            yield self.entry(docs[0], query[1], docs[1])
