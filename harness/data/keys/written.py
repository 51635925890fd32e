"""The key file that harness writes from a log, and what it keeps that no log holds.

The log has one grade a pair. Comments, and the second field of TREC qrels with its subtopics or
rounds, stand only in the key file, so each version takes them over from the one before.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import polars as pl

from harness.core.errors import HarnessError
from harness.core.key import JUDGMENTS, Key
from harness.core.subtopics import BY_SUBTOPIC, UNKNOWN, SubtopicKey
from harness.data.keys.candidates import PAIR
from harness.data.keys.key_files import KeyFiles
from harness.formats.containers.fields import TREC_KEY, Layout
from harness.formats.containers.streams import blocks_of, read_chunks
from harness.formats.ids import SPACE, escape_all
from harness.formats.keys import key_bytes, read_judgments
from harness.formats.reading import USUAL, Reading
from harness.formats.text import gzipped


def read_written(files: KeyFiles) -> Key:
    """The judgments of a key that harness wrote, which is empty until something is judged."""
    path = files.current(files.key)
    if path.exists() and all(map(_is_comment, _lines(path))):
        return Key(JUDGMENTS.to_frame())
    return read_judgments(path, Reading(subtopics=True))


def subtopics_of(key: Key, file: Path | None = None, reading: Reading = USUAL) -> pl.DataFrame:
    """A key's lines by subtopic, which its file may have though nothing asked for them."""
    if file and not isinstance(key, SubtopicKey) and file.is_file():
        with suppress(HarnessError):
            found = read_judgments(file, replace(reading, subtopics=True, combine=None))
            # Several raters' grades that were made one, as by their median, stay one.
            key = found if Key(found.table).digest == key.digest else key
    return key.subtopics if isinstance(key, SubtopicKey) else pl.DataFrame()


def written_bytes(key: Key, subtopics: pl.DataFrame, path: Path) -> bytes:
    """The key as sorted TREC qrels, to replace the file at `path`."""
    comments = filter(_is_comment, _lines(path))
    lines = key_bytes(key) if subtopics.is_empty() else _by_subtopic(key, subtopics)
    content = b"\n".join([*comments, lines])
    return gzipped(content) if path.suffix == ".gz" else content


def with_subtopics(key: Key, stated: pl.DataFrame) -> SubtopicKey:
    """The key with a line for each stated subtopic, and with `UNKNOWN` for its other pairs.

    Where a pair was graded again, its best subtopics take the new grade and none stays above it.
    """
    grade, now = pl.col("grade"), pl.col("now")
    both = stated.join(key.table.rename({"grade": "now"}), on=PAIR)
    # Nothing says to which subtopic a document is relevant that was relevant to none.
    kept = both.filter((grade.max().over(PAIR) > 0) | (now <= 0)).with_columns(
        grade=pl.when(grade == grade.max().over(PAIR)).then(now).otherwise(grade.clip(None, now))
    )
    others = key.table.join(kept, on=PAIR, how="anti").with_columns(subtopic=pl.lit(UNKNOWN))
    lines = pl.concat(part.select(BY_SUBTOPIC) for part in (kept, others))
    same = {field.name: getattr(key, field.name) for field in fields(Key)}
    return SubtopicKey(**same, subtopics=lines.unique(maintain_order=True))


def _lines(path: Path) -> Iterator[bytes]:
    """Those that are not blank, as the reader sees them."""
    if path.exists() and path.stat().st_size:
        for _, block in blocks_of(read_chunks(path), path):
            yield from filter(bytes.strip, block.split(b"\n"))


def _is_comment(line: bytes) -> bool:
    return line.lstrip().startswith(b"#") and Layout(TREC_KEY).is_comment(line)


def _by_subtopic(key: Key, subtopics: pl.DataFrame) -> bytes:
    lines = with_subtopics(key, subtopics).subtopics.sort(*PAIR, "subtopic")
    # A subtopic is read as it is written, so an escaped one must not be escaped again.
    word = lines["subtopic"].str.replace_all(r"\s", SPACE).replace("", UNKNOWN)
    lines = lines.with_columns(word, *(escape_all(lines[name]) for name in PAIR))
    return lines.write_csv(separator=" ", include_header=False, quote_style="never").encode()
