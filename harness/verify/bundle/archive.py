"""A bundle's zip file: written with the same bytes each time, and opened as a stranger's."""

import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from harness.core.errors import HarnessError, file_error
from harness.core.files import replacing
from harness.formats import limits
from harness.verify.bundle.manifest import MANIFEST, stays_inside

MOST_FILES = 100_000
MOST_BYTES = 32 << 30
_TOO_LARGE = f"larger than the limit of {MOST_BYTES >> 30} GiB or {MOST_FILES:,} files for a bundle"
_DAMAGE = BadZipFile, zlib.error, EOFError, RuntimeError, ValueError


def write_archive(folder: Path, path: Path) -> None:
    """The folder's files in order, with no time, owner or system in their entries."""
    files = {f.relative_to(folder).as_posix(): f for f in folder.rglob("*") if f.is_file()}
    with replacing(path) as stream, ZipFile(stream, "w") as archive:
        for name, file in sorted(files.items()):
            entry = ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            entry.compress_type = ZIP_STORED if name.endswith(".gz") else ZIP_DEFLATED
            entry.file_size = file.stat().st_size
            with file.open("rb") as source, archive.open(entry, "w") as target:
                shutil.copyfileobj(source, target)


def is_bundle(path: Path) -> bool:
    try:
        with ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except _DAMAGE:
        return False


@contextmanager
def unpacked(source: str) -> Iterator[Path]:
    """A temporary folder with the files of the bundle at this path or address."""
    with TemporaryDirectory() as scratch:
        path, name = Path(source), source
        if source.lower().startswith(("http://", "https://")):
            # An address may hold a token, which no message repeats.
            path, name = Path(scratch, "fetched.zip"), source.split("?")[0].rpartition("/")[2]
            _fetch(source, path, name)
        folder = Path(scratch, "bundle")
        try:
            with ZipFile(path) as archive:
                if cause := _refusal(archive.infolist(), path.stat().st_size):
                    raise file_error(name, None, cause)
                archive.extractall(folder)
        except (*_DAMAGE, FileExistsError, NotADirectoryError) as error:
            raise file_error(name, None, f"cannot be read as a zip file: {error}") from None
        yield folder


def _refusal(entries: list[ZipInfo], size: int) -> str | None:
    """zipfile makes no links, and reads no more of a file than the size that its entry states."""
    names, total = [entry.filename for entry in entries], sum(e.file_size for e in entries)
    if len(entries) > MOST_FILES or total > MOST_BYTES:
        return _TOO_LARGE
    if limits.unpacks_too_far(size, total):
        return limits.TOO_PACKED
    if outside := [name for name in names if not stays_inside(name)]:
        return f"the path {outside[0]!r} leaves the bundle"
    if len(set(map(Path, names))) < len(names):
        return "two of its files have one name"
    if any(entry.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for entry in entries):
        return "its files are compressed by a method other than deflate"
    return None if MANIFEST in names else f"not a bundle: it has no {MANIFEST}"


def _fetch(address: str, path: Path, name: str) -> None:
    import httpx

    try:
        with httpx.stream("GET", address, follow_redirects=True) as reply, path.open("wb") as file:
            if not reply.is_success:
                host = urlsplit(address).hostname
                raise HarnessError(f"{name}: {host} answered {reply.status_code}")
            for chunk in reply.iter_bytes():
                if file.tell() + len(chunk) > MOST_BYTES:
                    raise file_error(name, None, _TOO_LARGE)
                file.write(chunk)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise HarnessError(f"{name} could not be downloaded: {error}") from None
