"""The commands that findings offer, spelled so that they run as written."""

import shlex
from pathlib import Path

from harness.checks.subject import Subject
from harness.core.errors import shown

SAMPLE_BUDGET = 100


def command(*words: object) -> str:
    return shlex.join(["harness", *map(str, words)])


def sample_command(subject: Subject) -> str | None:
    """Draws a key from the whole corpus, where the corpus is known."""
    system, dataset = _system(subject), subject.dataset
    if not (system and dataset and dataset.documents_at_hand()):
        return None
    draw = ("--budget", SAMPLE_BUDGET, "--seed", 1)
    return command("sample", *system, *draw, "-o", _new_key(subject, "sample"))


def top_up_command(subject: Subject, depth: int) -> str | None:
    """Starts a new key from the present one and the system's top results."""
    system = _system(subject)
    earlier = subject.key_argument or (subject.dataset.label if subject.dataset else "")
    if not (system and earlier):
        return None
    pool = ("--depth", depth, "--extend", _as_argument(earlier))
    return command("pool", *system, *pool, "-o", _new_key(subject, "pool"))


def _system(subject: Subject) -> list[str]:
    """The arguments that name the system and its dataset; none if it cannot be named again."""
    if subject.argument in ("", "-"):
        return []
    dataset = subject.key_argument if subject.loose else subject.dataset_argument
    named = ["--dataset", dataset] if dataset and subject.dataset else []
    return [_as_argument(subject.argument), *named]


def _as_argument(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def _new_key(subject: Subject, kind: str) -> str:
    stem = Path(subject.system).name.partition(".")[0]
    dataset = subject.dataset.label.replace("/", "-") if subject.dataset else ""
    return shown(Path("qrels", dataset, f"{stem}-{kind}.qrels"))
