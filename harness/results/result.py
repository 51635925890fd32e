"""One row of a table: the only place where a score becomes a figure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from harness.checks.registry import findings_for
from harness.core.figure import Figure, Finding, Status
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import QueryCounts, Score

Reproduction = Literal[
    "unrecorded",
    "missing",
    "differs",
    "recorded",
    "unchecked",
    "identical",
    "within-noise",
    "rescored",
]


@dataclass(frozen=True)
class Latency:
    median_ms: float
    p95_ms: float


@dataclass(frozen=True)
class Result:
    system: str
    reproduction: Reproduction
    queries: QueryCounts
    figures: Mapping[str, Figure]
    findings: tuple[Finding, ...] = ()
    dataset: str = ""
    notes: tuple[str, ...] = ()
    """Brief facts that change no status, such as what changed since the last record."""
    latency: Latency | None = None
    record: str | None = None
    """The record's path in the workspace."""
    run_sha256: str | None = None
    scored: ScoredRun | None = field(default=None, repr=False, compare=False)
    """For reports that look into queries. None when the run itself is not evidence."""

    def with_findings(self, findings: Iterable[Finding]) -> "Result":
        """A finding can only lower a figure's status."""
        added = tuple(findings)
        figures = {name: _lowered(figure, name, added) for name, figure in self.figures.items()}
        return replace(self, figures=figures, findings=self.findings + added)


def result_of(scored: ScoredRun, reproduction: Reproduction = "unrecorded") -> Result:
    """Score, check, and keep the values that survive."""
    scores = scored.scores
    figures = {m.name: _figure(scores.by_measure.get(m.name)) for m in scored.measures}
    dataset = scored.dataset.label if scored.dataset else ""
    result = Result(scored.system, reproduction, scores.counts, figures, (), dataset)
    return replace(result, scored=scored).with_findings(findings_for(scored))


def _figure(score: Score | None) -> Figure:
    if score is None:
        return Figure("withheld")
    return Figure("reported", score.value, score.interval, per_query=score.per_query)


def _lowered(figure: Figure, measure: str, findings: Iterable[Finding]) -> Figure:
    order: tuple[Status, ...] = ("reported", "qualified", "withheld")
    for finding in findings:
        if effect := finding.effects.get(measure):
            codes = tuple(dict.fromkeys((*figure.findings, finding.code)))
            figure = replace(
                figure, status=max(figure.status, effect, key=order.index), findings=codes
            )
    return figure
