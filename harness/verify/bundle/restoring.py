"""Put back the runs that a workspace's records name, from a bundle, by their hashes."""

from collections.abc import Iterator
from pathlib import Path

from harness.core.files import write_atomic
from harness.core.workspace import Workspace
from harness.experiment.records.run_text import BrokenRun, RunText
from harness.experiment.records.store import RecordStore
from harness.formats.text import read_bytes
from harness.verify.bundle.archive import unpacked


def restore(source: str, workspace: Workspace) -> tuple[list[Path], list[Path]]:
    """The runs that were put back, and those of current records that are still missing."""
    restored, lacking = [], []
    with unpacked(source) as folder:
        for store in RecordStore.all_under(workspace.runs):
            current = store.current()
            digests = dict.fromkeys(digest for record in store.records() for digest in record.runs)
            for digest in (digest for digest in digests if _is_missing(store, digest)):
                path = store.run_path(digest)
                if copy := next(_copies(folder, digest), None):
                    write_atomic(path, copy.read_bytes())
                    restored.append(path)
                elif current and digest in current.runs:
                    lacking.append(path)
    return restored, lacking


def _is_missing(store: RecordStore, digest: str) -> bool:
    """Whether a run is gone or a Git LFS pointer. An edited one is never replaced."""
    try:
        store.read_by_hash(digest)
    except BrokenRun as fault:
        return fault.state == "missing"
    return False


def _copies(folder: Path, digest: str) -> Iterator[Path]:
    files = sorted(folder.rglob(f"*-{digest[:12]}.trec.gz"))
    return (file for file in files if RunText(read_bytes(file), file).sha256 == digest)
