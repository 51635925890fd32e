"""What makes two experiments the same one, and the facts that a record keeps about each."""

from collections.abc import Mapping
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from harness.core import plugins
from harness.core.digests import digest_of, digest_of_source
from harness.core.fixes import BINARY_SOURCES, Fix
from harness.core.frozen import frozen
from harness.core.key import Key, Lineage
from harness.core.spec import Recordable
from harness.data.datasets.base import Dataset
from harness.experiment.plan import Experiment
from harness.experiment.records.files_read import edited_files
from harness.experiment.records.key_fixes import key_fixes
from harness.experiment.records.record import Content, Facts, KeyContent, Record
from harness.experiment.records.store import RecordStore
from harness.judging.key_source import CollectionKey, Recipe
from harness.scoring.measures import parse_measures
from harness.scoring.query_fields import weighting

Digest = tuple[str, int] | None
"""The digest of some content, and the number of its items."""


@frozen
class Identity:
    """The one fingerprint by which a record, a checkpoint and a baseline find the same run.

    Ids hold only what the user declared: the config, and the content of their own files.
    Settings at their default are not in an id, so a release can add one and keep every record.
    """

    experiment: Experiment
    dataset: Dataset
    inputs: Mapping[str, tuple[str, str]]
    """Each input's retrieval id and run hash, by name."""
    passages: bool = False
    """Whether the run is for a key of passages, and so keeps its own."""
    former: RecordStore | None = None
    """For an experiment with no records yet: the store that has them under another name."""

    @property
    def store(self) -> RecordStore:
        """The store in which this experiment's stored run is to be found."""
        return self.former or self.experiment.store

    @cached_property
    def retrieval_id(self) -> str:
        """A digest of all that decides the run. An edited key or scope leaves it as it is."""
        today, older = self.ids(self.sources, *self.data_digests)
        return older if any(r.retrieval_id == older for r in self._history) else today

    @cached_property
    def resume_id(self) -> str:
        """All that went into the run, less the settings that a user changes in order to retry."""
        settings = _without(self._settings, {"timeout", "retries", "concurrency", "max_calls"})
        data = self._data(*self.data_digests), self._query_fields, self._contents
        return digest_of([settings, self.sources, data, self.inputs, self.passages])

    def ids(self, sources: Mapping[str, str], corpus: Digest, queries: Digest) -> tuple[str, str]:
        """The retrieval id with these files and data, and the id that earlier releases gave.

        Theirs held the names of inputs and of the dataset, which are only labels.
        """
        settings, data = self._settings, self._data(corpus, queries)
        passages = ["passages"] * self.passages
        unnamed = {name: value for name, value in data.items() if name != "name"}
        inputs: object = [*self.inputs.values()] or {}  # As earlier releases wrote no inputs.
        return (
            digest_of([_unlabelled(settings), sources, unnamed, inputs, *passages]),
            digest_of([settings, sources, data, self.inputs, *passages]),
        )

    @cached_property
    def data_digests(self) -> tuple[Digest, Digest]:
        """The digests of the user's own corpus and queries, where they decide the run."""
        spec, system = self.experiment.config.dataset, self.experiment.config.system
        return (
            self.dataset.corpus_digest if spec.own_files and spec.has_documents else None,
            self.dataset.queries_digest if spec.own_files and system.reads_queries else None,
        )

    def experiment_id(self, key: Key) -> str:
        config = self.experiment.config
        own_key = self.experiment.key_file or config.dataset.own_files
        own_key = own_key or isinstance(config.qrels, CollectionKey)
        return digest_of(
            {
                "retrieval": self.retrieval_id,
                "key": [key.digest, _lineage(key.lineage)] if own_key else None,
                "recipe": self._declared(
                    config.qrels if isinstance(config.qrels, Recipe) else None
                ),
                "sources": sorted(config.qrels.sources().values()),
                "scope": self._declared(config.scope),
                "relevance_level": self.dataset.conventions.relevance_level,
            }
            | ({"weights": [config.weight, self._weights(key)]} if config.weight else {})
            | ({"check": key.check_digest} if key.check_digest else {})
        )

    @cached_property
    def records(self) -> list[Record]:
        """This retrieval's records whose files are still as its code read them, newest first."""
        same = [r for r in self._history if r.retrieval_id == self.retrieval_id]
        watched = [record for record in same if record.made_from.files_read is not None]
        root = self.experiment.config.workspace.root
        return [
            record
            for record in watched or same
            if not edited_files(root, record.made_from.files_read)
            and record.made_from.query_fields in (None, self._query_fields)
            and all(record.made_from.environment.get(n, d) == d for n, d in self._contents.items())
        ]

    def record_of(self, key: Key, run_sha256: str) -> Record | None:
        wanted = self.experiment_id(key), run_sha256
        return next((r for r in self.records if (r.experiment_id, r.run_sha256) == wanted), None)

    @property
    def fixes(self) -> tuple[Fix, ...]:
        system, dataset = self.experiment.config.system, self.dataset
        read = dataset.reading_fixes()
        return *system.fixes(), *dataset.conventions.fixes, *read

    def fixed_since(self, record: Record) -> list[Fix]:
        return [c for c in self.fixes if c.code not in record.made_from.fixes]

    def facts(self, key: Key | None, collection: bool = True) -> Facts:
        """What a record would say today. Without `collection`, no published corpus is read."""
        config, portable = self.experiment.config, self.experiment.config.workspace.portable
        parts = {name: getattr(config, name) for name in ("dataset", "qrels", "scope", "system")}
        own = config.dataset.own_files
        corpus = config.dataset.has_documents if own else collection and config.system.reads_corpus
        searched = (
            [*self.dataset.searched_fields()] if corpus and config.system.reads_corpus else []
        )
        queries = config.system.reads_queries and (own or collection)
        scorers = {name: version(name) for name in ("harness", "pytrec-eval-terrier")}
        judge = config.qrels.judge if isinstance(config.qrels, Recipe) else None
        added = plugins.versions([config.system, judge, *parse_measures(config.measures)])
        return Facts(
            config={name: part and part.recorded(config.workspace) for name, part in parts.items()}
            | ({"weight": config.weight} if config.weight else {}),
            sources=self.sources | {portable(f): d for f, d in config.qrels.sources().items()},
            inputs={name: run for name, (_, run) in self.inputs.items()},
            corpus=_content(self.dataset.corpus_digest) if corpus else None,
            queries=_content(self.dataset.queries_digest) if queries else None,
            query_fields=self._query_fields,
            key=key and self._key_content(key),
            environment={**scorers, **added, **config.system.environment()},
            weights=key and self._weights(key),
            searched=searched or None,
            fixes={fix.code: fix.what for fix in (*self.fixes, *key_fixes(key))},
        )

    @cached_property
    def source_files(self) -> dict[Path, str]:
        return self.experiment.config.system.sources()

    @cached_property
    def sources(self) -> dict[str, str]:
        workspace, current = self.experiment.config.workspace, self.store.current()
        recorded = current.made_from.sources if current else {}
        found = {name: recorded[name] for name in workspace.stored_copies & recorded.keys()}
        older = [r.made_from for r in self._history if BINARY_SOURCES.code in r.made_from.predates]
        for path, digest in self.source_files.items():
            name = workspace.portable(path)
            known = {facts.sources[name] for facts in older if name in facts.sources}
            if known and digest not in known:
                as_text = digest_of_source(path, all_text=True)
                digest = as_text if as_text in known else digest
            found[name] = digest
        return found

    @cached_property
    def _query_fields(self) -> str | None:
        """A digest of the queries' fields. Older ids lack it, so it is held apart from them."""
        config = self.experiment.config
        if not (config.dataset.own_files and config.system.reads_query_fields):
            return None
        return digest_of(
            {q.id: dict(q.fields) for q in self.dataset.queries().values() if q.fields}
        )

    @cached_property
    def _contents(self) -> dict[str, str]:
        return self.experiment.config.system.contents()

    @cached_property
    def _history(self) -> list[Record]:
        """The newest run first, and of its records the newest."""
        return sorted(self.store.records(), key=lambda r: (r.run_number, r.number), reverse=True)

    @cached_property
    def _settings(self) -> dict[str, Any]:
        system = self.experiment.config.system
        settings: dict[str, Any] = self._declared(system)
        return settings | system.overrules(self.dataset.conventions)

    def _data(self, corpus: Digest, queries: Digest) -> dict[str, Any]:
        spec, system = self.experiment.config.dataset, self.experiment.config.system
        if not spec.own_files:
            return {k: v for k, v in self._declared(spec).items() if k != "relevance_level"}
        return {
            "corpus": spec.has_documents and corpus,
            "queries": system.reads_queries and queries,
            "drop_own_document": self.dataset.conventions.drop_own_document,
        }

    def _declared(self, spec: Recordable | None) -> Any:
        return spec and spec.recorded(self.experiment.config.workspace, declared=True)

    def _weights(self, key: Key) -> dict[str, float] | None:
        field = self.experiment.config.weight
        return (
            dict(weighting(self.dataset.queries(), field, key.queries).by_query) if field else None
        )

    def _key_content(self, key: Key) -> KeyContent:
        file = self.experiment.key_file
        return KeyContent(
            sha256=key.digest,
            count=key.table.height,
            lineage=_lineage(key.lineage),
            check=key.check_digest,
            file=file and self.experiment.config.workspace.portable(file),
        )


def _unlabelled(settings: Any) -> Any:
    """A system's settings, with each input's in place of the pair of its name and settings."""
    if isinstance(settings, list):
        return [*map(_unlabelled, settings)]
    if not isinstance(settings, dict):
        return settings
    if settings.keys() == {"name", "system"}:
        return _unlabelled(settings["system"])
    return {k: v if k == "options" else _unlabelled(v) for k, v in settings.items()}


def _without(settings: Any, names: set[str]) -> Any:
    """A system's settings, less these names at any depth but in the user's own options."""
    if not isinstance(settings, dict):
        return settings
    kept = ((name, value) for name, value in settings.items() if name not in names)
    return {name: v if name == "options" else _without(v, names) for name, v in kept}


def _content(digest: tuple[str, int]) -> Content:
    return Content(sha256=digest[0], count=digest[1])


def _lineage(lineage: Lineage) -> str:
    tops = ", ".join(f"{c.name} top {c.depth}" for c in lineage.contributors)
    return f"{lineage.origin}{f' of {tops}' if tops else ''}{' (declared)' * lineage.declared}"
