"""The key file was edited after harness wrote it.

The edit counts, and is never overwritten: the next command that writes to the key logs it as a
person's judgment. A changed grade replaces the judge's, and a deleted line opens its pair again.

harness cannot know how you found a pair that you added. So a pool with added pairs counts as partly
of unknown origin, and a sample's estimates leave them out. To add documents and record where they
came from, use `harness pool`.

Effect on a figure: unchanged.
"""

from collections.abc import Iterator

from harness.core.figure import Finding
from harness.core.key import BY_HAND
from harness.scoring.scored_run import ScoredRun

CODE = "edited-key"
ON_DIFFERENCE = "none"


def check(scored: ScoredRun) -> Iterator[Finding]:
    if BY_HAND in scored.key.lineage.assessors:
        message = "the key file was edited after harness wrote it, and is scored as it stands"
        yield Finding(CODE, None, message)
