"""Check each current record against what the workspace declares today."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from harness.config.model import Evaluation
from harness.core.errors import HarnessError, Unavailable, display_path
from harness.experiment.evaluation import Request
from harness.experiment.options import Options
from harness.experiment.outcome import NotEvidence
from harness.experiment.plan import Experiment, with_needs
from harness.experiment.recording import figure_fault
from harness.experiment.session import Session, unshared
from harness.records.record import Record
from harness.records.store import BrokenRun, RecordStore
from harness.scoring.scored_run import ScoredRun
from harness.verify.check import Check


def verify_records(options: Options) -> Iterator[Check]:
    session, stores = Session(options), RecordStore.all_under(Path.cwd() / "runs")
    with session.reading_ahead(stores):
        yield from _checks(stores, session, options)


def _checks(stores: list[RecordStore], session: Session, options: Options) -> Iterator[Check]:
    declared = cache(_declared)
    for store in stores:
        record = store.current()
        assert record is not None
        check = Check(
            display_path(store.record_path(record)),
            "failed",
            None,
            system=record.system,
            dataset=record.dataset,
        )
        try:
            experiment = declared(record.origin.config, record.origin.dataset).get(store)
            if experiment:
                yield _check(check, session, experiment)
            else:
                yield _check_alone(check, store, record, options)
        except NotEvidence as fault:
            yield replace(check, reproduction=fault.state, message=str(fault), remedy=fault.remedy)
        except Unavailable as error:
            yield _hash_only(check, store, record, str(error))
        except HarnessError as error:
            yield replace(check, message=str(error))


def _declared(config: str | None, dataset: str | None) -> dict[RecordStore, Experiment]:
    """The experiments that a record's origin declares today."""
    if config is None or not Path(config).is_file():
        return {}
    return {e.store: e for e in with_needs(Request((config,), dataset).cells())}


def _check(check: Check, session: Session, experiment: Experiment) -> Check:
    outcome = session.outcome(experiment)
    reason = outcome.not_run_because
    return replace(
        check,
        place=display_path(experiment.store.record_path(outcome.record)),
        status="unchecked" if reason else "passed",
        reproduction=outcome.state,
        message=f"re-scored, but not run again: {reason}" if reason else "",
        findings=tuple(unshared(outcome)),
    )


def _hash_only(check: Check, store: RecordStore, record: Record, reason: str) -> Check:
    try:
        store.read_run(record)
    except BrokenRun as fault:
        remedy = f"Restore {display_path(store.folder)} from git or a backup."
        return replace(check, reproduction=fault.state, message=str(fault), remedy=remedy)
    return replace(
        check, status="unchecked", message=f"the run has its hash, but was not re-scored: {reason}"
    )


def _check_alone(check: Check, store: RecordStore, record: Record, options: Options) -> Check:
    """A record that no config declares any longer is re-scored from its own account."""
    facts = record.made_from
    written = {name: facts.config[name] for name in ("dataset", "scope")}
    try:
        setting = Evaluation.model_validate(
            written | {"qrels": (facts.key and facts.key.file) or "dataset"}
        )
        run = store.read_run(record).run
    except (ValidationError, BrokenRun):
        return _hash_only(check, store, record, "its config is gone, and so are its data files")
    dataset = setting.dataset.open(options.download)
    key = setting.qrels.load(dataset, (), None, build=False)
    scope = setting.scope.select(dataset) if setting.scope else None
    scored = ScoredRun(record.system, run, key, (), dataset.conventions.relevance_level, scope)
    today = facts.model_copy(
        update={
            "key": facts.key
            and facts.key.model_copy(update={"sha256": key.digest, "count": key.table.height})
        }
    )
    if fault := figure_fault(record, scored, store, lambda: today):
        remedy = f"No config declares it: restore the key, or delete {display_path(store.folder)}."
        return replace(check, reproduction="differs", message=fault, remedy=remedy)
    if options.rescore:
        return replace(check, status="passed", reproduction="rescored")
    message = "re-scored, but not run again: no config declares it"
    return replace(check, status="unchecked", reproduction="rescored", message=message)
