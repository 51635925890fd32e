"""How a model is run: as the config states, or else as its own files declare, or else by a guess.

The files are those of sentence-transformers, and are read as it reads them.
"""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError, file_error
from harness.core.frozen import frozen
from harness.core.words import listed
from harness.formats.text import read_json

MINILM = {"pooling": "mean", "similarity": "cosine", "max_tokens": 256}
"""The default model's settings. Its ONNX export leaves out the files that say so."""

BI_ENCODER, CROSS_ENCODER = "bi-encoder", "cross-encoder"

_SPARSE, _BARE, _BARE_MLM = "sparse model", "bare transformer", "masked language model"
_KINDS = {"SentenceTransformer": BI_ENCODER, "CrossEncoder": CROSS_ENCODER}
_SPARSE_MODULES = {"MLMTransformer", "SpladePooling", "SparseStaticEmbedding", "SparseAutoEncoder"}
_USE = {
    BI_ENCODER: "use it with `type: dense`",
    CROSS_ENCODER: "use it with `type: rerank`",
    _SPARSE: "give its term weights to `type: impact`",
    _BARE_MLM: "if it is SPLADE, give its term weights to `type: impact`; "
    "to embed by its hidden states, state `pooling`",
}
_OLD_POOLING = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_SIMILARITIES = (None, "cosine", "dot", "euclidean")
_NO_LIMIT = 1_000_000
"""A tokenizer that knows no length states a huge one."""


@frozen
class Setup:
    pooling: str = "mean"
    """Several poolings are joined by `+`, and their vectors by concatenation."""
    similarity: str = "cosine"
    max_tokens: int = 256
    query_prefix: str = ""
    passage_prefix: str = ""
    pools_prefix: bool = True
    lower_case: bool = False
    dimensions: int | None = None
    layers: tuple[str, ...] = ()
    """What follows the pooling, other than normalising."""

    own_max_tokens: int = 256
    """The model's own length, whatever the config states."""
    stated: frozenset[str] = frozenset()
    assumed: frozenset[str] = frozenset()

    def cache_key(self) -> list[object]:
        """What decides a text's vector, in the first release's form where that says it all."""
        rest = [self.pools_prefix, self.lower_case, self.dimensions, self.layers]
        usual = rest == [True, False, None, ()]
        return [self.pooling, self.max_tokens, *([] if usual else rest)]

    def described(self) -> str:
        prefixes = f"prefixes {self.query_prefix!r} and {self.passage_prefix!r}"
        phrases = {
            "pooling": f"{self.pooling} pooling",
            "similarity": f"{self.similarity} similarity",
            "max_tokens": f"{self.max_tokens:,} tokens",
            "query_prefix": prefixes if self.query_prefix or self.passage_prefix else "no prefixes",
        }
        known = listed(words for name, words in phrases.items() if name not in self.assumed)
        guessed = listed(words for name, words in phrases.items() if name in self.assumed)
        parts = [known and f"ran with {known}", guessed and f"assumed, as undeclared: {guessed}"]
        return "; ".join(filter(None, parts))


def set_up(folder: Path, stated: Mapping[str, Any], minilm: bool) -> Setup:
    try:
        guessed, declared = ({}, MINILM) if minilm else (_guessed(folder), _declared(folder))
    except (AttributeError, KeyError, TypeError) as error:
        cause = f"the model's settings are not those of sentence-transformers: {error!r}"
        raise file_error(folder, None, cause) from error
    own: dict[str, Any] = guessed | declared
    if (similarity := stated.get("similarity") or own.get("similarity")) not in _SIMILARITIES:
        cause = f"the model asks for {similarity} similarity, which `dense` does not have"
        raise file_error(folder, None, f"{cause}; set `normalize` to use cosine or dot")
    known = {name.replace("passage", "query") for name in (*declared, *stated)}
    return Setup(
        **own | dict(stated),
        own_max_tokens=own.get("max_tokens", Setup.max_tokens),
        stated=frozenset(stated),
        assumed=frozenset({*MINILM, "query_prefix"} - known),
    )


def require_kind(folder: Path, name: str, wanted: str, pooled: bool = False) -> None:
    """Refuse another kind of model: the libraries would give it a new head, and only log that.

    `pooled`: the config states a pooling, and so means a bare transformer's states.
    """
    kind = _kind(folder)
    if kind in (wanted, None) or (pooled and kind == _BARE_MLM):
        return
    remedy = _USE.get(kind, "run it in a function of your own")
    if wanted == CROSS_ENCODER and kind in (_BARE, _BARE_MLM):
        kind, remedy = "model with no trained scoring head", "name a cross-encoder"
    elif kind == _BARE:
        return
    raise HarnessError(f"{name} is a {kind}, not a {wanted}; {remedy}")


def _kind(folder: Path) -> str | None:
    """None where the model's files do not say."""
    with suppress(AttributeError, KeyError, TypeError):
        stated = _settings(folder / "config_sentence_transformers.json").get("model_type")
        modules = {m["type"].rpartition(".")[2] for m in _settings(folder / "modules.json")}
        heads = _settings(folder / "config.json").get("architectures") or ()
        if stated == "SparseEncoder" or modules & _SPARSE_MODULES:
            return _SPARSE
        if stated or "Pooling" in modules:
            return _KINDS.get(stated or "SentenceTransformer", f"{stated} model")
        if any(head.endswith("ForSequenceClassification") for head in heads):
            return CROSS_ENCODER
        if heads and not (names_own_code(folder) or heads[0].endswith("ForCausalLM")):
            return _BARE_MLM if heads[0].endswith("ForMaskedLM") else _BARE
    return None


def foreign_modules(folder: Path) -> list[str]:
    """The classes, other than sentence-transformers' own, that loading the model would import."""
    kinds = (module["type"] for module in _settings(folder / "modules.json"))
    return [kind for kind in kinds if not kind.startswith("sentence_transformers.")]


def names_own_code(folder: Path) -> bool:
    return "auto_map" in _settings(folder / "config.json")


def _guessed(folder: Path) -> dict[str, Any]:
    """The settings that a bare transformer's files suggest."""
    config = _settings(folder / "config.json")
    causal = any(name.endswith("ForCausalLM") for name in config.get("architectures") or ())
    return _given(
        pooling="lasttoken" if causal and config.get("is_causal", True) else None,
        max_tokens=_longest(folder),
    )


def _declared(folder: Path) -> dict[str, Any]:
    modules = {
        module["type"].rpartition(".")[2]: folder / module["path"]
        for module in _settings(folder / "modules.json")
    }
    model = _settings(folder / "config_sentence_transformers.json")
    base = modules.get("Transformer", folder)
    transformer = _settings(base / "sentence_bert_config.json")
    pooling = _settings(modules.get("Pooling", folder / "1_Pooling") / "config.json")
    prompts = model.get("prompts") or {}
    passage = filter(None, map(prompts.get, ("document", "passage", "corpus")))
    # Between unit vectors, the inner product and the Euclidean distance rank as the cosine does.
    similarity = model.get("similarity_fn_name") or ("cosine" if modules else None)
    return _given(
        pooling=_pooling(pooling) if pooling else None,
        similarity="cosine" if "Normalize" in modules and similarity != "manhattan" else similarity,
        max_tokens=transformer.get("max_seq_length") or (_longest(base) if modules else None),
        query_prefix=prompts.get("query"),
        passage_prefix=next(passage, None),
        pools_prefix=pooling.get("include_prompt"),
        lower_case=transformer.get("do_lower_case"),
        dimensions=model.get("truncate_dim"),
        layers=tuple(sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"})),
    )


def _pooling(config: Mapping[str, Any]) -> str:
    modes = config.get("pooling_mode") or [m for key, m in _OLD_POOLING.items() if config.get(key)]
    return modes if isinstance(modes, str) else "+".join(modes) or "mean"


def _longest(folder: Path) -> int | None:
    limits = (
        _settings(folder / "tokenizer_config.json").get("model_max_length"),
        _settings(folder / "config.json").get("max_position_embeddings"),
    )
    return min((int(limit) for limit in limits if 0 < (limit or 0) <= _NO_LIMIT), default=None)


def _settings(file: Path) -> Any:
    return read_json(file) if file.is_file() else {}


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
