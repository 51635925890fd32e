"""A user's file of rows, and the choice of its columns."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError, file_error, nearest
from harness.datasets.fields import spelled
from harness.formats.columns import Column, quoted
from harness.formats.typed_rows import cited

Rows = Iterator[tuple[int, dict[str, Any]]]

HELD_ROWS = 100_000
"""A longer file is read again for each pass, to spare memory."""


@dataclass(frozen=True)
class _Survey:
    columns: list[str]
    first_line: int
    held: list[tuple[int, dict[str, Any]]] | None
    stamp: tuple[int, int]


@dataclass(eq=False)
class Table:
    path: Path
    read: Callable[[], Rows]
    holds: str
    """`documents` or `queries`."""

    @property
    def columns(self) -> list[str]:
        """Of all rows together, so that their order decides nothing."""
        return self._survey.columns

    def rows(self) -> Rows:
        if self._survey.held is not None:
            yield from self._survey.held
            return
        yield from self.read()
        # Otherwise an index could be cached under the digest of other documents.
        if self._stamp() != self._survey.stamp:
            raise file_error(self.path, None, "the file changed while it was in use; run again")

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
        return file_error(self.path, self._survey.first_line, cause)

    def id_in(self, row: dict[str, Any], column: str, line: int) -> str:
        value = row.get(column)
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            value = int(value)
        if value is not None and (isinstance(value, bool) or not isinstance(value, str | int)):
            cause = f"'{column}' should be text or a whole number, not {cited(value)}"
            raise file_error(self.path, line, cause)
        if value is None or not str(value).strip():
            raise file_error(self.path, line, f"'{column}' is blank or missing")
        return str(value).strip()

    @cached_property
    def _survey(self) -> _Survey:
        stamp, columns, held, first_line, length = self._stamp(), set[str](), [], 0, 0
        for length, (line, row) in enumerate(self.read(), 1):
            columns.update(row)
            first_line = first_line or line
            if length <= HELD_ROWS or self.path.is_dir():
                held.append((line, row))
        if not length:
            raise file_error(self.path, 1, f"there are no {self.holds} in it")
        return _Survey(sorted(columns), first_line, held if len(held) == length else None, stamp)

    def _stamp(self) -> tuple[int, int]:
        status = self.path.stat()
        return status.st_mtime_ns, status.st_size
