"""Adding candidates to a key, new or old, as `harness pool` and `harness sample` do."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from harness.core.errors import HarnessError, display_path, file_error
from harness.core.files import write_atomic
from harness.core.key import Key
from harness.core.progress import say
from harness.core.words import count
from harness.core.workspace import Workspace
from harness.data.datasets.base import Dataset
from harness.data.datasets.keys import open_key
from harness.data.datasets.spec import DatasetSpec
from harness.data.keys.candidates import EARLIER
from harness.data.keys.key_files import KeyFiles
from harness.data.keys.lineage_file import LineageFile, read_lineage_file
from harness.formats.reading import USUAL, Reading
from harness.formats.runs import run_bytes
from harness.formats.text import gzipped
from harness.judging.contribution import Contribution
from harness.judging.store import JudgmentStore, editing, load, require_usual_reading, stored
from harness.scoring.matching import without_excluded


def pool(
    path: Path,
    runs: Sequence[Contribution],
    depth: int,
    spec: DatasetSpec | None = None,
    start: str | None = None,
    asked_all: bool = False,
    reading: Reading = USUAL,
) -> JudgmentStore:
    """Add each run's top `depth` to a key. A new one begins with the judgments of `start`.

    `asked_all` says that the runs were made for every query of the dataset, so that a query with
    no candidate has dropped out, and was not just left out.
    """
    if not start:
        require_usual_reading(path, reading)
    with _growing(path, runs, spec) as store:
        if start:
            _start_from(store, start, reading)
        queries = set(store.selection.candidates["query"].unique())
        for contribution in runs:
            if queries and queries.isdisjoint(contribution.run.queries):
                raise HarnessError(
                    f"{contribution.name} has no query in common "
                    f"with the rest of {display_path(path)}"
                )
            queries.update(contribution.run.queries)
        store.selection = store.selection.with_pool(_eligible(store, runs, spec), depth)
        if spec and asked_all:
            store.selection = store.selection.within(spec.open())
    return store


def sample(
    path: Path, runs: Sequence[Contribution], spec: DatasetSpec, budget: int, seed: int
) -> JudgmentStore:
    with _growing(path, runs, spec) as store:
        judged = store.key().table
        drawn = store.selection.with_sample(_eligible(store, runs, spec), spec.open(), budget, seed)
        store.selection = drawn.keeping(judged, EARLIER)
        store.about = replace(store.about, drop_empty=False)
    return store


def is_owned(path: Path) -> bool:
    """Whether harness keeps this key's log, and no recipe would put its candidates back."""
    lineage = KeyFiles(path).lineage
    about = read_lineage_file(lineage) if lineage.is_file() else LineageFile()
    return about.log_entries is not None and not about.recipe


def begin_from(path: Path, key: Key, source: str) -> None:
    """Make a key from the judgments of another, which is left as it is."""
    with editing(path) as store:
        if source and KeyFiles(Path(source)).log.exists():
            _start_from(store, source, USUAL)
        else:
            store.adopt(key, Path(source).name or "the dataset's key", Path(source))


def require_continuation(path: Path, key: Key) -> None:
    """Refuse an existing file unless harness made it, and it holds all that this key judges."""
    if not is_owned(path):
        raise file_error(path, None, "was not made by harness; name a new key with -o")
    lacking = key.table.join(stored(path).key().table, on=["query", "doc"], how="anti")
    if lacking.height:
        cause = f"lacks {count(lacking.height, 'judgment')} that the given key has"
        raise file_error(path, None, f"{cause}; name a new key with -o")


@contextmanager
def _growing(
    path: Path, runs: Sequence[Contribution], spec: DatasetSpec | None
) -> Iterator[JudgmentStore]:
    with editing(path) as store:
        named = store.dataset_spec() if spec else None
        if spec and named and named.id and spec.id and named.id != spec.id:
            raise file_error(path, None, f"is a key for {named.id}, not for {spec.id}")
        store.name_dataset(spec, Workspace())
        yield store
        if (dataset := _dataset(store, spec)) and dataset.most_dropped:
            store.exclude(dataset.dropped(store.selection.pairs), dataset.label)
        _keep_runs(store, runs)


def _dataset(store: JudgmentStore, spec: DatasetSpec | None) -> Dataset | None:
    return spec.open() if spec else store.dataset()


def _eligible(
    store: JudgmentStore, runs: Sequence[Contribution], spec: DatasetSpec | None
) -> list[Contribution]:
    """The runs without what the key or its dataset excludes, which takes no place in a top."""
    key, dataset = store.key(), _dataset(store, spec)
    kept = (dataset.eligible(each.run) if dataset else each.run for each in runs)
    return [replace(c, run=without_excluded(run, key)) for c, run in zip(runs, kept, strict=True)]


def _keep_runs(store: JudgmentStore, runs: Sequence[Contribution]) -> None:
    """Note where each run's file is, or store the run, so that it can be scored on the key."""
    folder = store.files.key.parent
    files = {Path(os.path.relpath(run.file, folder)).as_posix() for run in runs if run.file}
    store.about = replace(store.about, run_files=tuple(sorted({*store.about.run_files, *files})))
    for contribution in (run for run in runs if not run.file):
        name = re.sub(r"[^\w.()=,+-]", "_", contribution.name)
        content = gzipped(run_bytes(contribution.run, name))
        file = store.files.runs / f"{name}.trec.gz"
        if not (file.exists() and file.read_bytes() == content):
            write_atomic(file, content)


def _start_from(store: JudgmentStore, start: str, reading: Reading) -> None:
    if store.on_disk or store.about.log_entries is not None:
        raise file_error(store.files.key, None, "exists, so it is extended without --extend")
    files = KeyFiles(Path(start))
    if files.lineage.exists():
        earlier = load(files, reading)
        store.selection, store.pending = earlier.selection, [*earlier.log, *earlier.pending]
        store.draws, store.subtopics = earlier.draws, earlier.subtopics
        passages = earlier.of_passages
        dataset = store.about.dataset or earlier.about.dataset
        anew = replace(earlier.about, recipe=False, drop_empty=False, run_files=())
        store.about = replace(anew, dataset=dataset)
    else:
        key, collection = open_key(start, reading)
        store.adopt(key, Path(start).name if files.key.exists() else start, files.key, reading)
        passages = bool(key.passages)
        # Its conventions, such as a relevance level, are part of what its judgments mean.
        if collection and collection.conventions.described() and not store.about.dataset:
            store.name_dataset(DatasetSpec.model_validate(start), Workspace())
    if passages:
        say(f"The new key judges whole documents. The passages stay in {start}.")
