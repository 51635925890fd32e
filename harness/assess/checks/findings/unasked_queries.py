"""The key judges queries that the queries file lacks.

The system was never asked them, but each counts as zero, as in `trec_eval -c`. The message gives
the figures for the queries that were asked. A query that was asked and got no result is a true
zero, and is counted as missing from the run instead.

Add the queries to the queries file, or score only those that it has:

```yaml
qrels: {path: my.qrels, only_asked: true}
```

Effect on a figure: qualified.
"""

from collections.abc import Iterator

from harness.assess.checks.judged import figures_on, reads_relevance
from harness.assess.checks.remedies import key_setting
from harness.core.figure import Finding, effects_on
from harness.core.words import listed
from harness.scoring.scored_run import ScoredRun

CODE = "unasked-queries"
ON_DIFFERENCE = "none"
QUOTES_VALUES = True


def check(scored: ScoredRun) -> Iterator[Finding]:
    if not (unasked := scored.unasked):
        return
    message = (
        f"the queries file lacks {len(unasked):,} of the key's {len(scored.key.queries):,} "
        f"queries ({listed(map(repr, unasked), 3)}), which were never asked and count as zero"
    )
    asked = figures_on(scored, set(scored.key.queries).difference(unasked))
    message += f"; on those that were asked, {listed(asked)}." if asked else "."
    remedy = f"To score only those, give the config {key_setting(scored, 'only_asked: true')}"
    effects = effects_on(m for m in scored.measures if reads_relevance(m))
    yield Finding(CODE, scored.system, message, remedy, effects)
