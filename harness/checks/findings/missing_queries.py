"""A run file lacks more than a tenth of the key's queries, as a run that was cut off does.

Each missing query counts as zero, as in `trec_eval -c`, so the figures are too low if the system
was never asked it. A file cannot show whether it was. The figures are qualified, and the message
gives them for the queries that the run has. Such a run gets no verdict against another, and a gate
against it fails: any system would beat it.

Make the run again in full. If the system really has no result for those queries, let harness run
it from a config. It then knows what was asked, and reports the zeros plainly.
"""

from collections.abc import Iterator

from harness.checks.judged import figures_on, reads_relevance
from harness.checks.remedies import command
from harness.core.figure import Finding, Status
from harness.core.words import listed
from harness.scoring.scored_run import ScoredRun

CODE = "missing-queries"
QUOTES_VALUES = True
MOST_MISSING = 0.1


def check(scored: ScoredRun) -> Iterator[Finding]:
    counts = scored.scores.counts
    missing = counts.missing_from_run
    if scored.was_asked or missing <= max(1, MOST_MISSING * counts.scored):
        return
    message = f"the run lacks {missing:,} of the key's {counts.scored:,} queries, counted as zero"
    others = figures_on(scored, scored.run.queries)
    message += f"; on the others, {listed(others)}." if others else "."
    remedy = f"If the run was cut off, make it again: {command('explain', CODE)}"
    measures = filter(reads_relevance, scored.measures)
    effects: dict[str, Status] = {measure.name: "qualified" for measure in measures}
    yield Finding(CODE, scored.system, message, remedy, effects, size=missing)
