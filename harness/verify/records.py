"""Check each current record against what the workspace declares today."""

from collections.abc import Iterator
from dataclasses import field, replace
from functools import cache
from typing import Literal

from pydantic import ValidationError

from harness.assess.assessment import assess
from harness.assess.result import Reproduction
from harness.core.errors import HarnessError, Unavailable, display_path
from harness.core.figure import Finding
from harness.core.fixes import Fix
from harness.core.frozen import frozen
from harness.core.spec import Context
from harness.core.workspace import Workspace
from harness.data.datasets.resolve import numbered_as
from harness.experiment.config.model import Evaluation
from harness.experiment.decision import Mode
from harness.experiment.plan import Experiment, with_needs
from harness.experiment.records.judged_text import with_kept_quotations
from harness.experiment.records.key_fixes import read_without
from harness.experiment.records.record import Record
from harness.experiment.records.rescoring import figure_fault
from harness.experiment.records.run_text import BrokenRun
from harness.experiment.records.runs_folder import damaged_records, with_stored_copies
from harness.experiment.records.store import RecordStore, to_restore
from harness.experiment.reproduction import NotEvidence
from harness.experiment.request import Request
from harness.experiment.rows import report_of, row_of
from harness.experiment.runner import Runner
from harness.formats.settings import ReadingSettings
from harness.judging.key_source import OwnKey
from harness.scoring.measures import parse_measures
from harness.scoring.measures.subtopics import reads_subtopics
from harness.scoring.query_fields import Weighting
from harness.scoring.scored_run import ScoredRun


@frozen
class Verification:
    """What `verify` found of one record or table."""

    place: str
    """A record's path, or a table's `file:line`."""
    status: Literal["passed", "failed", "unchecked"] = "failed"
    reproduction: Reproduction | None = None
    message: str = ""
    remedy: str = ""
    system: str | None = None
    dataset: str | None = None
    findings: tuple[Finding, ...] = ()
    scored: ScoredRun | None = field(default=None, repr=False, compare=False)
    """A record's run as it was re-scored."""


def verify_records(workspace: Workspace, mode: Mode) -> Iterator[Verification]:
    runner, stores = Runner(mode), RecordStore.all_under(workspace.runs)
    workspace = with_stored_copies(workspace)
    renamed = {former for store in stores for former, _ in store.history() if former != store}

    @cache
    def declared(config: str | None, dataset: str | None) -> dict[RecordStore, Experiment]:
        if config is None or not (workspace.root / config).is_file():
            return {}
        return {e.store: e for e in with_needs(Request((config,), dataset).cells(workspace))}

    for path, damage in damaged_records(workspace).items():
        yield Verification(display_path(path), message=str(damage), remedy=to_restore(path))
    with runner.prefetch(stores):
        for store in stores:
            record = store.current()
            assert record is not None
            place = display_path(store.record_path(record))
            result = Verification(place, system=record.system, dataset=record.dataset)
            try:
                experiment = declared(record.origin.config, record.origin.dataset).get(store)
                if experiment and _misread_then(runner, experiment, record):
                    yield _verify_as_read_then(result, runner, experiment, record)
                elif experiment:
                    yield _verify(result, runner, experiment)
                elif store not in renamed:  # Those are superseded, as any earlier record is.
                    yield _verify_alone(result, workspace, store, record, mode)
            except NotEvidence as fault:
                yield replace(
                    result, reproduction=fault.state, message=str(fault), remedy=fault.remedy
                )
            except (Unavailable, BrokenRun) as error:
                yield _hash_only(result, store, record, str(error))
            except HarnessError as error:
                yield replace(result, message=str(error))


def from_own_account(
    workspace: Workspace, store: RecordStore, record: Record, download: bool = False
) -> ScoredRun:
    """A record's run with the dataset, key and scope that the record names, as they are today."""
    facts = record.made_from
    run, *repeats = (text.run for text in store.read_runs(record))
    written = {name: facts.config[name] for name in ("dataset", "scope")}
    kept = {*OwnKey.model_fields, *ReadingSettings.model_fields}
    written["qrels"] = {k: v for k, v in facts.config["qrels"].items() if k in kept}
    if facts.key and facts.key.file:
        written["qrels"]["path"] = facts.key.file
        if reads_subtopics(parse_measures(record.figures)):
            written["qrels"]["subtopics"] = True
    try:
        setting = Evaluation.model_validate(written, context=Context(workspace.root, workspace))
    except ValidationError:
        raise Unavailable("its config is gone, and so are its data files") from None
    today = setting.dataset.open(download)
    fixes = *today.conventions.fixes, *today.reading_fixes()
    later = [c.code for c in fixes if c.code not in facts.fixes]
    dataset = setting.dataset.open(download, later)
    key = setting.qrels.load(dataset, (), None, build=False)
    key = with_kept_quotations(key, dataset, workspace.runs / setting.dataset.slug, writes=False)
    key = read_without(facts.predates, key, dataset)
    was_asked = facts.queries is not None
    return ScoredRun(
        record.system,
        run,
        key if was_asked else numbered_as(key, run.queries),
        parse_measures(record.figures),
        dataset.conventions.relevance_level,
        setting.scope.select(dataset) if setting.scope else None,
        dataset,
        parts=tuple(facts.inputs),
        repeats=tuple(repeats),
        weighting=Weighting(facts.config["weight"], facts.weights) if facts.weights else None,
        was_asked=was_asked,
    )


def _verify(result: Verification, runner: Runner, experiment: Experiment) -> Verification:
    row = row_of(report_of(runner, [experiment], needs=False), experiment)
    outcome = runner.outcomes[experiment.store]
    if isinstance(outcome, HarnessError):
        raise outcome
    assert row
    place = display_path(experiment.store.record_path(outcome.record))
    if place != result.place:
        message = f"the current record, which a git baseline takes, is another: {result.place}"
        result = replace(
            result, message=message, remedy=f"To make this one current: {experiment.command()}"
        )
    if reason := outcome.chosen.unchecked_because:
        result = replace(result, message=f"re-scored, but not run again: {reason}")
    return replace(
        result,
        place=place,
        status="unchecked" if reason else "passed",
        reproduction=row.reproduction,
        findings=row.findings,
        scored=row.scored,
    )


def _misread_then(runner: Runner, experiment: Experiment, record: Record) -> list[Fix]:
    """The fixes to how its files are read, if the record is from before them."""
    lacked = record.made_from.predates
    fixes = runner.data.dataset(experiment).reading_fixes() if lacked else ()
    return [fix for fix in fixes if fix.code in lacked]


def _verify_as_read_then(
    result: Verification, runner: Runner, experiment: Experiment, record: Record
) -> Verification:
    """Today's reading of the same files makes another experiment, so it can only be re-scored."""
    workspace, mode = experiment.config.workspace, replace(runner.mode, rescore=True)
    result = _verify_alone(result, workspace, experiment.store, record, mode)
    result = replace(result, remedy=f"To record it anew: {experiment.command()}")
    if result.status != "passed":
        return result
    changed = "; ".join(c.what for c in _misread_then(runner, experiment, record))
    status: Literal["passed", "unchecked"] = "passed" if runner.mode.rescore else "unchecked"
    return replace(result, status=status, message=f"only re-scored; harness changed: {changed}")


def _hash_only(
    result: Verification, store: RecordStore, record: Record, reason: str
) -> Verification:
    try:
        store.read_run(record)
    except BrokenRun as fault:
        return replace(result, reproduction=fault.state, message=str(fault), remedy=fault.remedy)
    message = f"the run has its hash, but was not re-scored: {reason}"
    return replace(result, status="unchecked", message=message)


def _verify_alone(
    result: Verification, workspace: Workspace, store: RecordStore, record: Record, mode: Mode
) -> Verification:
    """Re-score a record from its own account, as when no config declares it any longer."""
    scored, facts = from_own_account(workspace, store, record, mode.download), record.made_from
    content = {"sha256": scored.key.digest, "count": scored.key.table.height}
    today = facts.model_copy(update={"key": facts.key and facts.key.model_copy(update=content)})
    if fault := figure_fault(record, scored, store, lambda: today):
        remedy = f"No config declares it: restore the key, or delete {display_path(store.folder)}."
        return replace(result, reproduction="differs", message=fault, remedy=remedy)
    row = assess([scored]).results[0].with_findings(record.findings(record.system, record.figures))
    result = replace(result, reproduction="rescored", findings=row.findings, scored=row.scored)
    if mode.rescore:
        return replace(result, status="passed")
    message = "re-scored, but not run again: no config declares it"
    return replace(result, status="unchecked", message=message)
