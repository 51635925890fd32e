"""A suite file, expanded into its datasets and the points of its grids."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from math import prod
from typing import Annotated, Any

from pydantic import Field
from pydantic_core import PydanticCustomError

from harness.core.errors import nearest
from harness.core.frozen import frozen
from harness.core.spec import Context, Spec, config_error
from harness.core.words import listed
from harness.data.datasets.conditions import Condition
from harness.data.datasets.spec import DatasetSpec
from harness.experiment.config.load import Includes, dataset_at, dataset_named
from harness.experiment.config.model import (
    Config,
    Evaluation,
    Fields,
    Measures,
    OneOrMore,
    Published,
)
from harness.experiment.config.yaml_file import Location, YamlFile
from harness.experiment.suites.tuning import Tune
from harness.judging.key_source import Qrels
from harness.systems.base import AnyInput, AnySystem, Input, System

MAX_CELLS = 2_000

Entry = tuple[DatasetSpec, dict[str, Any], Location]
"""One of `datasets`: what it opens, its settings as written, and where they stand."""


class SuiteFile(Evaluation):
    datasets: Annotated[tuple[Any, ...], OneOrMore] = ()
    systems: tuple[Any, ...] = Field(min_length=1)
    tune: Tune | None = None


class DatasetEntry(Spec):
    """One of `datasets`, with what differs there from the rest of the suite."""

    dataset: DatasetSpec
    qrels: Qrels | None = None
    scope: Condition | None = None
    measures: Measures | None = None
    slices: Fields = ()
    weight: str | None = None
    group: str | None = Field(None, min_length=1, max_length=100)
    """Datasets of one group are shown, and averaged, as their mean."""


@frozen
class SuitePart:
    """A suite on one of its datasets."""

    setting: Config
    """What its systems share."""
    systems: list[tuple[str, list[Input]]]
    """Each system by its name, at every point of its grid."""
    tune: Tune | None
    published: list[tuple[Published, ...]]
    """For each of `systems`, the figures that were measured on this dataset."""
    group: str | None


def suite_parts(file: YamlFile, dataset: str | None) -> list[SuitePart]:
    entries = _dataset_entries(file)
    several = len(entries) > 1
    _check_names(file, entries)
    if dataset and (members := [e for e in entries if e[1].get("group") == dataset]):
        entries, dataset = members, None
    if dataset:
        named = [entry for entry in entries if _argument_for(entry[0], file) == dataset]
        spec = named[0][0] if named else dataset_named(dataset, file.workspace)
        alone: list[Entry] = [
            (spec, entry | {"group": None}, at) for s, entry, at in entries if s == spec
        ]
        entries = alone or [(spec, {}, ["systems"])]
    _refuse_large_grids(file, len(entries))
    slugs = [spec.slug for spec, _, _ in entries]
    for index, (spec, _, at) in enumerate(entries):
        if spec.slug in slugs[:index]:
            raise file.error(at, f"two datasets are called '{spec.slug}'; give one a `name`")
    arguments = (dataset or (several and _argument_for(e[0], file)) or None for e in entries)
    return [_part(file, *entry, name) for entry, name in zip(entries, arguments, strict=True)]


def _argument_for(dataset: DatasetSpec, file: YamlFile) -> str:
    """What `--dataset` calls one of a suite's datasets."""
    is_plain = dataset.id and dataset == dataset_named(dataset.id, file.workspace)
    return (is_plain and dataset.id) or dataset.slug


def _dataset_entries(file: YamlFile) -> list[Entry]:
    written = file.data.get("datasets")
    if written is None:
        return [(dataset_at(file, file.data.get("dataset", "films"), ["dataset"]), {}, ["dataset"])]
    if "dataset" in file.data or not written:
        raise file.error(["datasets"], "give either `dataset` or a list of `datasets`")
    entries: list[Entry] = []
    for index, entry in enumerate(written if isinstance(written, list) else [written]):
        at: Location = ["datasets", index]
        if not (isinstance(entry, dict) and "dataset" in entry):
            entry = {"dataset": entry}
        entries.append((dataset_at(file, entry["dataset"], [*at, "dataset"]), entry, at))
    return entries


def _part(
    file: YamlFile,
    dataset: DatasetSpec,
    entry: dict[str, Any],
    at: Location,
    argument: str | None,
) -> SuitePart:
    context = Includes(dataset, file.workspace).context(file)
    own = file.check(DatasetEntry, {**entry, "dataset": dataset}, context, at)
    overrides = {name: getattr(own, name) for name in own.model_fields_set - {"group"}}
    suite = file.check(SuiteFile, file.data | overrides, context)
    rows = _Rows(file, suite.systems, context)
    variants = [rows.variants(index) for index in range(len(suite.systems))]
    shared = {name: getattr(suite, name) for name in Evaluation.model_fields}
    setting = Config(file.workspace, file.name, file.origin, variants[0][1][0].system, **shared)
    if suite.tune and all(len(inputs) == 1 for _, inputs in variants):
        raise file.error(["tune"], "`tune` needs a system with a `grid` to choose from")
    names = dataset.id, dataset.open().label
    published = [tuple(f for f in figures if f.dataset in names) for figures in _published(file)]
    setting = replace(setting, dataset_argument=argument)
    return SuitePart(setting, variants, suite.tune, published, own.group)


def _published(file: YamlFile) -> Iterator[tuple[Published, ...]]:
    """The published figures of each of `systems`."""
    for index, written in _written_out(file):
        at: Location = ["systems", index, "published"]
        if "published" in written and "grid" in written:
            raise file.error(at, "a published figure is for one setting, not for a `grid`")
        figures = Annotated[tuple[Published, ...], OneOrMore]
        yield file.check(figures, written.get("published", ()), Context(file.path.parent), at)


def _check_names(file: YamlFile, entries: list[Entry]) -> None:
    """A figure under a misspelt dataset would never be checked."""
    names = {name for spec, _, _ in entries for name in (spec.id, spec.open().label) if name}
    for index, figures in enumerate(_published(file)):
        for number, figure in enumerate(figures):
            if figure.dataset not in names:
                hint = nearest(figure.dataset or "", names)
                cause = f"this figure's `dataset` must be one of the suite's; {hint}"
                raise file.error(["systems", index, "published", number], cause)
    for _, entry, at in entries:
        if entry.get("group") in [*names, "average"]:
            raise file.error([*at, "group"], f"another column is called '{entry['group']}'")


def _written_out(file: YamlFile) -> Iterator[tuple[int, dict[str, Any]]]:
    """The settings of each of `systems`; none for a bare file name."""
    systems = file.data["systems"]
    for index, written in enumerate(systems if isinstance(systems, list) else []):
        yield index, written if isinstance(written, dict) else {}


class _Rows:
    """A suite's `systems`, among which `of` looks for a name before it looks for a file."""

    def __init__(self, file: YamlFile, systems: Sequence[Any], context: Context) -> None:
        self._file, self._systems, self._files = file, systems, context
        self._expanded: dict[int, tuple[str, list[Input]]] = {}
        self._open: list[int] = []

    def variants(self, index: int) -> tuple[str, list[Input]]:
        if index not in self._expanded:
            self._open.append(index)
            rows = replace(self._files, include=self._include)
            written = self._systems[index]
            self._expanded[index] = _variants(self._file, index, written, self._files, rows)
            self._open.pop()
        return self._expanded[index]

    def _include(self, name: str) -> Any:
        assert self._files.include
        names = [
            s.get("name", s.get("type")) if isinstance(s, dict) else None for s in self._systems
        ]
        others = [(n, known) for n, known in enumerate(names) if known and n != self._open[-1]]
        rows = [n for n, known in others if known in (name, name.partition("(")[0])]
        if not rows:
            try:
                return self._files.include(name)
            except PydanticCustomError as error:
                hint = nearest(name, (known for _, known in others))
                is_slip = str(error).startswith("no config") and hint.endswith("?")
                raise (
                    config_error(f"no row or config '{name}'; {hint}") if is_slip else error
                ) from None
        if set(rows) & {*self._open}:
            raise config_error(f"the row '{name}' is built on itself")
        points = [point for row in rows for point in self.variants(row)[1]]
        found = [point for point in points if point.name == name]
        if len(found) != 1:
            choices = listed(dict.fromkeys(f"'{point.name}'" for point in points), 3)
            advice = "give each its own `name`" if found else f"name one of {choices}"
            raise config_error(f"'{name}' does not name one row; {advice}")
        return found[0]


def _variants(
    file: YamlFile, index: int, written: Any, files: Context, rows: Context
) -> tuple[str, list[Input]]:
    """One of `systems`: its name, and itself at each point of its grid."""
    at: Location = ["systems", index]
    settings = dict(written) if isinstance(written, dict) else {"config": written}
    grid = _grid(file, index, settings.pop("grid", {}))
    settings.pop("published", None)
    if isinstance(settings.get("system"), System):  # A Python caller's own object.
        settings = {"config": settings}
    if "config" in settings:
        base = file.check(AnyInput, settings.pop("config"), files, at)
        if not (grid or settings):
            return base.name, [base]
        inherited = {name: getattr(base.system, name) for name in base.system.model_fields_set}
        settings = {"name": base.name, **inherited, **settings}
    name = str(settings.pop("name", settings.get("type")))
    inputs = []
    for values in product(*grid.values()):
        point = dict(zip(grid, values, strict=True))
        system = file.check(AnySystem, reduce(_with_setting, point.items(), settings), rows, at)
        label = ",".join(f"{_short(key, grid)}={_spelled(value)}" for key, value in point.items())
        inputs.append(Input(name=f"{name}({label})" if point else name, system=system))
    return name, inputs


def _with_setting(settings: Any, setting: tuple[str, Any]) -> dict[str, Any]:
    """A dotted name such as `options.size` changes one entry, and keeps those beside it."""
    if isinstance(settings, Spec):
        settings = {name: getattr(settings, name) for name in settings.model_fields_set}
    given: dict[str, Any] = settings if isinstance(settings, dict) else {}
    name, _, inner = setting[0].partition(".")
    value = _with_setting(given.get(name), (inner, setting[1])) if inner else setting[1]
    return given | {name: value}


def _short(name: str, grid: Collection[str]) -> str:
    last = name.rpartition(".")[2]
    return last if [other.rpartition(".")[2] for other in grid].count(last) == 1 else name


def _grid(file: YamlFile, index: int, grid: Any) -> dict[str, list[Any]]:
    if not (isinstance(grid, dict) and all(isinstance(v, list) and v for v in grid.values())):
        cause = "a grid lists values for each setting, such as {k1: [0.9, 1.2], b: [0.4, 0.75]}"
        raise file.error(["systems", index, "grid"], cause)
    # A mistake in a grid's setting or value is then reported on the grid's own line.
    for key in grid:
        file.lines["systems", index, key.partition(".")[0]] = file.line(
            ["systems", index, "grid", key]
        )
    return grid


def _refuse_large_grids(file: YamlFile, datasets: int) -> None:
    cells = 0
    for index, written in _written_out(file):
        grid = _grid(file, index, written.get("grid", {}))
        cells += datasets * prod(map(len, grid.values()))
        if cells > MAX_CELLS:
            cause = f"this makes {cells:,} cells, and a suite may have {MAX_CELLS:,}"
            raise file.error(["systems", index, "grid"], cause)


def _spelled(value: Any) -> str:
    if isinstance(value, dict):
        return "+".join(f"{key}={_spelled(item)}" for key, item in value.items())
    return "+".join(map(_spelled, value)) if isinstance(value, list) else str(value)
