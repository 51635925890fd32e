"""The key has negative grades, and a figure depends on what they mean.

Like trec_eval, harness reads a negative grade as "not judged". Some keys use one for a document
that was judged and found useless, as Cranfield's does. Most measures treat the two alike, but
Bpref, infAP and Judged@k do not. The message gives each such figure under the other reading.

If the negative grades are judgments, write them as 0. A collection that is named by its id is read
by its own conventions, and does not get this finding.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

import polars as pl

from harness.assess.checks.judged import changed_figures, is_published, reads_relevance, rescored
from harness.assess.checks.remedies import command
from harness.core.figure import Finding, Status
from harness.core.key import EXCLUDED
from harness.core.subtopics import with_grades
from harness.core.words import count, listed
from harness.scoring.scored_run import ScoredRun

CODE = "negative-grades"
ON_DIFFERENCE = "caveat: it reads negative grades as unjudged"
QUOTES_VALUES = True


def check(scored: ScoredRun) -> Iterator[Finding]:
    key = scored.key
    measures = [m for m in scored.measures if m.sees_nonrelevant or not reads_relevance(m)]
    if not measures or is_published(key):
        return
    if not (negative := int(key.table["grade"].is_between(EXCLUDED + 1, -1).sum())):
        return
    judged = with_grades(key, key.table.with_columns(pl.col("grade").clip(lower_bound=0)))
    if changed := changed_figures(scored, rescored(scored, measures, key=judged)):
        message = (
            f"the key has {count(negative, 'negative grade')}, read as unjudged like trec_eval; "
            f"read as not relevant, {listed(changed.values())}."
        )
        remedy = f"If they are judgments, write them as 0: {command('explain', CODE)}"
        effects: dict[str, Status] = dict.fromkeys(changed, "qualified")
        yield Finding(CODE, scored.system, message, remedy, effects)
