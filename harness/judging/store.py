"""A key that is being judged. Its log is the truth, and the key file is written from it."""

import shlex
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import ValidationError

from harness.core.errors import display_path, file_error, nearest
from harness.core.key import Assessor, Key
from harness.core.workspace import Workspace
from harness.datasets.spec import DatasetSpec
from harness.formats.keys import read_judgments
from harness.judging.final_grades import PairId, key_of, settle
from harness.judging.selection import ADDED_BY_HAND, EARLIER, Selection
from harness.keys.candidates import PAIR, candidates_bytes
from harness.keys.judgment_log import Entry, appending, read_log
from harness.keys.key_files import KeyFiles
from harness.keys.lineage import (
    BY_HAND,
    read_candidates_of,
    read_written,
    stored_bytes,
    with_unknown_additions,
)
from harness.keys.lineage_file import LineageFile, lineage_bytes, read_lineage_file

_OTHER_FORMATS = (".csv", ".json", ".jsonl", ".parquet", ".yaml", ".yml")


@dataclass
class JudgmentStore:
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

    def dataset_spec(self) -> DatasetSpec | None:
        """The dataset that the lineage names, if it can be found from here."""
        try:
            return DatasetSpec.model_validate(self.about.dataset) if self.about.dataset else None
        except ValidationError:
            return None

    def name_dataset(self, spec: DatasetSpec | None, workspace: Workspace) -> None:
        """Keep it in the fewest words that a config would need."""
        if spec and (data := spec.recorded(workspace, declared=True)):
            self.about = replace(self.about, dataset=spec.id if data.keys() == {"id"} else data)

    def adopt(self, key: Key, name: str) -> None:
        """Take over judgments that were made elsewhere."""
        assessors = key.lineage.assessors
        # Which of several judges gave which grade is unknown, but a model's part must show.
        models = (a for a in assessors if a.kind == "model")
        assessor = assessors[0] if len(assessors) == 1 else next(models, Assessor("key", name))
        self.pending += [Entry(q, d, grade, assessor) for q, d, grade in key.table.iter_rows()]
        self.selection = replace(self.selection, lineage=key.lineage).keeping(key.table, EARLIER)


@contextmanager
def editing(path: Path) -> Iterator[JudgmentStore]:
    """The key's state, locked against other processes, and written back when the block ends."""
    if Path(path.name.removesuffix(".gz")).suffix.lower() in _OTHER_FORMATS or path.is_dir():
        extend = shlex.join(["--extend", display_path(path), "-o", "NEW.qrels"])
        cause = (
            f"a key to judge is a file of TREC qrels. To build on another: harness pool … {extend}"
        )
        raise file_error(path, None, cause)
    files = KeyFiles(path)
    with files.locked():
        files.recover()
        store = load(files)
        yield store
        _save(store)


def stored(path: Path) -> JudgmentStore:
    """The state of a key that must exist, to look at."""
    files = KeyFiles(path)
    if path.is_dir() or not (path.exists() or files.current(files.lineage).exists()):
        hint = nearest(path.name, (file.name for file in path.parent.glob("*.qrels")))
        hint = hint if hint.endswith("?") else "`harness pool` or `harness sample` makes one"
        raise file_error(path, None, f"no such key; {hint}")
    with files.locked():
        return load(files)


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


def load(files: KeyFiles) -> JudgmentStore:
    """Read what is stored, and write nothing. The caller holds the lock."""
    lineage_path = files.current(files.lineage)
    about = read_lineage_file(lineage_path) if lineage_path.exists() else LineageFile()
    selection = Selection(read_candidates_of(files, about), about.lineage, about.sample)
    store = JudgmentStore(files, about, selection, read_log(files.log))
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


def _require_companions(store: JudgmentStore, log_entries: int) -> None:
    remedy = f"restore it, or delete {store.files.lineage.name} to go on from the key as it stands"
    if not store.files.current(store.files.candidates).exists():
        raise file_error(store.files.candidates, None, f"missing; {remedy}")
    if len(store.log) < log_entries:
        raise file_error(store.files.log, None, f"has lost judgments; {remedy}")


def _absorb_edits(store: JudgmentStore, found: Key) -> None:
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


def _save(store: JudgmentStore) -> Key:
    files, key = store.files, store.key()
    if store.pending:
        record(files.key, store.pending)
        store.log, store.pending = [*store.log, *store.pending], []
    contents = {files.candidates: candidates_bytes(store.selection.candidates)}
    if key.digest != store.on_disk:
        contents[files.key] = stored_bytes(key, files.key)
    about = replace(
        store.about,
        lineage=key.lineage,
        sample=store.selection.sample,
        key_digest=key.digest,
        log_entries=len(store.log),
    )
    files.commit(contents, lineage_bytes(about))
    return key
