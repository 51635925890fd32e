"""Much of a system's top k was never judged, and is scored as if it were not relevant.

That is unfair to a system that finds what the key's contributors did not. The finding is raised
when more than a fifth of the results down to a measure's cutoff are unjudged. It gives the figure
twice: with none of those results relevant, and with all of them at the key's best grade.

It is for measures that have a cutoff and do not count all relevant documents, and for keys that
record non-relevant judgments. A key that lists only relevant documents by design stays quiet,
as does a circular one, which has already qualified these figures.

Add the system's results to the key with `harness pool`, which keeps every judgment already made,
and judge them with `harness judge`.
"""

from collections.abc import Iterator

import polars as pl

from harness.checks.inference.family import is_circular
from harness.checks.judged import (
    if_unjudged_were_relevant,
    lists_non_relevant,
    reads_relevance,
    top_slots,
)
from harness.checks.ranges import ranges
from harness.checks.remedies import command, top_up_command
from harness.core.figure import Finding, Status
from harness.core.words import listed
from harness.scoring.scored_run import ScoredRun

CODE = "unjudged-results"
QUOTES_VALUES = True
MOST_UNJUDGED = 0.2


def check(scored: ScoredRun) -> Iterator[Finding]:
    cutoffs = {
        measure: measure.depth
        for measure in scored.measures
        if measure.depth and measure.needs != "relevant" and reads_relevance(measure)
    }
    key = scored.key
    if not cutoffs or key.sample is not None or is_circular(key) or not lists_non_relevant(key):
        return
    slots = top_slots(scored, max(cutoffs.values()))
    if scored.scope is not None:
        slots = slots.filter(pl.col("doc").is_in(list(scored.scope)))
    shares = {cutoff: _unjudged_share(slots, cutoff) for cutoff in cutoffs.values()}
    spans: dict[str, str] = {}
    for cutoff in sorted(cutoff for cutoff, share in shares.items() if share > MOST_UNJUDGED):
        measures = [measure for measure in cutoffs if measure.cutoff == cutoff]
        best = if_unjudged_were_relevant(scored, slots.filter(pl.col("rank") <= cutoff), measures)
        spans |= ranges(scored.scores.by_measure, best)
    if spans:
        depth = max(cutoff for measure, cutoff in cutoffs.items() if measure.name in spans)
        message = (
            f"{shares[depth]:.0%} of the top {depth} is unjudged, so {listed(spans.values())}."
        )
        effects: dict[str, Status] = dict.fromkeys(spans, "qualified")
        way = top_up_command(scored, depth) or command("explain", CODE)
        yield Finding(CODE, scored.system, message, f"To have them judged: {way}", effects)


def _unjudged_share(slots: pl.DataFrame, cutoff: int) -> float:
    grades = slots.filter(pl.col("rank") <= cutoff)["grade"]
    return grades.null_count() / max(len(grades), 1)
