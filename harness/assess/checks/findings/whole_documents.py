"""A measure counts whole documents, though the key judges passages.

`Success`, `RR`, `nDCG` and the other usual measures credit a chunk from anywhere in a document that
holds the answer. With a few long documents they are near 1, whatever the chunks say. They are
qualified when the credited chunk misses the answer in at least 5% of the queries.

Use `SpanSuccess@k` for whether a chunk touches the answer, `SpanRR@k` for the rank of the first
that does, and `SpanComplete@k` for whether all of the answer is there.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

import polars as pl

from harness.assess.checks.judged import reads_relevance
from harness.core.figure import Finding, Status
from harness.scoring.coverage import hits_read, touching
from harness.scoring.scored_run import ScoredRun

CODE = "whole-documents"
ON_DIFFERENCE = "caveat: it counts whole documents, and not the passages that answer"
LEAST_SHARE = 0.05
_USUAL_CUTOFF = 10


def check(scored: ScoredRun) -> Iterator[Finding]:
    hits, passages, level = scored.run.passages, scored.key.passages, scored.relevance_level
    measures = [m for m in scored.measures if reads_relevance(m) and not m.reads_passages]
    if hits is None or not (passages and measures) or hits["end"].has_nulls():
        return
    cutoffs, queries = [m.cutoff or _USUAL_CUTOFF for m in measures], len(scored.key.queries)
    credited = scored.hits.filter(pl.col("grade") >= level, pl.col("rank") <= max(cutoffs))
    best = hits.unique(["query", "doc"], keep="first").join(credited, ["query", "doc"], "semi")
    earned = touching(best, passages, level)["query"].n_unique()
    if credited["query"].n_unique() - earned < LEAST_SHARE * queries:
        return
    k = min(cutoffs)
    touched = touching(hits_read(hits, k, None, scored.scope), passages, level)["query"].n_unique()
    message = (
        "a chunk from anywhere in the answer's document counts as found; "
        f"the top {k:,} chunks touch the answer itself in {touched / queries:.0%} of the queries."
    )
    remedy = f"Score the chunks themselves: -m SpanSuccess@{k} -m SpanRR@{k} -m SpanComplete@{k}"
    effects: dict[str, Status] = {measure.name: "qualified" for measure in measures}
    yield Finding(CODE, scored.system, message, remedy, effects)
