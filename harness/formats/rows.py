"""Rows: what every file and every object in memory becomes, whatever it is then read as."""

import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from harness.core.errors import HarnessError, display_path, file_error
from harness.core.frozen import frozen
from harness.formats import columns
from harness.formats.columns import Column

Record = tuple[int, Mapping[str, Any]]
"""A row's place, and its cells by column."""
Records = Iterator[Record]

SEE_INSPECT = "\n  To see if it is another kind of file: harness inspect "
BY_QUERY = "documents by query"
"""The form of `{query: {doc: number}}`, whose numbers have no name."""


@frozen
class Places:
    """What a row's place stands for."""

    source: Path | str
    """A file, or what a message calls an object in memory."""
    find: Callable[..., int | str] = lambda place, *_: place
    """The line of a place, or of a column and an item within it. In memory, its subscripts."""
    unit: str = "line"

    @property
    def is_file(self) -> bool:
        return isinstance(self.source, Path)

    def error(self, place: int | None, cause: str) -> HarnessError:
        found = self.find(place) if place else None
        if isinstance(self.source, Path):
            return file_error(self.source, int(found or 0), cause)
        return HarnessError(f"{self.source}{found or ''}: {cause}")

    def shape_error(self, place: int | None, cause: str) -> HarnessError:
        """The error for a file that is not laid out as expected, which offers `inspect`."""
        if isinstance(self.source, Path) and self.source.is_file():
            cause += SEE_INSPECT + shlex.quote(display_path(self.source))
        return self.error(place, cause)

    def whole_error(self, cause: str) -> HarnessError:
        return replace(self, find=lambda _: 1 if self.is_file else "").error(1, cause)

    def name(self, place: int) -> str:
        start = f"{self.unit} " if self.is_file else self.source
        return f"{start}{self.find(place)}"


@frozen
class Rows:
    """The rows of one file or object, which can be read once."""

    form: str
    """The container or the tool's layout, as a person would name it."""
    places: Places
    records: Records = field(default_factory=lambda: iter(()))
    names: Sequence[str] = ()
    """The columns, where they are known before the rows are read."""
    header: int | None = None
    """The line that names the columns."""
    delimiter: str = ""
    fixed: Mapping[str, str] = field(default_factory=dict)
    """Which column holds what, where the layout leaves no choice."""
    select: Callable[[list[str]], list[pl.Series]] | None = None
    """Whole columns, from a container that holds its data so."""
    tables: Iterator[pl.DataFrame] | None = None
    """Instead of records, for speed: pieces with `place` and `names`, already typed."""
    notes: list[str] = field(default_factory=list)
    """What was left out, once the rows have been read."""
    tags: set[str] = field(default_factory=set)
    """The tags on a TREC run's lines, once the rows have been read."""


@frozen
class Wanted:
    """What the rows are for. It tells a header from a title, and picks a file's part."""

    name: str
    columns: Sequence[Column]
    aliases: Sequence[str] = ()
    """What else a sheet or a member that holds the rows is called."""
    pairs: bool = False
    """The rows pair queries with documents: a header has two known names; ids stay as written."""
    given: Sequence[str] = ()
    """The names and paths that the user has given for columns."""
    named: Mapping[str, str] = field(default_factory=dict)
    """Those of them that are under `columns`, by what each holds."""
    queries: frozenset[str] | None = None
    """Of a run: the queries whose hits count, `as_seen`. Of any other, one row is enough."""

    def with_names(self, *names: str | None, **named: str) -> "Wanted":
        given = [name for name in (*names, *named.values()) if name]
        own = (Column(name, [[name]]) for name in given)
        return replace(self, columns=[*self.columns, *own], given=given, named=named)

    def known(self, names: Sequence[str]) -> int:
        """How many of its columns these names could be."""
        if self._bare_names.isdisjoint(map(columns.bare, names)):
            return 0
        found = [column.all_in(names) for column in self.columns]
        return min(sum(map(bool, found)), len({name for each in found for name in each}))

    @cached_property
    def _bare_names(self) -> frozenset[str]:
        return frozenset().union(*(column.bare_names for column in self.columns))


KEY = Wanted(
    "key",
    [columns.QUERY, columns.DOC, columns.JUDGED, columns.GRADE, columns.QUOTATION],
    ("qrels", "judgments", "judgements", "ratings", "labels"),
    pairs=True,
)
RUN = Wanted(
    "run",
    [columns.QUERY, columns.DOC, columns.RETRIEVED, columns.SCORE, columns.RANK],
    ("results",),
    pairs=True,
)
QUERIES = Wanted("queries", [columns.TOPIC_TEXT, columns.TOPIC_ID], ("topics", "questions"))
DOCUMENTS = Wanted(
    "documents", [columns.DOCUMENT_ID, columns.TITLE, columns.BODY], ("corpus", "docs")
)
