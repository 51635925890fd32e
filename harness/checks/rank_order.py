"""A run file's rank column contradicts its scores.

Like trec_eval, harness orders a run by score and ignores the rank column. If the ranks are the
order that you meant, the figures are for another ranking. The usual causes are a reranker that kept
the first stage's scores, and a distance, for which lower is better.

Write scores that fall as the rank rises; the negated rank will do. If the scores are right, nothing
needs to change.
"""

from collections.abc import Iterator

from harness.checks.remedies import command
from harness.checks.subject import Subject
from harness.core.figure import Finding
from harness.core.words import count

CODE = "rank-order"


def check(subject: Subject) -> Iterator[Finding]:
    if conflicts := subject.run.rank_conflicts:
        message = (
            f"the rank column contradicts the scores in "
            f"{count(conflicts, 'query')}; the scores decide the order, as in trec_eval."
        )
        remedy = f"If the ranks are the order that you meant: {command('explain', CODE)}"
        yield Finding(CODE, subject.system, message, remedy)
