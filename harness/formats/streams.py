"""A file as a stream of bytes or lines: unpacked, within limits, and a piece at a time."""

import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from harness.core.errors import file_error
from harness.formats import limits

STDIN = Path("-")
CHUNK_BYTES = 4 * limits.MIB
_GZIP = b"\x1f\x8b"


def read_chunks(path: Path) -> Iterator[bytes]:
    """The content of a file or of standard input, whether gzipped or not."""
    try:
        if path == STDIN:
            yield from chunks_of(sys.stdin.buffer, path)
        else:
            with path.open("rb") as stream:
                yield from chunks_of(stream, path)
    except OSError as error:
        raise file_error(path, None, f"cannot read: {error.strerror or error}") from error


def chunks_of(stream: IO[bytes], path: Path) -> Iterator[bytes]:
    first = stream.read(CHUNK_BYTES)
    chunks = chain([first], iter(partial(stream.read, CHUNK_BYTES), b""))
    return _gunzipped(chunks, path) if first.startswith(_GZIP) else chunks


def _gunzipped(chunks: Iterable[bytes], path: Path) -> Iterator[bytes]:
    # Not gzip.open, which can tell neither the ratio so far nor the line where a file breaks off.
    member = zlib.decompressobj(wbits=31)
    packed, unpacked, line = 0, 0, 1
    for rest in chunks:
        packed += len(rest)
        while rest := (rest.lstrip(b"\0") if member.eof else rest):
            if member.eof:
                member = zlib.decompressobj(wbits=31)
            try:
                chunk = member.decompress(rest, CHUNK_BYTES)
            except zlib.error as error:
                raise file_error(path, line, f"the gzip data is damaged ({error})") from error
            rest = member.unused_data if member.eof else member.unconsumed_tail
            unpacked, line = unpacked + len(chunk), line + _line_ends(chunk)
            if limits.unpacks_too_far(packed - len(rest), unpacked):
                raise file_error(path, None, limits.TOO_PACKED)
            if chunk:
                yield chunk
    if not member.eof:
        raise file_error(path, line, "the gzip data is cut off here; copy the file again")


def joined(chunks: Iterable[bytes], path: Path) -> bytes:
    parts, size = [], 0
    for chunk in chunks:
        parts.append(chunk)
        if (size := size + len(chunk)) > limits.WHOLE_BYTES:
            raise file_error(path, None, limits.TOO_LARGE)
    return b"".join(parts)


def decoded(content: bytes, path: Path, first_line: int = 1) -> str:
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        fault = error.start + len(content) - len(error.object)
    else:
        if (fault := content.find(b"\0")) < 0:
            return text
    cause = f"not UTF-8 text (byte 0x{content[fault]:02x}); save the file as UTF-8"
    raise file_error(path, first_line + content.count(b"\n", 0, fault), cause)


def blocks_of(chunks: Iterable[bytes], path: Path) -> Iterator[tuple[int, bytes]]:
    """Whole lines of valid UTF-8, each ending in a line feed, with the first one's number."""
    line, rest = 1, b""
    for chunk in chunks:
        # A carriage return at the very end may be half of a Windows line end.
        end = chunk.rfind(b"\n") + 1 or chunk.rfind(b"\r", 0, -1) + 1
        if len(rest) + (chunk.find(chunk[end - 1]) if end else len(chunk)) > limits.LINE_BYTES:
            raise file_error(path, line, limits.TOO_LONG)
        if end:
            block = _plain(b"".join([rest, memoryview(chunk)[:end]]), path, line)
            yield line, block
            line, rest = line + _line_ends(block), b""
        rest += chunk[end:]
    if rest:
        yield line, _plain(rest + b"\n", path, line)


def lines_of(blocks: Iterable[tuple[int, bytes]]) -> Iterator[tuple[int, str]]:
    """Each line's number and text, without its line end."""
    for first, block in blocks:
        yield from enumerate(block.decode().split("\n")[:-1], first)


def _plain(block: bytes, path: Path, line: int) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if block.isascii() and b"\0" not in block:
        return block
    decoded(block, path, line)
    # Files joined by `cat` keep each one's byte-order mark.
    return block.removeprefix(BOM_UTF8).replace(b"\n" + BOM_UTF8, b"\n")


def _line_ends(content: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(content, np.uint8) == ord("\n")))
