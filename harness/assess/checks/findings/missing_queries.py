"""A run file lacks more than a tenth of the key's queries.

Each missing query counts as zero, as in `trec_eval -c`. If the run was cut off, that makes the
figures too low, and a file cannot show whether it was. The message gives the figures for the
queries that the run has. A verdict or a gate must hold whatever the run would have scored on the
rest.

Make the run again in full. If the system really has no result for those queries, let harness run
it from a config. It then knows what was asked, and reports the zeros plainly.

The finding also appears if the run spells even one query differently from the key: `02` for `2`, or
a text with other capitals or punctuation. The message then shows both forms.

Effect on a figure: qualified.
"""

import re
from collections.abc import Iterator

from harness.assess.checks.judged import figures_on, reads_relevance
from harness.assess.checks.remedies import command
from harness.core.figure import Finding, effects_on
from harness.core.words import listed, words_of
from harness.scoring.scored_run import ScoredRun

CODE = "missing-queries"
ON_DIFFERENCE = "range"
QUOTES_VALUES = True
MOST_MISSING = 0.1


def check(scored: ScoredRun) -> Iterator[Finding]:
    counts = scored.scores.counts
    missing = counts.missing_from_run
    if scored.was_asked or not missing:
        return
    twin = _respelled(scored)
    if not twin and missing <= max(1, MOST_MISSING * counts.scored):
        return
    message = f"the run lacks {missing:,} of the key's {counts.scored:,} queries, counted as zero"
    others = figures_on(scored, scored.run.queries)
    message += f"; on the others, {listed(others)}." if others else "."
    remedy = f"If the run was cut off, make it again: {command('explain', CODE)}"
    if twin:
        message += f" It has {twin[0]!r} where the key has {twin[1]!r}."
        remedy = f"Write each query in the same way in both: {command('explain', CODE)}"
    effects = effects_on(m for m in scored.measures if reads_relevance(m))
    yield Finding(CODE, scored.system, message, remedy, effects, size=missing)


def _respelled(scored: ScoredRun) -> tuple[str, str] | None:
    """A query that only the run has, and one that only the key has, which say the same."""
    ran, judged = scored.run.all_queries, set(scored.key.queries)
    spare = {_plain(query): query for query in sorted(ran - judged)}
    twins = ((spare[_plain(q)], q) for q in sorted(judged - ran) if _plain(q) in spare)
    return next(twins, None)


def _plain(query: str) -> str:
    return " ".join(words_of(re.sub(r"(?<!\d)0+(?=\d)|(?<=\d)\.0$", "", query)))
