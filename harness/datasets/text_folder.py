"""A folder of text files, each one a document."""

from collections import Counter
from pathlib import Path
from unicodedata import normalize

from harness.core.errors import display_path, file_error
from harness.core.words import count, listed
from harness.formats.compression import unpacked_name
from harness.formats.rows import Places, Record, Rows
from harness.formats.streams import as_utf8, decoded
from harness.formats.text import read_bytes

SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst")


def folder_rows(folder: Path, encoding: str | None) -> Rows:
    """A file's id is its path in the folder, and its title is its name without the suffix."""
    paths = (file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file())
    names = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    texts = [name for name in names if unpacked_name(name).suffix.lower() in SUFFIXES]
    if not texts:
        raise file_error(folder, None, f"no corpus.jsonl and no {' or '.join(SUFFIXES)} files here")
    records = (_record(folder, name, encoding) for name in texts)
    notes = _left_out(folder, sorted(set(names) - set(texts)))
    return Rows("a folder of text files", Places(folder), records, notes=notes)


def _record(folder: Path, name: Path, encoding: str | None) -> Record:
    content = read_bytes(file := folder / name)
    text = decoded(as_utf8(content, encoding, file) if encoding else content, file)
    # macOS stores accents in names decomposed, and people type them composed.
    path = Path(normalize("NFC", str(unpacked_name(name))))
    return 0, {"id": path.as_posix(), "title": path.stem, "text": text.replace("\r\n", "\n")}


def _left_out(folder: Path, others: list[Path]) -> list[str]:
    """Said at once too, since indexing the rest can take long."""
    if not others:
        return []
    from harness.core.progress import say

    files = f"{count(len(others), 'file')} of other types"
    say(f"{display_path(folder)}: left out {files}: {listed(map(str, others), most=3)}")
    kinds = Counter(name.suffix.lower() or "without a suffix" for name in others)
    return [f"left out: {files} ({listed(f'{n:,} {kind}' for kind, n in kinds.most_common())})"]
