"""The few shapes that a report is laid out in, whatever it is then written as."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Literal

from harness.core.frozen import frozen

Tone = Literal["", "best", "absent"]

QUALIFIED, BETTER, WORSE = "*", "▲", "▼"


@frozen
class Cell:
    text: str
    marks: str = ""
    tone: Tone = ""


@frozen
class Column:
    name: str
    cells: Sequence[Cell]
    numeric: bool = True
    group: str = ""
    """A heading over neighbouring columns, such as their dataset."""

    @classmethod
    def of(cls, name: str, texts: Sequence[str], numeric: bool = True, group: str = "") -> "Column":
        return cls(name, [Cell(text) for text in texts], numeric, group)

    @cached_property
    def text_width(self) -> int:
        return max(map(width, [self.name, *(cell.text for cell in self.cells)]))

    @cached_property
    def marks_width(self) -> int:
        return max((len(cell.marks) for cell in self.cells), default=0)


@frozen
class Table:
    columns: Sequence[Column]
    splits: bool = False
    """Whether its columns still make sense when dealt over several tables."""
    naming: int = 1
    """How many of the first columns name the rows."""

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    @property
    def groups(self) -> list[tuple[str, list[Column]]]:
        return [(name, list(run)) for name, run in groupby(self.columns, lambda c: c.group)]

    @property
    def grouped(self) -> bool:
        return any(column.group for column in self.columns)

    @property
    def width(self) -> int:
        """The table's width in characters, with two after each column."""
        return sum(
            max(width(name) + 2, sum(c.text_width + c.marks_width + 2 for c in group))
            for name, group in self.groups
        )

    def within(self, limit: int) -> Iterator["Table"]:
        """The columns, dealt over as many tables as it takes to keep each within `limit`."""
        if not self.splits:
            yield self
            return
        first, part = self.columns[: self.naming], list[Column]()
        for name, group in Table(self.columns[self.naming :]).groups:
            whole = bool(name) and Table([*first, *group]).width <= limit
            for piece in [group] if whole else [[column] for column in group]:
                if part and Table([*first, *part, *piece]).width > limit:
                    yield replace(self, columns=[*first, *part])
                    part = []
                part += piece
        yield replace(self, columns=[*first, *part])


@frozen
class Text:
    """Sentences that each start a line."""

    lines: Sequence[str]


Level = Literal["withheld", "failed", "qualified", "note"]
"""How grave a finding is, from the gravest down."""


@frozen
class Notice:
    """A finding, as it is said."""

    head: str
    message: str
    remedies: Sequence[str] = ()
    level: Level = "note"
    cases: Sequence[str] = ()
    """Further cases of the same finding, after the worst one in the message."""

    @property
    def details(self) -> list[str]:
        return [*self.cases, *self.remedies]

    @property
    def paragraph(self) -> str:
        """The message and its details as running text."""
        details = (line.strip() for text in self.details for line in text.split("\n"))
        return " ".join([f"{self.message.removesuffix('.')}.", *details])


Block = Table | Text | Notice


def printable(text: str) -> str:
    """Line breaks, terminal escapes and direction overrides, spelt out so that they do nothing."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if _is_control(char) else char for char in text)


def width(text: str) -> int:
    """How many terminal cells the text takes."""
    text = printable(text)
    if text.isascii():
        return len(text)
    visible = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
    return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in visible)


def _is_control(char: str) -> bool:
    reorders = "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069"
    return reorders or unicodedata.category(char) in ("Cc", "Cs", "Zl", "Zp")
