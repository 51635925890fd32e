"""Lucene indexes, cached by what went into them."""

import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from harness.core.digests import digest_of
from harness.core.errors import HarnessError, SystemFailure, nearest
from harness.core.files import cache_folder
from harness.core.progress import progress
from harness.datasets.base import Dataset, Document
from harness.datasets.fields import as_text, spelled
from harness.systems.batches import batches, cores
from harness.systems.lucene.jvm import in_java, java

FORMAT = 1
WHITE_SPACE = "white space"
"""In place of a language: terms are taken as they stand."""
_JAVA_BLANKS = "".join(map(chr, range(33)))


@dataclass(frozen=True)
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
    """An index appears under its final name only once it is whole."""
    name = digest_of([FORMAT, version("pyserini"), dataset.corpus_digest, vars(plan)])[:32]
    index = cache_folder("lucene") / name
    with FileLock(index.with_suffix(".lock")):
        if not index.is_dir():
            draft = index.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            try:
                with in_java(f"write an index in {index.parent}"):
                    _build(dataset, plan, draft)
                draft.rename(index)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return index


def _build(dataset: Dataset, plan: IndexPlan, folder: Path) -> None:
    indexer = java("io.anserini.index.SimpleIndexer")(_arguments(plan, folder))
    sent = 0
    try:
        with progress("indexing", dataset.corpus_digest[1], "documents") as bar:
            for batch in batches(_entries(dataset, plan), 2000):
                indexer.addRawDocuments(batch)
                sent += len(batch)
                bar.update(len(batch))
    finally:
        indexer.close(False)
    if not sent:
        raise HarnessError(f"{dataset.label} has no text to index")
    # Anserini logs a failed write and carries on, so count what reached the disk.
    searcher = java("io.anserini.search.SimpleSearcher")(str(folder))
    stored = searcher.get_total_num_docs()
    searcher.close()
    if stored != sent:
        raise SystemFailure(f"Lucene stored {stored:,} of {sent:,} documents in {folder.parent}")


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
