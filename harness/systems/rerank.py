"""Another system's top n in a new order, by a user's function or a cross-encoder."""

import asyncio
from collections.abc import Callable, Iterator, Mapping
from inspect import iscoroutine
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from pydantic import Field, field_validator, model_validator

from harness.core.errors import HarnessError, SystemFailure
from harness.core.run import Run
from harness.core.spec import config_error
from harness.core.words import count, listed
from harness.datasets.base import Dataset, Document
from harness.systems.base import MAX_DEPTH, AnyInput, Input, Retrieval, System, Task
from harness.systems.dense.hub import ModelName, model_name
from harness.systems.dense.torch_models import CrossEncoder, torch_model, torch_versions
from harness.usercode.reference import Function, UserCode

Scorer = Callable[[str, list[Document]], Any]


class Rerank(System):
    """Ties keep the input's order, and so does everything below the top n."""

    of: AnyInput
    top: int = Field(100, ge=1, le=MAX_DEPTH)
    function: Function | None = None
    model: ModelName | None = None
    revision: str | None = None

    @field_validator("of", mode="before")
    @classmethod
    def _one_input(cls, of: Any) -> Any:
        if isinstance(of, list) and len(of) != 1:
            raise config_error("rerank takes one system; fuse several with rrf first")
        return of[0] if isinstance(of, list) else of

    @model_validator(mode="after")
    def _one_scorer(self) -> Self:
        if (self.function is None) == (self.model is None):
            raise config_error("rerank needs either a `function` or a cross-encoder `model`")
        return self

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (self.of,)

    @property
    def reads_corpus(self) -> bool:
        return True

    @property
    def is_users(self) -> bool:
        return self.function is not None

    def components(self) -> tuple[str, ...]:
        return (self._label,)

    def sources(self) -> dict[Path, str]:
        return super().sources() | (self.function.sources() if self.function else {})

    def environment(self) -> Mapping[str, str]:
        if self.model is None:
            return {}
        return {**torch_versions(), "model": torch_model(self.model, self.revision).identity()}

    def search(self, task: Task) -> Retrieval:
        from harness.core.progress import progress

        scorer, texts = self._scorer(), task.dataset.query_texts()
        hits = task.inputs[0].table.filter(pl.col("query").is_in(list(texts)))
        documents = self._documents(task.dataset, Run(hits).top(self.top))
        ranked = hits.group_by("query", maintain_order=True).agg("doc")
        rankings = {}
        with progress("reranking", len(ranked), "queries") as bar:
            for query, docs in ranked.iter_rows():
                candidates = [documents[doc] for doc in docs[: self.top]]
                rankings[query] = _reordered(docs, self._scores(scorer, query, texts, candidates))
                bar.update()
        return Retrieval(Run.of(rankings))

    @property
    def _label(self) -> str:
        return self.function.reference if self.function else model_name(self.model or "")

    def _scorer(self) -> Scorer:
        if self.function:
            return _users(self.function)
        return CrossEncoder(torch_model(self.model or "", self.revision))

    def _documents(self, dataset: Dataset, top: Run) -> dict[str, Document]:
        wanted = set(top.table["doc"])
        documents = dataset.lookup(wanted)
        if absent := sorted(wanted - documents.keys()):
            raise HarnessError(
                f"cannot rerank {self.of.name}: it returned {count(len(absent), 'id')} "
                f"that {dataset.label} lacks: {listed(absent)}"
            )
        return documents

    def _scores(
        self, scorer: Scorer, query: str, texts: Mapping[str, str], documents: list[Document]
    ) -> list[float]:
        where, wanted = f"{self._label}, on query '{query}'", len(documents)
        try:
            answer = scorer(texts[query], documents)
        except SystemFailure as failure:
            raise SystemFailure(f"{where}: {failure}") from None
        try:
            scores = np.array([float(score) for score in answer])
        except (TypeError, ValueError):
            scores = None
        if scores is None or isinstance(answer, Mapping | str | set):
            raise SystemFailure(f"{where}: expected a list with a number for each document")
        if len(scores) != wanted:
            given = f"{count(len(scores), 'score')} for {count(wanted, 'document')}"
            raise SystemFailure(f"{where}: {given}")
        if bad := [documents[at].id for at in np.flatnonzero(~np.isfinite(scores))]:
            raise SystemFailure(f"{where}: the score of {listed(bad)} is not a finite number")
        return list(scores.tolist())


def _users(code: UserCode) -> Scorer:
    from harness.remote.secrets import Secrets
    from harness.systems.external.printing import prints_to_stderr

    with prints_to_stderr():
        function = code.load()

    def call(query: str, documents: list[Document]) -> Any:
        try:
            with prints_to_stderr():
                answer = function(query, list(documents))
                answer = asyncio.run(answer) if iscoroutine(answer) else answer
                return list(answer) if isinstance(answer, Iterator) else answer
        except (Exception, SystemExit) as error:
            raise SystemFailure(Secrets().scrub(code.explain(error))) from None

    return call


def _reordered(docs: list[str], scores: list[float]) -> list[tuple[str, float]]:
    top = sorted(zip(docs, scores, strict=False), key=lambda hit: -hit[1])
    floor = float(np.floor(top[-1][1]))
    return top + [(doc, floor - below) for below, doc in enumerate(docs[len(top) :], 1)]
