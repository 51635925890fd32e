"""Dense retrieval: a bi-encoder, and exact search over its vectors."""

from collections.abc import Mapping
from importlib.metadata import version
from typing import TYPE_CHECKING, Literal, Self

import polars as pl
from pydantic import Field, model_validator

from harness.core.run import Run
from harness.core.spec import config_error
from harness.datasets.base import Dataset, Document
from harness.systems.base import Retrieval, System, Task
from harness.systems.batches import batches
from harness.systems.chunks import Chunking
from harness.systems.dense.hub import Model, ModelName, model_name
from harness.systems.dense.torch_models import TorchEncoder, torch_model, torch_versions

if TYPE_CHECKING:
    from harness.systems.dense.embeddings import Embeddings
    from harness.systems.dense.encoders import Encoder

DOCUMENTS_AT_ONCE = 2048


class Dense(System):
    model: ModelName | None = None
    """None for all-MiniLM-L6-v2, in the runtime's own format."""
    revision: str | None = None
    runtime: Literal["onnx", "torch"] = "onnx"
    pooling: Literal["mean", "cls"] = "mean"
    normalize: bool = True
    max_tokens: int = Field(256, ge=4, le=1_000_000)
    query_prefix: str = ""
    passage_prefix: str = ""
    chunks: Chunking | None = None

    @model_validator(mode="after")
    def _pooling_applies(self) -> Self:
        if self.runtime == "torch" and self.pooling != "mean":
            raise config_error("a sentence-transformers model sets its own pooling", "pooling")
        return self

    @property
    def reads_corpus(self) -> bool:
        return True

    def components(self) -> tuple[str, ...]:
        return (model_name(self._source().source),)

    def environment(self) -> Mapping[str, str]:
        onnx = {name: version(name) for name in ("onnxruntime", "tokenizers")}
        libraries = onnx if self.runtime == "onnx" else torch_versions()
        return {**libraries, "model": self._source().identity()}

    def search(self, task: Task) -> Retrieval:
        from harness.systems.dense.embeddings import open_embeddings
        from harness.systems.dense.nearest import Nearest

        queries = dict(sorted(task.dataset.query_texts().items()))
        encoder = self._encoder()
        settings = [self._source().identity(), self.runtime, self.pooling, self.max_tokens]
        with open_embeddings(encoder, settings) as embeddings:
            ids = self._encode_corpus(task.dataset, embeddings)
            if not queries or ids.is_empty():
                return Retrieval(Run.of({}))
            asked = encoder.encode([self.query_prefix + text for text in queries.values()])
            nearest = Nearest(asked, ids, task.depth, self.normalize)
            for block in batches(task.dataset.documents(), DOCUMENTS_AT_ONCE):
                passages = [self._passages(document) for document in block]
                vectors = embeddings.of([text for texts in passages for text in texts])
                nearest.add([document.id for document in block], vectors, list(map(len, passages)))
        return Retrieval(nearest.run(list(queries)))

    def _encode_corpus(self, dataset: Dataset, embeddings: "Embeddings") -> pl.Series:
        """Every passage gets a vector in the cache. Returns the documents' ids."""
        ids, missing = [pl.Series(dtype=pl.String)], 0
        for block in batches(dataset.documents(), DOCUMENTS_AT_ONCE):
            ids.append(pl.Series([document.id for document in block]))
            missing += sum(embeddings.lacks(text) for d in block for text in self._passages(d))
        if missing:
            embeddings.fill((t for d in dataset.documents() for t in self._passages(d)), missing)
        return pl.concat(ids)

    def _passages(self, document: Document) -> list[str]:
        texts = self.chunks.split(document.text) if self.chunks else [document.text]
        return [self.passage_prefix + text for text in texts]

    def _source(self) -> Model:
        if self.runtime == "torch":
            return torch_model(
                self.model or "sentence-transformers/all-MiniLM-L6-v2", self.revision
            )
        name = self.model or "Xenova/all-MiniLM-L6-v2"
        return Model(name, self.revision, weights=("onnx/model.onnx", "model.onnx"))

    def _encoder(self) -> "Encoder":
        from harness.systems.dense.encoders import OnnxEncoder

        if self.runtime == "torch":
            return TorchEncoder(self._source(), self.max_tokens)
        return OnnxEncoder(self._source(), self.pooling, self.max_tokens)
