"""Which experiments get a row, and under what name."""

from collections.abc import Iterable
from pathlib import Path

from harness.core.errors import HarnessError, display_path
from harness.experiment.plan import Experiment
from harness.judging.key_source import Recipe


def distinct_rows(experiments: Iterable[Experiment]) -> list[Experiment]:
    """One row for each folder of records. Namesakes are told apart by their folders."""
    rows: dict[Path, Experiment] = {}
    labels: set[tuple[str, str]] = set()
    for experiment in dict.fromkeys(experiments):
        first = rows.setdefault(experiment.store.folder, experiment)
        if first is not experiment:
            if _declared(first) != _declared(experiment):
                paths = " and ".join(
                    display_path(e.config.path or e.name) for e in (first, experiment)
                )
                raise HarnessError(f"{paths} would both be '{first.name}'; rename one of them")
            experiment.label = first.label
            continue
        slug = experiment.config.dataset.slug
        if (slug, experiment.label) in labels:
            folder = experiment.store.folder.relative_to(Path.cwd() / "runs" / slug).as_posix()
            experiment.label = folder if "/" in folder else f"{folder}.yaml"
        labels.add((slug, experiment.label))
    return list(rows.values())


def _declared(experiment: Experiment) -> object:
    config = experiment.config
    key = experiment.key_path if isinstance(config.qrels, Recipe) else config.qrels
    return config.system.model_dump(), config.dataset, key, config.scope
