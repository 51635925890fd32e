"""Another system's top n in a new order, by a user's function or a cross-encoder."""

from collections.abc import Generator, Iterator, Mapping
from contextlib import closing
from math import floor, isfinite
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import Field, model_validator

from harness.core.errors import HarnessError, SystemFailure
from harness.core.progress import progress
from harness.core.query import Query
from harness.core.run import Run
from harness.core.spans import Span
from harness.core.spec import config_error
from harness.core.words import count, listed
from harness.data.datasets.base import Dataset, Document
from harness.systems.base import MAX_DEPTH, Remark, Retrieval, Task
from harness.systems.chunks import PassageView
from harness.systems.dense.hub import ModelName, model_name
from harness.systems.dense.torch_models import CrossEncoder, torch_model, torch_versions
from harness.systems.external.hits import Hits
from harness.systems.remote.calls import CallFailed
from harness.systems.stage import Stage
from harness.systems.usage import Usage, total
from harness.systems.usercode.calling import order_in
from harness.systems.usercode.cost import Meter, metered

Order = list[float] | list[str]
"""A score for each document, or the documents' ids in their new order."""


class Rerank(Stage):
    """Ties keep the input's order, and so does everything that is not reranked."""

    top: int = Field(100, ge=1, le=MAX_DEPTH)
    model: ModelName | None = None
    revision: str | None = None
    trust_remote_code: bool | None = None

    @model_validator(mode="after")
    def _one_scorer(self) -> Self:
        if (self.function is None) == (self.model is None):
            raise config_error("rerank needs either a `function` or a cross-encoder `model`")
        return self

    @property
    def label(self) -> str:
        return model_name(self.model) if self.model else super().label

    @property
    def reads_corpus(self) -> bool:
        return True

    @property
    def is_users(self) -> bool:
        return self.function is not None

    def environment(self) -> Mapping[str, str]:
        if self.model is None:
            return {}
        return {**torch_versions(), "model": torch_model(self.model, self.revision).identity()}

    def search(self, task: Task) -> Retrieval:
        queries = task.dataset.queries()
        hits = task.inputs[0].table.filter(pl.col("query").is_in(list(queries)))
        documents = self._documents(task.dataset, Run(hits).top(self.top))
        ranked = dict(hits.group_by("query", maintain_order=True).agg("doc").iter_rows())
        calls = [
            (queries[q], [documents[d] for d in docs[: self.top]]) for q, docs in ranked.items()
        ]
        files: dict[Path, str] = {}
        rankings, orders, meters = {}, [], {}
        source = self.model and torch_model(self.model, self.revision)
        model = CrossEncoder(source, bool(self.trust_remote_code)) if source else None
        answers = _by_model(model, calls) if model else self.call_function(calls, order_in, files)
        with closing(answers), progress("reranking", len(ranked), "queries") as bar:
            for query, docs in ranked.items():
                try:
                    order, meters[query] = next(answers)
                    rankings[query] = _followed_by_the_rest(_top(order, docs[: self.top]), docs)
                except CallFailed as failure:
                    raise SystemFailure(f"{self.label}, on query '{query}': {failure}") from None
                orders.append((order, len(docs[: self.top])))
                bar.update()
        seconds = {query: meter.seconds for query, meter in meters.items()}
        usage = Usage(seconds, total(meter.cost for meter in meters.values()))
        remarks = model.remarks(task.dataset) if model else tuple(_remarks(orders))
        return Retrieval(Run.of(rankings), usage, files, remarks)

    def _documents(self, dataset: Dataset, top: Run) -> dict[str, Document]:
        wanted = set(top.table["doc"])
        spans = [span for name in wanted if (span := Span.named(name))]
        documents = dataset.lookup(wanted)
        if spans:
            documents |= PassageView(dataset, spans).lookup(wanted)
        if absent := sorted(wanted - documents.keys()):
            raise HarnessError(
                f"cannot rerank {self.of.name}: it returned {count(len(absent), 'id')} "
                f"that {dataset.label} lacks: {listed(absent)}"
            )
        return documents


def _by_model(
    model: CrossEncoder, calls: list[tuple[Query, list[Document]]]
) -> Generator[tuple[Order, Meter], None, None]:
    for query, documents in calls:
        with metered() as meter:
            scores = order_in(model(query.text, documents))
        yield scores, meter


def _is_listwise(order: Order) -> bool:
    return not order or isinstance(order[0], str)


def _top(order: Order, docs: list[str]) -> Hits:
    """The reranked documents, best first. An id that is listed twice keeps its first place."""
    if _is_listwise(order):
        ids, given = [*dict.fromkeys(map(str, order))], set(docs)
        if unknown := [f"{doc!r:.40}" for doc in ids if doc not in given]:
            cause = f"returned {listed(unknown, 3)}, not among the ids that it was given"
            raise CallFailed(f"{cause}; return ids as text, and scores as numbers")
        return [(doc, float(len(docs) - place)) for place, doc in enumerate(ids)]
    scores = [float(score) for score in order]
    if len(scores) != len(docs):
        raise CallFailed(f"{count(len(scores), 'score')} for {count(len(docs), 'document')}")
    if bad := [doc for doc, score in zip(docs, scores, strict=True) if not isfinite(score)]:
        raise CallFailed(f"the score of {listed(bad)} is not a finite number")
    if len(docs) > 2 and max(scores) > len(docs) and {f"{s:.17g}" for s in scores} == {*docs}:
        raise CallFailed("its numbers are the documents' ids; return those as text")
    return sorted(zip(docs, scores, strict=True), key=lambda hit: -hit[1])


def _followed_by_the_rest(top: Hits, docs: list[str]) -> Hits:
    placed, last = dict(top), float(floor(top[-1][1])) if top else 0.0
    rest = (doc for doc in docs if doc not in placed)
    return top + [(doc, last - below) for below, doc in enumerate(rest, 1)]


def _remarks(orders: list[tuple[Order, int]]) -> Iterator[Remark]:
    """What a function's answers show, each of which comes with the number of its documents."""
    if left := [
        n - len({*order}) for order, n in orders if _is_listwise(order) and len({*order}) < n
    ]:
        yield Remark(
            f"it left out {count(sum(left), 'document')} in {len(left):,} of "
            f"{count(len(orders), 'query')}; they follow in the input's order"
        )
    shuffled = any(order not in (sorted(order), sorted(order)[::-1]) for order, _ in orders)
    if shuffled and all({*order} == {*range(n)} for order, n in orders):
        yield Remark(
            "its numbers were taken as scores, though they look like positions from argsort; "
            "if they are, return [documents[i] for i in positions]"
        )
