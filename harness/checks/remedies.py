"""The commands that findings offer, spelled so that they run as written."""

import shlex
from pathlib import Path

from harness.core.errors import display_path
from harness.scoring.scored_run import ScoredRun

SAMPLE_BUDGET = 100


def command(*words: object) -> str:
    return shlex.join(["harness", *map(str, words)])


def sample_command(scored: ScoredRun) -> str | None:
    """Draws a key from the whole corpus, where the corpus is known."""
    system, dataset = _system(scored), scored.dataset
    if not (system and dataset and dataset.documents_at_hand()):
        return None
    draw = ("--budget", SAMPLE_BUDGET, "--seed", 1)
    return command("sample", *system, *draw, "-o", _new_key(scored, "sample"))


def top_up_command(scored: ScoredRun, depth: int) -> str | None:
    """Starts a new key from the present one and the system's top results."""
    system = _system(scored)
    earlier = scored.key_argument or (scored.dataset.label if scored.dataset else "")
    if not (system and earlier):
        return None
    pool = ("--depth", depth, "--extend", _as_argument(earlier))
    return command("pool", *system, *pool, "-o", _new_key(scored, "pool"))


def _system(scored: ScoredRun) -> list[str]:
    """The arguments that name the system and its dataset; none if it cannot be named again."""
    if scored.argument in ("", "-"):
        return []
    dataset = scored.dataset_argument
    named = ["--dataset", dataset] if dataset and scored.dataset else []
    return [_as_argument(scored.argument), *named]


def _as_argument(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def _new_key(scored: ScoredRun, kind: str) -> str:
    stem = Path(scored.system).name.partition(".")[0]
    dataset = scored.dataset.label.replace("/", "-") if scored.dataset else ""
    return display_path(Path("qrels", dataset, f"{stem}-{kind}.qrels"))
