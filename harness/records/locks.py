"""Two `eval`s on one dataset of one workspace take turns."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from harness.core.digests import digest_of
from harness.core.files import cache_folder
from harness.core.progress import say
from harness.records.store import RecordStore


@contextmanager
def taking_turns(stores: Sequence[RecordStore]) -> Iterator[None]:
    """The locks live in the cache, to keep the tree clean, and end with their process."""
    with ExitStack() as held:
        for slug in sorted(
            {store.folder.relative_to(Path.cwd() / "runs").parts[0] for store in stores}
        ):
            lock = FileLock(cache_folder("locks") / f"{digest_of([Path.cwd(), slug])[:16]}.lock")
            try:
                lock.acquire(timeout=0.5)
            except Timeout:
                say(f"waiting for another harness that is writing to runs/{slug}")
                lock.acquire()
            held.callback(lock.release)
        for store in stores:
            store.remove_drafts()
        yield
