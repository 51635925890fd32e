"""A user's rows of documents or queries, and the choice of their columns."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError, nearest
from harness.core.frozen import frozen
from harness.data.datasets.base import InMemory
from harness.data.datasets.text_folder import folder_rows
from harness.formats.columns import Column, quoted, spelled
from harness.formats.objects import rows_from
from harness.formats.reader import read_rows
from harness.formats.rows import Places, Record, Records, Rows, Wanted
from harness.formats.typed_rows import ROUNDED_ID, cited, rounded

HELD_ROWS = 100_000
"""A longer file is read again for each pass, to spare memory."""


@frozen
class _Survey:
    rows: Rows
    columns: list[str]
    first: Record
    held: list[Record] | None
    stamp: tuple[int, int] | None


@dataclass(eq=False)
class RowSource:
    source: Path | InMemory
    wanted: Wanted
    encoding: str | None = None
    without: Container[str] = ()
    """Fixes to leave out, for a record that was made before them."""

    @property
    def columns(self) -> list[str]:
        """The columns of all rows together, so that their order decides nothing."""
        return self._survey.columns

    @property
    def form(self) -> str:
        return self._survey.rows.form

    @property
    def delimiter(self) -> str:
        return self._survey.rows.delimiter

    @property
    def places(self) -> Places:
        return self._survey.rows.places

    @property
    def notes(self) -> list[str]:
        return [f"in the {self.wanted.name}, {note}" for note in self._survey.rows.notes]

    @property
    def first_row(self) -> Mapping[str, Any]:
        return self._survey.first[1]

    @property
    def is_folder(self) -> bool:
        return isinstance(self.source, Path) and self.source.is_dir()

    def rows(self) -> Records:
        if self._survey.held is not None:
            yield from self._survey.held
            return
        yield from self.read(self.wanted).records
        # Otherwise an index could be cached under the digest of other documents.
        if self._stamp() != self._survey.stamp:
            raise self.places.error(None, "the file changed while it was in use; run again")

    def read(self, wanted: Wanted) -> Rows:
        if isinstance(self.source, InMemory):
            return rows_from(self.source.value, wanted, self.wanted.name)
        if self.is_folder:
            return folder_rows(self.source, self.encoding, self.without)
        return read_rows(self.source, wanted, self.encoding)

    def named(self, name: str) -> str:
        """The column that a config names."""
        if found := spelled(name, self.columns):
            return found
        raise self.error(f"no field '{name}'; {nearest(name, self.columns)}")

    def choose(self, column: Column, chosen: str | None, setting: str) -> str | None:
        """The column that the config names, or else the obvious one, if there is one."""
        if chosen:
            return self.named(chosen)
        if len(found := column.candidates(self.columns)) > 1:
            raise self.ask(f"{quoted(found)} could each be the {column.what}", setting)
        return found[0] if found else None

    def ask(self, doubt: str, setting: str) -> HarnessError:
        return self.error(f"{doubt}; say which with `{setting}` under `dataset` in the config")

    def error(self, cause: str) -> HarnessError:
        return self.places.shape_error(self._survey.first[0], cause)

    def id_in(self, row: Mapping[str, Any], column: str, place: int) -> str:
        value = row.get(column)
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        if isinstance(value, bool) or not isinstance(value, str | Integral | None):
            cause = f"'{column}' should be text or a whole number, not {cited(value)}"
            raise self.places.error(place, cause)
        if value is None or not str(value).strip():
            raise self.places.error(place, f"'{column}' is blank or missing")
        if re.match(ROUNDED_ID, text := str(value).strip()):
            raise self.places.error(place, rounded(text))
        return text

    @cached_property
    def _survey(self) -> _Survey:
        stamp, rows, columns = self._stamp(), self.read(self.wanted), set[str]()
        held, length, holds_all = [], 0, self.is_folder
        for length, record in enumerate(rows.records, 1):
            columns.update(record[1])
            if length <= HELD_ROWS or holds_all:
                held.append(record)
        if not length:
            raise rows.places.whole_error(f"there are no {self.wanted.name} in it")
        names = sorted(map(str, columns))
        return _Survey(rows, names, held[0], held if len(held) == length else None, stamp)

    def _stamp(self) -> tuple[int, int] | None:
        if isinstance(self.source, InMemory):
            return None
        status = self.source.stat()
        return status.st_mtime_ns, status.st_size
