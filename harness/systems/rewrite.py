"""A query rewritten, by a user's function or a chat model, before another system sees it."""

from collections.abc import Collection, Generator, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import polars as pl
from pydantic import model_validator

from harness.core.digests import digest_of
from harness.core.errors import SystemFailure
from harness.core.progress import progress
from harness.core.query import Query
from harness.core.run import Run
from harness.core.spec import config_error, refuse_unknown
from harness.data.datasets.base import Dataset, DatasetView, Document
from harness.systems.base import Retrieval, System, Task, retrieve
from harness.systems.fusion_sums import by_rank
from harness.systems.remote.calls import CallFailed
from harness.systems.resuming import KeptAnswers
from harness.systems.rewrite_model import RewriteModel
from harness.systems.stage import Stage
from harness.systems.usage import Usage, total
from harness.systems.usercode.calling import texts_in
from harness.systems.usercode.cost import Meter

RRF_K = 60

Rewrites = Mapping[str, Sequence[str]]


class Rewrite(Stage):
    """`of` searches for each rewrite. It is an input too, and so a row, on the queries as given."""

    model: RewriteModel | None = None

    reads_inputs = False

    @model_validator(mode="before")
    @classmethod
    def _with_the_models_settings_gathered(cls, data: Any) -> Any:
        """They stand beside `model`, as a judge's do."""
        if not (isinstance(data, dict) and (model := data.get("model"))):
            return data
        refuse_unknown(data, {*cls.model_fields, *RewriteModel.model_fields})
        beside = {name: data[name] for name in data.keys() & RewriteModel.model_fields.keys()}
        if not isinstance(model, str):
            del beside["model"]
            beside = dict(model) | beside
        return {name: data[name] for name in data.keys() - beside.keys()} | {"model": beside}

    @model_validator(mode="after")
    def _can_change_the_run(self) -> Self:
        if (self.function is None) == (self.model is None):
            raise config_error("rewrite needs either a `function` or a chat `model`")
        if not any(system.reads_query_text for system in _stages(self.of.system)):
            cause = f"{self.of.name} does not read a query's text, so no rewrite can change its run"
            raise config_error(cause, "of")
        return self

    @property
    def label(self) -> str:
        return self.model.model if self.model else super().label

    @property
    def is_users(self) -> bool:
        return True

    @property
    def reads_corpus(self) -> bool:
        return any(system.reads_corpus for system in _stages(self.of.system))

    @property
    def reads_query_fields(self) -> bool:
        below = any(system.reads_query_fields for system in _stages(self.of.system))
        return below or super().reads_query_fields or bool(self.model and self.model.fields)

    def sources(self) -> dict[Path, str]:
        return super().sources() | (self.model.sources() if self.model else {})

    def search(self, task: Task) -> Retrieval:
        kept = KeptAnswers(self, self.label, task.checkpoint)
        rewrites, usage = self._rewritten(task.dataset.queries(), kept)
        searches = _Searches(task)
        runs = [
            searches.run(self.of.system, _RewrittenQueries(task.dataset, rewrites, number))
            for number in range(max(map(len, rewrites.values()), default=1))
        ]
        searches.discard_checkpoints()
        return Retrieval(
            _fused(runs, rewrites, task.depth),
            usage + searches.usage(rewrites),
            {path: known for each in searches.done for path, known in each.files.items()}
            | kept.files,
            (*kept.remarks(), *dict.fromkeys(r for each in searches.done for r in each.remarks)),
            rewrites,
        )

    def _rewritten(self, queries: Mapping[str, Query], kept: KeptAnswers) -> tuple[Rewrites, Usage]:
        keys = {id_: digest_of([id_, query.text, query.fields]) for id_, query in queries.items()}
        done = kept.reuse(keys)
        if pending := [query for query in queries.values() if query.id not in done]:
            answers = (
                self.model.rewrite(pending) if self.model else self._by_function(pending, kept)
            )
            try:
                with closing(answers):
                    for query, texts, meter in answers:
                        done[query.id] = [texts, meter.seconds, meter.cost]
                        kept.add(keys[query.id], done[query.id])
            except SystemFailure as failure:
                raise SystemFailure("\n  ".join([str(failure), *kept.advice])) from None
            finally:
                kept.note_files()
        seconds = {query: taken for query, (_, taken, _) in done.items()}
        usage = Usage(seconds, total(cost for _, _, cost in done.values()))
        return {query: done[query][0] for query in queries}, usage

    def _by_function(
        self, queries: list[Query], kept: KeptAnswers
    ) -> Generator[tuple[Query, list[str], Meter], None, None]:
        answers = self.call_function([(query,) for query in queries], texts_in, kept.files)
        with closing(answers), progress("rewriting", len(queries), "queries") as bar:
            for query in queries:
                try:
                    texts, meter = next(answers)
                except CallFailed as failure:
                    raise SystemFailure(f"{self.label}, on query '{query.id}': {failure}") from None
                yield query, texts, meter
                bar.update()


def _stages(system: System) -> Iterator[System]:
    yield system
    for part in system.inputs:
        yield from _stages(part.system)


class _Searches:
    """Runs whole pipelines within one task, each stage with a checkpoint of its own."""

    def __init__(self, task: Task) -> None:
        self._task, self._checkpoints = task, list[Path]()
        self.done: list[Retrieval] = []
        self._asked: list[Collection[str]] = []

    def run(self, system: System, dataset: Dataset) -> Run:
        parts = system.inputs if system.reads_inputs else ()
        inputs = tuple(self.run(part.system, dataset) for part in parts)
        if path := self._task.checkpoint:
            self._checkpoints.append(path := path.with_stem(f"{path.stem}-{len(self.done)}"))
        setting = self._task.passages, self._task.timed, self._task.attempt
        self.done.append(retrieve(system, dataset, inputs, path, *setting))
        self._asked.append(dataset.queries().keys())
        return self.done[-1].run.on_queries(dataset.queries())

    def usage(self, queries: Collection[str]) -> Usage:
        """The usage of all the searches. One takes no time for a query that it was not asked."""
        usage = Usage()
        for retrieval, asked in zip(self.done, self._asked, strict=True):
            own = retrieval.usage + Usage(dict.fromkeys(asked, 0))
            usage += replace(own, seconds=dict.fromkeys(queries, 0.0) | dict(own.seconds))
        return usage

    def discard_checkpoints(self) -> None:
        for path in self._checkpoints:
            path.unlink(missing_ok=True)


def _fused(runs: Sequence[Run], rewrites: Rewrites, depth: int) -> Run:
    """RRF of a query's several rankings. A query with one rewrite keeps that ranking's scores."""
    if len(runs) == 1 or all(run.table.is_empty() for run in runs):
        return runs[0]
    several = [query for query, texts in rewrites.items() if len(texts) > 1]
    fused = by_rank(runs, [1.0] * len(runs), RRF_K, depth).on_queries(several).table
    single = runs[0].on_queries(rewrites.keys() - set(several)).table
    return Run.in_order(pl.concat([single, fused.select(single.columns)], how="vertical_relaxed"))


class _RewrittenQueries(DatasetView):
    """A dataset with each query's nth rewrite in its place, under the query's own id."""

    def __init__(self, whole: Dataset, rewrites: Rewrites, number: int) -> None:
        super().__init__(whole)
        self._queries = {
            id_: replace(query, text=rewrites[id_][number])
            for id_, query in whole.queries().items()
            if number < len(rewrites[id_])
        }

    def queries(self) -> Mapping[str, Query]:
        return self._queries

    def documents(self) -> Iterator[Document]:
        return self.whole.documents()

    def lookup(self, ids: Collection[str]) -> dict[str, Document]:
        return self.whole.lookup(ids)

    @cached_property
    def corpus_digest(self) -> tuple[str, int]:
        return self.whole.corpus_digest

    @property
    def excluded(self) -> pl.DataFrame | None:
        return self.whole.excluded
