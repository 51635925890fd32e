"""Files of term weights, as the texts in which Anserini counts them: a term once for each unit."""

import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError, file_error
from harness.formats.containers.json_rows import json_lines
from harness.formats.rows import DOCUMENTS
from harness.formats.text import read_lines
from harness.formats.typed_rows import cited

LARGEST = 10_000
"""Each unit of a weight is indexed as one occurrence of its term."""

_ONE_TOKEN = re.compile(r"[^\s\x00-\x20]{1,100}")


def weighted_texts(path: Path, scale: float | None) -> Iterator[tuple[str, str]]:
    """Each id and its text, from a file or a folder of them."""
    files = sorted(path.glob("*.json*")) if path.is_dir() else [path]
    if not files:
        raise file_error(path, None, "the folder holds no .jsonl file")
    seen = set()
    for file in files:
        for line, name, text in _repeated(file) if ".tsv" in file.suffixes else _rows(file, scale):
            if name in seen:
                raise file_error(file, line, f"{cited(name)} has weights twice")
            seen.add(name)
            yield name, text


def _repeated(path: Path) -> Iterator[tuple[int, str, str]]:
    """Anserini's encoded queries are such texts already."""
    for line, row in read_lines(path):
        name, tab, text = row.partition("\t")
        if tab:
            yield line, name, text
        elif row.strip():
            raise file_error(
                path, line, "expected an id, a tab, and each term as often as it weighs"
            )


def _rows(path: Path, scale: float | None) -> Iterator[tuple[int, str, str]]:
    for line, row in json_lines(read_lines(path), path, DOCUMENTS).records:
        name, vector = row.get("id", row.get("_id")), row.get("vector")
        if type(name) not in (str, int) or not isinstance(vector, dict):
            raise file_error(path, line, 'expected {"id": ID, "vector": {TERM: WEIGHT}}')
        try:
            text = "".join(f"{_token(t)} " * _units(t, w, scale) for t, w in vector.items())
        except HarnessError as error:
            raise file_error(path, line, str(error)) from None
        yield line, str(name), text


def _token(term: str) -> str:
    """Lucene would split a term that is long or holds white space."""
    return term if _ONE_TOKEN.fullmatch(term) else sha256(term.encode()).hexdigest()


def _units(term: str, weight: Any, scale: float | None) -> int:
    if type(weight) not in (int, float) or not 0 <= weight <= LARGEST / (scale or 1):
        cause = f"it must be a number from 0 to {LARGEST / (scale or 1):,g}"
    elif scale is None and weight != int(weight):
        cause = "Lucene holds whole numbers, so set `scale: 100` to keep two decimals"
    else:
        return round(float(weight) * (scale or 1))
    raise HarnessError(f"the weight of {cited(term)} is {weight!r:.40}; {cause}")
