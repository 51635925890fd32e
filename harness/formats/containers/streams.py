"""A file as a stream of bytes or lines: unpacked, within limits, and a piece at a time."""

import sys
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from io import BufferedReader
from pathlib import Path
from typing import IO, Any

import numpy as np

from harness.core.errors import HarnessError, file_error
from harness.formats import limits

STDIN = Path("-")
CHUNK_BYTES = 4 * limits.MIB
SUFFIXES = (".gz", ".bz2", ".xz", ".zst")

_DAMAGED = "the compressed data is damaged or cut off; copy the file again"
_SKIPPABLE_FRAME = b"\x2a\x4d\x18"
"""pzstd starts with one, and xopen does not know it for zstd."""


class _Packed(BufferedReader):
    """A stream that counts the bytes taken. It has no name, whose suffix xopen would trust."""

    name, taken, ended = "", 0, False

    def close(self) -> None:
        """The stream is its opener's to close, and may be standard input."""

    def read(self, size: int | None = -1) -> bytes:
        self._count(len(content := super().read(size)))
        return content

    def readinto(self, buffer: Any) -> int:
        """In small steps, since what is read ahead would loosen the limit on unpacking."""
        return self._count(super().readinto(memoryview(buffer)[: 1 << 16]))

    def _count(self, size: int) -> int:
        self.taken, self.ended = self.taken + size, not size
        return size


def unpacked_name(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in SUFFIXES else path


def _unpacker(packed: _Packed) -> IO[bytes]:
    """xopen loads a library for each format, and plain text need not wait for them."""
    from xopen import xopen

    is_zstd = packed.peek(4)[1:4] == _SKIPPABLE_FRAME
    return xopen(packed, "rb", threads=0, format="zst" if is_zstd else None)


def unpacked(stream: Any, size: int, path: Path) -> Iterator[bytes]:
    """A binary stream's content in pieces of `size` bytes. xopen unpacks it, within limits."""
    packed, written = _Packed(stream), 0
    file = packed if packed.peek().isascii() else _unpacker(packed)
    try:
        while chunk := file.read(size):
            if limits.unpacks_too_far(packed.taken, written := written + len(chunk)):
                break
            yield chunk
    except Exception as error:  # Each format's library has an error of its own.
        if file is packed:
            raise
        raise file_error(path, None, _DAMAGED) from error
    if chunk:
        raise file_error(path, None, limits.TOO_PACKED)
    if not packed.ended:  # bz2 and lzma stop without a word at a later part that is damaged.
        raise file_error(path, None, _DAMAGED)


def read_chunks(path: Path) -> Iterator[bytes]:
    """The content of a file or of standard input, compressed or not."""
    try:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as stream:
            yield from unpacked(stream, CHUNK_BYTES, path)
    except OSError as error:
        raise file_error(path, None, f"cannot read: {error.strerror or error}") from error


def pieces_of(content: bytes) -> Iterator[bytes]:
    return (content[at : at + CHUNK_BYTES] for at in range(0, len(content), CHUNK_BYTES))


def joined(chunks: Iterable[bytes], path: Path) -> bytes:
    parts, size = [], 0
    for chunk in chunks:
        parts.append(chunk)
        if (size := size + len(chunk)) > limits.WHOLE_BYTES:
            raise file_error(path, None, limits.TOO_LARGE)
    return b"".join(parts)


def as_utf8(content: bytes, encoding: str, path: Path) -> bytes:
    """One flag covers all of a command's files, so those that are UTF-8 stay as they are."""
    with suppress(HarnessError):
        decoded(content, path)
        return content
    try:
        return content.decode(encoding).encode()
    except UnicodeError as error:
        raise file_error(path, None, f"not {encoding} text either ({error})") from error


def decoded(content: bytes, path: Path, first_line: int = 1, is_data: bool = True) -> str:
    """`is_data`: the file is one that `encoding` applies to, and not a config or a record."""
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        fault = error.start + len(content) - len(error.object)
    else:
        if (fault := content.find(b"\0")) < 0:
            return text
    cause = f"not UTF-8 text (byte 0x{content[fault]:02x}); save the file as UTF-8"
    wide = content.startswith((BOM_UTF16_LE, BOM_UTF16_BE))
    if is_data and (wide or content[fault] or fault == 1):
        usual = "utf-16" if wide or not content[fault] else "windows-1252"
        cause += f", or name its encoding, as in `--encoding {usual}` or `encoding: {usual}`"
    raise file_error(path, first_line + content.count(b"\n", 0, fault), cause)


def blocks_of(chunks: Iterable[bytes], path: Path) -> Iterator[tuple[int, bytes]]:
    """Whole lines of valid UTF-8, each ending in a line feed, with the first one's number."""
    line, block, rest = 1, b"", b""
    for chunk in chunks:
        # Counted only now, and below copied only if need be: most files are one chunk.
        line, block = line + _line_ends(block), b""
        # A carriage return at the very end may be half of a Windows line end.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if len(rest) + (chunk.find(chunk[end - 1]) if end else len(chunk)) > limits.LINE_BYTES:
            raise file_error(path, line, limits.TOO_LONG)
        if end:
            is_whole = not rest and end == len(chunk)
            block = chunk if is_whole else b"".join([rest, memoryview(chunk)[:end]])
            yield line, (block := _plain(block, path, line))
            rest = b""
        rest += chunk[end:]
    if rest:
        line += _line_ends(block)
        yield line, _plain(rest + b"\n", path, line)


def lines_of(blocks: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, str]]:
    """Each line's number and text, without its line end."""
    for first, block in blocks:
        yield from enumerate(block.decode().split("\n")[:-1], first)


def _line_ends(content: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))


def _plain(block: bytes, path: Path, line: int) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if block.isascii() and b"\0" not in block:
        return block
    decoded(block, path, line)
    # Files joined by `cat` keep each one's byte-order mark.
    return block.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")
