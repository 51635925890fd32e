"""What makes two experiments the same one, and the facts that a record keeps about each."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from harness.core.digests import digest_of
from harness.core.key import Key, Lineage
from harness.datasets.base import Dataset
from harness.experiment.plan import Experiment
from harness.judging.key_source import KeyFile, Recipe
from harness.records.record import Content, Facts, KeyContent


@dataclass(frozen=True)
class Identity:
    """Ids hold only what the user declared: the config, and the content of their own files.

    Keys left at their default are not in an id, so a release can add one and keep every record.
    """

    experiment: Experiment
    dataset: Dataset
    inputs: Mapping[str, tuple[str, str]]
    """Each input's retrieval id and run hash, by name."""

    @cached_property
    def retrieval_id(self) -> str:
        """Of all that decides the run, so an edited key or scope finds the same run again."""
        return self._retrieval_id(_dump(self.experiment.config.system, declared=True))

    @cached_property
    def resume_id(self) -> str:
        """The same, less the settings that a user changes in order to retry."""
        system = _dump(self.experiment.config.system, declared=True)
        patience = ("timeout", "retries", "concurrency")
        return self._retrieval_id({k: v for k, v in system.items() if k not in patience})

    def experiment_id(self, key: Key) -> str:
        config = self.experiment.config
        own_key = isinstance(config.qrels, KeyFile | Recipe) or config.dataset.own_files
        return digest_of(
            {
                "retrieval": self.retrieval_id,
                "key": [key.digest, _lineage(key.lineage)] if own_key else None,
                "recipe": _dump(config.qrels, declared=True) if self._recipe else None,
                "sources": sorted(config.qrels.sources().values()),
                "scope": _dump(config.scope, declared=True),
                "relevance_level": self.dataset.conventions.relevance_level,
            }
        )

    def facts(self, key: Key | None, collection: bool = True) -> Facts:
        """Today's account. Without `collection`, a published corpus is not streamed for it."""
        config = self.experiment.config
        parts = ("dataset", "qrels", "scope", "system")
        own = config.dataset.own_files
        corpus = config.dataset.has_documents if own else collection and config.system.reads_corpus
        queries = config.system.reads_queries and (own or collection)
        scorers = ("harness", "pytrec-eval-terrier")
        return Facts(
            config={name: _dump(getattr(config, name)) for name in parts},
            sources=self._sources
            | {config.workspace.portable(p): d for p, d in config.qrels.sources().items()},
            inputs={name: run for name, (_, run) in self.inputs.items()},
            corpus=_content(self.dataset.corpus_digest) if corpus else None,
            queries=_content(self.dataset.queries_digest) if queries else None,
            key=key and self._key_content(key),
            environment={
                **{name: version(name) for name in scorers},
                **config.system.environment(),
            },
        )

    @property
    def key_file(self) -> Path | None:
        qrels = self.experiment.config.qrels
        return self.experiment.key_path if self._recipe else getattr(qrels, "path", None)

    @property
    def _recipe(self) -> bool:
        return isinstance(self.experiment.config.qrels, Recipe)

    @cached_property
    def _sources(self) -> dict[str, str]:
        config = self.experiment.config
        return {config.workspace.portable(p): d for p, d in config.system.sources().items()}

    def _retrieval_id(self, system: dict[str, Any]) -> str:
        spec = self.experiment.config.dataset
        data: Any = {k: v for k, v in _dump(spec, declared=True).items() if k != "relevance_level"}
        if spec.own_files:
            data = {
                "corpus": spec.has_documents and self.dataset.corpus_digest,
                "queries": self.experiment.config.system.reads_queries
                and self.dataset.queries_digest,
                "drop_own_document": self.dataset.conventions.drop_own_document,
            }
        return digest_of([system, self._sources, data, self.inputs])

    def _key_content(self, key: Key) -> KeyContent:
        file = self.experiment.config.workspace.portable(self.key_file) if self.key_file else None
        lineage = _lineage(key.lineage)
        return KeyContent(sha256=key.digest, count=key.table.height, lineage=lineage, file=file)


def _dump(spec: BaseModel | None, declared: bool = False) -> Any:
    return None if spec is None else spec.model_dump(mode="json", exclude_defaults=declared)


def _content(digest: tuple[str, int]) -> Content:
    return Content(sha256=digest[0], count=digest[1])


def _lineage(lineage: Lineage) -> str:
    tops = ", ".join(f"{c.name} top {c.depth}" for c in lineage.contributors)
    return f"{lineage.origin}{f' of {tops}' if tops else ''}{' (declared)' * lineage.declared}"
