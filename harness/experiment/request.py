"""What `harness eval` is asked for, as experiments. A config is a suite of one."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.config.load import config_from, find_config, is_suite
from harness.config.model import Config
from harness.config.yaml_file import read_yaml
from harness.core.errors import HarnessError
from harness.core.workspace import Workspace
from harness.experiment.plan import Experiment, Planner, plan
from harness.results.comparisons import ComparisonOptions
from harness.results.gates import parse_gate
from harness.suites.suite import SuitePart, suite_parts
from harness.suites.tuning import Tune


@dataclass(frozen=True)
class DatasetPlan:
    """The experiments that were asked for on one dataset."""

    cells: tuple[Experiment, ...]
    grids: tuple[tuple[str, tuple[Experiment, ...]], ...] = ()
    """Each with its name."""
    tune: Tune | None = None


@dataclass(frozen=True)
class Request:
    """What decides a table's content. A document's marker holds it."""

    configs: tuple[str, ...]
    dataset: str | None = None
    measures: tuple[str, ...] = ()
    verdicts: ComparisonOptions = field(default_factory=ComparisonOptions)

    def plan(self, workspace: Workspace) -> list[DatasetPlan]:
        if not self.configs:
            raise HarnessError("name at least one config")
        files = [read_yaml(find_config(name, workspace), workspace) for name in self.configs]
        if suite := next(filter(is_suite, files), None):
            if len(files) > 1:
                raise suite.error(["systems"], "a suite is evaluated alone; list the others in it")
            return [self._suite_plan(part) for part in suite_parts(suite, self.dataset)]
        configs = [config_from(file, self.dataset) for file in files]
        return [DatasetPlan(tuple(plan(config, self._measures(configs)) for config in configs))]

    def cells(self, workspace: Workspace) -> list[Experiment]:
        return [cell for part in self.plan(workspace) for cell in part.cells]

    def _suite_plan(self, part: SuitePart) -> DatasetPlan:
        setting, tuned_on = part.setting, part.tune.measure if part.tune else None
        planner = Planner(setting, [*self._measures([setting]), *filter(None, [tuned_on])], True)
        groups = [(name, tuple(map(planner.add, inputs))) for name, inputs in part.systems]
        cells = tuple(dict.fromkeys(cell for _, group in groups for cell in group))
        planner.add_contributors(cells)
        for cell in cells:
            cell.config = replace(cell.config, gates=setting.gates, baseline=setting.baseline)
        return DatasetPlan(cells, tuple(group for group in groups if len(group[1]) > 1), part.tune)

    def _measures(self, configs: Sequence[Config]) -> list[str]:
        gates = (*self.verdicts.gates, *(gate for config in configs for gate in config.gates))
        named = self.measures or (name for config in configs for name in config.measures)
        return [*named, *(parse_gate(gate).measure.name for gate in gates)]
