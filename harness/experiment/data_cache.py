"""What experiments read: each dataset, key and scope once, however many systems share it."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from harness.core.errors import HarnessError, display_path
from harness.core.key import Key
from harness.data.datasets.base import Dataset, NoKey
from harness.data.datasets.resolve import numbered_as
from harness.data.keys.lineage import read_key
from harness.experiment.decision import Mode
from harness.experiment.plan import Experiment
from harness.experiment.records.judged_text import (
    JudgedText,
    judged_text_file,
    with_kept_quotations,
)
from harness.experiment.records.key_fixes import key_fixes, read_without
from harness.experiment.records.rescoring import key_sources
from harness.experiment.records.run_text import RunTexts
from harness.judging.contribution import Contribution
from harness.judging.key_source import KeyFile, Recipe
from harness.scoring.measures.subtopics import reads_subtopics
from harness.scoring.query_fields import Slice, Weighting, slices, weighting
from harness.scoring.scored_run import ScoredRun

T = TypeVar("T")


class Memo:
    """Work that is done once, however many threads ask for it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._answers: dict[Hashable, Future[Any]] = {}

    def __call__(self, name: Hashable, work: Callable[[], T]) -> T:
        """The answer of the first `work` given under this name, or its error again."""
        mine: Future[T] = Future()
        with self._lock:
            answer: Future[T] = self._answers.setdefault(name, mine)
        if answer is mine:
            try:
                mine.set_result(work())
            except BaseException as error:
                mine.set_exception(error)
        return answer.result()


class DataCache:
    def __init__(self, mode: Mode) -> None:
        self._mode, self._memo = mode, Memo()

    def dataset(self, experiment: Experiment) -> Dataset:
        """The dataset. Where nothing may be recorded, it has the conventions of the record."""
        spec, download = experiment.config.dataset, self._mode.download
        today = self._memo(spec, lambda: spec.open(download))
        later = frozenset(fix.code for fix in today.conventions.fixes)
        if not later or self._mode.writes or not (record := experiment.store.current()):
            return today
        later = later.difference(record.made_from.fixes)
        return self._memo((spec, later), lambda: spec.open(download, later)) if later else today

    def unpack(self, experiment: Experiment) -> None:
        """Read what the system will read, once, before several systems race to download it."""
        dataset, system = self.dataset(experiment), experiment.config.system
        if system.reads_queries:
            self._memo(("queries", dataset), lambda: dataset.queries_digest)
        if system.reads_corpus:
            self._memo(("corpus", dataset), lambda: dataset.corpus_digest)

    def key(self, experiment: Experiment, runs: Sequence[Contribution] = ()) -> Key:
        config, path, dataset = experiment.config, experiment.key_path, self.dataset(experiment)
        qrels, measures = config.qrels, (*experiment.measures, *experiment.recorded_measures)
        if isinstance(qrels, KeyFile) and reads_subtopics(measures):
            qrels = qrels.model_copy(update={"subtopics": True})

        def load() -> Key:
            key = qrels.load(dataset, runs, path, self._mode.writes, config.dataset)
            folder = config.workspace.runs / config.dataset.slug
            return with_kept_quotations(key, dataset, folder, self._mode.writes)

        source = path if isinstance(qrels, Recipe) else repr(qrels)
        try:
            today = self._memo(("key", dataset, source), load)
        except NoKey as error:
            pool = experiment.command("-o", "qrels/pool.qrels", verb="pool")
            remedy = f"To make a key, collect results to judge: {pool}"
            raise HarnessError(f"{error}\n  {remedy}") from None
        if not (self._mode.read_only and (record := experiment.store.current())):
            return today
        # A record is held to the key as its own release read it.
        later = frozenset(c.code for c in key_fixes(today)) & set(record.made_from.predates)
        return self._memo((today, later), lambda: read_without(later, today, dataset))

    def key_before_running(self, experiment: Experiment) -> Key | None:
        """The key, or for a recipe the key as it was last built, if it was."""
        if not isinstance(experiment.config.qrels, Recipe):
            key = self.key(experiment)
            self.query_fields(experiment, key)  # A faulty weight or slice shows now too.
            return key
        with suppress(HarnessError, OSError):
            return self._memo(experiment.key_path, lambda: read_key(experiment.key_path))
        return None

    def scored(self, experiment: Experiment, texts: RunTexts, key: Key) -> ScoredRun:
        run, *repeats = (text.run for text in texts)
        config, dataset = experiment.config, self.dataset(experiment)
        systems = experiment.systems
        was_asked = any(system.reads_queries for system in systems)
        key = key if was_asked else numbered_as(key, run.queries)
        weighted, sliced = self.query_fields(experiment, key)
        reading = config.qrels.reading if isinstance(config.qrels, KeyFile) else None
        return ScoredRun(
            system=experiment.label,
            run=run,
            repeats=tuple(repeats),
            key=key,
            measures=experiment.measures,
            relevance_level=dataset.conventions.relevance_level,
            scope=self._scope(experiment),
            dataset=dataset,
            weighting=weighted,
            slices=sliced,
            parts=tuple(part.name for part in experiment.parts),
            components=tuple(name for system in systems for name in system.components()),
            argument=display_path(config.path) if config.path else "",
            dataset_argument=config.dataset_argument or "",
            key_argument=display_path(experiment.key_file) if experiment.key_file else "",
            key_flags=reading.over(config.dataset.reading).flags() if reading else {},
            was_asked=was_asked,
        )

    def query_fields(
        self, experiment: Experiment, key: Key
    ) -> tuple[Weighting | None, Mapping[Slice, Collection[str]]]:
        field, fields = experiment.config.weight, experiment.slices
        queries = self.dataset(experiment).queries() if field or fields else {}
        weighted = weighting(queries, field, key.queries) if field else None
        return weighted, slices(queries, fields, key.queries)

    def key_sources(self, experiment: Experiment, scored: ScoredRun) -> list[ScoredRun]:
        workspace, file = experiment.config.workspace, experiment.key_file
        folder, name = experiment.store.dataset_folder, workspace.portable(file) if file else None
        return self._memo(("sources", scored.key), lambda: key_sources(folder, name, scored))

    def changed_text(self, experiment: Experiment, key: Key) -> tuple[Path, list[str], int] | None:
        """The file that knows the key's relevant documents, those changed since, and how many."""
        dataset, runs = self.dataset(experiment), experiment.config.workspace.runs
        if (file := judged_text_file(runs, key.digest)) is None:
            return None
        then = JudgedText.read(file)
        changed = self._memo((file, dataset), lambda: then.changed_in(dataset))
        return file, changed, len(then.phrases)

    def _scope(self, experiment: Experiment) -> frozenset[str] | None:
        scope, dataset = experiment.config.scope, self.dataset(experiment)
        if scope is None:
            return None
        return self._memo(("scope", dataset, repr(scope)), lambda: scope.select(dataset))
