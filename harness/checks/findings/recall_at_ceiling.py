"""Recall has not one miss in 30 queries or more, on a key of unknown origin.

A very good system looks like this. So does a key made by judging that system's own results, and
here the files cannot tell which it is. The value is shown, qualified.

Say where the key came from. If its documents were not taken from a search system's results, write
`qrels: {path: my.qrels, lineage: independent}` in the config, or put `{"origin": "independent"}` in
`my.qrels.lineage.json` beside the key. Otherwise name the systems behind it:
`lineage: {contributors: [{name: bm25, depth: 10}]}`.

A perfect score on a smaller set, or on a key that is known to be independent, is simply reported.
"""

from collections.abc import Iterator

import polars as pl

from harness.checks.remedies import command
from harness.core.figure import Finding, Status
from harness.core.words import count
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun

CODE = "recall-at-ceiling"
FEWEST_QUERIES = 30
# For a measure with no cutoff. To find everything further down is no feat, and so no sign.
DEEPEST_RANK = 100


def check(scored: ScoredRun) -> Iterator[Finding]:
    counts = scored.scores.counts
    queries = counts.scored - counts.without_relevant
    if scored.key.lineage.origin != "unknown" or queries < FEWEST_QUERIES:
        return
    perfect = [m for m in scored.measures if m.needs == "relevant" and _no_miss(scored, m)]
    if perfect:
        effects: dict[str, Status] = {measure.name: "qualified" for measure in perfect}
        message = (
            f"not one relevant document is missed in {count(queries, 'query')}, "
            "which is also how a key made from the system's own results looks."
        )
        remedy = f"Declare where the key came from: {command('explain', CODE)}"
        yield Finding(CODE, scored.system, message, remedy, effects)


def _no_miss(scored: ScoredRun, measure: Measure) -> bool:
    relevant = pl.col("grade") >= measure.lowest_grade(scored.relevance_level)
    found = scored.hits.filter(relevant, pl.col("rank") <= (measure.cutoff or DEEPEST_RANK))
    return 0 < found.height == scored.key.table.select(relevant.sum()).item()
