"""Document vectors, kept by the hash of their text.

One SQLite file for each model gives a resumed encoding, safe use by several processes, and an
edited corpus that costs only its edits.
"""

import shutil
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from hashlib import sha256
from pathlib import Path
from time import monotonic

import numpy as np

from harness.core.digests import digest_of
from harness.core.errors import file_error
from harness.core.files import cache_folder
from harness.core.progress import progress, say
from harness.core.words import count
from harness.systems.batches import batches, cores
from harness.systems.dense.encoders import Encoder, Vectors

FORMAT = 1
LONG_SECONDS = 30
DISK_OVERHEAD = 1.4


class Embeddings:
    def __init__(self, database: sqlite3.Connection, path: Path, encoder: Encoder) -> None:
        self._database, self._path, self._encoder = database, path, encoder

    def lacks(self, text: str) -> bool:
        found = self._database.execute("SELECT 1 FROM vectors WHERE text = ?", [_hash(text)])
        return not found.fetchall()

    def fill(self, texts: Iterable[str], total: int) -> None:
        """Encode those of the texts that are not yet kept, which are about `total`."""
        with progress("encoding", total, "texts") as bar:
            for number, batch in enumerate(batches(filter(self.lacks, texts), 32 * cores())):
                start = monotonic()
                vectors = self._add(batch)
                if number == 0:
                    self._forecast(total, (monotonic() - start) / len(batch), vectors[0].nbytes)
                bar.update(len(batch))

    def of(self, texts: list[str]) -> Vectors:
        query = "SELECT vector FROM vectors WHERE text = ?"
        rows = [self._database.execute(query, [_hash(text)]).fetchall() for text in texts]
        return np.frombuffer(b"".join(row[0][0] for row in rows), "<f4").reshape(len(texts), -1)

    def _add(self, texts: list[str]) -> Vectors:
        vectors = self._encoder.encode(texts).astype("<f4")
        rows = [(_hash(text), row.tobytes()) for text, row in zip(texts, vectors, strict=True)]
        with self._database:
            self._database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        return vectors

    def _forecast(self, total: int, seconds_each: float, bytes_each: int) -> None:
        size, free = total * bytes_each * DISK_OVERHEAD, shutil.disk_usage(self._path).free
        if size > free:
            cause = f"{count(total, 'vector')} need about {_size(size)}, and {_size(free)} is free"
            raise file_error(self._path.parent, None, f"{cause}; HARNESS_CACHE moves the cache")
        if (seconds := total * seconds_each) > LONG_SECONDS:
            say(
                f"encoding {count(total, 'text')}: about {_duration(seconds)} and {_size(size)} "
                f"in {self._path.parent}; if interrupted, it resumes"
            )


@contextmanager
def open_embeddings(encoder: Encoder, settings: object) -> Iterator[Embeddings]:
    """`settings` is all that decides a text's vector."""
    path = cache_folder("embeddings") / f"{digest_of([FORMAT, settings])[:32]}.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=600)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (text PRIMARY KEY, vector)")
            yield Embeddings(database, path, encoder)
    except sqlite3.Error as error:
        raise file_error(path, None, f"{error}; this is a cache, and safe to delete") from error


def _hash(text: str) -> bytes:
    return sha256(text.encode()).digest()


def _size(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{max(size / 1e6, 1):.0f} MB"


def _duration(seconds: float) -> str:
    return f"{seconds / 3600:,.1f} h" if seconds >= 5400 else f"{max(seconds / 60, 1):.0f} min"
