"""Dense retrieval: a bi-encoder, and exact search over its vectors."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from importlib.metadata import version
from typing import Any, Literal, Self

import polars as pl
from pydantic import (
    Field,
    SerializationInfo,
    SerializerFunctionWrapHandler,
    model_serializer,
    model_validator,
)

from harness.core.digests import digest_of_source
from harness.core.fixes import Fix
from harness.core.parallel import batches
from harness.core.run import Run
from harness.core.spec import config_error
from harness.core.words import count, listed
from harness.data.datasets.base import Dataset, Document
from harness.systems.base import Remark, Retrieval, Task
from harness.systems.chunks import Chunked
from harness.systems.dense.embeddings import Embeddings, open_embeddings
from harness.systems.dense.encoders import Cut, Encoder, LocalEncoder, is_published
from harness.systems.dense.endpoint import Endpoint, EndpointEncoder
from harness.systems.dense.from_files import search_files
from harness.systems.dense.hub import Model, ModelName, model_name
from harness.systems.dense.nearest import Nearest
from harness.systems.dense.onnx_models import OnnxEncoder
from harness.systems.dense.torch_models import TorchEncoder, torch_model, torch_versions
from harness.systems.dense.vector_files import VectorFiles, is_parquet

DOCUMENTS_AT_ONCE = 2048

_FIRST_DEFAULTS = {
    "pooling": "mean",
    "normalize": True,
    "max_tokens": 256,
    "query_prefix": "",
    "passage_prefix": "",
}
"""What the first release ran every model with, and so left out of its records' ids."""
_SENTENCES = Fix("sentence-chunks", "a chunk of sentences keeps its spacing and its title")
_EMPTY = Fix("empty-documents", "an endpoint is not sent empty documents")
_REPEATS = Fix("own-vectors", "each repeat has vectors of its own")
_FOR_A_MODEL = ("model", "revision", "runtime", "trust_remote_code", "pooling", "max_tokens")


class Dense(Chunked):
    model: ModelName | None = None
    """None for all-MiniLM-L6-v2, in the runtime's own format."""
    revision: str | None = None
    runtime: Literal["onnx", "torch"] = "onnx"
    trust_remote_code: bool | None = None
    endpoint: Endpoint | None = None
    vectors: VectorFiles | None = None

    # None leaves each of these to the model.
    pooling: Literal["mean", "cls", "lasttoken", "max", "weightedmean"] | None = None
    normalize: bool | None = None
    max_tokens: int | None = Field(None, ge=4, le=1_000_000)
    query_prefix: str | None = None
    passage_prefix: str | None = None

    @model_validator(mode="after")
    def _settings_apply(self) -> Self:
        if self.trust_remote_code and self.runtime != "torch":
            raise config_error("a model's own code needs `runtime: torch`", "trust_remote_code")
        if self.endpoint:
            self._refuse(_FOR_A_MODEL, "an `endpoint`, which runs the model in its own way")
        if self.vectors:
            self._refuse(("chunks", "passage_prefix"), "`vectors`, which are made already")
            if self.vectors.queries:
                self._refuse((*_FOR_A_MODEL, "endpoint", "query_prefix"), "the queries' `vectors`")
            elif not (self.model or self.endpoint):
                cause = "give the vectors of the `queries` too, or the `model` that encodes them"
                raise config_error(cause, "vectors")
        return self

    def _refuse(self, names: tuple[str, ...], beside: str) -> None:
        for name in names:
            if getattr(self, name) != Dense.model_fields[name].default:
                raise config_error(f"`{name}` does not go with {beside}", name)

    @model_serializer(mode="wrap")
    def _as_first_released(self, dump: SerializerFunctionWrapHandler, to: SerializationInfo) -> Any:
        settings = dump(self)
        if to.exclude_defaults:
            return {k: v for k, v in settings.items() if (k, v) not in _FIRST_DEFAULTS.items()}
        unstated = {k: v for k, v in _FIRST_DEFAULTS.items() if getattr(self, k) is None}
        return settings | unstated if self._runs_a_model and self._source().is_minilm else settings

    @property
    def reads_corpus(self) -> bool:
        files = self.vectors
        return not (files and (files.document_ids or is_parquet(files.documents)))

    @property
    def reads_query_text(self) -> bool:
        return not (self.vectors and self.vectors.queries)

    def fixes(self) -> tuple[Fix, ...]:
        shared = [_SENTENCES] * bool(self.chunks and self.chunks.sentences)
        shared += [_REPEATS] * bool(self.repeats and self.endpoint)
        if self.endpoint and not self.vectors:
            return (_EMPTY, *shared)
        if self.vectors or self._source().is_minilm:
            return tuple(shared)
        # No id shows these overrides, so the code does: adding one then makes a new record.
        overrides = [name for name, old in _FIRST_DEFAULTS.items() if getattr(self, name) == old]
        but = f", except the config's {listed(overrides)}" if overrides else ""
        code = "+".join(["model-settings", *overrides])
        return (Fix(code, f"a model runs with its own settings{but}"), *shared)

    def components(self) -> tuple[str, ...]:
        if self.endpoint:
            return (self.endpoint.model,)
        return (model_name(self._source().source),) if self._runs_a_model else ()

    def contents(self) -> dict[str, str]:
        return {"vectors": digest} if (digest := self.vectors and self.vectors.digest()) else {}

    def environment(self) -> Mapping[str, str]:
        found = self.contents()
        if not self._runs_a_model:
            return {**super().environment(), **found}
        onnx = {name: version(name) for name in ("onnxruntime", "tokenizers")}
        libraries = onnx if self.runtime == "onnx" else torch_versions()
        return {**super().environment(), **found, **libraries, "model": self._source().identity()}

    def search_documents(self, task: Task) -> Retrieval:
        if not task.dataset.queries():
            return Retrieval(Run.of({}))
        if self.vectors and self.vectors.queries:
            return search_files(self.vectors, task, None, self._stated().get("similarity"))
        encoder = self._encoder(task.timed)
        if self.repeats and task.attempt > 1:  # With one cache, the repeats could not differ.
            encoder.cache_key = [*encoder.cache_key, "repeat", task.attempt]
        cut = Cut("chunk" if self.chunks else "document", encoder.setup.max_tokens)
        if self.vectors:
            found = search_files(self.vectors, task, encoder, None)
        else:
            found = self._search_corpus(task, encoder, cut)
        if isinstance(encoder, LocalEncoder):
            return replace(found, remarks=found.remarks + self._remarks(encoder, task.dataset, cut))
        return found

    def _search_corpus(self, task: Task, encoder: Encoder, cut: Cut) -> Retrieval:
        queries, empty = dict(sorted(task.dataset.query_texts().items())), set[str]()

        def documents() -> Iterator[Document]:
            for document in task.dataset.documents():
                # Some servers refuse the whole batch for one text that is empty or blank.
                if self.endpoint and not document.text.strip():
                    empty.add(document.id)
                else:
                    yield document

        with open_embeddings(encoder, "passage") as embeddings:
            ids = _encode_corpus(documents, embeddings)
            if ids.is_empty():
                return Retrieval(Run.of({}))
            asked, usage = encoder.encode_queries(queries)
            nearest = Nearest(asked, ids, task.depth, encoder.setup.similarity)
            for texts in batches((document.text for document in documents()), DOCUMENTS_AT_ONCE):
                nearest.add(embeddings.of(texts))
                if isinstance(encoder, LocalEncoder):
                    cut.add(embeddings.tokens(texts, encoder))
        left_out = f"{count(len(empty), 'empty document')} left out: {listed(sorted(empty))}"
        remarks = (Remark(left_out),) if empty else ()
        return Retrieval(nearest.run([*queries]), usage + nearest.usage([*queries]), {}, remarks)

    def _remarks(self, encoder: LocalEncoder, dataset: Dataset, cut: Cut) -> tuple[Remark, ...]:
        setup, source = encoder.setup, self._source()
        remarks = list(encoder.remarks)
        if not source.is_minilm:
            remarks.append(Remark(f"{model_name(source.source)}: {setup.described()}"))
        queries = Cut("query", setup.max_tokens)
        texts = dataset.query_texts().values()
        queries.add(encoder.tokens(setup.query_prefix + text) for text in texts)
        shortened = setup.max_tokens < setup.own_max_tokens
        published = is_published(dataset) and not shortened
        remedy = "Choose a model that reads more"
        if shortened:
            remedy = f"Leave out `max_tokens`, as the model reads {setup.own_max_tokens:,}"
        split = "make `chunks` smaller" if self.chunks else "split the documents with `chunks`"
        remarks += cut.remarks(published and not self.chunks, f"{remedy}, or {split}.")
        return (*remarks, *queries.remarks(published, f"{remedy}."))

    @property
    def _runs_a_model(self) -> bool:
        return not (self.endpoint or (self.vectors and self.vectors.queries))

    def _source(self) -> Model:
        if self.runtime == "torch":
            return torch_model(
                self.model or "sentence-transformers/all-MiniLM-L6-v2", self.revision
            )
        name = self.model or "Xenova/all-MiniLM-L6-v2"
        return Model(name, self.revision, weights=("onnx/model.onnx", "model.onnx"))

    def _encoder(self, timed: bool = False) -> Encoder:
        if self.endpoint:
            edition = [self.version, *map(digest_of_source, self.depends_on)]
            return EndpointEncoder(self.endpoint, self._stated(), edition, timed)
        if self.runtime == "torch":
            return TorchEncoder(self._source(), self._stated(), bool(self.trust_remote_code))
        return OnnxEncoder(self._source(), self._stated())

    def _stated(self) -> dict[str, Any]:
        stated = {name: v for name in _FIRST_DEFAULTS if (v := getattr(self, name)) is not None}
        if "normalize" in stated:
            stated["similarity"] = "cosine" if stated.pop("normalize") else "dot"
        return stated


def _encode_corpus(
    documents: Callable[[], Iterator[Document]], embeddings: Embeddings
) -> pl.Series:
    """Give every document a vector in the cache, and return their ids."""
    ids, missing = [pl.Series(dtype=pl.String)], 0
    for block in batches(documents(), DOCUMENTS_AT_ONCE):
        ids.append(pl.Series([document.id for document in block]))
        missing += sum(embeddings.lacks(document.text) for document in block)
    if missing:
        embeddings.fill((document.text for document in documents()), missing)
    return pl.concat(ids)
