"""The runner's outcomes as the rows of a report, with what only a record can say of them."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace

from harness.assess.assessment import assess
from harness.assess.checks.findings import (
    changed_text,
    evidence_not_shared,
    moved_passages,
    not_reproduced,
    not_run_twice,
    rank_order,
)
from harness.assess.gates import check_published
from harness.assess.report import Failure, Report
from harness.assess.result import Reproduction, Result
from harness.core.errors import HarnessError, SystemFailure, Unavailable
from harness.core.figure import Figure, Finding, Status
from harness.core.git import ignored_by_git
from harness.core.progress import say
from harness.core.words import count, listed
from harness.data.keys.key_files import KeyFiles
from harness.experiment import recording
from harness.experiment.plan import Experiment, distinct_rows, with_needs
from harness.experiment.records.store import RecordStore
from harness.experiment.reproduction import NotEvidence
from harness.experiment.runner import Outcome, Runner
from harness.experiment.usage import to_record, with_usage
from harness.experiment.wordings import join_wordings
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import QueryCounts


def report_of(runner: Runner, experiments: Sequence[Experiment], needs: bool = True) -> Report:
    """A row for each experiment and, with `needs`, for its inputs and its key's contributors."""
    planned = distinct_rows(with_needs(experiments))
    with runner.finished(planned):
        outcomes = {e: runner.outcomes[e.store] for e in planned if needs or e in experiments}
        joined = [*join_wordings(with_needs(experiments), runner.outcomes)]
        standing = {e: o for e, o in outcomes.items() if isinstance(o, Outcome)}
        runs = [_as_asked(outcome, experiment) for experiment, outcome in standing.items()]
        suspects = [s for e, o in standing.items() for s in runner.data.key_sources(e, o.scored)]
        assessed = dict(zip(standing, assess(runs, dict.fromkeys(suspects)).results, strict=True))
        assessed = {e: with_usage(row, e, runner.outcomes) for e, row in assessed.items()}
        found = {e: [*_findings(runner, e, row)] for e, row in assessed.items()}
        if runner.mode.writes:
            for experiment, row in assessed.items():
                message = runner.mode.message if experiment in experiments else None
                _amend(standing[experiment], row, found[experiment], message)
    rows: dict[RecordStore, Result] = {}
    failures: list[Failure] = []
    for experiment, outcome in outcomes.items():
        dataset = runner.data.dataset(experiment).label
        if isinstance(outcome, Outcome):
            row = _row(assessed[experiment], outcome).with_findings(found[experiment])
            row = replace(row, dataset=experiment.shown_under or row.dataset)
            inputs = tuple(rows[each.store] for each in experiment.inputs if each.store in rows)
            row = replace(row, inputs=inputs).with_findings(_published(experiment, row))
            rows[experiment.store] = row
        elif isinstance(outcome, NotEvidence):
            rows[experiment.store] = _withheld_row(experiment, dataset, outcome)
        else:
            unavailable = isinstance(outcome, Unavailable)
            failures.append(Failure(experiment.label, dataset, str(outcome), unavailable))
    notes = dict.fromkeys(
        f"{runner.data.dataset(experiment).label}: {note}."
        for experiment in planned
        for note in _set_up(runner, experiment)
    )
    return Report(
        tuple(rows.values()), notes=(*notes, *dict.fromkeys(joined)), failures=tuple(failures)
    )


def result_for(runner: Runner, experiment: Experiment) -> Result:
    """One experiment's row. What could not run is an error."""
    report = report_of(runner, [experiment])
    for failure in report.failures:
        error: type[HarnessError] = Unavailable if failure.unavailable else SystemFailure
        raise error(f"{failure.message}\n  {failure.place} could not run")
    return next(row for row in report.results if row.system == experiment.label)


def row_of(report: Report, experiment: Experiment) -> Result | None:
    place = experiment.label, experiment.shown_under or experiment.config.dataset.open().label
    return next((row for row in report.results if (row.system, row.dataset) == place), None)


def _amend(outcome: Outcome, row: Result, found: list[Finding], message: str | None) -> None:
    record = outcome.record
    if message and record.message not in (None, message):
        say(f"{row.system}: nothing new is recorded, so record {record.number} keeps its message")
    codes = sorted({finding.code for finding in found if finding.effects and outcome.is_new})
    usage = to_record(row) if outcome.is_new and outcome.chosen.fresh else None
    if outcome.recorded is not outcome.scored:
        row = assess([outcome.recorded]).results[0]
    recording.amend(record, outcome.chosen, row, message, codes, usage)


def _set_up(runner: Runner, experiment: Experiment) -> list[str]:
    """The dataset's conventions, and what harness chose in reading the user's files."""
    dataset, outcome = runner.data.dataset(experiment), runner.outcomes[experiment.store]
    if not isinstance(outcome, Outcome):
        return dataset.conventions.described()
    chosen = dataset.notes(searched=experiment.config.system.reads_corpus)
    return [*dataset.conventions.described(), *chosen, *outcome.scored.key.notes]


def _as_asked(outcome: Outcome, experiment: Experiment) -> ScoredRun:
    """The scored run with this experiment's label and measures, which the runner's may lack."""
    scored, asked = outcome.scored, (experiment.label, experiment.measures)
    same = (scored.system, scored.measures) == asked
    return scored if same else replace(scored, system=asked[0], measures=asked[1])


def _row(result: Result, outcome: Outcome) -> Result:
    chosen, record = outcome.chosen, outcome.record
    experiment = chosen.identity.experiment
    workspace = experiment.config.workspace
    ran_again = not chosen.record and outcome.agreed not in ("waived", "volatile", "repeats")
    return replace(
        result,
        reproduction="unrecorded" if workspace.scratch else _state(outcome),
        runs=len(chosen.fresh.texts if chosen.fresh else ()) + ran_again,
        how_reproduced=_how_reproduced(outcome),
        notes=(*result.notes, *_notes(outcome)),
        record=None if workspace.scratch else workspace.portable(outcome.store.record_path(record)),
        run_sha256=chosen.described[0].sha256,
    )


def _state(outcome: Outcome) -> Reproduction:
    if outcome.is_new:
        return "unchecked" if outcome.record.second_run == "waived" else "recorded"
    if outcome.agreed == "volatile":
        return "unrecorded"
    if outcome.agreed is None:
        return "rescored"
    return "identical" if outcome.agreed == "identical" else "within-noise"


def _how_reproduced(outcome: Outcome) -> str:
    """The words for a row's reproduction, where those for two agreeing runs would be false."""
    record, runs = outcome.record, len(outcome.chosen.described)
    mean = f"the mean of {runs} runs"
    if outcome.chosen.identity.experiment.volatile:
        when = "now" if outcome.agreed and not outcome.is_new else f"at {record.recorded_at}"
        return f"volatile, as observed {when}" + f"; {mean}" * (runs > 1)
    if outcome.scored is not outcome.recorded and outcome.agreed != "same-figures":
        fresh = (
            f"the mean of {runs} fresh runs, which agree"
            if runs > 1
            else "a fresh run, which agrees"
        )
        return f"{fresh} with record {record.number}"
    return mean + ", as stored" * (outcome.agreed is None) if runs > 1 else ""


def _notes(outcome: Outcome) -> Iterator[str]:
    chosen, experiment = outcome.chosen, outcome.chosen.identity.experiment
    if (scope := experiment.config.scope) and scope.root:
        size = count(len(outcome.scored.scope or ()), "document")
        yield f"only results within the scope count: the {size} whose {scope}"
    if outcome.agreed and (tolerance := experiment.tolerance) is not None:
        yield f"its figures may move by the declared tolerance of {tolerance:g} between runs"
    elif outcome.agreed == "same-figures":
        yield "two of its runs differ, but in no way that changes these figures"
    elif outcome.agreed == "within-noise":
        yield "a fresh run differs only by floating-point noise; the stored run is scored"
    if chosen.unchecked_because:
        yield f"not run again: {chosen.unchecked_because}"
    elif outcome.is_new and not chosen.fresh:
        yield "the stored run was reused"
    if before := outcome.replaced:
        yield recording.what_changed(before, outcome.record, experiment.store, chosen.causes)
    yield from (remark.message for remark in chosen.remarks if not remark.code)


def _findings(runner: Runner, experiment: Experiment, row: Result) -> Iterator[Finding]:
    """The findings that only running and recording show, on the row and on its inputs."""
    every = (runner.outcomes[part.store] for part in (*experiment.parts, experiment))
    *_, own = outcomes = [outcome for outcome in every if isinstance(outcome, Outcome)]
    qualified = _on_all(experiment, "qualified")
    if once := [o.scored.system for o in outcomes if _ran_only_once(o)]:
        message = f"the second run of {listed(once)} is waived, so nothing shows that it repeats."
        remedy = f"To run it again: {experiment.command(*['--rerun'] * experiment.in_suite)}"
        yield Finding(not_run_twice.CODE, row.system, message, remedy, qualified)
    if unchecked := _beyond_agreement(own):
        message = f"its runs differ, and were compared only on {listed(own.record.figures)}."
        flags = [word for name in unchecked for word in ("-m", name)]
        remedy = f"To run it again: {experiment.command(*flags, '--rerun')}"
        effects: dict[str, Status] = dict.fromkeys(unchecked, "qualified")
        yield Finding(not_run_twice.CODE, row.system, message, remedy, effects)
    for part in outcomes:
        if moved := recording.moved_since(part.record, part.chosen.identity.dataset):
            accept = experiment.command("--accept")
            yield moved_passages.finding(row.system, moved, experiment.measures, accept)
    for remark in (remark for o in outcomes for remark in o.chosen.remarks if remark.code):
        message, fresh = remark.message, own.chosen.fresh
        if remark.code == rank_order.CODE and fresh and remark in fresh.retrieval.remarks:
            shown = [name for name, figure in row.figures.items() if figure.value is not None]
            message += rank_order.by_its_scores(own.scored, fresh.retrieval.run, shown)
        yield Finding(remark.code, row.system, message, remark.remedy, qualified)
    yield from _changed_text(runner, experiment, own)
    yield from _unshared(experiment, own)


def _published(experiment: Experiment, row: Result) -> Iterator[Finding]:
    for figure in experiment.config.published:
        yield from check_published(
            row, figure.measure, figure.value, figure.tolerance, figure.source
        )


def _ran_only_once(outcome: Outcome) -> bool:
    return (outcome.agreed or outcome.record.second_run) == "waived"


def _beyond_agreement(outcome: Outcome) -> list[str]:
    """The measures that may look where a system's runs differ, if only its stored run is scored."""
    record, measures = outcome.record, outcome.scored.measures
    varies = outcome.agreed is None and record.second_run == "same-figures"
    return [measure.name for measure in measures if varies and measure.name not in record.figures]


def _changed_text(runner: Runner, experiment: Experiment, outcome: Outcome) -> Iterator[Finding]:
    own = recording.judges_own_documents(experiment, outcome.scored.key)
    if known := own and runner.data.changed_text(experiment, outcome.scored.key):
        file, changed, relevant = known
        if changed:
            yield changed_text.finding(changed, relevant, file, experiment.measures)


def _unshared(experiment: Experiment, outcome: Outcome) -> Iterator[Finding]:
    store, key, workspace = outcome.store, experiment.key_file, experiment.config.workspace
    files = [store.record_path(outcome.record)]
    if not (workspace.runs / ".gitignore").exists():
        files.insert(0, store.run_path(outcome.record.run_sha256))
    files += KeyFiles(key).all if key else []
    inside = (workspace.portable(file) for file in files if file.is_relative_to(workspace.root))
    if ignored := ignored_by_git(workspace, inside):
        message = f"git ignores {listed(ignored)}, so nobody else can check these figures."
        first = shlex.quote(next(iter(ignored.values())))
        remedy = f"To see the rule that ignores it: git check-ignore -v {first}"
        yield Finding(evidence_not_shared.CODE, experiment.label, message, remedy)


def _withheld_row(experiment: Experiment, dataset: str, fault: NotEvidence) -> Result:
    last = experiment.store.current()
    counts = QueryCounts(**last.queries) if last else QueryCounts(0)
    figures = {measure.name: Figure("withheld") for measure in experiment.measures}
    effects = _on_all(experiment, "withheld")
    finding = Finding(not_reproduced.CODE, experiment.label, f"{fault}.", fault.remedy, effects)
    row = Result(experiment.label, fault.state, counts, figures, (), dataset)
    return row.with_findings([finding])


def _on_all(experiment: Experiment, status: Status) -> dict[str, Status]:
    return {measure.name: status for measure in experiment.measures}
