"""Some of the key's candidates have no grade yet.

In a pool an open pair is scored as not relevant, so the figures are qualified: they will move as
judging goes on.

A sample needs a grade for every drawn pair, because the pairs that a judge skips or fails on are
not random. Until then its figures are withheld.

A figure that a person's check has corrected allows for open pairs, and is not qualified for them.

`harness judge KEY` resumes with the open pairs.

Effect on a figure: withheld, or qualified.
"""

from collections.abc import Iterator

from harness.assess.checks.remedies import by_hand_command
from harness.core.figure import Finding, Status
from harness.core.words import count
from harness.scoring.scored_run import ScoredRun

CODE = "open-pairs"
ON_DIFFERENCE = "range"


def check(scored: ScoredRun) -> Iterator[Finding]:
    key = scored.key
    status: Status = "qualified"
    waiting, consequence = key.lineage.open_pairs, "and each counts as not relevant until it has"
    if key.sample is not None:
        waiting = key.sample.join(key.table, on=["query", "doc"], how="anti").height
        status, consequence = "withheld", "and a sample's weights hold only when all have"
    # A query with no grade at all is in no figure, corrected or not.
    whole = key.check and set(key.check.table["query"]) <= {
        *key.queries,
        *key.lineage.dropped_queries,
    }
    measures = [m for m in scored.measures if not (whole and m.name in scored.corrected)]
    # After `settle`, the pairs that it did not draw are just the unjudged results that they were.
    if waiting and measures and key.drawable is None:
        verb = "has" if waiting == 1 else "have"
        message = (
            f"{count(waiting, 'candidate')} in the key {verb} no grade yet, {consequence} one."
        )
        remedy = f"Judge the rest: {by_hand_command(scored)}"
        yield Finding(CODE, None, message, remedy, {m.name: status for m in measures})
