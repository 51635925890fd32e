"""All of `harness eval`: plan, run, assess, choose from grids, and give verdicts."""

from collections.abc import Sequence
from dataclasses import replace

from harness.assess.latency import LatencyGate
from harness.assess.report import ComparisonOptions, Report
from harness.core.errors import HarnessError
from harness.core.workspace import Workspace
from harness.experiment.baselines import check_baseline, with_verdicts
from harness.experiment.decision import Mode
from harness.experiment.plan import Experiment
from harness.experiment.records.runs_folder import with_stored_copies
from harness.experiment.request import DatasetPlan, Request
from harness.experiment.rows import report_of, row_of
from harness.experiment.runner import Runner
from harness.experiment.suites.averages import with_averages
from harness.experiment.suites.tuning import TUNED, Grid, label_best, tuned


def run_request(request: Request, workspace: Workspace, mode: Mode) -> Report:
    report = run_plan(request.plan(workspace_for(mode, workspace)), request.verdicts, mode)
    return replace(report, style=request.style)


def workspace_for(mode: Mode, workspace: Workspace) -> Workspace:
    return with_stored_copies(workspace) if mode.rescore or mode.read_only else workspace


def run_plan(parts: Sequence[DatasetPlan], verdicts: ComparisonOptions, mode: Mode) -> Report:
    cells = [cell for part in parts for cell in part.cells]
    tuned_rows = [name + TUNED for part in parts if part.tune for name, _ in part.grids]
    if all(part.is_for_choosing for part in parts):
        raise HarnessError("`choose_on` names the only dataset, which leaves none to report on")
    check_baseline(cells, verdicts, tuned_rows)
    configs = filter(None, (config for cell in cells for config in (cell.config, cell.included)))
    gates = [*verdicts.gates, *(gate for config in configs for gate in config.gates)]
    if any(map(LatencyGate.parse, gates)) and not mode.rescore:
        mode = replace(mode, rerun=True, timed=True, jobs=mode.jobs or 1)  # One at a time.
    runner = Runner(mode)
    report, asked = report_of(runner, cells), []
    elsewhere = [grid for part in parts if part.is_for_choosing for grid in _grids(report, part)]
    for part in parts:
        report, chosen = _chosen(report, part, elsewhere)
        asked += chosen
    report = replace(report, notes=(*report.notes, *parts[0].notes))
    report = with_verdicts(report, asked, verdicts, runner)
    if not cells[0].in_suite:
        return report
    for_choosing = [part.label for part in parts if part.is_for_choosing]
    groups = {p.label: p.group for p in parts if p.group and not p.is_for_choosing}
    return with_averages(report, groups, for_choosing)


def _grids(report: Report, part: DatasetPlan) -> list[Grid]:
    return [
        Grid(name, [row for cell in cells if (row := row_of(report, cell))])
        for name, cells in part.grids
    ]


def _chosen(
    report: Report, part: DatasetPlan, elsewhere: Sequence[Grid]
) -> tuple[Report, list[Experiment]]:
    """The report after a dataset's grids have been chosen from, and the cells that it shows."""
    grids = _grids(report, part)
    if part.is_for_choosing:
        # Its figures are fitted to its queries. Only a row that does not reproduce stays.
        rows = (row for row in report.results if row.dataset != part.label or not row.scored)
        return replace(report, results=tuple(rows)), []
    if part.tune is None:
        for grid in grids:
            report = label_best(report, grid)
        return report, list(part.cells)
    report, renamed = tuned(report, grids, part.tune, elsewhere)
    cells = (replace(cell, label=renamed.get(cell.label, cell.label)) for cell in part.cells)
    return report, [cell for cell in cells if row_of(report, cell)]
