"""What `pool`, `sample` and `judge` share: their systems and their dataset."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness.cli.reading_options import readings
from harness.core.errors import HarnessError
from harness.core.files import is_yaml, write_atomic
from harness.core.workspace import Workspace
from harness.data.datasets.spec import DatasetSpec
from harness.data.keys.key_files import KeyFiles
from harness.data.keys.overwriting import refuse_to_overwrite
from harness.experiment.config.load import dataset_named
from harness.experiment.decision import Mode
from harness.experiment.plan import Experiment
from harness.experiment.request import Request
from harness.experiment.runner import Runner
from harness.formats.reading import USUAL, Reading
from harness.formats.runs import read_run
from harness.judging.contribution import Contribution
from harness.judging.store import require_qrels


def add_systems_and_key(parser: ArgumentParser) -> None:
    parser.add_argument("systems", nargs="+", metavar="SYSTEM", help="a run file, or a config")
    parser.add_argument(
        "--dataset",
        metavar="ID",
        help="where the documents are: films, an ir_datasets id, or a config that names a dataset",
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=Path,
        metavar="KEY",
        help="the key to write; one that exists keeps all its judgments",
    )


def whole_number(low: int, high: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.isdecimal() and low <= int(text) <= high):
            raise ArgumentTypeError(f"expected a whole number from {low:,} to {high:,}")
        return int(text)

    return parse


def dataset_of(argument: str) -> DatasetSpec:
    return dataset_in(argument) if is_yaml(argument) else dataset_named(argument, Workspace())


def dataset_in(config: str, override: str | None = None) -> DatasetSpec:
    return _on_one_dataset(config, override)[0].config.dataset


def gather(args: Namespace) -> tuple[list[Contribution], DatasetSpec | None]:
    """Each run file's run and each config's checked run, and the dataset that they are for."""
    require_qrels(args.output)
    refuse_to_overwrite(args.output, "key", args.systems)
    with _standing_in_for(args.output):
        return _gathered(args.systems, args.dataset, readings(args)[1])


def _gathered(
    arguments: list[str], dataset: str | None, reading: Reading
) -> tuple[list[Contribution], DatasetSpec | None]:
    override = None if dataset and is_yaml(dataset) else dataset
    configs = {name: _on_one_dataset(name, override) for name in arguments if is_config(name)}
    spec = dataset_of(dataset) if dataset and not (override and configs) else None
    for name, (first, *_) in configs.items():
        spec = spec or first.config.dataset
        if first.config.dataset != spec:
            raise HarnessError(f"{name} is for another dataset than the rest; add --dataset ID")
    runs = {
        name: [_from_file(Path(name), reading)]
        for name in dict.fromkeys(arguments)
        if name not in configs
    }
    runner = Runner(Mode())
    runs |= {name: runner.contributions(cells) for name, cells in configs.items()}
    return [run for name in arguments for run in runs[name]], spec


def _from_file(path: Path, reading: Reading) -> Contribution:
    file = path if path.is_file() and reading == USUAL else None
    name = "stdin" if path == Path("-") else path.name
    return Contribution(name, read_run(path, reading), file=file)


@contextmanager
def _standing_in_for(key: Path) -> Iterator[None]:
    """An empty file in the place of a key that is yet to be made, for a config that names it."""
    folders = [folder for folder in key.parents if not folder.exists()]
    if made := not os.path.lexists(key):
        write_atomic(key, b"")
    try:
        yield
    finally:
        with suppress(OSError):
            if made and not KeyFiles(key).lineage.exists():
                key.unlink()
                for folder in folders:
                    folder.rmdir()


def _on_one_dataset(config: str, dataset: str | None) -> list[Experiment]:
    cells = Request((config,), dataset).cells(Workspace())
    names = list(dict.fromkeys(cell.config.dataset_argument or "" for cell in cells))
    if len(names) > 1:
        raise HarnessError(
            f"a key is for one dataset; choose from {config}'s with --dataset: {', '.join(names)}"
        )
    return cells


def is_config(name: str) -> bool:
    bare = not (name == "-" or Path(name).suffix or Path(name).is_file() or "/" in name)
    return bare or is_yaml(name)
