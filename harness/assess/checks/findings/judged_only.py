"""A judged-only figure is inflated, because nearly all judged documents are relevant.

`judged_only=True` and `trec_eval -J` take every unjudged document out of a ranking. If nearly all
that the key lists is relevant, nearly all that remains is relevant too: a system that finds the one
right document at rank 900 scores as if it had put it first.

The figure is qualified when under a tenth of the key's judgments are below the relevance level. Use
the plain measure on such a key, or have a pool judged (`harness pool`), which records both grades.

Bpref passes over unjudged documents too. If the key judges no document as non-relevant, Bpref is
just recall, whatever the order of the results. It is then qualified, if the key has 30 queries or
more.

If `judge --from-qrels` grades a pool from such a key, each pair that the key lacks gets a 0. Nobody
judged those pairs, so Judged@k is qualified.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

from harness.assess.checks.inference.borrowed import lending_file
from harness.assess.checks.judged import FEWEST_QUERIES, JUDGED, NON_RELEVANT_SHARE, reads_relevance
from harness.assess.checks.remedies import by_hand_command, command
from harness.core.figure import Finding
from harness.core.words import count
from harness.scoring.measures.base import Measure
from harness.scoring.scored_run import ScoredRun

CODE = "judged-only"
ON_DIFFERENCE = "caveat: the key lists hardly any non-relevant documents"


def check(scored: ScoredRun) -> Iterator[Finding]:
    yield from _of_assumed_zeros(scored)
    measures = [m for m in scored.measures if m.judged_only and reads_relevance(m)]
    measures += [m for m in scored.measures if m.family == "Bpref" and _all_relevant(scored, m)]
    if not measures:
        return
    grades = scored.key.table.filter(JUDGED)["grade"]
    # A graded measure credits grade 1 even where the collection calls it not relevant.
    below = {m.name: int((grades < (m.rel or scored.relevance_level)).sum()) for m in measures}
    if few := [name for name, n in below.items() if n < NON_RELEVANT_SHARE * len(grades)]:
        message = (
            f"{len(grades) - below[few[0]]:,} of the key's {count(len(grades), 'judgment')} say "
            "relevant, so taking out unjudged results removes the mistakes too."
        )
        remedy = f"Score the whole ranking instead: {command('explain', CODE)}"
        yield Finding(CODE, None, message, remedy, dict.fromkeys(few, "qualified"))


def _of_assumed_zeros(scored: ScoredRun) -> Iterator[Finding]:
    names = [m.name for m in scored.measures if m.family == "Judged"]
    assessors = scored.key.lineage.assessors
    if not (names and [assessor.kind for assessor in assessors] == ["key"]):
        return
    lender = lending_file(name := assessors[0].name, scored.key)
    if lender is None or lender.lineage.origin == "independent":
        return
    zeros = scored.key.table.filter(grade=0).join(lender.table, on=["query", "doc"], how="anti")
    if zeros.height:
        message = f"the key gives 0 to {count(zeros.height, 'pair')} that {name} never judged."
        remedy = f"To judge them: {by_hand_command(scored, '--again')}"
        yield Finding(CODE, None, message, remedy, dict.fromkeys(names, "qualified"))


def _all_relevant(scored: ScoredRun, measure: Measure) -> bool:
    """Negative grades have a finding of their own."""
    level, key = measure.lowest_grade(scored.relevance_level), scored.key
    return len(key.queries) >= FEWEST_QUERIES and (key.table["grade"] >= level).all()
