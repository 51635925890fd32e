"""When two rows may be set against each other, by a verdict, a gate or bold type."""

from harness.checks.subject import Subject
from harness.results.result import Result


def unfair(baseline: Result, result: Result) -> str | None:
    """Why their difference would say nothing about the systems, if so."""
    if baseline.dataset != result.dataset:
        return "they ran on different datasets"
    ours, theirs = baseline._subject, result._subject
    if ours is None or theirs is None:
        return None
    if ours.key is not theirs.key and ours.key.digest != theirs.key.digest:
        return "they were scored on different keys"
    if ours.relevance_level != theirs.relevance_level:
        return "they were scored at different relevance levels"
    if _scope(ours) != _scope(theirs):
        return "they were scored within different scopes"
    builders = [subject.system for subject in (ours, theirs) if _built_the_key(subject)]
    if len(builders) == 1:
        return f"the key was built from the results of {builders[0]} and not of the other"
    return None


def _scope(subject: Subject) -> frozenset[str] | None:
    return None if subject.scope is None else frozenset(subject.scope)


def _built_the_key(subject: Subject) -> bool:
    lineage = subject.key.lineage
    return lineage.origin == "pool" and any(c.name == subject.system for c in lineage.contributors)
