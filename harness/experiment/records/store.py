"""One system's folder under `runs/`: its records, runs and the keys that they were scored on."""

import shlex
from collections.abc import Sequence
from itertools import takewhile
from os.path import normpath
from pathlib import Path

from harness.core.errors import HarnessError, display_path
from harness.core.files import write_atomic
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.experiment.records.record import Disagreement, NewerFormat, Record
from harness.experiment.records.run_text import RunText, RunTexts, packed
from harness.formats.keys import key_bytes, read_judgments

RECORD_FILES = "[0-9][0-9][0-9][0-9]*-????????.json"
POINTER = "current"
"""The file in which the first release named the current record."""


@frozen
class RecordStore:
    """One system's records. Files are written whole, and a record only after all that it names.

    Configs of one name share a folder, so a store holds only the records that its config made.
    """

    folder: Path
    config: str | None
    """The config file, as a record's origin names it."""

    @classmethod
    def all_under(cls, folder: Path) -> list["RecordStore"]:
        return [store for each in record_folders(folder) for store in cls._all_in(each)]

    @classmethod
    def _all_in(cls, folder: Path) -> list["RecordStore"]:
        records, _ = read_folder(folder)
        return [*dict.fromkeys(cls(folder, record.origin.config) for record in records)]

    def records(self) -> list[Record]:
        """Oldest first. Where merged branches took the same number, the later ones move up."""
        records = [r for r in read_folder(self.folder)[0] if r.origin.config == self.config]
        for at in range(1, len(records)):
            if records[at].number <= (number := records[at - 1].number):
                records[at] = records[at].model_copy(update={"number": number + 1})
        return records

    def history(self) -> list[tuple["RecordStore", Record]]:
        """The store's records, after those that its system had under earlier names."""
        found: list[tuple[RecordStore, Record]] = []
        store: RecordStore | None = self
        while store and store not in dict(found) and (records := store.records()):
            found[:0] = [(store, record) for record in records]
            store = store._former(records)
        return found

    def _former(self, records: Sequence[Record]) -> "RecordStore | None":
        link = next((record for record in records if record.renamed_from), None)
        if link and link.renamed_from:
            stores = self._all_in(Path(normpath(self.folder.parent / link.renamed_from)))
            return next((s for s in stores if link.former_config in (s.config, None)), None)
        # Earlier releases went on with the numbers in the folder when a config was moved.
        moved = (s for s in self._all_in(self.folder) if s.config_is_gone)
        return next((s for s in moved if s.records()[-1].number == records[0].number - 1), None)

    @property
    def config_is_gone(self) -> bool:
        roots = (folder.parent for folder in self.folder.parents[1:3] if folder.name == "runs")
        return self.config is not None and not any((r / self.config).exists() for r in roots)

    def current(self) -> Record | None:
        """The record that the last `eval` made or met."""
        records = self.records()[::-1]
        pointer = self.folder / POINTER
        name = pointer.read_text("utf-8", "replace").strip() if pointer.exists() else None
        named = [record for record in records if record.file_name == name]
        kept = [record for record in records if not self.is_reverted(record)]
        return next(iter(named or kept or records), None)

    def damage(self) -> tuple[str, str] | None:
        """The cause and the remedy, if a record in this folder cannot be read."""
        _, damaged = read_folder(self.folder)
        return next(((str(error), to_restore(path)) for path, error in damaged.items()), None)

    def record_path(self, record: Record) -> Path:
        return self.folder / record.file_name

    def run_path(self, digest: str) -> Path:
        return self.folder / f"{self.folder.name}-{digest[:12]}.trec.gz"

    def documents_path(self, corpus_digest: str) -> Path:
        """The list of a corpus's documents, which the systems of a dataset share."""
        return self.dataset_folder / f"{corpus_digest[:12]}.documents.json.gz"

    def read_runs(self, record: Record) -> RunTexts:
        """The record's run, or all those of a random system, each held to its hash."""
        return tuple(map(self.read_by_hash, record.runs))

    def read_run(self, record: Record) -> RunText:
        return self.read_runs(record)[0]

    def read_by_hash(self, digest: str) -> RunText:
        return RunText.stored(self.run_path(digest), digest)

    def read_key(self, digest: str) -> Key | None:
        try:
            key = read_judgments(self._key_path(digest))
        except (HarnessError, OSError):
            return None
        return key if key.digest == digest else None

    def add(self, record: Record, runs: RunTexts = (), key: Key | None = None) -> None:
        if key is not None and self.read_key(key.digest) is None:
            write_atomic(self._key_path(key.digest), packed(key_bytes(key)))
        for run in runs:
            write_atomic(self.run_path(run.sha256), packed(run.content))
        write_atomic(self.record_path(record), record.to_bytes())

    def make_current(self, record: Record) -> None:
        """Mark the later records as reverted, which holds whatever a merge then adds."""
        pointer = self.folder / POINTER
        if pointer.exists() and pointer.read_bytes().split() == [record.file_name.encode()]:
            return
        for later in takewhile(lambda r: r.file_name != record.file_name, self.records()[::-1]):
            self._reverted_mark(later).touch()
        self._reverted_mark(record).unlink(missing_ok=True)
        pointer.unlink(missing_ok=True)

    def keep_differing(self, run: RunText) -> Path:
        path = self.folder / "differing" / self.run_path(run.sha256).name
        write_atomic(path, packed(run.content))
        return path

    def disagreement(self, retrieval_id: str) -> Disagreement | None:
        path = self._disagreement_path(retrieval_id)
        return Disagreement.read(path) if path.exists() else None

    def set_disagreement(self, retrieval_id: str, disagreement: Disagreement | None) -> None:
        path, old = self._disagreement_path(retrieval_id), self.disagreement(retrieval_id)
        if disagreement is None:
            path.unlink(missing_ok=True)
        elif not (
            old
            and old.kept == disagreement.kept
            and old.files_read in ({}, disagreement.files_read)
        ):
            write_atomic(path, disagreement.to_bytes())

    def remove_drafts(self) -> None:
        """Delete what a killed `eval` left half written. Call it only under the lock."""
        for draft in (*self.folder.glob(".*.tmp"), *self.folder.glob("differing/.*.tmp")):
            draft.unlink()

    def prune(self) -> list[Path]:
        """Remove superseded records, and the files that only they need."""
        current = self.current()
        if current is None:
            return []
        if damage := self.damage():  # Nothing says which files a damaged record needs.
            raise HarnessError("\n".join(damage))
        others = [r for r in read_folder(self.folder)[0] if r.origin.config != self.config]
        kept = [current, *others]
        needed = {self.run_path(digest) for record in kept for digest in record.runs}
        needed |= {self._key_path(r.made_from.key.sha256) for r in kept if r.made_from.key}
        # Records go first, so that none is ever left without its run.
        files = [self.record_path(record) for record in self.records() if record != current]
        files += filter(Path.exists, map(self._reverted_mark, self.records()))
        files += [path for path in sorted(self.folder.glob("*.gz")) if path not in needed]
        if not any(self.disagreement(record.retrieval_id) for record in kept):
            files += sorted(self.folder.glob("differing/*.gz"))
        for path in files:
            path.unlink()
        stores = self.all_under(self.dataset_folder)
        corpora = (record.made_from.corpus for store in stores for record in store.records())
        needed = {self.documents_path(corpus.sha256) for corpus in corpora if corpus}
        for path in sorted(set(self.dataset_folder.glob("*.documents.json.gz")) - needed):
            path.unlink()
            files.append(path)
        return files

    @property
    def dataset_folder(self) -> Path:
        """The folder in `runs/` that holds this one, which for an input is two levels up."""
        return next(folder for folder in self.folder.parents if folder.parent.name == "runs")

    def is_reverted(self, record: Record) -> bool:
        return self._reverted_mark(record).exists()

    def _reverted_mark(self, record: Record) -> Path:
        return self.record_path(record).with_suffix(".reverted")

    def _key_path(self, digest: str) -> Path:
        return self.folder / f"{digest[:12]}.qrels.gz"

    def _disagreement_path(self, retrieval_id: str) -> Path:
        return self.folder / "differing" / f"{retrieval_id[:12]}.why"


def to_restore(path: Path) -> str:
    name = shlex.quote(display_path(path))
    return f"To restore it: git checkout HEAD -- {name}\nIf no commit has it whole: rm {name}"


def read_folder(folder: Path) -> tuple[list[Record], dict[Path, HarnessError]]:
    """The folder's records, oldest first, and why each of the others cannot be read."""
    records, damaged = [], {}
    for path in sorted(folder.glob(RECORD_FILES)):
        try:
            records.append(Record.read(path))
        except NewerFormat:
            raise
        except HarnessError as error:
            damaged[path] = error
    return sorted(records, key=lambda record: (record.number, record.recorded_at)), damaged


def record_folders(top: Path) -> list[Path]:
    return sorted({file.parent for file in top.rglob(RECORD_FILES)})
