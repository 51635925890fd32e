"""Take one experiment from its config to its record. docs/reproduction.md has the outcomes."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import replace
from typing import TypeVar

from harness.core.errors import HarnessError, Unavailable
from harness.core.key import Key
from harness.experiment import recording, second_run
from harness.experiment.identity import Identity
from harness.experiment.materials import Materials
from harness.experiment.memo import Memo
from harness.experiment.options import Options
from harness.experiment.outcome import (
    NotEvidence,
    Outcome,
    Reference,
    accept_remedy,
    broken,
    unrecorded,
)
from harness.experiment.plan import Experiment
from harness.experiment.retriever import FreshRun, Retriever
from harness.judging.contribution import Contribution
from harness.judging.key_source import Recipe
from harness.records.record import Record, SecondRun
from harness.records.store import BrokenRun, RecordStore, RunText
from harness.results.result import Reproduction
from harness.scoring.scored_run import ScoredRun

T = TypeVar("T")


class Reproducer:
    """Its methods raise `NotEvidence` for an experiment that does not reproduce."""

    def __init__(self, options: Options, executor: Executor | None = None) -> None:
        self.options = options
        self.materials = Materials(options)
        self._retriever = Retriever(executor, options.download)
        self._memo = Memo()

    def outcome(self, experiment: Experiment) -> Outcome:
        return self._memo(("outcome", experiment.store), lambda: self._outcome(experiment))

    def contribution(self, experiment: Experiment) -> Contribution:
        parts = tuple(part.name for part in experiment.parts)
        return Contribution(experiment.name, self._reference(experiment).text.run, parts)

    def key(self, experiment: Experiment) -> Key:
        return self.materials.key(
            experiment,
            lambda: _each(self.contribution, experiment.contributors, "its key's contributor"),
        )

    def stored_run(self, store: RecordStore, record: Record) -> RunText:
        return self._memo(("stored", store, record.run_sha256), lambda: store.read_run(record))

    def _outcome(self, experiment: Experiment) -> Outcome:
        """The one way through."""
        _each(self.outcome, experiment.inputs, "its input")
        if not isinstance(experiment.config.qrels, Recipe):
            self.key(experiment)  # A faulty key should not cost a long retrieval first.
        reference = self._reference(experiment)
        scored = self.materials.scored(reference, self.key(experiment))
        before = experiment.store.current()
        outcome = self._met(reference, scored) if reference.record else self._new(reference, scored)
        if not self.options.rescore:
            self._retriever.forget(reference.identity)
        if self.options.writes:
            experiment.store.make_current(outcome.record)
            if before and before.file_name != outcome.record.file_name:
                change = recording.what_changed(before, outcome.record, experiment.store)
                outcome = replace(outcome, notes=(*outcome.notes, change))
        return outcome

    def _reference(self, experiment: Experiment) -> Reference:
        return self._memo(("reference", experiment.store), lambda: self._find_run(experiment))

    def _find_run(self, experiment: Experiment) -> Reference:
        """The stored run of this retrieval if it has one, and otherwise its first."""
        inputs = _each(self._reference, experiment.inputs, "its input")
        hashes = {
            i.identity.experiment.name: (i.identity.retrieval_id, i.text.sha256) for i in inputs
        }
        identity = Identity(experiment, self.materials.dataset(experiment), hashes)
        store = experiment.store
        record = store.latest(retrieval_id=identity.retrieval_id)
        standing = store.disagreement(identity.retrieval_id)
        if standing and not self.options.accept and (standing.first_runs or self.options.rescore):
            raise NotEvidence("differs", standing.message, accept_remedy(experiment))
        if record is None:
            if self.options.rescore or not self.options.writes:
                raise unrecorded(identity, None)
            return Reference(identity, self._fresh(identity, 1).text)
        try:
            stored = Reference(identity, self.stored_run(store, record), record)
        except BrokenRun as fault:
            if not self.options.accept:
                raise broken(experiment, fault, self._recreated(identity, record)) from None
            return Reference(identity, self._fresh(identity, 1).text)
        if (
            self.options.accept
            and (first := self._fresh(identity, 1).text).sha256 != record.run_sha256
        ):
            return Reference(identity, first)
        return stored

    def _recreated(self, identity: Identity, record: Record) -> RunText | None:
        """The recorded run made anew, for `verify --rerun` to show how its file was changed."""
        if self.options.read_only and not self.options.rescore:
            with suppress(HarnessError):
                fresh = self._fresh(identity, 1).text
                self._retriever.forget(identity)
                return fresh if fresh.sha256 == record.run_sha256 else None
        return None

    def _new(self, reference: Reference, scored: ScoredRun) -> Outcome:
        """A first run becomes a record once a second agrees."""
        identity = reference.identity
        _ = scored.scores  # A run that the key cannot score should not cost a second one.
        waived = not identity.experiment.config.system.second_run
        agreed: SecondRun = "waived" if waived else self._run_again(reference, scored, 2)
        latency = self._fresh(identity, 1).latency
        record = recording.new_record(reference, scored, agreed)
        identity.experiment.store.set_disagreement(identity.retrieval_id, None)
        return Outcome(
            _first_state(record),
            record,
            identity,
            scored,
            _agreement_note(agreed, identity),
            latency,
        )

    def _met(self, reference: Reference, scored: ScoredRun) -> Outcome:
        """A stored run is run again, unless only the way that it is scored has changed."""
        identity, options = reference.identity, self.options
        experiment, store = identity.experiment, identity.experiment.store
        record = self._sound_record(reference, scored)
        added = [
            name for name in experiment.config.measures if record and name not in record.figures
        ]
        edited = record is None or (bool(added) and options.writes)
        doubted = store.disagreement(identity.retrieval_id) is not None
        agreed = reason = None
        if doubted or not (options.rescore or options.resume or edited):
            try:
                agreed = self._run_again(reference, scored, 1)
            except Unavailable as error:
                if standing := store.disagreement(identity.retrieval_id):
                    raise NotEvidence(
                        "differs", standing.message, accept_remedy(experiment)
                    ) from None
                reason = str(error)
        if record is None:
            assert reference.record is not None
            record = recording.new_record(reference, scored, reference.record.second_run)
            return Outcome(
                _first_state(record), record, identity, scored, ("the stored run was reused",)
            )
        if edited:
            record = recording.with_measures(record, scored, added, store)
        if agreed is None:
            notes = (f"not run again: {reason}",) if reason else ()
            return Outcome("rescored", record, identity, scored, notes, not_run_because=reason)
        state: Reproduction = "identical" if agreed == "identical" else "within-noise"
        latency = self._fresh(identity, 1).latency
        return Outcome(state, record, identity, scored, _agreement_note(agreed, identity), latency)

    def _sound_record(self, reference: Reference, scored: ScoredRun) -> Record | None:
        """This experiment's record, whose figures the run still gives; None if one is due."""
        identity, store = reference.identity, reference.identity.experiment.store
        record = store.latest(
            experiment_id=identity.experiment_id(scored.key), run_sha256=reference.text.sha256
        )
        if record is None:
            if not self.options.writes:
                raise unrecorded(identity, scored.key)
            return None
        fault = recording.figure_fault(
            record, scored, store, lambda: identity.facts(scored.key, collection=False)
        )
        if fault and not self.options.accept:
            raise NotEvidence("differs", fault, accept_remedy(identity.experiment))
        return None if fault else record

    def _run_again(self, reference: Reference, scored: ScoredRun, attempt: int) -> SecondRun:
        identity, store = reference.identity, reference.identity.experiment.store
        fresh = self._fresh(identity, attempt).text
        self._retriever.forget(identity)
        agreed = second_run.agreement(reference, fresh, scored, self.options.strict)
        found = None if agreed else second_run.disagreement(reference, fresh)
        if self.options.writes:
            store.set_disagreement(identity.retrieval_id, found)
        if found:
            raise NotEvidence("differs", found.message, accept_remedy(identity.experiment))
        assert agreed is not None
        return agreed

    def _fresh(self, identity: Identity, attempt: int) -> FreshRun:
        experiment = identity.experiment

        def retrieve() -> FreshRun:
            self.materials.unpack(experiment)
            inputs = [self._reference(part).text.run for part in experiment.inputs]
            return self._retriever.fresh(identity, inputs, attempt)

        return self._memo(("fresh", experiment.store, attempt), retrieve)


def _each(get: Callable[[Experiment], T], needed: Sequence[Experiment], role: str) -> list[T]:
    answers = []
    for experiment in needed:
        try:
            answers.append(get(experiment))
        except NotEvidence as fault:
            raise fault.through(role, experiment) from None
    return answers


def _first_state(record: Record) -> Reproduction:
    return "unchecked" if record.second_run == "waived" else "recorded"


def _agreement_note(agreed: SecondRun, identity: Identity) -> tuple[str, ...]:
    tolerance = identity.experiment.config.system.tolerance
    if tolerance is not None:
        return (f"its figures may move by the declared tolerance of {tolerance:g} between runs",)
    if agreed == "within-noise":
        return ("a fresh run differs only by floating-point noise; the stored run is scored",)
    return ()
