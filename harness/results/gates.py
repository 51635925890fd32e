"""Figures held to a threshold, to a baseline, or to a published value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from harness.checks.findings import gate_missed, published_mismatch
from harness.core.errors import HarnessError
from harness.core.figure import Finding
from harness.core.words import listed
from harness.results.fairness import unfair
from harness.results.report import Report
from harness.results.result import Result
from harness.scoring.measures import DEFAULT_MEASURES, Measure, parse_measure

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?"
_GATE = re.compile(
    rf"(?P<measure>[^<>]+)>=\s*"
    rf"(?:(?P<least>{_NUMBER})|baseline\s*(?:(?P<sign>[+-])\s*(?P<margin>{_NUMBER}))?)",
    re.IGNORECASE,
)
# A mean of exactly 0.7 can come out as 0.6999999999999998.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Gate:
    measure: Measure
    threshold: float
    relative: bool = False
    """Whether the threshold is added to the baseline's figure."""

    def __str__(self) -> str:
        if not self.relative:
            return f"{self.measure.name} >= {self.threshold:g}"
        margin = f" {'-' if self.threshold < 0 else '+'} {abs(self.threshold):g}"
        return f"{self.measure.name} >= baseline{margin if self.threshold else ''}"


def parse_gate(text: str) -> Gate:
    match = _GATE.fullmatch(text.strip())
    if match is None:
        raise HarnessError(
            f"cannot read the gate '{text}'; "
            "write 'nDCG@10 >= 0.70' or 'nDCG@10 >= baseline - 0.01', in quotes"
        )
    threshold = float(match["least"] or f"{match['sign'] or ''}{match['margin'] or 0}")
    if abs(threshold) > 1:
        raise HarnessError(f"the gate '{text}' is out of range: measures run from 0 to 1")
    return Gate(parse_measure(match["measure"].strip()), threshold, relative=not match["least"])


def check_gates(result: Result, gates: Iterable[Gate], baseline: Result | None) -> list[Finding]:
    """A failing finding for each gate that is missed, or that cannot be shown to be met."""
    misses = (_miss(result, gate, baseline) for gate in gates)
    return [Finding(gate_missed.CODE, result.system, *miss, fails=True) for miss in misses if miss]


def gated_measures(measures: Sequence[str], gates: Iterable[Gate]) -> list[str]:
    """The measures to score: those asked for, and those that the gates need."""
    return [*(measures or DEFAULT_MEASURES), *(gate.measure.name for gate in gates)]


def with_gates(report: Report, gates: Sequence[Gate], baseline: Result | None = None) -> Report:
    """Hold every row but the baseline to the gates. Passing is noted, for a CI log's sake."""
    if baseline is None and (relative := [gate for gate in gates if gate.relative]):
        raise HarnessError(f"the gate '{relative[0]}' needs a baseline; use harness compare")
    rows = []
    for row in report.results:
        held = [] if row is baseline else gates
        met = [f"'{gate}'" for gate in held if not _miss(row, gate, baseline)]
        notes = (*row.notes, f"met {listed(met, len(met))}.") if met else row.notes
        rows.append(replace(row, notes=notes).with_findings(check_gates(row, held, baseline)))
    return replace(report, results=tuple(rows))


def check_published(
    result: Result, measure: str, value: float, tolerance: float, source: str
) -> list[Finding]:
    """A figure above the published one is as suspect as one below it."""
    name = parse_measure(measure).name
    ours = _value(result, name)
    if ours is None or abs(ours - value) <= tolerance + _ROUNDING:
        return []
    message = (
        f"{ours:.4f} is {abs(ours - value):.2g} {'above' if ours > value else 'below'} the "
        f"published {value:g} ({source}), and the tolerance is {tolerance:g}."
    )
    remedy = "Check the fields, parameters and conventions against the source's."
    return [
        Finding(
            published_mismatch.CODE, result.system, message, remedy, {name: "qualified"}, fails=True
        )
    ]


def _miss(result: Result, gate: Gate, baseline: Result | None) -> tuple[str, str] | None:
    """The message and the remedy."""
    name, least, origin = gate.measure.name, gate.threshold, ""
    unchecked = f"the gate '{gate}' cannot be checked, because"
    if (value := _value(result, name)) is None:
        return f"{unchecked} {_absence(result, name)}.", ""
    if gate.relative:
        if baseline is None:
            return f"{unchecked} there is no baseline.", "Name one with --baseline."
        if (reference := _value(baseline, name)) is None:
            return f"{unchecked} for {baseline.system} {_absence(baseline, name)}.", ""
        if reason := unfair(baseline, result):
            return f"{unchecked} the baseline is {baseline.system} and {reason}.", ""
        least, origin = least + reference, f" ({baseline.system} has {reference:.4f})"
    if value >= least - _ROUNDING:
        return None
    message = f"{name} is {value:.4f}, {least - value:.2g} short of the gate '{gate}'{origin}."
    return message, ""


def _value(result: Result, measure: str) -> float | None:
    return result.figures[measure].value if measure in result.figures else None


def _absence(result: Result, measure: str) -> str:
    return f"{measure} {'is withheld' if measure in result.figures else 'was not scored'}"
