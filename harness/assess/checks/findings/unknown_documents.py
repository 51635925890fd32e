"""A system returned ids that are in neither the corpus nor the key.

Each one takes a place in the ranking and counts as not relevant. A figure whose cutoff reaches it
may be too low, and is qualified. If no returned id is known, the figures measure nothing and are
withheld.

The usual causes are an index built from another version of the corpus, ids in another form (a
prefix, a row number, lost leading zeros) and chunks that are not mapped to their documents. Compare
the ids in the message with the corpus's, and have the system return the corpus's.

Effect on a figure: withheld, or qualified.
"""

from collections.abc import Iterator

import polars as pl

from harness.assess.checks.id_variants import id_variants
from harness.assess.checks.judged import corpus_ids
from harness.assess.checks.remedies import command
from harness.core.figure import Finding, Status, effects_on
from harness.core.words import count, listed
from harness.scoring.scored_run import ScoredRun

CODE = "unknown-documents"
ON_DIFFERENCE = "caveat: {system} returns ids that the corpus lacks"


def check(scored: ScoredRun) -> Iterator[Finding]:
    if not (corpus := corpus_ids(scored)):
        return
    known = pl.concat([pl.Series(list(corpus), dtype=pl.String), scored.key.table["doc"]])
    returned = scored.run.table["doc"]
    unknown = returned.filter(~returned.is_in(known.implode()))
    if scored.was_asked and scored.run.passages is not None and not scored.parts:
        unknown = unknown.filter(~unknown.str.ends_with("…"))  # `unplaced-text` tells of those.
    if unknown.is_empty():
        return
    variants = id_variants(scored)
    finds_none = variants is not None and not (scored.hits["grade"] > 0).any()
    status: Status = "withheld" if finds_none or len(unknown) == len(returned) else "qualified"
    ids = unknown.unique(maintain_order=True)
    message = (
        f"{len(unknown):,} of {count(len(returned), 'result')} "
        f"{'is' if len(unknown) == 1 else 'are'} in neither the corpus, whose ids look like "
        f"{min(corpus)!r}, nor the key: {listed(map(repr, ids))}"
    )
    message += f"; {variants.described()}." if variants else "."
    first = scored.run.table.filter(pl.col("doc").is_in(ids.implode()))["rank"].to_numpy().min()
    reaching = (m for m in scored.measures if status == "withheld" or (m.cutoff or first) >= first)
    effects = effects_on(reaching, status)
    remedy = f"Return the corpus's own ids: {command('explain', CODE)}"
    yield Finding(CODE, scored.system, message, remedy, effects, size=len(unknown))
