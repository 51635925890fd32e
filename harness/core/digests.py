"""SHA-256 digests that follow content, not the way it was saved."""

import json
from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path


def digest_of(value: object) -> str:
    """The digest of anything that JSON can hold, whatever the order of its keys."""
    return sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()


def digest_of_items(items: Iterable[object]) -> tuple[str, int]:
    """The digest of a stream in any order, and its length. Summing needs no sort."""
    total = length = 0
    for item in items:
        total += int(digest_of(item), 16)
        length += 1
    return digest_of([total % 2**256, length]), length


def digest_of_source(path: Path) -> str:
    """The digest of a file, or of a folder's files, whatever their line ends."""
    if path.is_dir():
        files = (f for f in path.rglob("*") if f.is_file() and "__pycache__" not in f.parts)
        return digest_of({f.relative_to(path).as_posix(): digest_of_source(f) for f in files})
    digest = sha256()
    # Latin-1 maps every byte to itself, so text mode only translates the line ends.
    with path.open(encoding="latin-1") as stream:
        while block := stream.read(1 << 20):
            digest.update(block.encode("latin-1"))
    return digest.hexdigest()
