"""Embedding models and cross-encoders through sentence-transformers: the `torch` extra."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError, SystemFailure
from harness.datasets.base import Document
from harness.systems.dense.hub import Model, model_name

INSTALL = "pip install '.[torch]'"
_WEIGHTS = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)


def torch_model(source: str | Path, revision: str | None) -> Model:
    return Model(source, revision, _WEIGHTS)


def torch_versions() -> dict[str, str]:
    """Of those that are installed: a record is verified without them."""
    names = ("sentence-transformers", "torch", "transformers")
    return {name: found.version for name in names for found in distributions(name=name)}


class TorchEncoder:
    def __init__(self, model: Model, max_tokens: int) -> None:
        self._name = model_name(model.source)
        self._model = _load("SentenceTransformer", model)
        self._model.max_seq_length = max_tokens

    def encode(self, texts: list[str]) -> Any:
        with _failing_as(f"{self._name} could not encode a text"):
            # An empty prompt, so that the config's prefixes are the only ones.
            return self._model.encode(texts, prompt="", show_progress_bar=False)


class CrossEncoder:
    def __init__(self, model: Model) -> None:
        self._model = _load("CrossEncoder", model)

    def __call__(self, query: str, documents: list[Document]) -> Any:
        from torch.nn import Identity

        # Logits, since a sigmoid in float32 ties the best documents at 1.
        with _failing_as("the model failed"):
            pairs = [(query, document.text) for document in documents]
            scores = self._model.predict(pairs, activation_fn=Identity(), show_progress_bar=False)
            return scores.astype(float).round(6)


def _load(kind: str, model: Model) -> Any:
    """On a GPU where torch finds one, which is sentence-transformers' default."""
    if find_spec("sentence_transformers") is None:
        raise HarnessError(
            f"{model_name(model.source)} needs the torch extra; in harness's source folder, "
            f"run: {INSTALL}"
        )
    folder = model.folder(_torch_files)
    with _failing_as(f"{model_name(model.source)} did not load"):
        import sentence_transformers
        from transformers.utils import logging as chatter

        chatter.set_verbosity_error()
        chatter.disable_progress_bar()
        logging.getLogger("sentence_transformers").setLevel(logging.ERROR)
        return getattr(sentence_transformers, kind)(str(folder), local_files_only=True)


def _torch_files(listing: list[str]) -> list[str]:
    """Settings, vocabularies and one copy of the weights, of the many that a repository holds."""
    weights = ".safetensors" if any(name in listing for name in _WEIGHTS[:2]) else ".bin"
    wanted = (name for name in listing if name.endswith((".json", ".txt", ".model", weights)))
    return [name for name in wanted if not name.startswith(("onnx/", "openvino/"))]


@contextmanager
def _failing_as(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise SystemFailure(f"{what}: {type(error).__name__}: {error}") from error
