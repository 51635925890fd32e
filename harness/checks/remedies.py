"""The commands that findings offer, spelled so that they run as written."""

import shlex
from pathlib import PurePath

from harness.checks.subject import Subject

SAMPLE_BUDGET = 100


def command(*words: object) -> str:
    return shlex.join(["harness", *map(str, words)])


def wider_key(subject: Subject, depth: int) -> str:
    """How to get judgments that do not depend on the ranking under test."""
    lead = "To measure recall, judge documents that it did not return"
    if not subject.argument:
        return f"{lead}: {command('explain', 'circular-key')}"
    sample = ("--budget", SAMPLE_BUDGET, "--seed", 1, "-o", _new_key(subject, "sample"))
    return f"{lead}: {command('sample', subject.argument, *sample)}"


def whole_corpus(subject: Subject) -> str:
    return wider_key(subject, 0)


def top_up(subject: Subject, depth: int) -> str:
    """How to have a system's unjudged results judged."""
    if not subject.argument:
        return f"Judge them: {command('explain', 'unjudged-results')}"
    pool = command("pool", subject.argument, "--depth", depth, "-o", _new_key(subject, "pool"))
    return f"Judge them: {pool}"


def _new_key(subject: Subject, kind: str) -> str:
    return f"qrels/{PurePath(subject.system).name.partition('.')[0]}-{kind}.qrels"
