"""A TREC file has several run tags, so it may hold several runs.

The tag is a line's last field. harness scores a file as one run, so two joined runs are merged by
score, and the figures are those of neither. Put each run in a file of its own. If it is one run,
the figures stand.

Effect on a figure: unchanged.
"""

from collections.abc import Iterator

from harness.assess.checks.remedies import command
from harness.core.figure import Finding
from harness.core.words import listed
from harness.formats.typed_rows import cited
from harness.scoring.scored_run import ScoredRun

CODE = "mixed-tags"
ON_DIFFERENCE = "none"


def check(scored: ScoredRun) -> Iterator[Finding]:
    if len(tags := scored.run.tags) > 1:
        named = listed(map(cited, tags), 3)
        message = f"its lines have {len(tags):,} run tags, {named}, and are scored as one run."
        remedy = f"If they are several runs, give each a file: {command('explain', CODE)}"
        yield Finding(CODE, scored.system, message, remedy, size=len(tags))
