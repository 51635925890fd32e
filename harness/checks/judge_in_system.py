"""A model or function that judged the key is also part of the system being scored.

A reranker that is graded by its own model agrees with itself, mistakes included. Its figures are
too high, and a comparison with any other system is unfair, so they are qualified.

Judge with something that no scored system uses: a person (`harness judge KEY --again`) or another
model. Names are compared without letter case or a publisher's prefix. A model that hides behind a
`command` or `http` system cannot be seen.
"""

from collections.abc import Iterator

from harness.checks.remedies import command
from harness.checks.subject import Subject
from harness.core.figure import Finding, Status
from harness.core.words import listed

CODE = "judge-in-system"


def check(subject: Subject) -> Iterator[Finding]:
    inside = set(map(_plain, subject.components))
    judges = [a.name for a in subject.key.lineage.assessors if a.kind in ("model", "function")]
    if shared := [name for name in judges if _plain(name) in inside]:
        message = f"{listed(shared)} judged the key and is part of the system, so it grades itself."
        again = command("judge", subject.key_argument or "KEY", "--again")
        effects: dict[str, Status] = {measure.name: "qualified" for measure in subject.measures}
        yield Finding(CODE, subject.system, message, f"Judge it yourself: {again}", effects)


def _plain(name: str) -> str:
    return name.rpartition("/")[2].casefold()
