"""An experiment's dataset, key and scope, each read once however many systems share it."""

from collections.abc import Callable, Collection, Sequence

from harness.core.errors import display_path
from harness.core.key import Key
from harness.datasets.base import Dataset
from harness.experiment.memo import Memo
from harness.experiment.options import Options
from harness.experiment.outcome import Reference
from harness.experiment.plan import Experiment
from harness.judging.contribution import Contribution
from harness.judging.key_source import Recipe
from harness.scoring.scored_run import ScoredRun


class Materials:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._memo = Memo()

    def dataset(self, experiment: Experiment) -> Dataset:
        spec = experiment.config.dataset
        return self._memo(spec, lambda: spec.open(self._options.download))

    def unpack(self, experiment: Experiment) -> None:
        """Read what the system will read, once, before several workers race to download it."""
        dataset, system = self.dataset(experiment), experiment.config.system
        if system.reads_queries:
            self._memo(("queries", dataset), lambda: dataset.queries_digest)
        if system.reads_corpus:
            self._memo(("corpus", dataset), lambda: dataset.corpus_digest)

    def key(self, experiment: Experiment, runs: Callable[[], Sequence[Contribution]]) -> Key:
        config, path = experiment.config, experiment.key_path
        name = path if isinstance(config.qrels, Recipe) else repr(config.qrels)
        return self._memo(
            ("key", config.dataset, name),
            lambda: config.qrels.load(
                self.dataset(experiment), runs(), path, self._options.writes, config.dataset
            ),
        )

    def scored(self, reference: Reference, key: Key) -> ScoredRun:
        experiment, dataset = reference.identity.experiment, reference.identity.dataset
        path, key_file = experiment.config.path, reference.identity.key_file
        systems = [part.config.system for part in (*experiment.parts, experiment)]
        return ScoredRun(
            system=experiment.label,
            run=reference.text.run,
            key=key,
            measures=experiment.measures,
            relevance_level=dataset.conventions.relevance_level,
            scope=self._scope(experiment),
            dataset=dataset,
            parts=tuple(part.name for part in experiment.parts),
            components=tuple(name for system in systems for name in system.components()),
            argument=display_path(path) if path else "",
            dataset_argument=experiment.config.dataset_argument or "",
            key_argument=display_path(key_file) if key_file else "",
        )

    def _scope(self, experiment: Experiment) -> Collection[str] | None:
        scope = experiment.config.scope
        if scope is None:
            return None
        name = "scope", experiment.config.dataset, repr(scope)
        return self._memo(name, lambda: scope.select(self.dataset(experiment)))
