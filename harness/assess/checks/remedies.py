"""The commands that findings offer, spelled so that they run as written."""

import re
import shlex
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from harness.core.errors import display_path
from harness.core.files import is_yaml
from harness.core.key import Key
from harness.data.keys.candidates import contributor_named
from harness.data.keys.lineage import by_hand_flags
from harness.scoring.corrected_sums import can_correct
from harness.scoring.measures import parse_measure
from harness.scoring.measures.subtopics import reads_subtopics
from harness.scoring.sampled import judgments_needed
from harness.scoring.scored_run import ScoredRun

SAMPLE_BUDGET = 100
BY_SUBTOPIC = "harness does not judge by subtopic, so add their lines to the key yourself."


def command(*words: object) -> str:
    return shlex.join(["harness", *map(str, words)])


def _reading_flags(scored: ScoredRun) -> list[str]:
    return [*chain(*{**scored.key_flags, **scored.run_flags}.items())]


def declaration(scored: ScoredRun, origin: str) -> str:
    """How to declare the key's origin, in the place where this run's key is named."""
    if scored.dataset_argument and scored.dataset_argument == scored.key_argument:
        return f"add --lineage {origin}"
    return f"give the config {key_setting(scored, f'lineage: {origin}')}"


def key_setting(scored: ScoredRun, setting: str) -> str:
    """A config's `qrels` with one more setting."""
    return f"`qrels: {{{'path: …, ' if scored.key_argument else ''}{setting}}}`"


def sample_command(runs: Sequence[ScoredRun]) -> str | None:
    """The `sample` command that draws a key from the whole corpus, where the corpus is known."""
    systems, dataset = _systems(runs), runs[0].dataset
    if not (systems and dataset and dataset.documents_at_hand()):
        return None
    draw = ("--budget", SAMPLE_BUDGET, "--seed", 1, *chain(*runs[0].run_flags.items()))
    return command("sample", *systems, *draw, "-o", _new_key(runs, "sample"))


def larger_sample(key: Key, narrowed_to: float) -> tuple[int, str]:
    """How many more judgments leave this share of an interval's width, and how to draw them."""
    assert key.sample is not None
    budget = judgments_needed(key, narrowed_to)
    more = int(float(f"{budget * key.sample['query'].n_unique() - key.sample.height:.2g}"))
    return (
        more,
        f"Draw the sample again into the same key, with the same seed and --budget {budget}",
    )


def top_up_command(runs: Sequence[ScoredRun], depth: int) -> str | None:
    """The `pool` command for a new key of the present one and these systems' top results."""
    systems, first = _systems(runs), runs[0]
    earlier = first.key_argument or (first.dataset.label if first.dataset else "")
    if not (systems and earlier) or reads_subtopics(first.measures):
        return None
    pool = ("--depth", depth, "--extend", _as_argument(earlier), *_reading_flags(first))
    return command("pool", *systems, *pool, "-o", _new_key(runs, "pool"))


def by_hand_command(scored: ScoredRun, *options: object) -> str:
    """The `judge` command with which a person grades a run's key."""
    if not scored.key_argument:
        return command("judge", "KEY", *options)
    dataset = (scored.dataset_argument or scored.argument) if scored.dataset else ""
    shown = by_hand_flags(Path(scored.key_argument), dataset)
    return command("judge", _as_argument(scored.key_argument), *options, *shown)


def lacks_documents(scored: ScoredRun) -> bool:
    """Whether neither a config nor the key says where the documents are."""
    key = scored.key_argument
    return not scored.dataset and (not key or bool(by_hand_flags(Path(key))))


def queries_command(
    baseline: ScoredRun, scored: ScoredRun, measure: str, rows: Sequence[str] = ()
) -> str:
    """The `queries` command for two runs: loose files, or configs with their rows' names."""
    runs = [_as_argument(baseline.argument), _as_argument(scored.argument)]
    if rows:
        dataset = ["--dataset", scored.dataset_argument] * bool(scored.dataset_argument)
        words = [*dict.fromkeys(runs), "--baseline", rows[0], "--system", rows[1], *dataset]
    else:
        level = ["--relevance-level", str(scored.relevance_level)] * (scored.relevance_level != 1)
        words = [_as_argument(scored.key_argument), *runs, *level, *_reading_flags(scored)]
    return command("queries", *words, "-m", measure)


def check_command(runs: Sequence[ScoredRun], size: int | None, measure: str = "") -> str:
    """The `judge` command for a check of this size: with a measure, for these runs' figures."""
    first, pooled = runs[0], [c.name for c in runs[0].key.lineage.contributors]
    names = [contributor_named(r.system, pooled) or _as_argument(r.argument) for r in runs]
    aim = ["--for", *dict.fromkeys(names)] if all(name.strip("./-") for name in names) else []
    whole = measure and not can_correct(parse_measure(measure))
    aim = [*([] if whole else aim), "-m", measure] if measure else []
    return by_hand_command(first, "--check", size, *aim)


def settle_command(runs: Sequence[ScoredRun], *options: object) -> str:
    """The `settle` command for a baseline's run and a system's, or for one run."""
    first, sources = runs[0], [*dict.fromkeys(_as_argument(run.argument) for run in runs)]
    if not all(source.strip("./-") for source in sources):
        return command("settle", "QRELS", *["BASELINE", "RUN"][-len(runs) :], *options)
    if not is_yaml(first.argument):
        return command("settle", _as_argument(first.key_argument or "QRELS"), *sources, *options)
    earlier = re.search(r"\((git:.+|previous)\)$", first.system)
    baseline = ["--baseline", earlier[1] if earlier else first.system] * (len(runs) > 1)
    return command("settle", *_systems(runs), *baseline, *options)


def _systems(runs: Sequence[ScoredRun]) -> list[str]:
    """The arguments that name the systems and their dataset; none if they cannot be named again."""
    named = dict.fromkeys(_as_argument(r.argument) for r in runs if r.argument not in ("", "-"))
    dataset = runs[0].dataset_argument
    return [*named, *(["--dataset", dataset] if named and dataset and runs[0].dataset else [])]


def _as_argument(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def _new_key(runs: Sequence[ScoredRun], kind: str) -> str:
    first = runs[0]
    # A row may be named `git:main` or `bm25(k1=0.9)`, which make poor names for a file.
    name = Path(first.system.partition("(")[0]).name.partition(".")[0].strip().replace(":", "-")
    stem = f"{name}-{kind}" if len(runs) == 1 else kind
    dataset = first.dataset.label.replace("/", "-") if first.dataset else ""
    return display_path(Path("qrels", dataset, f"{stem}.qrels"))
