"""One system's folder under `runs/`: its records, runs and the keys that they were scored on."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError, display_path
from harness.core.files import write_atomic
from harness.core.key import Key
from harness.core.run import Run
from harness.formats.keys import key_bytes, read_judgments
from harness.formats.runs import parse_run, run_bytes
from harness.formats.text import read_bytes
from harness.records.record import Disagreement, Record

RECORD_FILES = "[0-9][0-9][0-9][0-9]*-????????.json"


@dataclass(frozen=True)
class RunText:
    """A run as its file holds it. What is scored is always read back from these bytes."""

    content: bytes
    name: Path

    @classmethod
    def of(cls, run: Run, tag: str) -> "RunText":
        return cls(run_bytes(run, tag), Path(tag))

    @cached_property
    def sha256(self) -> str:
        return sha256(self.content).hexdigest()

    @cached_property
    def run(self) -> Run:
        return parse_run(self.content, self.name)


class BrokenRun(HarnessError):
    """A record's run is gone, or is no longer the run that was recorded."""

    def __init__(
        self, state: Literal["missing", "differs"], message: str, found: RunText | None = None
    ) -> None:
        super().__init__(message)
        self.state, self.found = state, found


@dataclass(frozen=True)
class RecordStore:
    """Files are written whole, and a record only after all that it names."""

    folder: Path

    @classmethod
    def all_under(cls, folder: Path) -> list["RecordStore"]:
        return [cls(path) for path in sorted({f.parent for f in folder.rglob(RECORD_FILES)})]

    def records(self) -> list[Record]:
        """Oldest first."""
        return [record for _, record in self._files()]

    def latest(self, **fields: str) -> Record | None:
        """The newest record with these values."""
        newest_first = reversed(self.records())
        return next((r for r in newest_first if fields.items() <= vars(r).items()), None)

    def current(self) -> Record | None:
        """The record that the last `eval` made or met."""
        pointer, records = self.folder / "current", self.records()
        name = pointer.read_text("utf-8", "replace").strip() if pointer.exists() else None
        return next((r for r in records if r.file_name == name), records[-1] if records else None)

    def record_path(self, record: Record) -> Path:
        return self.folder / record.file_name

    def run_path(self, digest: str) -> Path:
        return self.folder / f"{self.folder.name}-{digest[:12]}.trec.gz"

    def read_run(self, record: Record) -> RunText:
        path = self.run_path(record.run_sha256)
        if not path.is_file():
            raise BrokenRun("missing", f"the stored run {display_path(path)} is gone")
        try:
            stored = RunText(read_bytes(path).replace(b"\r\n", b"\n"), path)
        except HarnessError:
            stored = None
        if stored is None or stored.sha256 != record.run_sha256:
            message = f"the stored run {display_path(path)} no longer has its recorded SHA-256 hash"
            raise BrokenRun("differs", message, stored)
        return stored

    def read_key(self, digest: str) -> Key | None:
        try:
            key = read_judgments(self._key_path(digest))
        except (HarnessError, OSError):
            return None
        return key if key.digest == digest else None

    def add(self, record: Record, run: RunText | None = None, key: Key | None = None) -> None:
        if key is not None and self.read_key(key.digest) is None:
            write_atomic(self._key_path(key.digest), _packed(key_bytes(key)))
        if run is not None:
            write_atomic(self.run_path(run.sha256), _packed(run.content))
        write_atomic(self.record_path(record), record.to_bytes())

    def make_current(self, record: Record) -> None:
        if self.current() != record or not (self.folder / "current").exists():
            write_atomic(self.folder / "current", f"{record.file_name}\n".encode())

    def keep_differing(self, run: RunText) -> Path:
        path = self.folder / "differing" / self.run_path(run.sha256).name
        write_atomic(path, _packed(run.content))
        return path

    def disagreement(self, retrieval_id: str) -> Disagreement | None:
        path = self._disagreement_path(retrieval_id)
        return Disagreement.read(path) if path.exists() else None

    def set_disagreement(self, retrieval_id: str, disagreement: Disagreement | None) -> None:
        if disagreement:
            write_atomic(self._disagreement_path(retrieval_id), disagreement.to_bytes())
        else:
            self._disagreement_path(retrieval_id).unlink(missing_ok=True)

    def remove_drafts(self) -> None:
        """What a killed `eval` left half written. Call it only under the workspace's lock."""
        for draft in (*self.folder.glob(".*.tmp"), *self.folder.glob("differing/.*.tmp")):
            draft.unlink()

    def prune(self) -> list[Path]:
        """Remove superseded records, and the files that only they need."""
        current = self.current()
        if current is None:
            return []
        needed = {self.run_path(current.run_sha256)}
        if current.made_from.key:
            needed.add(self._key_path(current.made_from.key.sha256))
        # Records go first, so that none is ever left without its run.
        files = [path for path, record in self._files() if record != current]
        files += [path for path in sorted(self.folder.glob("*.gz")) if path not in needed]
        if not self.disagreement(current.retrieval_id):
            files += sorted(self.folder.glob("differing/*.gz"))
        for path in files:
            path.unlink()
        return files

    def _files(self) -> list[tuple[Path, Record]]:
        files = [(path, Record.read(path)) for path in sorted(self.folder.glob(RECORD_FILES))]
        return sorted(files, key=lambda file: (file[1].number, file[1].recorded_at))

    def _key_path(self, digest: str) -> Path:
        return self.folder / f"{digest[:12]}.qrels.gz"

    def _disagreement_path(self, retrieval_id: str) -> Path:
        return self.folder / "differing" / f"{retrieval_id[:12]}.why"


def _packed(content: bytes) -> bytes:
    """Gzip, with the strategy that suits columns of digits: these files get committed."""
    packer = zlib.compressobj(wbits=zlib.MAX_WBITS | 16, strategy=zlib.Z_FILTERED)
    return packer.compress(content) + packer.flush()
