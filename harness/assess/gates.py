"""Figures held to a threshold, to a baseline, or to a published value."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.assess.checks.findings import gate_missed, published_mismatch
from harness.assess.checks.remedies import queries_command
from harness.assess.comparisons import no_verdict, query_differences
from harness.assess.doubts import explained
from harness.assess.fairness import unfair
from harness.assess.latency import LatencyGate
from harness.assess.quantity import Quantity
from harness.assess.report import ComparisonOptions, Report
from harness.assess.result import GateOutcome, Result
from harness.core.errors import HarnessError, nearest
from harness.core.figure import Finding
from harness.core.frozen import frozen
from harness.core.words import count, listed, printed
from harness.scoring.measures import DEFAULT_MEASURES, Measure, parse_measure
from harness.scoring.query_fields import Slice
from harness.stats.claims import ROUNDING, Claim, conclude

_NO_BASELINE = "there is no baseline"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?"
_GATE = re.compile(
    rf"(?P<measure>[^<>\[]+)(?:\[(?P<field>[^=]+)=(?P<value>.+)\]\s*)?>=\s*"
    rf"(?:(?P<least>{_NUMBER})|baseline\s*(?:(?P<sign>[+-])\s*(?P<margin>{_NUMBER}))?)",
    re.IGNORECASE,
)


@frozen
class FigureGate:
    measure: Measure
    threshold: float
    relative: bool = False
    """Whether the threshold is added to the baseline's figure."""
    slice: Slice | None = None

    @property
    def figure(self) -> str:
        return f"{self.measure.name}[{self.slice}]" if self.slice else self.measure.name

    def __str__(self) -> str:
        if not self.relative:
            return f"{self.figure} >= {self.threshold:.12g}"
        margin = f" {'-' if self.threshold < 0 else '+'} {abs(self.threshold):.12g}"
        return f"{self.figure} >= baseline{margin if self.threshold else ''}"


class NoBaseline(Exception):
    """Why a row has no baseline, as the rest of a sentence that starts with the row's name."""

    def __init__(self, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.remedy = remedy


Gate = FigureGate | LatencyGate


def parse_gate(text: str) -> Gate:
    if latency := LatencyGate.parse(text):
        return latency
    match = _GATE.fullmatch(text.strip())
    if match is None:
        raise HarnessError(
            f"cannot read the gate '{text}'; "
            "write 'nDCG@10 >= 0.70', 'nDCG@10 >= baseline - 0.01', "
            "'nDCG@10[tenant=acme] >= 0.70', 'p95_ms <= 100' or 'median_ms <= baseline * 1.2', "
            "in quotes"
        )
    threshold = float(match["least"] or f"{match['sign'] or ''}{match['margin'] or 0}")
    measure = parse_measure(match["measure"].strip())
    if abs(threshold) > measure.highest:
        span = f"{measure.name} runs from 0 to {measure.highest:g}"
        raise HarnessError(f"the gate '{text}' is out of range: {span}")
    slice_ = Slice(match["field"].strip(), match["value"].strip()) if match["field"] else None
    return FigureGate(measure, threshold, not match["least"], slice_)


def measures_of(gates: Iterable[Gate]) -> list[str]:
    return [gate.measure.name for gate in gates if isinstance(gate, FigureGate)]


def gated_measures(measures: Sequence[str], gates: Iterable[Gate]) -> list[str]:
    """The measures to score: those asked for, and those that the gates need."""
    needed = measures_of(gates)
    return [*(measures or DEFAULT_MEASURES), *needed] if needed else list(measures)


def gated_slices(fields: Sequence[str], gates: Iterable[Gate]) -> list[str]:
    """The fields to slice by: those asked for, and those that the gates name."""
    return [*fields, *(g.slice.field for g in gates if isinstance(g, FigureGate) and g.slice)]


def with_gates(report: Report, gates: Sequence[Gate], baseline: Result | None = None) -> Report:
    """Hold every row but the baseline to the gates."""
    if baseline is None and (relative := [gate for gate in gates if gate.relative]):
        raise HarnessError(f"the gate '{relative[0]}' needs a baseline; use harness compare")
    rows = (
        r if r is baseline else gated(r, gates, baseline, report.options) for r in report.results
    )
    return replace(report, results=tuple(rows))


def gated(
    row: Result,
    gates: Sequence[Gate],
    baseline: Result | NoBaseline | None,
    options: ComparisonOptions,
    paired: Result | None = None,
) -> Result:
    """The row with each gate's outcome, and a failing finding for each gate that is not met.

    `paired` is the row on the baseline's queries, where those are fewer.
    """
    outcomes = [
        _outcome((gate.relative and paired) or row, gate, baseline, options)
        if isinstance(gate, FigureGate)
        else _latency_outcome(row, gate, baseline)
        for gate in dict.fromkeys(gates)
    ]
    return with_outcomes(row, outcomes)


def with_outcomes(row: Result, outcomes: Sequence[GateOutcome]) -> Result:
    return replace(row, gates=(*row.gates, *outcomes)).with_findings(
        Finding(gate_missed.CODE, row.system, each.reason, each.remedy, fails=True)
        for each in outcomes
        if each.outcome != "met"
    )


def check_published(
    result: Result, measure: str, value: float, tolerance: float, source: str
) -> list[Finding]:
    """A finding if the figure is off its published value. A higher one is as suspect."""
    name = parse_measure(measure).name
    ours = _value(result, name)
    if ours is None or abs(ours - value) <= tolerance + ROUNDING:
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


def _outcome(
    row: Result, gate: FigureGate, baseline: Result | NoBaseline | None, options: ComparisonOptions
) -> GateOutcome:
    name, found = gate.measure.name, GateOutcome(str(gate), row.system, row.dataset, "undecided")
    if isinstance(baseline, NoBaseline):
        if gate.relative:
            reason = f"the gate '{gate}' cannot be checked, because {row.system} {baseline}."
            return replace(found, reason=reason, remedy=baseline.remedy)
        baseline = None
    known = [s.value for s in row.slices if gate.slice and s.field == gate.slice.field]
    if gate.slice:
        row, baseline = _on(row, gate.slice), baseline and _on(baseline, gate.slice)
    if why := _unchecked(row, gate, baseline, known):
        remedy = "Name one with --baseline." if why == _NO_BASELINE else ""
        reason = f"the gate '{gate}' cannot be checked, because {why}{'.' * (why[-1] != '?')}"
        return replace(found, reason=reason, remedy=remedy)
    against = baseline if gate.relative else None
    quantity = Quantity(row, name, against, options)
    estimate = quantity.on_these_queries
    (conclusion,) = conclude([Claim(estimate, gate.threshold)])
    said = explained(conclusion, [quantity], str(gate))
    found = replace(found, measure=name, conclusion=conclusion)
    found = replace(found, baseline=against.system) if against else found
    if conclusion.outcome == "holds":
        return replace(found, outcome="met", caveat=said.caveat or quantity.sampled)
    reference = _value(against, name) if against else None
    origin = f" ({against.system} has {printed(reference or 0)})" if against else ""
    stated = f"{gate.figure} is {printed(_value(row, name) or 0)}"
    if conclusion.outcome == "undecided":
        origin += f", where {quantity.sampled}" if quantity.sampled else ""
        low, high = (f"{end:{'+' if against else ''}.4f}" for end in estimate.interval)
        span = f"{'the difference' if against else 'it'} could be {low} to {high}"
        reason = f"the gate '{gate}' is undecided: {stated}{origin}, {span}, and {said.caveat}."
        return replace(found, reason=reason, remedy=said.remedy or "", caveat=said.caveat)
    short = f"{gap:.2g}" if (gap := gate.threshold - estimate.value) < 10 else f"{gap:,.0f}"
    reason = f"{stated}, {short} short of the gate '{gate}'{origin}."
    if quantity.sampled:
        reason = (
            f"{stated}{origin} with unjudged results as zero. "
            f"Where {quantity.sampled}, it is about {short} short of the gate '{gate}'."
        )
    remedy = _losses(row, baseline, name, options.baseline) if baseline else ""
    return replace(found, outcome="missed", reason=reason, remedy=remedy, caveat=said.caveat)


def _latency_outcome(
    row: Result, gate: LatencyGate, baseline: Result | NoBaseline | None
) -> GateOutcome:
    found = GateOutcome(str(gate), row.system, row.dataset, "undecided")
    unchecked = f"the gate '{gate}' cannot be checked, because"
    if gate.relative and not isinstance(baseline, Result):
        absent = baseline or NoBaseline("has no baseline", "Name one with --baseline.")
        return replace(found, reason=f"{unchecked} {row.system} {absent}.", remedy=absent.remedy)
    against = baseline if gate.relative and isinstance(baseline, Result) else None
    for each in filter(None, (row, against)):
        if not each.latency or each.latency.recorded == "elsewhere":
            why = "was timed on another kind of machine" if each.latency else "was not timed"
            remedy = "Run each system in this one `harness eval`. A run file is never timed."
            return replace(found, reason=f"{unchecked} {each.system} {why}.", remedy=remedy)
    assert row.latency
    theirs = against.latency if against else None
    (least, most), limits = gate.span(row.latency), gate.limits(theirs)
    old = [r.system for r in (row, against) if r and r.latency and r.latency.recorded]
    caveat = f"the time of {listed(old)} is from a record" if old else None
    if most <= limits[0]:
        return replace(found, outcome="met", caveat=caveat)
    origin = f" ({against.system} has {gate.span(theirs)[0]:,.1f})" if against and theirs else ""
    stated = f"{gate.name} is {least:,.1f}"
    if least > limits[1]:
        reason = f"{stated}, {least - limits[1]:,.1f} over the gate '{gate}'{origin}."
        return replace(found, outcome="missed", reason=reason, caveat=caveat)
    batch = max(each.batch for each in (row.latency, theirs) if each)
    caveat = f"a stage ran {batch:,} queries together, and one alone may take longer than its share"
    reason = f"the gate '{gate}' is undecided: {stated}{origin}, but {caveat}."
    remedy = "Have it answer one query at a time, as with `batch_size: 1`."
    return replace(found, reason=reason, remedy=remedy, caveat=caveat)


def _unchecked(
    row: Result, gate: FigureGate, baseline: Result | None, slices: list[str]
) -> str | None:
    """Why there is nothing to hold to the gate, if so. `slices` are the values of its field."""
    name = gate.measure.name
    if gate.slice and slices and gate.slice.value not in slices:
        return f"no query has {gate.slice}; {nearest(gate.slice.value, slices)}"
    if _value(row, name) is None:
        return _absence(row, name)
    if not gate.relative:
        return None
    if baseline is None:
        return _NO_BASELINE
    if _value(baseline, name) is None:
        return f"for {baseline.system} {_absence(baseline, name)}"
    return (why := unfair(baseline, row)) and f"the baseline is {baseline.system} and {why}"


def _on(result: Result, slice_: Slice) -> Result:
    """The row on a slice. One that lacks the slice keeps only what it withholds."""
    withheld = {name: f for name, f in result.figures.items() if f.status == "withheld"}
    return result.slices.get(slice_) or replace(result, figures=withheld)


def _losses(result: Result, baseline: Result, measure: str, flag: str | None) -> str:
    """The queries that lost most, and the command that shows them all."""
    ours, theirs = result.scored, baseline.scored
    if not (ours and theirs and ours.argument) or no_verdict(baseline, result, measure):
        return ""
    moves = query_differences(baseline, result, measure)
    if not (lost := sorted((query for query in moves if moves[query] < 0), key=moves.__getitem__)):
        return ""
    rows = (flag or baseline.system, result.system) if result.record else ()
    most = f"{count(len(lost), 'query')} lost, most of all {listed(map(repr, lost[:3]))}"
    return f"{most}. To see them:\n{queries_command(theirs, ours, measure, rows)}"


def _value(result: Result, measure: str) -> float | None:
    return result.figures[measure].value if measure in result.figures else None


def _absence(result: Result, measure: str) -> str:
    return f"{measure} {'is withheld' if measure in result.figures else 'was not scored'}"
