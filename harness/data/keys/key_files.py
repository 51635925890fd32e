"""A key and the files beside it, which change together or not at all."""

import os
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from harness.core.digests import digest_of
from harness.core.errors import display_path
from harness.core.files import cache_folder, write_atomic
from harness.core.frozen import frozen

_OTHER_FORMATS = (".csv", ".json", ".jsonl", ".parquet", ".yaml", ".yml")


@frozen
class KeyFiles:
    key: Path
    """Given a symbolic link, the file that it leads to, unless the link has a lineage itself."""

    def __post_init__(self) -> None:
        # /dev/stdin is a link too, to a pipe. A loop of links ends at the last new one.
        seen = set[Path]()
        while self.key.is_symlink() and self.key not in seen and not self.lineage.exists():
            if self.key.exists() and not self.key.is_file():
                break
            seen.add(self.key)
            target = self.key.parent / self.key.readlink()
            object.__setattr__(self, "key", _real(target.parent) / target.name)

    @property
    def lineage(self) -> Path:
        return self.key.with_name(f"{self.key.name}.lineage.json")

    @property
    def candidates(self) -> Path:
        return self.key.with_name(f"{self.key.name}.candidates.tsv")

    @property
    def log(self) -> Path:
        return self.key.with_name(f"{self.key.name}.log.jsonl")

    @property
    def draws(self) -> Path:
        """The draws of a check on a model. Named as a log, for git to merge as one."""
        return self.key.with_name(f"{self.key.name}.draws.log.jsonl")

    @property
    def judge_files(self) -> Path:
        """What each edition of a function judge read. Named as a log, for git to merge as one."""
        return self.key.with_name(f"{self.key.name}.judge-files.log.jsonl")

    @property
    def runs(self) -> Path:
        """A folder for the runs of the configs that were pooled, which have no file elsewhere."""
        return self.key.with_name(f"{self.key.name}.runs")

    @property
    def all(self) -> list[Path]:
        """The key's files that exist."""
        files = self.key, self.lineage, self.candidates, self.log, self.draws
        return [file for file in files if file.exists()]

    @property
    def can_be_judged(self) -> bool:
        """Whether grades can be added to the key: only a file of TREC qrels takes them."""
        suffix = Path(self.key.name.removesuffix(".gz")).suffix.lower()
        return suffix not in _OTHER_FORMATS and not self.key.is_dir()

    @contextmanager
    def locked(self, purpose: str = "files") -> Iterator[None]:
        """Keep other processes out. The lock lives in the cache, to leave the workspace clean."""
        from filelock import FileLock

        with FileLock(cache_folder("locks") / f"{digest_of([_real(self.key), purpose])}.lock"):
            yield

    def commit(self, contents: Mapping[Path, bytes], lineage: bytes) -> bool:
        """Replace the files that differ, if any. The lineage's draft, written last, commits."""
        self.recover()
        changed = {f: new for f, new in contents.items() if not _holds(f, new)}
        if not changed and _holds(self.lineage, lineage):
            return False
        for file, content in (*changed.items(), (self.lineage, lineage)):
            write_atomic(_draft(file), content)
        self.recover()
        return True

    def recover(self) -> None:
        """Finish a commit that was made, or drop the drafts of one that was not."""
        committed = _draft(self.lineage).exists()
        for file in (self.key, self.candidates, self.lineage):
            if committed and _draft(file).exists():
                _draft(file).replace(_real(file))
            elif _draft(file).exists():
                _draft(file).unlink()

    def current(self, file: Path) -> Path:
        """Where a file's content is, for a reader that must write nothing."""
        return _draft(file) if _draft(self.lineage).exists() and _draft(file).exists() else file


def judge_command(path: Path | str, *options: str) -> str:
    return shlex.join(["harness", "judge", display_path(path), *options])


def _draft(file: Path) -> Path:
    """Beside the real file, so that a rename replaces that file and not a link to it."""
    return (file := _real(file)).with_name(f".{file.name}.tmp")


def _real(file: Path) -> Path:
    return Path(os.path.realpath(file))  # `resolve` raises on a loop of links.


def _holds(file: Path, content: bytes) -> bool:
    # A checkout on Windows may have changed the line ends.
    return file.exists() and file.read_bytes().splitlines() == content.splitlines()
