"""How long a row's queries took, and the gates that bound it."""

import re
from collections.abc import Collection
from dataclasses import field
from typing import Literal

import numpy as np

from harness.core.frozen import frozen

RESOLUTION_MS = 1.0
"""A loss against the baseline that is smaller than this is the timer's noise."""

_NUMBER = r"(?:\d+\.?\d*|\.\d+)"
_GATE = re.compile(
    rf"(?P<name>(?:median|p95)_ms)\s*<=\s*(?:(?P<most>{_NUMBER})|"
    rf"baseline\s*(?:\*\s*(?P<factor>{_NUMBER}))?\s*(?:\+\s*(?P<margin>{_NUMBER}))?)",
    re.IGNORECASE,
)


@frozen
class Latency:
    """The time of a query through a row's whole pipeline."""

    median_ms: float
    p95_ms: float
    batch: int = 1
    """Above 1, a stage ran so many queries together, and each was given a share of that time."""
    recorded: Literal["here", "elsewhere"] | None = None
    """For times from a record: whether they were taken on this kind of machine."""
    notable: bool = field(default=True, repr=False, compare=False)
    """Whether a table shows it unasked. The built-in retrievers' times would be clutter."""

    @classmethod
    def of(cls, seconds: Collection[float], batch: int = 1) -> "Latency":
        median, p95 = map(float, 1000 * np.percentile([*seconds], [50, 95]))
        return cls(median, p95, batch)


@frozen
class LatencyGate:
    name: str
    """`median_ms` or `p95_ms`."""
    limit: float
    factor: float | None = None
    """With one, the limit is added to the baseline's time multiplied by it."""

    @classmethod
    def parse(cls, text: str) -> "LatencyGate | None":
        if not (found := _GATE.fullmatch(text.strip())):
            return None
        factor = None if found["most"] else float(found["factor"] or 1)
        return cls(found["name"].lower(), float(found["most"] or found["margin"] or 0), factor)

    @property
    def relative(self) -> bool:
        return self.factor is not None

    def __str__(self) -> str:
        if self.factor is None:
            return f"{self.name} <= {self.limit:.12g}"
        times = f" * {self.factor:.12g}" * (self.factor != 1)
        return f"{self.name} <= baseline{times}" + f" + {self.limit:.12g}" * bool(self.limit)

    def span(self, latency: Latency) -> tuple[float, float]:
        """What a query alone takes: at least its share of a batch, and at most the whole batch."""
        measured: float = getattr(latency, self.name)
        return measured, measured * latency.batch

    def limits(self, baseline: Latency | None) -> list[float]:
        """The highest time allowed, at each end of the baseline's span."""
        if not (baseline and self.factor is not None):
            return [self.limit, self.limit]
        noise = RESOLUTION_MS * (self.factor >= 1)
        return [
            max(ms * self.factor + self.limit, noise and ms + noise) for ms in self.span(baseline)
        ]
