"""The log of a key: every grade that anyone gave, one JSON object a line, only ever added to."""

import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import astuple
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple, get_args, get_type_hints

from harness.core.errors import HarnessError, file_error
from harness.core.key import Assessor, Contributor
from harness.formats import limits

KINDS = get_args(get_type_hints(Assessor)["kind"])

_TAIL = 64
"""Enough of a log's last bytes to hold the time of its last entry."""
_LAST_TIME = re.compile(rb'"at": "(\d{4}-\d\d-\d\dT[\d:.]+\+00:00)"}\s*$')


class Entry(NamedTuple):
    query: str
    doc: str
    grade: int | None
    """None takes a grade back."""
    assessor: Assessor
    edition: str = ""
    """Which version of an automatic judge it was."""
    at: str = ""
    """When, in UTC. The log stamps a new entry."""
    undoes: str = ""
    """The time of this judge's entry on this pair that is cancelled, as if it was never made."""

    @property
    def judge(self) -> tuple[Assessor, str]:
        return self.assessor, self.edition


def is_grade(number: float) -> bool:
    return abs(number) <= limits.GRADE and number == int(number)


def read_log(path: Path) -> list[Entry]:
    return _parsed(path.read_bytes(), path) if path.exists() else []


def _parsed(content: bytes, path: Path) -> list[Entry]:
    entries = []
    for number, line in enumerate(content.split(b"\n"), 1):
        try:
            entries.append(_entry(line))
        except (ValueError, KeyError, TypeError, RecursionError):
            # A kill or a full disk can cut a line short. That grade was never acknowledged.
            rest = line.strip(b"\0 \r")
            if rest and not (rest.startswith(b"{") and not rest.endswith(b"}")):
                raise file_error(path, number, "not a judgment; repair or remove it") from None
    return entries


class LogFollower:
    """Reads only what is added to a log from now on."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._start = max(0, path.stat().st_size - _TAIL) if path.exists() else 0
        self._seen = self._rest()

    def news(self) -> list[Entry] | None:
        """None if the file was replaced or damaged, as by git, and must be read whole."""
        rest = self._rest()
        if not rest.startswith(self._seen):
            return None
        try:
            entries = _parsed(rest[len(self._seen) :], self._path)
        except HarnessError:
            return None
        self._seen = rest[-_TAIL:]
        self._start += len(rest) - len(self._seen)
        return entries

    def _rest(self) -> bytes:
        """Up to the last whole line."""
        if not self._path.exists():
            return b""
        with self._path.open("rb") as stream:
            stream.seek(self._start)
            content = stream.read()
        return content[: content.rfind(b"\n") + 1]


@lru_cache(maxsize=2**15)  # A growing log is read again for each batch of grades.
def _entry(line: bytes) -> Entry:
    row = json.loads(line)
    query, doc, grade, judge = row["query"], row["doc"], row["grade"], row["judge"]
    rest = row.get("edition", ""), row.get("at", ""), row.get("undoes", "")
    if set(map(type, (query, doc, judge, *rest))) != {str} or row["kind"] not in KINDS:
        raise ValueError
    if grade is not None and not (type(grade) is int and is_grade(grade)):
        raise ValueError
    pool = tuple(
        Contributor(name, depth, copy, tuple(parts))
        for name, depth, copy, parts in row.get("pool", ())
    )
    return Entry(query, doc, grade, _assessor(row["kind"], judge, pool), *rest)


_assessor = cache(Assessor)


@contextmanager
def appending(path: Path) -> Iterator[Callable[[Entry], Entry]]:
    """Each entry is one write, which outlives a kill. All are on the disk once the block ends."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as stream:

        def append(entry: Entry) -> Entry:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - _TAIL))
            tail = stream.read()
            entry = entry._replace(at=entry.at or _time_after(tail))
            line = _line(entry) if tail[-1:] in b"\n" else b"\n" + _line(entry)
            if stream.write(line) != len(line):
                raise file_error(path, None, "cannot write: the disk is full")
            return entry

        try:
            yield append
        finally:
            os.fsync(stream.fileno())


def _time_after(tail: bytes) -> str:
    """The latest grade wins, so a clock that is behind a colleague's must not date this one."""
    time = datetime.now(UTC)
    if last := _LAST_TIME.search(tail):
        time = max(time, datetime.fromisoformat(last[1].decode()) + timedelta(microseconds=1))
    return time.isoformat(timespec="microseconds")


def _line(entry: Entry) -> bytes:
    row = {
        "query": entry.query,
        "doc": entry.doc,
        "grade": entry.grade,
        "kind": entry.assessor.kind,
        "judge": entry.assessor.name,
        **({"pool": [*map(astuple, entry.assessor.pool)]} if entry.assessor.pool else {}),
        **({"edition": entry.edition} if entry.edition else {}),
        **({"undoes": entry.undoes} if entry.undoes else {}),
        "at": entry.at,
    }
    return json.dumps(row).encode() + b"\n"
