"""Recall is perfect on 30 queries or more, and the key's origin is unknown.

A very good system looks like this. So does a key made by judging that system's own results, and
here the files cannot tell which it is. The value is shown, qualified.

Say where the key came from. If its documents were not taken from a search system's results, add
`--lineage independent`, or write `qrels: {path: my.qrels, lineage: independent}` in the config.
Otherwise name the systems behind it: `lineage: {contributors: [{name: bm25, depth: 10}]}`.

A perfect score on a smaller set, or on a key that is known to be independent, is simply reported.
Where the cutoff takes in the whole corpus, the finding is `deep-cutoff` instead.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

from harness.assess.checks.judged import corpus_size, without_a_miss
from harness.assess.checks.remedies import declaration
from harness.core.figure import Finding, Status
from harness.core.words import count
from harness.scoring.scored_run import ScoredRun

CODE = "recall-at-ceiling"
ON_DIFFERENCE = "caveat: the key may have been built from {system}'s results"
# To find everything further down is no feat, and so no sign.
DEEPEST_RANK = 100


def check(scored: ScoredRun) -> Iterator[Finding]:
    in_doubt = scored.key.lineage.origin == "unknown" and not scored.key.passages
    if not in_doubt or not (perfect := without_a_miss(scored)):
        return
    size, hits = corpus_size(scored), scored.hits
    effects: dict[str, Status] = {}
    for measure in perfect:
        relevant = hits.filter(hits["grade"] >= measure.lowest_grade(scored.relevance_level))
        depth = min(measure.cutoff or DEEPEST_RANK, DEEPEST_RANK)
        if depth < size and (relevant["rank"] <= depth).all():
            effects[measure.name] = "qualified"
    if effects:
        counts = scored.scores.counts
        queries = count(counts.scored - counts.without_relevant, "query")
        message = (
            f"not one relevant document is missed in {queries}, "
            "which is also how a key made from the system's own results looks."
        )
        remedy = (
            f"If no search system chose the key's documents, {declaration(scored, 'independent')}"
        )
        yield Finding(CODE, scored.system, message, remedy, effects)
