"""Which documents a record's corpus held, so that runs on two corpora can be compared."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Self
from zlib import crc32

import polars as pl

from harness.core.files import write_atomic
from harness.core.frozen import frozen
from harness.core.run import Run
from harness.core.words import count, listed
from harness.data.datasets.base import Dataset, Document
from harness.experiment.records.record import Versioned
from harness.experiment.records.run_text import packed


class DocumentList(Versioned):
    documents: dict[str, str]
    """By id: a checksum of the document's text and fields."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        return cls(documents={document.id: _checksum(document) for document in dataset.documents()})

    def keep(self, path: Path, drafts: Path) -> None:
        """`drafts` is a system's folder, which `eval` clears of what a kill left half written."""
        write_atomic(path, packed(self.to_bytes()), drafts)


@frozen
class CorpusChange:
    added: Collection[str]
    removed: Collection[str]
    edited: Collection[str]

    @classmethod
    def between(cls, old: DocumentList, new: DocumentList) -> Self:
        then, now = old.documents, new.documents
        edited = {name for name in then.keys() & now.keys() if then[name] != now[name]}
        return cls(now.keys() - then.keys(), then.keys() - now.keys(), edited)

    def __str__(self) -> str:
        """`2 documents added, 6 removed and 0 edited`."""
        added = f"{count(len(self.added), 'document')} added"
        return listed([added, f"{len(self.removed):,} removed", f"{len(self.edited):,} edited"])

    def on_shared(self, run: Run, other: Run) -> Run:
        """The run, less the documents that only one corpus had, to be set against `other`.

        Two rankings of one length were cut at one depth. Each is then known only as far as the
        shorter of what is left, so an unchanged system ties with itself.
        """
        gone = self._gone
        if not any(each.table.select(gone.any()).item() for each in (run, other)):
            return run
        ours, theirs = (
            each.table.group_by("query").agg(pl.len(), left=(~gone).sum()) for each in (run, other)
        )
        depths = ours.join(theirs, on=["query", "len"]).select("query", depth="left_right")
        hits = Run.in_order(run.table.filter(~gone)).table
        hits = hits.join(depths, on="query", how="left", maintain_order="left")
        return Run(hits.filter((pl.col("rank") <= pl.col("depth")).fill_null(True)).drop("depth"))

    def emptied(self, run: Run) -> set[str]:
        """The queries that keep under half of their results, and fewer than five."""
        each = run.table.group_by("query").agg(pl.len(), left=(~self._gone).sum())
        return set(each.filter(pl.col("left") * 2 < pl.min_horizontal("len", 10))["query"])

    @property
    def _gone(self) -> pl.Expr:
        names = pl.Series([*self.added, *self.removed], dtype=pl.String)
        return pl.col("doc").is_in(names.implode())


def passage_marks(run: Run, bodies: Mapping[str, str]) -> dict[str, str]:
    """For each document of a run of passages: enough to tell later whether those have moved."""
    assert run.passages is not None
    ends = run.passages.group_by("doc").agg(pl.col("end").max()).iter_rows()
    return {doc: _mark(bodies[doc], end) for doc, end in ends if doc in bodies}


def moved_documents(marks: Mapping[str, str], bodies: Mapping[str, str]) -> list[str]:
    """The documents that changed in length, and in the text up to their last passage's end."""

    def has_moved(mark: str, body: str) -> bool:
        if not mark:
            return True
        length, end, checksum = mark.split()
        return int(length) != len(body) and checksum != _mark(body, int(end)).split()[-1]

    return sorted(d for d, mark in marks.items() if d in bodies and has_moved(mark, bodies[d]))


def _mark(body: str, end: int) -> str:
    return f"{len(body)} {end} {_crc(body[:end])}"


def _checksum(document: Document) -> str:
    fields = sorted((k, str(v)) for k, v in document.fields.items() if v not in (None, ""))
    return _crc("\0".join([document.text, *(word for pair in fields for word in pair)]))


def _crc(text: str) -> str:
    return f"{crc32(text.encode(errors='surrogatepass')):08x}"
