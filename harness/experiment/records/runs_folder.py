"""A workspace's `runs/` as a whole: its lock, its damaged records, and its copies of run files."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from harness.core.digests import digest_of
from harness.core.errors import HarnessError
from harness.core.files import cache_folder
from harness.core.progress import say
from harness.core.workspace import Workspace
from harness.experiment.records.store import RecordStore, read_folder, record_folders


@contextmanager
def locked(workspace: Workspace, stores: Sequence[RecordStore]) -> Iterator[None]:
    """Two `eval`s on one dataset take turns. The locks are in the cache, to keep the tree clean."""
    with ExitStack() as held:
        for slug in sorted({store.dataset_folder.name for store in stores}):
            name = digest_of([workspace.root, slug])[:16]
            lock = FileLock(cache_folder("locks") / f"{name}.lock")
            try:
                lock.acquire(timeout=0.5)
            except Timeout:
                say(f"waiting for another harness that is writing to runs/{slug}")
                lock.acquire()
            held.callback(lock.release)
        for store in stores:
            store.remove_drafts()
        yield


def with_stored_copies(workspace: Workspace) -> Workspace:
    """The workspace for re-scoring, in which a run file that is gone has its stored copy."""
    records = (store.current() for store in RecordStore.all_under(workspace.runs))
    systems = [record.made_from.config["system"] for record in records if record]
    names = frozenset(system["path"] for system in systems if system["type"] == "run")
    return Workspace(workspace.root, names)


def damaged_records(workspace: Workspace) -> dict[Path, HarnessError]:
    """The records that cannot be read, and so are in no store, with the cause."""
    each = (read_folder(folder)[1] for folder in record_folders(workspace.runs))
    return {path: error for damaged in each for path, error in damaged.items()}
