"""Baselines and gates for a table of experiments."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.core.errors import HarnessError, nearest
from harness.experiment.plan import Experiment, with_needs
from harness.experiment.rows import distinct_rows
from harness.records.store import BrokenRun
from harness.results.comparisons import with_comparisons
from harness.results.gates import check_gates, parse_gate
from harness.results.report import Report
from harness.results.result import Result, result_of

PREVIOUS = "previous"


@dataclass(frozen=True)
class ComparisonOptions:
    baseline: str | None = None
    test: str = "t"
    seed: int = 0
    gates: tuple[str, ...] = ()


def with_verdicts(
    report: Report, asked: Sequence[Experiment], verdicts: ComparisonOptions
) -> Report:
    """Test every row against the baseline, and hold the systems that were asked for to gates."""
    baseline = _named_baseline(asked, verdicts)
    if baseline is None and len({experiment.label for experiment in asked}) > 1:
        baseline = asked[0].label
    if baseline == PREVIOUS:
        report, baselines = _against_previous(report, asked, verdicts)
    else:
        report = with_comparisons(report, baseline, verdicts.test, verdicts.seed)
        baselines = {e: _baseline_row(report, e, baseline) for e in asked}
    rows = list(report.results)
    for experiment in asked:
        if (row := row_of(report, experiment)) is None:
            continue
        gates = [*map(parse_gate, (*experiment.config.gates, *verdicts.gates))]
        base = baselines.get(experiment)
        if base is row:
            # The baseline is not held to itself, but a lone system has nothing to pass against.
            alone = len(report.datasets[row.dataset]) == 1
            gates, base = [gate for gate in gates if alone or not gate.relative], None
        rows[report.results.index(row)] = row.with_findings(check_gates(row, gates, base))
    return replace(report, results=tuple(rows))


def check_baseline(
    asked: Sequence[Experiment], verdicts: ComparisonOptions, later: Sequence[str]
) -> None:
    """Refuse an unknown baseline before any work. `later` names rows that work will add."""
    names = [*(row.label for row in distinct_rows(with_needs(asked))), *later, PREVIOUS]
    if (name := _named_baseline(asked, verdicts)) and name not in names:
        raise HarnessError(f"no system '{name}' to be the baseline; {nearest(name, names)}")


def _named_baseline(asked: Sequence[Experiment], verdicts: ComparisonOptions) -> str | None:
    names = (verdicts.baseline, *(experiment.config.baseline for experiment in asked))
    return next((name.removesuffix(".yaml") for name in names if name), None)


def row_of(report: Report, experiment: Experiment) -> Result | None:
    place = experiment.label, experiment.config.dataset.open().label
    return next((row for row in report.results if (row.system, row.dataset) == place), None)


def _baseline_row(report: Report, experiment: Experiment, baseline: str | None) -> Result | None:
    row = row_of(report, experiment)
    rows = report.datasets[row.dataset] if row else []
    return next((other for other in rows if baseline in (None, other.system)), None)


def _against_previous(
    report: Report, asked: Sequence[Experiment], verdicts: ComparisonOptions
) -> tuple[Report, dict[Experiment, Result | None]]:
    baselines: dict[Experiment, Result | None] = {}
    single = len({experiment.label for experiment in asked}) == 1
    for experiment in asked:
        row = row_of(report, experiment)
        if row is None or row.scored is None:
            continue
        name = PREVIOUS if single else f"{row.system} ({PREVIOUS})"
        previous, note = _previous_row(experiment, row, name)
        baselines[experiment] = previous
        report = replace(report, notes=(*report.notes, note))
        if previous:
            pair = with_comparisons(Report((previous, row)), name, verdicts.test, verdicts.seed)
            at = report.results.index(row)
            report = replace(
                report,
                results=(*report.results[:at], previous, *report.results[at:]),
                comparisons=(*report.comparisons, *pair.comparisons),
                notes=(*report.notes, *pair.notes),
            )
    return report, baselines


def _previous_row(experiment: Experiment, row: Result, name: str) -> tuple[Result | None, str]:
    """The newest record of another run, so that asking again cannot turn a miss into a pass."""
    assert row.scored is not None
    store = experiment.store
    others = [record for record in store.records() if record.file_name not in (row.record or "")]
    if not others and row.reproduction in ("recorded", "unchecked"):
        return None, f"{row.system} has no previous record to be compared with."
    changed = [record for record in others if record.run_sha256 != row.run_sha256]
    record = (changed or store.records())[-1]
    try:
        run = store.read_run(record).run
    except BrokenRun as fault:
        return None, f"{row.system} cannot be compared with record {record.number}: {fault}."
    previous = result_of(replace(row.scored, system=name, run=run), "rescored")
    return previous, f"{name} is record {record.number} of {row.system}, scored on today's key."
