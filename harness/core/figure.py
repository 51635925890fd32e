"""A figure: a value with its status. A finding: the reason for that status."""

from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from typing import Literal, Protocol, get_args

from harness.core.frozen import frozen

Status = Literal["reported", "qualified", "withheld"]


@frozen
class Finding:
    code: str
    system: str | None
    """The system that it is about; None for a finding about the key, which is true of them all."""
    message: str
    """One sentence with the evidence. It never holds a withheld value."""
    remedy: str = ""
    effects: Mapping[str, Status] = field(default_factory=dict)
    """The measures that it touches, by name. A note touches none."""
    fails: bool = False
    """Whether it makes the command exit 1 by itself, as a missed gate does."""
    size: float = field(default=0, compare=False)
    """Among findings of one code, the largest is the worst case, and is said first."""


class _Named(Protocol):
    @property
    def name(self) -> str: ...


def effects_on(measures: Iterable[_Named], status: Status = "qualified") -> dict[str, Status]:
    """The `effects` of a finding that gives all these measures one status."""
    return {measure.name: status for measure in measures}


@frozen
class TieRange:
    """A figure with its run's tied scores in their worst order, and in their best."""

    low: float
    high: float
    per_query: Mapping[str, tuple[float, float]] = field(default_factory=dict, repr=False)
    """The lowest and highest value of each query that the order changes."""


@frozen
class Figure:
    """A withheld figure holds no number, so nothing downstream can leak one."""

    status: Status
    value: float | None = None
    interval: tuple[float, float] | None = None
    """The 95% interval of a value estimated from a sample."""
    findings: tuple[str, ...] = ()
    per_query: Mapping[str, float] | None = field(default=None, repr=False)
    """Each query's value; None if the figure is withheld, or has none, as MicroR@k has none."""
    tie_range: TieRange | None = None
    """How far the order of tied scores can move the figure; None if it cannot."""

    def lowered(self, status: Status, code: str) -> "Figure":
        """The figure as a finding leaves it: its status can only fall."""
        status = max(self.status, status, key=get_args(Status).index)
        return replace(self, status=status, findings=tuple(dict.fromkeys((*self.findings, code))))

    def __post_init__(self) -> None:
        if self.status == "withheld":
            for number in ("value", "interval", "per_query", "tie_range"):
                object.__setattr__(self, number, None)
