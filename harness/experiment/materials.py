"""An experiment's dataset, key and scope, each read once however many systems share it."""

from collections.abc import Callable, Collection, Sequence

from harness.checks.subject import Subject
from harness.core.errors import shown
from harness.core.key import Key
from harness.datasets.base import Dataset
from harness.experiment.once import Once
from harness.experiment.options import Options
from harness.experiment.outcome import Reference
from harness.experiment.plan import Experiment
from harness.keys.contribution import Contribution
from harness.keys.source import Recipe


class Materials:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._once = Once()

    def dataset(self, experiment: Experiment) -> Dataset:
        spec = experiment.config.dataset
        return self._once(spec, lambda: spec.open(self._options.download))

    def unpack(self, experiment: Experiment) -> None:
        """Read what the system will read, once, before several workers race to download it."""
        dataset, system = self.dataset(experiment), experiment.config.system
        if system.reads_queries:
            self._once(("queries", dataset), lambda: dataset.queries_digest)
        if system.reads_corpus:
            self._once(("corpus", dataset), lambda: dataset.corpus_digest)

    def key(self, experiment: Experiment, runs: Callable[[], Sequence[Contribution]]) -> Key:
        config, path = experiment.config, experiment.key_path
        name = path if isinstance(config.qrels, Recipe) else repr(config.qrels)
        return self._once(
            ("key", config.dataset, name),
            lambda: config.qrels.load(
                self.dataset(experiment), runs(), path, self._options.writes, config.dataset
            ),
        )

    def subject(self, reference: Reference, key: Key) -> Subject:
        experiment, dataset = reference.identity.experiment, reference.identity.dataset
        path, key_file = experiment.config.path, reference.identity.key_file
        systems = [part.config.system for part in (*experiment.parts, experiment)]
        return Subject(
            system=experiment.label,
            run=reference.text.run,
            key=key,
            measures=experiment.measures,
            relevance_level=dataset.conventions.relevance_level,
            scope=self._scope(experiment),
            dataset=dataset,
            parts=tuple(part.name for part in experiment.parts),
            components=tuple(name for system in systems for name in system.components()),
            argument=shown(path) if path else "",
            dataset_argument=experiment.config.dataset_argument or "",
            key_argument=shown(key_file) if key_file else "",
        )

    def _scope(self, experiment: Experiment) -> Collection[str] | None:
        scope = experiment.config.scope
        if scope is None:
            return None
        name = "scope", experiment.config.dataset, repr(scope)
        return self._once(name, lambda: scope.select(self.dataset(experiment)))
