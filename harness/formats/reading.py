"""What a user says about a file that harness cannot tell from it."""

from collections.abc import Mapping
from dataclasses import field

from harness.core.errors import HarnessError, nearest
from harness.core.frozen import frozen

COLUMNS = ("query", "doc", "grade", "score", "rank", "tenant", "quotation", "rows")
COMBINED = ("highest", "median", "majority")
NONE = "none"
"""No such column: every pair is relevant, one text is one query, or whole documents are judged."""


@frozen
class Reading:
    encoding: str | None = None
    """The encoding of the files that are not UTF-8."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's own name, or a path into its nested records, for any of `COLUMNS`."""
    grades: Mapping[str, int] = field(default_factory=dict)
    """The grade for each word or number. `0.5+` stands for 0.5 and up."""
    combine: str | None = None
    """Which of a pair's several grades counts: one of `COMBINED`."""
    subtopics: bool = False
    """Whether the second field of TREC qrels, or a column so named, is a subtopic."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            usual = "Excel writes utf-16 and windows-1252"
            raise HarnessError(f"unknown encoding '{self.encoding}'; {usual}") from None
        if self.combine and self.combine not in COMBINED:
            cause = nearest(self.combine, COMBINED)
            raise HarnessError(f"cannot combine grades by '{self.combine}'; {cause}")
        for column in self.columns:
            if column not in COLUMNS:
                raise HarnessError(f"no column '{column}' to name; {nearest(column, COLUMNS)}")

    def over(self, other: "Reading") -> "Reading":
        """This reading, with the other's settings where it has none."""
        columns = {**other.columns, **self.columns}
        grades, combine = self.grades or other.grades, self.combine or other.combine
        subtopics = self.subtopics or other.subtopics
        return Reading(self.encoding or other.encoding, columns, grades, combine, subtopics)

    def flags(self, columns: str = "--columns") -> dict[str, str]:
        """This reading as a command's flags. A run's columns have a flag of their own."""
        pairs = (",".join(f"{a}={b}" for a, b in m.items()) for m in (self.columns, self.grades))
        values = self.encoding, *pairs, self.combine
        flags = zip(("--encoding", columns, "--grades", "--combine"), values, strict=True)
        return {flag: value for flag, value in flags if value}


USUAL = Reading()
