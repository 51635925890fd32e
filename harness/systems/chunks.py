"""Documents cut into chunks for a system to search, and runs of chunks as runs of documents."""

import re
from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import Field, model_validator

from harness.core.errors import SystemFailure
from harness.core.passages import with_spans
from harness.core.query import Query
from harness.core.run import Run
from harness.core.spans import Span
from harness.core.spec import Spec, config_error
from harness.core.words import listed
from harness.data.datasets.base import Dataset, DatasetView, Document
from harness.systems.base import MAX_DEPTH, Retrieval, System, Task
from harness.systems.remote.calls import CallFailed
from harness.systems.usercode.reference import Function

Offsets = list[tuple[int, int]]

_WAYS = ("characters", "words", "tokens", "sentences", "function")
_SENTENCE_END = re.compile(
    r"(?<=[.!?…])\s+|(?<=[.!?][\"'”’)])\s+|(?<=[\u3002\uff01\uff1f])|\n\s*\n"
)


class Chunking(Spec):
    characters: int | None = Field(None, ge=1, le=10**9)
    words: int | None = Field(None, ge=1, le=10**9)
    tokens: int | None = Field(None, ge=1, le=10**9)
    """Counted in cl100k_base whatever the model, so that every system gets the same chunks."""
    sentences: int | None = Field(None, ge=1)
    function: Function | None = None
    overlap: int = Field(0, ge=0)
    """How much a chunk may share with the one before it, in the same unit."""

    @model_validator(mode="after")
    def _advances_in_one_way(self) -> Self:
        ways = [way for way in _WAYS if getattr(self, way)]
        if len(ways) != 1:
            raise config_error(f"chunks takes one of {listed(_WAYS)}, as in {{characters: 1000}}")
        if self.function and self.overlap:
            raise config_error("a `function` makes its own overlap", "overlap")
        if not self.function and self.overlap >= (size := getattr(self, ways[0])):
            raise config_error(f"overlap must be less than {ways[0]} ({size})", "overlap")
        return self

    def spans(self, bodies: Mapping[str, str], files: dict[Path, str]) -> list[Span]:
        """Every document's chunks. `files` gets those that a function was seen to read."""
        each = self._by_function(bodies, files) if self.function else self._by_size(bodies)
        with closing(each):
            spans = (Span(doc, *ends) for doc, all_ends in each for ends in all_ends)
            return list(dict.fromkeys(spans))

    def _by_size(self, bodies: Mapping[str, str]) -> Generator[tuple[str, Offsets], None, None]:
        if self.sentences:
            yield from ((doc, self._by_sentences(body)) for doc, body in bodies.items())
            return
        splitter = self._splitter()
        for doc, body in bodies.items():
            yield doc, [(at, at + len(text)) for at, text in splitter.chunk_indices(body)]

    def _by_sentences(self, text: str) -> Offsets:
        assert self.sentences
        sentences, at = [], 0
        for sentence in filter(None, map(str.strip, _SENTENCE_END.split(text))):
            start = text.index(sentence, at)
            sentences.append((start, at := start + len(sentence)))
        starts = range(0, max(len(sentences) - self.overlap, 1), self.sentences - self.overlap)
        windows = (sentences[start : start + self.sentences] for start in starts)
        return [(window[0][0], window[-1][1]) for window in windows if window]

    def _splitter(self) -> Any:
        from semantic_text_splitter import TextSplitter

        if self.words:
            return TextSplitter.from_callback(lambda t: len(t.split()), self.words, self.overlap)
        if self.tokens:
            return TextSplitter.from_tiktoken_model("gpt-4", self.tokens, self.overlap)
        return TextSplitter(self.characters or 1, self.overlap)

    def _by_function(
        self, bodies: Mapping[str, str], files: dict[Path, str]
    ) -> Generator[tuple[str, Offsets], None, None]:
        from harness.data.passages.pieces import offsets_of
        from harness.systems.usercode.calling import split_each
        from harness.systems.usercode.process import in_child

        assert self.function
        with closing(in_child(self.function, split_each, [*bodies.values()], files=files)) as each:
            for doc, body in bodies.items():
                try:
                    yield doc, offsets_of(next(each), body)
                except (CallFailed, ValueError) as failure:
                    raise SystemFailure(f"{self.function.reference}, on {doc}: {failure}") from None
            next(each, None)


class PassageView(DatasetView):
    """A dataset's passages as documents, with their documents' fields and any searched title."""

    def __init__(self, whole: Dataset, spans: Iterable[Span]) -> None:
        super().__init__(whole)
        self._spans = defaultdict[str, list[Span]](list)
        for span in spans:
            self._spans[span.doc].append(span)

    def documents(self) -> Iterator[Document]:
        for document in self.whole.documents():
            if spans := self._spans.get(document.id):
                body = document.body
                title = document.text.removesuffix(body.strip())
                others = {k: v for k, v in document.fields.items() if v is not body}
                for span in spans:
                    text = body[span.start : span.end]
                    own = dict.fromkeys(document.fields.keys() - others.keys(), text)
                    yield Document(span.id, title + text, others | own)

    def queries(self) -> Mapping[str, Query]:
        return self.whole.queries()


class Chunked(System):
    """A system that searches the dataset's documents, or their chunks in their place."""

    chunks: Chunking | None = None

    @abstractmethod
    def search_documents(self, task: Task) -> Retrieval:
        """Search whatever the task's dataset holds: whole documents, or their chunks."""

    def search(self, task: Task) -> Retrieval:
        if self.chunks is None:
            return self.search_documents(task)
        files: dict[Path, str] = {}
        chunks = PassageView(task.dataset, self.chunks.spans(task.dataset.bodies, files))
        # A document takes the place of its best chunk, so it may take many chunks to fill a run.
        depth = task.depth if task.passages else min(4 * task.depth, MAX_DEPTH)
        while True:
            found = self.search_documents(replace(task, dataset=chunks, depth=depth))
            if task.passages or depth == MAX_DEPTH or _is_filled(found.run, depth, task.depth):
                return replace(found, files=files)
            depth = min(4 * depth, MAX_DEPTH)

    @property
    def is_users(self) -> bool:
        return super().is_users or bool(self.chunks and self.chunks.function)

    def sources(self) -> dict[Path, str]:
        function = self.chunks and self.chunks.function
        return super().sources() | (function.sources() if function else {})

    def environment(self) -> Mapping[str, str]:
        by_library = self.chunks and not (self.chunks.sentences or self.chunks.function)
        splitter = {name: version(name) for name in ["semantic-text-splitter"] if by_library}
        return {**super().environment(), **splitter}


def _is_filled(run: Run, chunks: int, documents: int) -> bool:
    """Whether every query has this many documents, or else has no more chunks to give."""
    counts = with_spans(run.table).group_by("query").agg(pl.len(), pl.n_unique("doc"))
    return bool(((counts["len"] < chunks) | (counts["doc"] >= documents)).all())


class Parent(Spec):
    """How a chunk's id gives the id of its document."""

    separator: str | None = Field(None, min_length=1)
    """The document's id is what stands before the last one."""
    pattern: str | None = None
    """The document's id is the first group of this regular expression."""

    @model_validator(mode="after")
    def _one_usable_rule(self) -> Self:
        if (self.separator is None) == (self.pattern is None):
            raise config_error("give either a separator or a pattern, such as {separator: '#'}")
        try:
            if self.pattern is not None and not re.compile(self.pattern).groups:
                raise config_error(
                    "the pattern needs a (group) around the document's id", "pattern"
                )
        except re.error as error:
            raise config_error(f"not a regular expression: {error}", "pattern") from error
        return self

    def of(self, chunk: str) -> str:
        """A chunk's document. An id that the rule does not fit stays, as does a passage's span."""
        if span := Span.named(chunk):
            return span._replace(doc=self.of(span.doc)).id
        if self.separator:
            return chunk.rpartition(self.separator)[0] or chunk
        found = re.search(self.pattern or "", chunk)
        return (found and found[1]) or chunk


def to_parents(run: Run, parent_of: Callable[[str], str]) -> Run:
    """Each document takes the place and score of its best chunk."""
    chunks = run.table["doc"].unique(maintain_order=True)
    parents = pl.Series([parent_of(chunk) for chunk in chunks], dtype=pl.String)
    hits = run.table.with_columns(pl.col("doc").replace(chunks, parents))
    return Run.in_order(hits.unique(["query", "doc"], keep="first", maintain_order=True))
