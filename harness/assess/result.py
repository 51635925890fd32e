"""One row of a table: the only place where a score becomes a figure."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from harness.assess.checks.registry import findings_for
from harness.assess.checks.ties import tie_ranges
from harness.assess.latency import Latency
from harness.assess.slices import Weight, sliced, weight_of
from harness.core.figure import Figure, Finding, TieRange
from harness.core.frozen import frozen
from harness.scoring.measures.base import Weights
from harness.scoring.query_fields import Slice
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import QueryCounts, Score

if TYPE_CHECKING:
    from harness.stats.claims import Conclusion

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


@frozen
class GateOutcome:
    gate: str
    system: str
    dataset: str
    outcome: Literal["met", "missed", "undecided"]
    reason: str = ""
    """The evidence, for a gate that is not met."""
    remedy: str = ""
    caveat: str | None = None
    """What the outcome rests on, other than the system."""
    measure: str | None = None
    baseline: str | None = None
    """The row that a relative gate was held to."""
    conclusion: "Conclusion | None" = field(default=None, repr=False, compare=False)


@frozen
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
    runs: int = field(default=0, compare=False)
    """How many times this command ran the system."""
    how_reproduced: str = field(default="", compare=False)
    """Stands for the usual words on `reproduction`, for a random or a volatile system."""
    compared_with: "Result | None" = field(default=None, repr=False, compare=False)
    """On an earlier record's row: today's, on the queries and documents that both had."""
    weight: Weight | None = None
    """What its means are weighted by, if anything."""
    slice: Slice | None = None
    """Set on each of a row's `slices`."""
    gates: tuple[GateOutcome, ...] = ()
    inputs: tuple["Result", ...] = field(default=(), repr=False, compare=False)
    """The rows of the stages that it fuses, reranks or rewrites for."""
    cost: Mapping[str, float] = field(default_factory=dict)
    """The mean for a query through its whole pipeline, in each unit that a stage reported."""
    rewrites: Mapping[str, Sequence[str]] = field(default_factory=dict, repr=False)
    """By query, the texts that a `rewrite` searched in its place."""

    @property
    def weights(self) -> Weights:
        return self.scored.weights if self.scored else None

    @cached_property
    def slices(self) -> Mapping[Slice, "Result"]:
        """The row on each slice. They follow from its figures, so none shows what it withholds."""
        scored = self.scored
        if scored is None or self.slice or not scored.slices:
            return {}
        return {
            slice_: replace(
                self,
                slice=slice_,
                queries=counts,
                figures=sliced(self.figures, scored, slice_),
                weight=weight_of(scored, scored.slices[slice_]),
            )
            for slice_, counts in scored.slice_counts.items()
        }

    def with_findings(self, findings: Iterable[Finding]) -> "Result":
        """The row with these findings, which can only lower a figure's status."""
        added = tuple(findings)
        figures = {name: _lowered(figure, name, added) for name, figure in self.figures.items()}
        return replace(self, figures=figures, findings=self.findings + added)

    def on_queries(self, queries: Collection[str], name: str | None = None) -> "Result":
        """The row on some of its queries, perhaps under another name."""
        if self.scored is None:
            return self
        name = name or self.system
        part = result_of(replace(self.scored.on_queries(queries), system=name))
        fields = ("system", "queries", "figures", "findings", "scored", "weight")
        kept = {field: getattr(part, field) for field in fields}
        # What all the queries showed stays true of some, though fewer may not prove it again.
        found = {finding.code for finding in part.findings}
        return replace(self, **kept).with_findings(
            replace(f, system=f.system and name) for f in self.findings if f.code not in found
        )


def result_of(scored: ScoredRun) -> Result:
    """Score, check, and keep the values that survive."""
    scores, ties = scored.mean_scores, tie_ranges(scored)
    figures = {m.name: _figure(scores.get(m.name), ties.get(m.name)) for m in scored.measures}
    dataset = scored.dataset.label if scored.dataset else ""
    result = Result(scored.system, "unrecorded", scored.counts, figures, (), dataset)
    result = replace(result, scored=scored, weight=weight_of(scored, scored.key.queries))
    return result.with_findings(_of_any_run(scored) if scored.repeats else findings_for(scored))


def _of_any_run(scored: ScoredRun) -> Iterable[Finding]:
    """The findings on a random system's runs, each once for all the runs that it touches alike."""
    alike: dict[object, list[Finding]] = {}
    for finding in (finding for each in scored.each_run for finding in findings_for(each)):
        alike.setdefault((finding.code, *finding.effects.items()), []).append(finding)
    for first, *others in alike.values():
        # A message may quote one run's figure, which is not the mean that the table shows.
        of_all = [other.message for other in others].count(first.message) >= len(scored.repeats)
        yield first if of_all else replace(first, message=f"in one of its runs, {first.message}")


def _figure(score: Score | None, ties: TieRange | None) -> Figure:
    if score is None:
        return Figure("withheld")
    return Figure(
        "reported", score.value, score.interval, per_query=score.per_query, tie_range=ties
    )


def _lowered(figure: Figure, measure: str, findings: Iterable[Finding]) -> Figure:
    for finding in findings:
        if effect := finding.effects.get(measure):
            figure = figure.lowered(effect, finding.code)
    return figure
