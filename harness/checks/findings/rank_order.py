"""A run file's rank column contradicts its scores.

Like trec_eval, harness orders a run by score and ignores the rank column. If the ranks are the
order that you meant, the figures are for another ranking. The usual causes are a reranker that kept
the first stage's scores, and a distance, for which lower is better.

Write scores that fall as the rank rises; the negated rank will do. If the scores are right, nothing
needs to change.
"""

from collections.abc import Iterator

from harness.checks.remedies import command
from harness.core.figure import Finding
from harness.core.words import count
from harness.scoring.scored_run import ScoredRun

CODE = "rank-order"


def check(scored: ScoredRun) -> Iterator[Finding]:
    if conflicts := scored.run.rank_conflicts:
        message = (
            f"the rank column contradicts the scores in "
            f"{count(conflicts, 'query')}; the scores decide the order, as in trec_eval."
        )
        remedy = f"If the ranks are the order that you meant: {command('explain', CODE)}"
        yield Finding(CODE, scored.system, message, remedy)
