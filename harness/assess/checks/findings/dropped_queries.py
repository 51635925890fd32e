"""Queries fell out of the key because nothing relevant was found for them.

Those are the queries on which the system did worst, so a mean over the rest is too high, even for
precision. The message counts them. If the key was built from this system, it also gives P@k and the
like with those queries as zero.

Keep them in the key: remove `drop_empty` from its recipe, or add their non-relevant judgments to
its file.

An honest key may cover only some of a run's queries. So a key that harness did not build gets this
finding only if it is circular.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

from harness.assess.checks.findings.circular_key import is_behind_key
from harness.assess.checks.inference.family import is_circular
from harness.assess.checks.judged import reads_relevance
from harness.assess.checks.remedies import command
from harness.core.figure import Finding, effects_on
from harness.core.words import count, listed
from harness.scoring.scored_run import ScoredRun

CODE = "dropped-queries"
ON_DIFFERENCE = "caveat: the hardest queries fell out of the key"
QUOTES_VALUES = True


def check(scored: ScoredRun) -> Iterator[Finding]:
    lineage, scores = scored.key.lineage, scored.scores
    dropped = len(lineage.dropped_queries)
    if not dropped and lineage.declared and is_circular(scored.key):
        dropped = scores.counts.not_in_key
    if not dropped:
        return
    kept = scores.counts.scored
    measures = list(filter(reads_relevance, scored.measures))
    included = [
        f"{m.name} is {scores.by_measure[m.name].value * kept / (kept + dropped):.4f}"
        for m in measures
        if m.needs == "returned" and not scored.weighting and _chose_them(scored)
    ]
    message = (
        f"{dropped:,} of {count(kept + dropped, 'query')} fell out of the key "
        "for want of a relevant result"
    )
    if included:
        message += f"; with {'it' if dropped == 1 else 'them'} counted as zero, {listed(included)}"
    remedy = f"Keep every query in the key: {command('explain', CODE)}"
    system = scored.system if included else None
    yield Finding(CODE, system, f"{message}.", remedy, effects_on(measures))


def _chose_them(scored: ScoredRun) -> bool:
    """Another system's results for those queries were never judged, so zero would be a guess."""
    return is_behind_key(scored, scored.key.lineage.depth)
