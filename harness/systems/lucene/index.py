"""Lucene indexes of texts or of term weights, cached by what went into them."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import closing
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from harness.core.digests import digest_of, digest_of_source
from harness.core.errors import HarnessError, SystemFailure, display_path, file_error, nearest
from harness.core.files import cache_folder
from harness.core.frozen import frozen
from harness.core.parallel import batches, cores
from harness.core.progress import progress
from harness.data.datasets.base import Dataset, Document, as_text
from harness.formats.columns import spelled
from harness.formats.containers.json_rows import json_lines
from harness.formats.rows import DOCUMENTS
from harness.formats.text import read_lines
from harness.formats.typed_rows import cited
from harness.systems.lucene.jvm import in_java, java

FORMAT = 1
WHITE_SPACE = "white space"
"""In place of a language: terms are taken as they stand."""
_JAVA_BLANKS = "".join(map(chr, range(33)))
LARGEST = 10_000
"""Each unit of a weight is indexed as one occurrence of its term."""

_ONE_TOKEN = re.compile(r"[^\s\x00-\x20]{1,100}")


@frozen
class IndexPlan:
    """All that decides an index, beside the documents."""

    language: str
    fields: tuple[str, ...]
    """Indexed apart; empty for the document's text as one field."""
    vectors: bool

    def stored_as(self, field: str) -> str:
        """Fields are numbered, since Anserini reserves names such as `id` and `contents`."""
        return f"field{self.fields.index(field)}"


def cached_index(dataset: Dataset, plan: IndexPlan) -> Path:
    digest = dataset.corpus_digest
    return _cached(digest, plan, _entries(dataset, plan), dataset.label, digest[1])


def cached_impact_index(weights: Path, scale: float | None) -> Path:
    texts = weighted_texts(weights, scale)
    entries = (json.dumps({"id": name, "contents": text}) for name, text in texts if text.strip())
    plan = IndexPlan(WHITE_SPACE, (), vectors=False)
    return _cached([digest_of_source(weights), scale], plan, entries, display_path(weights))


def made_once(index: Path, make: Callable[[Path], None]) -> Path:
    """An index appears under its final name only once it is whole."""
    with FileLock(f"{index}.lock"):
        if not index.is_dir():
            draft = Path(f"{index}.draft")
            shutil.rmtree(draft, ignore_errors=True)
            try:
                make(draft)
                draft.rename(index)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return index


def _cached(
    content: object, plan: IndexPlan, entries: Iterator[str], label: str, size: int | None = None
) -> Path:
    def make(folder: Path) -> None:
        with in_java(f"write an index in {folder.parent}"):
            if not _build(entries, size, plan, folder):
                raise HarnessError(f"{label} has no text to index")

    name = digest_of([FORMAT, version("pyserini"), content, vars(plan)])[:32]
    return made_once(cache_folder("lucene") / name, make)


def _build(entries: Iterator[str], size: int | None, plan: IndexPlan, folder: Path) -> int:
    indexer = java("io.anserini.index.SimpleIndexer")(_arguments(plan, folder))
    sent = 0
    try:
        with progress("indexing", size, "documents") as bar:
            for batch in batches(entries, 2000):
                indexer.addRawDocuments(batch)
                sent += len(batch)
                bar.update(len(batch))
    finally:
        indexer.close(False)
    # Anserini logs a failed write and carries on, so count what reached the disk.
    with closing(java("io.anserini.search.SimpleSearcher")(str(folder))) as searcher:
        stored = searcher.get_total_num_docs()
    if stored != sent:
        raise SystemFailure(f"Lucene stored {stored:,} of {sent:,} documents in {folder.parent}")
    return sent


def _arguments(plan: IndexPlan, folder: Path) -> list[str]:
    arguments = ["-index", str(folder), "-input", "", "-collection", "JsonCollection"]
    arguments += ["-threads", str(cores())]
    arguments += ["-pretokenized"] if plan.language == WHITE_SPACE else ["-language", plan.language]
    if plan.vectors:
        arguments.append("-storeDocvectors")
    if plan.fields:
        arguments += ["-fields", *map(plan.stored_as, plan.fields)]
    return arguments


def _entries(dataset: Dataset, plan: IndexPlan) -> Iterator[str]:
    known: set[str] = set()
    for document in dataset.documents():
        known.update(document.fields)
        texts = _texts(document, plan)
        if any(text.strip(_JAVA_BLANKS) for text in texts.values()):
            # Anserini drops a document with blank contents; a full stop adds no term.
            yield json.dumps({"id": document.id, "contents": ".", **texts})
    for field in plan.fields:
        if spelled(field, known) is None:
            raise HarnessError(f"{dataset.label} has no field '{field}'; {nearest(field, known)}")


def _texts(document: Document, plan: IndexPlan) -> dict[str, str]:
    if not plan.fields:
        return {"contents": document.text}
    names = {plan.stored_as(field): spelled(field, document.fields) for field in plan.fields}
    return {stored: as_text(document.fields[name]) for stored, name in names.items() if name}


def weighted_texts(path: Path, scale: float | None) -> Iterator[tuple[str, str]]:
    """Each id in a file of weights, or a folder of them, with a text for Anserini to count.

    The text has a term once for each unit of its weight.
    """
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
