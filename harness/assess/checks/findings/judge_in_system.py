"""The key's judge is also a part of the system being scored.

A reranker that is graded by its own model or function agrees with itself, mistakes included. Its
figures are too high, and a comparison with any other system is unfair, so they are qualified.

Judge with something that no scored system uses: a person (`harness judge KEY --again`) or another
model. Names are compared without letter case or a publisher's prefix. harness cannot see a model
behind a `command` or `http` system.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

from harness.assess.checks.remedies import by_hand_command
from harness.core.figure import Finding, effects_on
from harness.core.words import listed
from harness.scoring.scored_run import ScoredRun

CODE = "judge-in-system"
ON_DIFFERENCE = "caveat: a part of {system} judged the key"


def check(scored: ScoredRun) -> Iterator[Finding]:
    inside = set(map(_plain, scored.components))
    judges = [a.name for a in scored.key.lineage.assessors if a.kind in ("model", "function")]
    if shared := [name for name in judges if _plain(name) in inside]:
        message = f"{listed(shared)} judged the key and is part of the system, so it grades itself."
        remedy = f"Judge it yourself: {by_hand_command(scored, '--again')}"
        yield Finding(CODE, scored.system, message, remedy, effects_on(scored.measures))


def _plain(name: str) -> str:
    return name.rpartition("/")[2].casefold()
