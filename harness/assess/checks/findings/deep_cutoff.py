"""The cutoff takes in the whole corpus, so any ranking has perfect recall.

On a corpus of 60 documents, any system that returns them all has an R@100 of 1. The same holds for
20 given candidates a query. The key is not at fault. This is not checked on fewer than 30 queries.

Choose a cutoff well below the number of documents, or a measure that sees their order, such as
nDCG@10 or AP. Without a corpus, its size is taken to be the number of ids in the run and the key.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

from harness.assess.checks.judged import corpus_ids, corpus_size, depth_of, without_a_miss
from harness.core.figure import Finding, effects_on
from harness.core.words import count
from harness.scoring.scored_run import ScoredRun

CODE = "deep-cutoff"
ON_DIFFERENCE = "none"
QUOTES_VALUES = True


def check(scored: ScoredRun) -> Iterator[Finding]:
    perfect = [measure for measure in without_a_miss(scored) if not measure.sees_order]
    if not perfect:
        return
    given = scored.key.lineage.origin == "candidates"
    size = depth_of(scored.run) if given else corpus_size(scored)
    if deep := [measure for measure in perfect if (measure.cutoff or 0) >= size]:
        holder = "the corpus has" if corpus_ids(scored) else "the run and the key name"
        whole = f"{holder} only {count(size, 'document')}"
        if given:
            whole = f"a query has at most {count(size, 'candidate')}"
        message = f"{whole}, so the cutoff leaves none out, whatever their order."
        remedy = f"Choose a smaller cutoff, such as -m R@{max(1, min(10, size // 4))}"
        yield Finding(CODE, None, message, remedy, effects_on(deep))
