"""Compressed files, unpacked a piece at a time and within limits."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from harness.core.errors import file_error
from harness.formats import limits

SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


class Compression(NamedTuple):
    name: str
    magic: bytes
    module: str
    start: Callable[[Any], Any]
    """A decompressor, from that module."""
    error: Callable[[Any], type[Exception]]


_COMPRESSIONS = (
    Compression("gzip", rb"\x1f\x8b", "zlib", lambda m: m.decompressobj(31), lambda m: m.error),
    Compression(
        "bz2",
        rb"BZh[1-9](1AY&SY|\x17rE8P)",
        "bz2",
        lambda m: m.BZ2Decompressor(),
        lambda _: OSError,
    ),
    Compression(
        "xz",
        rb"\xfd7zXZ\x00",
        "lzma",
        lambda m: m.LZMADecompressor(memlimit=limits.WHOLE_BYTES),
        lambda m: m.LZMAError,
    ),
    Compression(
        "zstd",
        rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
        "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd",
        lambda m: m.ZstdDecompressor(),
        lambda m: m.ZstdError,
    ),
)


def compression_of(head: bytes) -> Compression | None:
    return next((kind for kind in _COMPRESSIONS if re.match(kind.magic, head)), None)


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in SUFFIXES else path


def unpacked(chunks: Iterable[bytes], kind: Compression, size: int, path: Path) -> Iterator[bytes]:
    """In pieces of at most `size` bytes."""
    # Not gzip.open and its like, which tell neither the ratio so far nor where a file breaks off.
    module = import_module(kind.module)
    member, read, written, line = kind.start(module), 0, 0, 1
    for rest in chunks:
        read += len(rest)
        while (rest := rest.lstrip(b"\0") if member.eof else rest) or _holds_more(member):
            if member.eof:
                member = kind.start(module)
            try:
                chunk = member.decompress(rest, size)
            except kind.error(module) as error:
                cause = f"the {kind.name} data is damaged ({error})"
                raise file_error(path, line, cause) from error
            rest = member.unused_data if member.eof else getattr(member, "unconsumed_tail", b"")
            written, line = written + len(chunk), line + line_ends(chunk)
            if limits.unpacks_too_far(read - len(rest), written):
                raise file_error(path, None, limits.TOO_PACKED)
            if chunk:
                yield chunk
    if not member.eof:
        raise file_error(path, line, f"the {kind.name} data is cut off here; copy the file again")


def line_ends(content: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))


def _holds_more(member: Any) -> bool:
    """zlib hands back the input that it has not used yet, and the others keep it."""
    return not (member.eof or getattr(member, "needs_input", True))
