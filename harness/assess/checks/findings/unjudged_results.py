"""Much of a system's top k is unjudged, and is scored as not relevant.

That is unfair to a system that finds what the key's contributors did not. The finding is raised
when more than a fifth of the results down to the cutoff are unjudged. Some measures weigh the first
ranks most, so it looks no deeper than rank 20 for nDCG, or rank 10 for RR and the like.

The message gives the figure with all of those results at the key's best grade. For P@k and the like
that is an upper bound. For nDCG it is not, because a new relevant document also raises the ideal.

It does not apply to recall, AP and other measures that count all relevant documents. On a key that
lists only relevant documents, it appears only if one of the runs evidently fed the pool. It does
not appear on a key made without any system, or on a circular one, which has already qualified these
figures.

Verdicts and gates allow for unjudged results, however few. `harness settle` decides them with a few
dozen grades. For exact figures, add the system's results to the key with `harness pool`, which
keeps every judgment already made, and judge them all with `harness judge`.

Effect on a figure: qualified.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from harness.assess.checks.inference.family import is_circular
from harness.assess.checks.judged import (
    if_unjudged_were_relevant,
    reads_relevance,
    shows_unjudged,
    top_slots,
)
from harness.assess.checks.remedies import command, top_up_command
from harness.core.figure import Finding, Status
from harness.core.words import listed
from harness.scoring.measures.base import Measure
from harness.scoring.scored_run import ScoredRun

CODE = "unjudged-results"
ON_DIFFERENCE = "range"
QUOTES_VALUES = True
MOST_UNJUDGED = 0.2
DECIDING_RANKS = {"ideal": 20, "returned": 10}
"""Of a measure that sees order, by what it needs from the key."""


def check(scored: ScoredRun) -> Iterator[Finding]:
    depths = {m: depth for m in scored.measures if (depth := _deciding_depth(m))}
    key = scored.key
    if not depths or is_circular(key) or not shows_unjudged(key):
        return
    slots = top_slots(scored, max(depths.values()))
    if key.implied is not None:
        slots = slots.update(key.implied, on=["query", "doc"])
    if scored.corrected and key.check:
        # The check stands in for the grades of the key's open pairs.
        slots = slots.update(key.check.table.select("query", "doc", grade=0), on=["query", "doc"])
    if scored.scope is not None:
        slots = slots.filter(pl.col("doc").is_in(list(scored.scope)))
    ranks, unjudged = slots["rank"].to_numpy(), slots["grade"].is_null().to_numpy()
    shares = {d: unjudged[ranks <= d].sum() / max(np.sum(ranks <= d), 1) for d in depths.values()}
    clauses: dict[Measure, str] = {}
    for depth in sorted(depth for depth, share in shares.items() if share > MOST_UNJUDGED):
        measures = [measure for measure in depths if depths[measure] == depth]
        best = if_unjudged_were_relevant(scored, slots.filter(ranks <= depth), measures)
        clauses |= {m: text for m in measures if (text := _clause(scored, m, best[m.name].value))}
    if clauses:
        depth = max(depths[measure] for measure in clauses)
        message = f"{shares[depth]:.0%} of the top {depth} is unjudged"
        if key.implied is not None:
            message = f"the key lists only a pool's relevant documents, so up to {message}"
        message += f", so {listed(clauses.values())}."
        effects: dict[str, Status] = {measure.name: "qualified" for measure in clauses}
        yield Finding(CODE, scored.system, message, effects=effects, size=shares[depth])


def remedy(runs: Sequence[ScoredRun], measures: Sequence[Measure]) -> str:
    way = top_up_command(runs, max(map(_deciding_depth, measures))) or command("explain", CODE)
    return f"To have them judged: {way}"


def _deciding_depth(measure: Measure) -> int:
    """0 for a measure that this finding is not about."""
    if measure.needs not in DECIDING_RANKS or measure.judged_only or not reads_relevance(measure):
        return 0
    if not measure.sees_order:
        return measure.cutoff or 0
    most = DECIDING_RANKS[measure.needs]
    return min(measure.cutoff or most, most)


def _clause(scored: ScoredRun, measure: Measure, if_relevant: float) -> str | None:
    now, then = (f"{v:.4f}" for v in (scored.scores.by_measure[measure.name].value, if_relevant))
    if measure.needs == "returned" and now == then:
        return None
    if measure.needs == "returned" and measure.cutoff == _deciding_depth(measure):
        return f"{measure.name} could be {now} to {then}"
    return f"{measure.name} may move (to {then} if all of those are relevant)"
