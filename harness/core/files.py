"""Writes that a kill or a full disk cannot leave half done, configs' names, and the cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO
from uuid import uuid4

from harness.core.errors import file_error


@contextmanager
def replacing(path: Path, drafts: Path | None = None) -> Iterator[BinaryIO]:
    """Write a file that appears whole or not at all. A link to it, and its permissions, stay."""
    real = Path(os.path.realpath(path))
    draft = (drafts or real.parent) / f".{uuid4().hex}.tmp"
    try:
        if path.exists() and not path.is_file():  # A device or a pipe, such as /dev/stdout.
            with path.open("wb") as stream:
                yield stream
            return
        for folder in {real.parent, draft.parent}:
            folder.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as stream:
                if real.exists():
                    draft.chmod(real.stat().st_mode)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise file_error(path, None, f"cannot write: {error.strerror or error}") from error


def write_atomic(path: Path, content: bytes, drafts: Path | None = None) -> None:
    with replacing(path, drafts) as stream:
        stream.write(content)


def is_yaml(name: Path | str) -> bool:
    """Whether a command's argument names a config, and not a file of data."""
    return str(name).lower().endswith((".yaml", ".yml"))


def cache_folder(*parts: str) -> Path:
    """A folder outside the workspace, for what can be rebuilt. `HARNESS_CACHE` moves it."""
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("HARNESS_CACHE") or user_cache_path("harness"), *parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder
