"""Texts into vectors, on onnxruntime."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from harness.core.errors import SystemFailure, file_error
from harness.systems.batches import cores
from harness.systems.dense.hub import Model, model_name

Vectors = NDArray[np.float32]


class Encoder(Protocol):
    def encode(self, texts: list[str]) -> Vectors:
        """A row for each text, as the model gives it."""


class OnnxEncoder:
    """One text a call, on every core: with no padding, a vector depends on its text alone."""

    def __init__(self, model: Model, pooling: str, max_tokens: int) -> None:
        self._name, self._pooling = model_name(model.source), pooling
        folder = model.folder(_onnx_files)
        graph = next((folder / name for name in model.weights if (folder / name).is_file()), None)
        if graph is None or not (folder / "tokenizer.json").is_file():
            raise file_error(folder, None, "a model needs model.onnx and tokenizer.json")
        try:
            self._tokenizer = _tokenizer(folder / "tokenizer.json", max_tokens)
            self._session = _session(graph)
        except Exception as error:  # Both libraries raise bare Exceptions.
            raise file_error(folder, None, f"the model did not load: {error}") from error
        self._inputs = {
            node.name: np.int32 if "int32" in node.type else np.int64
            for node in self._session.get_inputs()
        }

    def encode(self, texts: list[str]) -> Vectors:
        pool = ThreadPoolExecutor(cores())
        try:
            return np.array(list(pool.map(self._encode, texts)), dtype=np.float32)
        except Exception as error:
            hint = "is `max_tokens` more than it takes?"
            raise SystemFailure(f"{self._name} could not encode ({hint}): {error}") from error
        finally:
            pool.shutdown(cancel_futures=True)

    def _encode(self, text: str) -> Any:
        tokens = self._tokenizer.encode(text)
        given = {
            "input_ids": tokens.ids,
            "attention_mask": tokens.attention_mask,
            "token_type_ids": tokens.type_ids,
        }
        feed = {
            name: np.array([given[name]], dtype=kind)
            for name, kind in self._inputs.items()
            if name in given
        }
        states = self._session.run(None, feed)[0][0]
        if states.ndim == 1:  # The graph pools by itself.
            return states
        return states[0].copy() if self._pooling == "cls" else states.mean(axis=0)


def _onnx_files(listing: list[str]) -> list[str]:
    """A large model keeps its weights in a file beside the graph."""
    return ["tokenizer.json", *(n for n in listing if Path(n).name.startswith("model.onnx_data"))]


def _tokenizer(file: Path, max_tokens: int) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(file))
    # A tokenizer's file can pad and cut to a length that its published figures do not use.
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    return tokenizer


def _session(graph: Path) -> Any:
    import onnxruntime

    onnxruntime.set_default_logger_severity(4)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(graph), options, providers=["CPUExecutionProvider"])
