"""The answer for one record or table."""

from dataclasses import dataclass
from typing import Literal

from harness.core.figure import Finding
from harness.results.result import Reproduction


@dataclass(frozen=True)
class Check:
    place: str
    """A record's path, or a table's `file:line`."""
    status: Literal["passed", "failed", "unchecked"]
    reproduction: Reproduction | None = None
    message: str = ""
    remedy: str = ""
    system: str | None = None
    dataset: str | None = None
    findings: tuple[Finding, ...] = ()
