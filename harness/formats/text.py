"""Files as bytes, text, lines or JSON, compressed or not."""

from collections.abc import Iterator
from gzip import GzipFile
from io import BytesIO
from pathlib import Path
from typing import IO, Any

from harness.core.errors import file_error
from harness.formats import limits
from harness.formats.containers.json_text import parse_json
from harness.formats.containers.streams import blocks_of, decoded, joined, lines_of, read_chunks


def read_bytes(path: Path) -> bytes:
    if path.is_file() and path.stat().st_size > limits.WHOLE_BYTES:
        raise file_error(path, None, limits.TOO_LARGE)
    return joined(read_chunks(path), path)


def read_text(path: Path) -> str:
    """The text, with Windows line ends made line feeds."""
    return decoded(read_bytes(path), path, is_data=False).replace("\r\n", "\n")


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line's number and text, from a file of any size."""
    return lines_of(blocks_of(read_chunks(path), path))


def read_json(path: Path) -> Any:
    return parse_json(read_text(path), path)


def gzip_into(stream: IO[bytes]) -> GzipFile:
    """A writer that stores no name and no time, so that the same content has the same bytes."""
    return GzipFile(filename="", mode="wb", compresslevel=6, fileobj=stream, mtime=0)


def gzipped(content: bytes) -> bytes:
    with gzip_into(packed := BytesIO()) as stream:
        stream.write(content)
    return packed.getvalue()
