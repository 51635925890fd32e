"""A folder of text files, each one a document."""

from pathlib import Path
from unicodedata import normalize

from harness.core.errors import display_path, file_error
from harness.core.words import count, listed
from harness.datasets.table import Rows
from harness.formats.text import read_text

SUFFIXES = (".txt", ".text", ".md", ".markdown", ".rst")


def folder_rows(folder: Path) -> Rows:
    """A file's id is its path in the folder, and its title is its name without the suffix."""
    paths = (file.relative_to(folder) for file in sorted(folder.rglob("*")) if file.is_file())
    names = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    texts = [name for name in names if _unpacked(name).suffix.lower() in SUFFIXES]
    if not texts:
        raise file_error(folder, None, f"no corpus.jsonl and no {' or '.join(SUFFIXES)} files here")
    if others := sorted(set(names) - set(texts)):
        from harness.core.progress import say

        examples = listed(map(str, others), most=3)
        say(
            f"{display_path(folder)}: left out {count(len(others), 'file')} "
            f"of other types: {examples}"
        )
    for name in texts:
        # macOS stores accents in names decomposed, and people type them composed.
        path = Path(normalize("NFC", str(_unpacked(name))))
        yield 0, {"id": path.as_posix(), "title": path.stem, "text": read_text(folder / name)}


def _unpacked(name: Path) -> Path:
    return name.with_suffix("") if name.suffix == ".gz" else name
