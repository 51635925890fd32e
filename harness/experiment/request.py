"""What `harness eval` is asked for, as experiments. A config is a suite of one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field, replace
from itertools import product

from harness.assess.gates import Gate, gated_slices, measures_of, parse_gate
from harness.assess.report import ComparisonOptions, TableStyle
from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.workspace import Workspace
from harness.experiment.config.load import config_from, find_config, is_suite
from harness.experiment.config.model import Config
from harness.experiment.config.yaml_file import YamlFile, read_yaml
from harness.experiment.plan import Experiment, Planner, plan
from harness.experiment.suites.suite import SuitePart, suite_parts
from harness.experiment.suites.tuning import Tune


@frozen
class DatasetPlan:
    """The experiments that were asked for on one dataset."""

    cells: tuple[Experiment, ...]
    grids: tuple[tuple[str, tuple[Experiment, ...]], ...] = ()
    """Each grid's name and cells."""
    tune: Tune | None = None
    group: str | None = None
    """The column that this dataset shares with others."""
    entries: tuple[tuple[Experiment, ...], ...] = ()
    """The cells of each of a suite's `systems`."""
    notes: tuple[str, ...] = ()

    @property
    def label(self) -> str:
        return self.cells[0].config.dataset.open().label

    @property
    def is_for_choosing(self) -> bool:
        return bool(self.tune and self.tune.chooses_on(self.cells[0].config.dataset))


@frozen
class Request:
    """What decides a table's content. A document's marker holds it."""

    configs: tuple[str, ...]
    dataset: str | None = None
    measures: tuple[str, ...] = ()
    verdicts: ComparisonOptions = field(default_factory=ComparisonOptions)
    slices: tuple[str, ...] = ()
    style: TableStyle = field(default_factory=TableStyle)

    def plan(self, workspace: Workspace) -> list[DatasetPlan]:
        return self.plan_of([read_yaml(find_config(c, workspace), workspace) for c in self.configs])

    def plan_of(self, files: Sequence[YamlFile]) -> list[DatasetPlan]:
        if not files:
            raise HarnessError("name at least one config")
        if suite := next(filter(is_suite, files), None):
            if len(files) > 1:
                raise suite.error(["systems"], "a suite is evaluated alone; list the others in it")
            return self._suite_plans(suite)
        configs = [config_from(file, self.dataset) for file in files]
        cells = [plan(c, self._measures(configs), self._slices(configs, c)) for c in configs]
        for cell in cells:
            cell.asked_as = cell.config.path, self.dataset
        return [DatasetPlan(tuple(cells))]

    def cells(self, workspace: Workspace) -> list[Experiment]:
        parts = self.plan(workspace)
        if self.dataset and len(parts) > 1:
            parts = [part for part in parts if not part.is_for_choosing]
        return [cell for part in parts for cell in part.cells]

    def _suite_plans(self, suite: YamlFile) -> list[DatasetPlan]:
        plans = [*map(self._suite_plan, suite_parts(suite, self.dataset))]
        tune = plans[0].tune
        if tune and tune.choose_on and not any(plan.is_for_choosing for plan in plans):
            plans += map(self._suite_plan, suite_parts(suite, tune.choose_on))
        if not (gated := _with_gates(suite)):
            return plans
        # Under `--dataset`, a config's gates may belong to another of the suite's datasets.
        whole = map(self._suite_plan, suite_parts(suite, None)) if self.dataset else plans
        cells = (cell for part in whole if not part.is_for_choosing for cell in part.cells)
        held = {cell.included.path for cell in cells if cell.included}
        altered = {index: file for index, file in gated.items() if file.path not in held}
        if "gates" in suite.data:
            notes = (
                f"This suite's gates replace those of {f.path.name}." for f in altered.values()
            )
            return [replace(plans[0], notes=tuple(dict.fromkeys(notes))), *plans[1:]]
        for part, index in product(plans, altered):
            for cell in part.entries[index]:
                cell.altered = altered[index]
        return plans

    def _suite_plan(self, part: SuitePart) -> DatasetPlan:
        setting, tuned_on = part.setting, part.tune.measure if part.tune else None
        own = [each.config for _, inputs in part.systems for each in inputs if each.config]
        included = [config for config in own if config.gates and not config.dataset_argument]
        gates = self._gates(included)
        measures = [*self._measures([setting]), *filter(None, [tuned_on])]
        measures += measures_of(gates)
        slices = gated_slices(self._slices([setting], setting), gates)
        planner = Planner(setting, measures, True, slices)
        groups = [(name, tuple(map(planner.add, inputs))) for name, inputs in part.systems]
        cells = tuple(dict.fromkeys(cell for _, group in groups for cell in group))
        planner.add_contributors(cells)
        for cell in cells:
            cell.asked_as = setting.path, self.dataset
            cell.included = next((c for c in included if c.path == cell.config.path), None)
            shared = {
                name: getattr(setting, name)
                for name in ("gates", "baseline", "cluster_by", "unjudged")
            }
            cell.config = replace(cell.config, **shared)
        for (_, (cell, *_)), figures in zip(groups, part.published, strict=True):
            by_measure = {figure.measure: figure for figure in (*cell.config.published, *figures)}
            cell.config = replace(cell.config, published=tuple(by_measure.values()))
        grids = tuple(group for group in groups if len(group[1]) > 1)
        return DatasetPlan(cells, grids, part.tune, part.group, tuple(group for _, group in groups))

    def _measures(self, configs: Sequence[Config]) -> list[str]:
        named = self.measures or (name for config in configs for name in config.measures)
        return [*named, *measures_of(self._gates(configs))]

    def _slices(self, configs: Sequence[Config], own: Config) -> list[str]:
        """The fields to slice by, from the configs that share the dataset of `own`."""
        alike = [config for config in configs if config.dataset == own.dataset]
        named = self.slices or [field for config in alike for field in config.slices]
        return gated_slices(named, self._gates(alike))

    def _gates(self, configs: Sequence[Config]) -> list[Gate]:
        texts = (*self.verdicts.gates, *(gate for config in configs for gate in config.gates))
        return [parse_gate(text) for text in texts]


def _with_gates(suite: YamlFile) -> dict[int, YamlFile]:
    """The configs among a suite's `systems` that have gates of their own, by their place."""
    found = {}
    for index, written in enumerate(suite.data["systems"]):
        name = written.get("config") if isinstance(written, dict) else written
        with suppress(HarnessError):
            if isinstance(name, str):
                path = find_config(name, suite.workspace, suite.path.parent)
                found[index] = read_yaml(path, suite.workspace)
    return {index: file for index, file in found.items() if file.data.get("gates")}
