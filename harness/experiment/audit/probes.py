"""Probes make a run worse on purpose, to see whether each measure responds."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Literal

import polars as pl

from harness.assess.checks.judged import reads_relevance
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.run import Run
from harness.experiment.audit.floors import random_lists
from harness.experiment.audit.probe_scorer import ProbeScorer, scores_of
from harness.scoring.measures import Measure
from harness.scoring.scores import Score
from harness.stats.claims import ROUNDING

Outcome = Literal["responds", "insensitive", "not-expected", "untested"]
# On fewer, a measure may stand still by chance.
FEWEST_QUERIES = 5
USUAL_CUTOFF = 10


@frozen
class Probe:
    name: str
    done: str
    """What happened to the run, as a message says it."""
    change: Callable[[ProbeScorer], Run]
    concerns: Callable[[Measure], bool] = lambda measure: True
    always_worse: bool = False
    """The probe leaves nothing of the run, so a measure has no excuse for standing still."""


def drop_relevant(scorer: ProbeScorer) -> Run:
    """Take out the first, third, fifth... relevant result of each query."""
    hits, pair = scorer.run.table, ["query", "doc"]
    relevant = hits.join(scorer.relevant, on=pair, how="semi", maintain_order="left")
    dropped = relevant.filter(pl.int_range(pl.len()).over("query") % 2 == 0)
    kept = hits.join(dropped, on=pair, how="anti", maintain_order="left")
    return Run.in_order(kept)


def reverse(scorer: ProbeScorer) -> Run:
    """Reverse the top, no deeper than any cutoff, so that each measure sees the same documents."""
    cutoffs = (m.cutoff for m in scorer.scored.measures if m.cutoff and m.cutoff > 1)
    depth, rank = min(cutoffs, default=USUAL_CUTOFF), pl.col("rank").cast(pl.Int64)
    place = pl.when(rank <= depth).then(-rank).otherwise(rank)
    return Run.in_order(scorer.run.table.sort("query", place))


PROBES = (
    Probe("drop-relevant", "half of the relevant results were dropped", drop_relevant),
    Probe("random", "the results were replaced with random ones", random_lists, always_worse=True),
    Probe("reverse", "the order was reversed", reverse, lambda measure: measure.sees_order),
)


@frozen
class Response:
    probe: str
    measure: str
    outcome: Outcome
    queries: int
    """How many were compared: those with a relevant document both before and after."""
    change: float | None
    """None for a withheld measure, whose value it could give away."""


def responses(scorer: ProbeScorer, probe: Probe, withheld: Collection[str]) -> Iterator[Response]:
    scored, run = scorer.scored, probe.change(scorer)
    key = scorer.key_for(run)
    own = [scored.scores.by_measure, scores_of(scored, run, key)]
    # Both runs on all the judgments of both keys show whether the probe did any harm.
    known = Key(pl.concat([scored.key.table, key.table]).unique(["query", "doc"], keep="first"))
    fair = [scores_of(scored, r, known) for r in (scored.run, run)] if scorer.rebuilds else own
    for measure in scored.measures:
        if measure.name not in own[0] or measure.name not in own[1]:
            continue
        grade = measure.lowest_grade(scored.relevance_level)
        queries = sorted(_answerable(scored.key, grade) & _answerable(key, grade))
        before, after = (_values(scores, measure, queries) for scores in own)
        was, became = (_values(scores, measure, queries) for scores in fair)
        harmed = sum(before) > 0 if probe.always_worse else sum(became) < sum(was) - ROUNDING
        moved = any(abs(a - b) > ROUNDING for a, b in zip(before, after, strict=True))
        outcome = _outcome(probe, measure, moved, harmed and len(queries) >= FEWEST_QUERIES)
        change = None
        if before and measure.name not in withheld:
            old, new = (scorer.figure_on(queries, measure, scores[measure.name]) for scores in own)
            change = new - old
        yield Response(probe.name, measure.name, outcome, len(queries), change)


def _outcome(probe: Probe, measure: Measure, moved: bool, should_move: bool) -> Outcome:
    if not (probe.concerns(measure) and reads_relevance(measure) and measure.rates_quality):
        return "not-expected"
    if moved:
        return "responds"
    return "insensitive" if should_move else "untested"


def _values(scores: Mapping[str, Score], measure: Measure, queries: Sequence[str]) -> list[float]:
    score = scores[measure.name]
    if score.per_query is None:
        return [score.value]
    return [score.per_query.get(query, 0.0) for query in queries]


def _answerable(key: Key, grade: int) -> set[str]:
    return set(key.table.filter(pl.col("grade") >= grade)["query"])
