"""A system returned passages that start after the end of their documents.

Its offsets may count bytes, or include a title, or belong to another version of the document. Its
other passages are then out of place too, so the measures of passages are qualified. A passage that
only ends too late is simply cut at the document's end.

Count code points from 0, in the text as Python reads it from the file. Or return each chunk's text,
and let harness find its place.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

import polars as pl

from harness.core.figure import Finding, effects_on
from harness.core.words import count
from harness.scoring.scored_run import ScoredRun

CODE = "beyond-document"
ON_DIFFERENCE = "caveat: some of {system}'s passages are out of place"


def check(scored: ScoredRun) -> Iterator[Finding]:
    if (hits := scored.run.passages) is None:
        return
    # An end is cut to its document's length.
    beyond = hits.filter(pl.col("start") >= pl.col("end"), pl.col("start") > 0)
    if len(beyond):
        doc, start, length = beyond["doc", "start", "end"].row(0)
        message = (
            f"{len(beyond):,} of {count(len(hits), 'passage')} cannot be in their documents: one "
            f"starts at {start:,} in {doc}, which has {count(length, 'character')}."
        )
        remedy = "Count offsets in characters of the text without its title, or return the text."
        effects = effects_on(m for m in scored.measures if m.reads_passages)
        yield Finding(CODE, scored.system, message, remedy, effects, size=len(beyond))
