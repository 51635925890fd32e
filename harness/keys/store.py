"""A key that is being judged. Its log is the truth, and the key file is written from it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from harness.core.errors import file_error
from harness.core.key import Assessor, Key
from harness.formats.candidates import PAIR, candidates_bytes
from harness.formats.judgment_log import Entry, appending, read_log
from harness.formats.key_files import KeyFiles
from harness.formats.keys import read_judgments
from harness.formats.lineage import (
    BY_HAND,
    read_candidates_of,
    read_written,
    stored_bytes,
    with_unknown_additions,
)
from harness.formats.lineage_file import LineageFile, lineage_bytes, read_lineage_file
from harness.keys.selection import ADDED_BY_HAND, EARLIER, Selection
from harness.keys.verdicts import PairId, key_of, settle


@dataclass
class Store:
    files: KeyFiles
    about: LineageFile = field(default_factory=LineageFile)
    selection: Selection = field(default_factory=Selection)
    log: list[Entry] = field(default_factory=list)
    pending: list[Entry] = field(default_factory=list)
    """Entries to log when the block ends well, so that a refused command changes nothing."""
    on_disk: str | None = None
    """The digest of the key file as it was found."""

    def verdicts(self) -> dict[PairId, Entry]:
        return settle([*self.log, *self.pending], self.about.retired_editions)

    def key(self) -> Key:
        return key_of(self.selection, self.verdicts(), self.about.drop_empty)

    def open_pairs(self) -> list[PairId]:
        verdicts = self.verdicts()
        return [pair for pair in self.selection.pairs.iter_rows() if pair not in verdicts]

    def adopt(self, key: Key, name: str) -> None:
        """Take over judgments that were made elsewhere."""
        assessors = key.lineage.assessors
        # Which of several judges gave which grade is unknown, but a model's part must show.
        models = (a for a in assessors if a.kind == "model")
        assessor = assessors[0] if len(assessors) == 1 else next(models, Assessor("key", name))
        self.pending += [Entry(q, d, grade, assessor) for q, d, grade in key.table.iter_rows()]
        self.selection = replace(self.selection, lineage=key.lineage).keeping(key.table, EARLIER)


@contextmanager
def editing(path: Path) -> Iterator[Store]:
    """The key's state, locked against other processes, and written back when the block ends."""
    files = KeyFiles(path)
    with files.locked():
        files.recover()
        store = load(files)
        yield store
        _save(store)


def refresh(path: Path) -> Key:
    """Bring the key file up to date with its log."""
    files = KeyFiles(path)
    with files.locked():
        files.recover()
        return _save(load(files))


def record(path: Path, entries: Iterable[Entry]) -> None:
    """Log entries as they come. Appending needs no lock."""
    with appending(KeyFiles(path).log) as append:
        for entry in entries:
            append(entry)


def load(files: KeyFiles) -> Store:
    """Read what is stored, and write nothing. The caller holds the lock."""
    lineage_path = files.current(files.lineage)
    about = read_lineage_file(lineage_path) if lineage_path.exists() else LineageFile()
    selection = Selection(read_candidates_of(files, about), about.lineage, about.sample)
    store = Store(files, about, selection, read_log(files.log))
    if about.log_entries is not None:
        _require_companions(store, about.log_entries)
    if not files.current(files.key).exists():
        return store
    empty_allowed = about.key_digest or not files.current(files.key).stat().st_size
    found = read_written(files) if empty_allowed else read_judgments(files.key)
    store.on_disk = found.digest
    if about.log_entries is None:
        store.adopt(Key(found.table, about.lineage), files.key.name)
    elif found.digest != about.key_digest:
        _absorb_edits(store, found)
    return store


def _require_companions(store: Store, log_entries: int) -> None:
    remedy = f"restore it, or delete {store.files.lineage.name} to go on from the key as it stands"
    if not store.files.current(store.files.candidates).exists():
        raise file_error(store.files.candidates, None, f"missing; {remedy}")
    if len(store.log) < log_entries:
        raise file_error(store.files.log, None, f"has lost judgments; {remedy}")


def _absorb_edits(store: Store, found: Key) -> None:
    """Log how the key file differs from the one that was written, as a person's judgments."""
    verdicts = settle(store.log[: store.about.log_entries], store.about.retired_editions)
    written = key_of(store.selection, verdicts, store.about.drop_empty).table
    both = written.join(found.table, on=PAIR, how="full", coalesce=True).sort(PAIR)
    store.pending += [
        Entry(q, d, new, BY_HAND) for q, d, old, new in both.iter_rows() if old != new
    ]
    extended = store.selection.keeping(found.table, ADDED_BY_HAND)
    if extended.candidates.height > store.selection.candidates.height:
        store.selection = replace(extended, lineage=with_unknown_additions(extended.lineage))


def _save(store: Store) -> Key:
    files, key = store.files, store.key()
    if store.pending:
        record(files.key, store.pending)
    contents = {files.candidates: candidates_bytes(store.selection.candidates)}
    if key.digest != store.on_disk:
        contents[files.key] = stored_bytes(key, files.key)
    about = replace(
        store.about,
        lineage=key.lineage,
        sample=store.selection.sample,
        key_digest=key.digest,
        log_entries=len(store.log) + len(store.pending),
    )
    files.commit(contents, lineage_bytes(about))
    return key
