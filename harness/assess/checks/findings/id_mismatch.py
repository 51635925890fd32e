"""The run and the key spell their document ids differently.

Ids are compared as text, so `533` is not `00533`, `533.0`, `D533` or `533#2`. A relevant document
that is returned under another spelling counts as a miss. The message shows both forms.

| the run | figures |
|---|---|
| finds no relevant document, but would under the other spelling | withheld |
| shares no id with the key, and none of its ids has the form of the key's | withheld |
| loses some relevant documents to their spelling | qualified |
| shares no id with a key of ten queries or more, and no corpus confirms its ids | qualified |

harness does not guess which id is meant, so write the same text in both files. The usual causes:

- A spreadsheet or a data frame read the ids as numbers.
- One side adds a prefix.
- One side has file names from macOS, which may store an accent as a character of its own.
- Chunks are not mapped to their documents.
- Several ids share one cell, and need a row each.

Effect on a figure: withheld, or qualified.
"""

from collections.abc import Iterator

from harness.assess.checks.id_variants import LOOKED_AT, id_variants, shapes
from harness.assess.checks.judged import corpus_ids
from harness.assess.checks.remedies import command
from harness.core.figure import Finding, Status, effects_on
from harness.core.words import count
from harness.scoring.scored_run import ScoredRun

CODE = "id-mismatch"
ON_DIFFERENCE = "caveat: {system} and the key spell ids differently"
FEWEST_QUERIES = 10


def check(scored: ScoredRun) -> Iterator[Finding]:
    if evidence := _other_spelling(scored) or _nothing_shared(scored):
        message, status = evidence
        remedy = f"Write the same ids in both: {command('explain', CODE)}"
        yield Finding(CODE, scored.system, message, remedy, effects_on(scored.measures, status))


def _other_spelling(scored: ScoredRun) -> tuple[str, Status] | None:
    variants, corpus = id_variants(scored), corpus_ids(scored)
    found = (scored.hits["grade"] > 0).any()
    # `unknown-documents` speaks for ids that the corpus lacks, and withholds if it lacks them all.
    if variants is None or (corpus and variants.in_run not in corpus):
        return None
    lost = (
        f"{count(variants.pairs, 'relevant result')} {'counts' if variants.pairs == 1 else 'count'}"
    )
    return f"{variants.described()}, so {lost} as wrong.", "qualified" if found else "withheld"


def _nothing_shared(scored: ScoredRun) -> tuple[str, Status] | None:
    if not scored.hits.is_empty() or corpus_ids(scored):
        return None
    returned, judged = scored.run.table["doc"], scored.key.table["doc"]
    if returned.is_empty() or returned.is_in(judged.implode()).any():
        return None
    where = " in the key's queries" if scored.run.other_queries else ""
    message = (
        f"the run and the key share no document id{where}: the run's look like {returned[0]!r}, "
        f"the key's like {judged[0]!r}."
    )
    if set(shapes(returned.head(LOOKED_AT))).isdisjoint(shapes(judged.head(LOOKED_AT))):
        return message, "withheld"
    return (message, "qualified") if len(scored.key.queries) >= FEWEST_QUERIES else None
