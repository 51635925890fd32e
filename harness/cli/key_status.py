"""Where a key stands after `pool`, `sample` or `judge`, and the command that comes next."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import HarnessError, display_path
from harness.core.key import EXCLUDED, Key
from harness.core.words import count
from harness.core.workspace import Workspace
from harness.data.keys.key_files import judge_command
from harness.data.keys.lineage import by_hand_flags
from harness.experiment.config.load import find_config
from harness.judging.store import JudgmentStore
from harness.scoring.corrections import next_check

RUNS_NAMED = 10


def where_it_stands(
    store: JudgmentStore, options: Sequence[str] = (), grown: bool = False, unreadable: int = 0
) -> list[str]:
    """Lines on the key, and then the next command.

    `options` are those with which judging goes on. `unreadable` pairs wait, and cannot be shown.
    """
    path, key = store.files.key, store.key()
    graded = int((key.table["grade"] != EXCLUDED).sum())
    judged = f"{display_path(path)}: {count(graded, 'pair')} judged"
    waiting = key.lineage.open_pairs
    # Pairs that a model failed on go into its check. New ones are first put to the model.
    if key.lineage.models and key.sample is None and not (grown and waiting):
        judged += f", {waiting:,} open" if waiting else ", none open"
        if check := key.check:
            judged += f"; {check.asked - check.waiting:,} of the check's {check.asked:,} are graded"
        size = next_check(key)
        more, options = size is not None, ["--check", str(size), *options]
        waiting = check.waiting if check else 0
    else:
        judged += f", {count(waiting, 'judgment')} needed" if waiting else ", none open"
        more = waiting > 0
    if more and 0 < waiting <= unreadable:
        lacking = "The dataset lacks what is left, which stays open until it is restored."
        return [f"{judged}.", lacking, _for_figures(store, key)]
    if more and not (store.about.dataset or {"--dataset", "--config"} & set(options)):
        bare = "The key names no dataset. Add --dataset ID for the browser, or use a sheet of ids."
        return [f"{judged}.", bare, go_on(path, [*options, *by_hand_flags(path)])]
    return [f"{judged}.", go_on(path, options) if more else _for_figures(store, key)]


def go_on(path: Path, options: Sequence[str]) -> str:
    return f"Next: {judge_command(path, *options)}"


def after_growing(store: JudgmentStore) -> list[str]:
    lines = where_it_stands(store, grown=True)
    if store.about.recipe:
        lines.append(
            "A config's recipe builds this key, and its next eval goes back to the recipe's"
            " candidates. To keep these, put them in the recipe, or use a key of their own."
        )
    return lines


def _for_figures(store: JudgmentStore, key: Key) -> str:
    path = store.files.key
    if store.about.recipe:
        try:
            config = find_config(path.stem, Workspace())
            return f"Next: harness eval {shlex.quote(display_path(config))}"
        except HarnessError:
            return "For figures, evaluate the config whose recipe builds this key."
    loose = (Path(os.path.normpath(path.parent / file)) for file in store.about.run_files)
    runs = [*sorted(store.files.runs.glob("*.trec.gz")), *filter(Path.is_file, loose)]
    if not runs:
        return "For figures, give this key and your runs to `harness score`."
    words = [*map(display_path, [path, *runs[:RUNS_NAMED]])]
    if (level := store.relevance_level()) != 1:
        words += ["--relevance-level", str(level)]
    only_sums = key.check and not key.check.by_queries
    measure = " -m MicroR@20" if key.sample is not None else " -m P@10" if only_sums else ""
    return f"Next: harness score {shlex.join(words)}{measure}"
