"""All of `harness eval`: configs or a suite in, one report out."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from harness.config.load import config_from, find_config, is_suite
from harness.config.model import Config
from harness.config.yaml_file import read_yaml
from harness.core.errors import HarnessError
from harness.core.workspace import Workspace
from harness.experiment.options import Options
from harness.experiment.plan import Experiment, plan
from harness.experiment.session import Session
from harness.experiment.verdicts import ComparisonOptions, check_baseline, with_verdicts
from harness.results.gates import parse_gate
from harness.results.report import Report
from harness.suites.averages import with_averages
from harness.suites.executors import executor_for
from harness.suites.suite import DatasetPlan, plan_suite
from harness.suites.tuning import label_best, tuned


@dataclass(frozen=True)
class Request:
    """What decides a table's content."""

    configs: tuple[str, ...]
    dataset: str | None = None
    measures: tuple[str, ...] = ()
    verdicts: ComparisonOptions = field(default_factory=ComparisonOptions)

    def plan(self) -> tuple[list[DatasetPlan], bool]:
        """Its experiments, and whether they are a suite's."""
        if not self.configs:
            raise HarnessError("name at least one config")
        files = [read_yaml(find_config(name, Workspace()), Workspace()) for name in self.configs]
        if suite := next(filter(is_suite, files), None):
            if len(files) > 1:
                raise suite.error(["systems"], "a suite is evaluated alone; list the others in it")
            return plan_suite(suite, self.dataset, self._measures), True
        configs = [config_from(file, self.dataset) for file in files]
        measures = self._measures(configs)
        return [DatasetPlan(tuple(plan(config, measures) for config in configs), (), None)], False

    def cells(self) -> list[Experiment]:
        """A config's experiment, or those of a suite."""
        return [cell for part in self.plan()[0] for cell in part.cells]

    def _measures(self, configs: Sequence[Config]) -> list[str]:
        gates = (*self.verdicts.gates, *(gate for config in configs for gate in config.gates))
        named = self.measures or (name for config in configs for name in config.measures)
        return [*named, *(parse_gate(gate).measure.name for gate in gates)]


def run_request(
    request: Request,
    options: Options,
    jobs: int = 1,
    scheduler: str | None = None,
    rerun: bool = False,
) -> Report:
    """A suite resumes, unless `rerun`: its finished cells are re-scored and not run again."""
    parts, suite = request.plan()
    cells = [cell for part in parts for cell in part.cells]
    grids = [grid.name for part in parts if part.tune for grid in part.grids]
    check_baseline(cells, request.verdicts, [f"{name} (tuned)" for name in grids])
    options = replace(options, resume=suite and not (rerun or options.strict))
    with executor_for(jobs if suite else 1, scheduler) as executor:
        report = Session(options, executor).evaluate(cells, isolated=suite)
    asked: list[Experiment] = []
    for part in parts:
        report, shown = _chosen(report, part)
        asked += shown
    report = with_verdicts(report, asked, request.verdicts)
    return with_averages(report, [row.system for row in report.results]) if suite else report


def _chosen(report: Report, part: DatasetPlan) -> tuple[Report, list[Experiment]]:
    """The report after a column's grids have been chosen from, and the cells that it shows."""
    if part.tune is None:
        for grid in part.grids:
            report = label_best(report, grid)
        return report, list(part.cells)
    report, winners = tuned(report, part.grids, part.tune)
    in_grids = {cell for grid in part.grids for cell in grid.cells}
    by_folder = {winner.store: winner for winner in winners}
    kept = [
        by_folder.get(c.store, c) for c in part.cells if c not in in_grids or c.store in by_folder
    ]
    return report, kept
