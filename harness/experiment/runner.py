"""Take each experiment of a plan as far as its record. `decide` says whether its system runs."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import TypeVar

from harness.core.errors import HarnessError, SystemFailure, Unavailable
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.parallel import cores
from harness.core.workspace import Workspace
from harness.experiment import recording, refusals, reproduction
from harness.experiment.data_cache import DataCache, Memo
from harness.experiment.decision import Changes, FreshState, Mode, Stored, decide
from harness.experiment.identity import Identity
from harness.experiment.jobs import Job, cluster_at, drop_checkpoints, job_name
from harness.experiment.plan import Experiment, distinct_rows, folder_name
from harness.experiment.records.difference import Moves
from harness.experiment.records.record import Record, SecondRun
from harness.experiment.records.rescoring import figure_fault
from harness.experiment.records.run_text import BrokenRun, RunText, RunTexts
from harness.experiment.records.runs_folder import locked
from harness.experiment.records.store import RecordStore
from harness.experiment.renames import Renames
from harness.experiment.reproduction import ChosenRun, FreshRun, NotEvidence
from harness.experiment.steps import Stage, Step, ordered_steps, run_steps
from harness.judging.contribution import Contribution
from harness.scoring.scored_run import ScoredRun
from harness.systems.base import Retrieval

T = TypeVar("T")
MOST_LOCAL_JOBS, JOBS_ON_A_CLUSTER = 8, 64


@frozen
class Outcome:
    """An experiment whose run and recorded figures stand."""

    chosen: ChosenRun
    scored: ScoredRun
    """The run that the figures describe."""
    recorded: ScoredRun
    """The record's own run, which is the same unless a fresh one differed and yet agreed."""
    record: Record
    store: RecordStore
    """Where the record is: under a former name, if the command may not record."""
    agreed: SecondRun | None
    """How a fresh run agreed with the one that is scored; None when none was made."""
    is_new: bool
    replaced: Record | None
    """The record that was current until now, if it was another."""


class Runner:
    """One command's work. Within it, no system runs or is recorded more often than decided."""

    def __init__(self, mode: Mode) -> None:
        self.mode, self.data, self._memo = mode, DataCache(mode), Memo()
        self._chosen: dict[RecordStore, ChosenRun | HarnessError] = {}
        self.outcomes: dict[RecordStore, Outcome | HarnessError] = {}
        self._others: dict[RecordStore, RunTexts] = {}
        """For a system that gave two runs which differ and yet agree: the one not described."""
        self._cluster: Executor | None = None
        self._renames = Renames(Workspace(), ())

    @contextmanager
    def finished(self, rows: Sequence[Experiment], last: Stage = "record") -> Iterator[None]:
        """Fill `outcomes` for these rows, which include their inputs, and hold the lock after."""
        mode = self.mode
        jobs = 1 if mode.rescore else mode.jobs or min(cores(), MOST_LOCAL_JOBS)

        def alone(step: Step) -> bool:
            return step.experiment.config.system.is_users and not (mode.jobs or mode.scheduler)

        with ExitStack() as held:
            if mode.writes:
                held.enter_context(locked(rows[0].config.workspace, [r.store for r in rows]))
            self._renames = Renames(rows[0].config.workspace, {row.store for row in rows})
            if mode.scheduler:
                self._cluster = held.enter_context(cluster_at(mode.scheduler))
                jobs = JOBS_ON_A_CLUSTER
            run_steps(ordered_steps(rows, last), partial(self._take_step, last=last), jobs, alone)
            yield

    def contributions(self, experiments: Sequence[Experiment]) -> list[Contribution]:
        """The runs of these experiments, which need no key and get no record."""
        parts = [part for experiment in experiments for part in (*experiment.parts, experiment)]
        with self.finished(distinct_rows(parts), "run"):
            return [self._contribution(_result_of(self._chosen, e)) for e in experiments]

    @contextmanager
    def prefetch(self, stores: Sequence[RecordStore]) -> Iterator[None]:
        """Read the stores' current runs on another core. A fault shows when one is used."""

        def read(store: RecordStore) -> None:
            if record := store.current():
                _ = self._stored_runs(store, record)[0].run

        reader = ThreadPoolExecutor(1)
        try:
            for store in stores:
                reader.submit(read, store)
            yield
        finally:
            reader.shutdown(cancel_futures=True)

    def _take_step(self, step: Step, last: Stage) -> None:
        """A system that cannot run costs no other its row. In a suite, neither does bad input."""
        stage, experiment = step
        store, done = experiment.store, self._chosen if stage == "run" else self.outcomes
        try:
            if store not in done and stage == "run":
                self._chosen[store] = self._run(experiment, with_key=last == "record")
            elif store not in done:
                self.outcomes[store] = self._record(experiment)
        except HarnessError as error:
            if not (
                experiment.in_suite or isinstance(error, NotEvidence | SystemFailure | Unavailable)
            ):
                raise
            done[store] = error

    def _run(self, experiment: Experiment, with_key: bool) -> ChosenRun:
        for part in experiment.inputs:
            if part.store in self.outcomes:
                _result_of(self.outcomes, part, "its input")
        inputs = {i.name: _result_of(self._chosen, i, "its input") for i in experiment.inputs}
        ids = {name: (i.identity.retrieval_id, i.text.sha256) for name, i in inputs.items()}
        # Before the run, so that a faulty key does not cost a long retrieval.
        key = self.data.key_before_running(experiment) if with_key else None
        identity = Identity(
            experiment, self.data.dataset(experiment), ids, bool(key and key.passages)
        )
        if not experiment.store.records():
            identity = replace(identity, former=self._renames.with_same_run(identity))
        chosen = self._choose(identity, key)
        if chosen.fresh and not with_key:  # No later step will.
            drop_checkpoints(identity)
            if chosen.record:
                self._confirm(chosen, chosen.fresh, None)
        return chosen

    def _choose(self, identity: Identity, key: Key | None) -> ChosenRun:
        """Carry out what `decide` says, up to the system's first run."""
        experiment, stored = identity.experiment, self._stored(identity)
        changes = self._changes(identity, stored.record, key)
        action, fresh, why = decide(self.mode, experiment, stored, changes, None), None, None
        if action == "check":
            try:
                fresh = self._fresh(identity, 1)
                changes = self._changes(identity, stored.record, key, fresh)
            except HarnessError as error:
                if not isinstance(error, Unavailable) and isinstance(stored.runs, tuple):
                    raise
                why = error
            action = decide(self.mode, experiment, stored, changes, _state(stored, fresh))
        if action == "fail" and why:
            raise why
        if action == "withhold":
            if fresh:
                drop_checkpoints(identity)
            raise refusals.refusal(identity, stored, fresh)
        if action == "record":
            causes = tuple(changes.files) if fresh else ()
            fresh = fresh or self._fresh(identity, 1)
            return ChosenRun(identity, fresh.texts, fresh=fresh, causes=causes)
        assert isinstance(stored.runs, tuple)
        if action == "check":
            return ChosenRun(identity, stored.runs, stored.record, fresh)
        reason = f"harness has changed since: {'; '.join(changes.fixes)}" if fresh else why
        if experiment.volatile and self.mode.rerun:
            reason = "it is volatile, so no run repeats another"
        return ChosenRun(identity, stored.runs, stored.record, unchecked_because=str(reason or ""))

    def _stored(self, identity: Identity) -> Stored:
        disagreement = reproduction.standing_disagreement(identity)
        if not identity.records:
            if damage := identity.store.damage():
                raise NotEvidence("differs", *damage)  # It may be this experiment's record.
            return Stored(None, None, disagreement)
        record = identity.records[0]
        try:
            return Stored(record, self._stored_runs(identity.store, record), disagreement)
        except BrokenRun as fault:
            return Stored(record, fault, disagreement)

    def _changes(
        self,
        identity: Identity,
        record: Record | None,
        key: Key | None,
        fresh: FreshRun | None = None,
    ) -> Changes:
        if record is None:
            return Changes()
        met = key and self._matching_record(identity, key, record.run_sha256)
        measures = set(identity.experiment.config.measures)
        scoring = not met or (self.mode.writes and not measures <= met.figures.keys())
        may_reuse = (scoring or identity.experiment.in_suite) and not (self.mode.rescore or fresh)
        inputs = [_result_of(self._chosen, part) for part in identity.experiment.inputs]
        return Changes(
            fixes=reproduction.fixes_to_run(identity, record),
            files=reproduction.local_edits(identity, record, fresh),
            scoring=scoring,
            parts=any(each.described is not each.texts for each in inputs)
            or (may_reuse and reproduction.has_another_model(identity, record)),
        )

    def _record(self, experiment: Experiment) -> Outcome:
        for part in experiment.inputs:
            _result_of(self.outcomes, part, "its input")
        chosen, store = _result_of(self._chosen, experiment), experiment.store
        runs = [
            _result_of(self._chosen, c, "its key's contributor") for c in experiment.contributors
        ]
        key = self.data.key(experiment, list(map(self._contribution, runs)))
        scored = self.data.scored(experiment, chosen.texts, key)
        agreed = self._agreement(chosen, scored)
        before, met = store.current(), chosen.record and self._verified_record(chosen, scored)
        if not (record := met):
            sources = self.data.key_sources(experiment, scored)
            second_run = agreed or (chosen.record.second_run if chosen.record else "waived")
            former = self._renames.predecessor(chosen.identity)
            record = recording.new_record(
                chosen, scored, sources, second_run, former, self.mode.accept
            )
        replaced = None
        if self.mode.writes:
            store.make_current(record)
            replaced = before if before and before.file_name != record.file_name else None
        described = scored
        if chosen.described is not chosen.texts:
            described = self.data.scored(experiment, chosen.described, key)
        home = chosen.identity.store if met else store
        return Outcome(chosen, described, scored, record, home, agreed, not met, replaced)

    def _agreement(self, chosen: ChosenRun, scored: ScoredRun) -> SecondRun | None:
        """Hold the fresh run to the stored one, or a new experiment's first run to a second."""
        experiment = chosen.identity.experiment
        if chosen.fresh is None:
            return None
        if chosen.record:
            return self._confirm(chosen, chosen.fresh, scored)
        _ = scored.scores  # A run that the key cannot score should not cost a second one.
        if (
            experiment.config.system.second_run
            and not experiment.volatile
            and experiment.repeats == 1
        ):
            return self._confirm(chosen, self._fresh(chosen.identity, 2), scored)
        agreed = self._confirm(chosen, chosen.fresh, scored)
        return "waived" if agreed == "identical" else agreed

    def _matching_record(self, identity: Identity, key: Key, run_sha256: str) -> Record | None:
        """This experiment's record of that run, unless harness now scores it in another way."""
        if identity.former and self.mode.writes:
            return None
        record = identity.record_of(key, run_sha256)
        later = identity.fixed_since(record) if record and self.mode.writes else []
        return record if all(fix.changes_run for fix in later) else None

    def _verified_record(self, chosen: ChosenRun, scored: ScoredRun) -> Record | None:
        """The record whose figures the stored run still gives; None if a new one is due."""
        identity, experiment = chosen.identity, chosen.identity.experiment
        record = self._matching_record(identity, scored.key, chosen.text.sha256)
        if record is None and not self.mode.writes:
            raise refusals.unrecorded(identity, scored.key)
        today = partial(identity.facts, scored.key, collection=False)
        fault = record and figure_fault(record, scored, identity.store, today)
        if fault and not self.mode.accept:
            raise refusals.differs(experiment, fault)
        accepted = self.mode.accept and record and recording.moved_since(record, identity.dataset)
        return None if fault or accepted else record

    def _confirm(self, chosen: ChosenRun, fresh: FreshRun, scored: ScoredRun | None) -> SecondRun:
        identity = chosen.identity
        drop_checkpoints(identity)
        moves = None
        if scored and reproduction.closeness(chosen.texts, fresh.texts) == "different":
            scored = replace(scored, measures=identity.experiment.recorded_measures)
            run, *repeats = (text.run for text in fresh.texts)
            moves = Moves(scored, replace(scored, run=run, repeats=tuple(repeats)))
            self._others[identity.experiment.store] = chosen.texts if chosen.record else fresh.texts
        agreed = reproduction.agreement(chosen, fresh.texts, moves, self.mode.strict)
        found = None if agreed else reproduction.disagreement(chosen, fresh, moves)
        if self.mode.writes:
            identity.store.set_disagreement(identity.retrieval_id, found)
            chosen.remember(bool(agreed))
        if found:
            raise refusals.differs(identity.experiment, found.message, found.first_runs)
        assert agreed
        return agreed

    def _fresh(self, identity: Identity, attempt: int) -> FreshRun:
        """Run the system, as often as it is to be repeated."""
        experiment, system = identity.experiment, identity.experiment.config.system
        self.data.unpack(experiment)
        chosen = {part: _result_of(self._chosen, part) for part in experiment.inputs}
        # The second attempt shows whether this system brings out what varies in its inputs.
        others = self._others if attempt == 2 else {}
        given = {part: others.get(part.store, each.described) for part, each in chosen.items()}
        retrievals = [
            self._retrieval(identity, [given[part] for part in experiment.inputs], attempt + repeat)
            for repeat in range(experiment.repeats)
        ]
        # A run keeps the tag that it was stored with, so that a new name changes no byte of it.
        stored = self._stored(identity).runs if identity.records else None
        tag = stored[0].tag if isinstance(stored, tuple) else folder_name(experiment.name)
        files = {path: seen for each in retrievals for path, seen in each.files.items()}
        return FreshRun(
            tuple(RunText.of(each.run, tag, system.is_verbatim) for each in retrievals),
            replace(retrievals[0], files=files),
            tuple(part.label for part, texts in given.items() if texts is not chosen[part].texts),
        )

    def _retrieval(self, identity: Identity, inputs: Sequence[RunTexts], attempt: int) -> Retrieval:
        """One run. Attempts never share a query's results, and repeats share no embeddings."""
        config, name = identity.experiment.config, job_name(identity, attempt)
        runs = tuple(texts[(attempt - 1) % len(texts)].run for texts in inputs)
        setting = identity.passages, self.mode.timed, attempt
        job = Job(config.system, config.dataset, self.mode.download, runs, name, *setting)
        # An id cannot tell a model's own setting from a stated one that was once the default.
        retrieval = self._memo(
            (name, identity.retrieval_id, repr(config.system)),
            lambda: job.run(identity.dataset, self._cluster),
        )
        if retrieval.run.table.is_empty():
            raise SystemFailure("the system returned nothing for any query")
        return retrieval

    def _stored_runs(self, store: RecordStore, record: Record) -> RunTexts:
        return self._memo((store, record.runs), lambda: store.read_runs(record))

    def _contribution(self, chosen: ChosenRun) -> Contribution:
        experiment = chosen.identity.experiment
        return Contribution(
            experiment.name, chosen.text.run, tuple(p.name for p in experiment.parts)
        )


def _state(stored: Stored, fresh: FreshRun | None) -> FreshState:
    if not (fresh and isinstance(stored.runs, tuple)):
        return "unavailable"
    return reproduction.closeness(stored.runs, fresh.texts)


def _result_of(done: dict[RecordStore, T | HarnessError], needed: Experiment, role: str = "") -> T:
    """An earlier step's answer, or its fault as it touches an experiment that rests on it."""
    answer = done[needed.store]
    if isinstance(answer, NotEvidence) and role:
        raise NotEvidence("differs", f"{role} {needed.label} does not reproduce", answer.remedy)
    if isinstance(answer, HarnessError):
        raise answer
    return answer
