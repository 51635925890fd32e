"""A run as the bytes that a record stores and hashes."""

import re
import zlib
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

from harness.core.errors import HarnessError, display_path
from harness.core.frozen import frozen
from harness.core.run import Run
from harness.formats.runs import parse_run, run_bytes
from harness.formats.text import read_bytes

LFS_POINTER, FETCH_LFS = b"version https://git-lfs", "To fetch it: git lfs pull"


@frozen
class RunText:
    """A run as its file holds it. What is scored is always read back from these bytes."""

    content: bytes
    name: Path

    @classmethod
    def of(cls, run: Run, tag: str, verbatim: bool = False) -> "RunText":
        return cls(run_bytes(run, tag, verbatim), Path(tag))

    @classmethod
    def stored(cls, path: Path, digest: str) -> "RunText":
        """A record's run, held to its hash."""
        name, restore = display_path(path), f"Restore {display_path(path.parent)} from git, "
        restore += "a backup or a bundle (harness bundle --restore FILE.zip)"
        if not path.is_file():
            raise BrokenRun("missing", f"the stored run {name} is gone", restore)
        with path.open("rb") as stream:
            if stream.read(len(LFS_POINTER)) == LFS_POINTER:
                raise BrokenRun("missing", f"the stored run {name} is a Git LFS pointer", FETCH_LFS)
        try:
            found = cls(read_bytes(path).replace(b"\r\n", b"\n"), path)
        except HarnessError:
            found = None
        if found is None or found.sha256 != digest:
            message = f"the stored run {name} no longer has its recorded SHA-256 hash"
            raise BrokenRun("differs", message, restore, found)
        return found

    @cached_property
    def sha256(self) -> str:
        return sha256(self.content).hexdigest()

    @property
    def tag(self) -> str:
        return self.content[: self.content.index(b"\n")].split()[-1].decode()

    @property
    def hits(self) -> bytes:
        """Its lines without their tag."""
        return re.sub(rb" \S+\n", b"\n", self.content)

    @cached_property
    def run(self) -> Run:
        return parse_run(self.content, self.name)


RunTexts = tuple[RunText, ...]
"""The runs behind one row: one, or each repeat of a random system."""


class BrokenRun(HarnessError):
    """A record's run is gone, or is no longer the run that was recorded."""

    def __init__(
        self,
        state: Literal["missing", "differs"],
        message: str,
        remedy: str,
        found: RunText | None = None,
    ) -> None:
        super().__init__(message)
        self.state, self.remedy, self.found = state, remedy, found


def packed(content: bytes) -> bytes:
    """Gzip, with the strategy that suits columns of digits: these files get committed."""
    packer = zlib.compressobj(wbits=zlib.MAX_WBITS | 16, strategy=zlib.Z_FILTERED)
    return packer.compress(content) + packer.flush()
