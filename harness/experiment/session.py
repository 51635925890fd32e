"""Experiments in, rows of a table out."""

import shlex
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from harness.checks.findings import evidence_not_shared, not_reproduced, not_run_twice
from harness.checks.registry import inferred_lineage
from harness.core.errors import HarnessError, SystemFailure, Unavailable, display_path
from harness.core.figure import Figure, Finding, Status
from harness.core.words import listed
from harness.datasets.base import Dataset
from harness.experiment.options import Options
from harness.experiment.outcome import NotEvidence, Outcome
from harness.experiment.plan import Experiment, with_needs
from harness.experiment.reproducer import Reproducer
from harness.experiment.rows import distinct_rows
from harness.judging.contribution import Contribution
from harness.keys.key_files import KeyFiles
from harness.records.locks import taking_turns
from harness.records.sharing import ignored_by_git
from harness.records.store import RecordStore
from harness.results.gates import check_published
from harness.results.report import Failure, Report
from harness.results.result import Result, result_of
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import QueryCounts

__all__ = ["Options", "Session"]

CELLS_IN_FLIGHT = 64


class Session:
    """One command's work. Within it, no system runs or is recorded twice."""

    def __init__(self, options: Options, executor: Executor | None = None) -> None:
        self._reproducer = Reproducer(options, executor)
        self._parallel = executor is not None

    def evaluate(self, experiments: Sequence[Experiment], isolated: bool = False) -> Report:
        """A row for each experiment and for all that it needs.

        A system that cannot run costs no other its row; when `isolated`, neither does bad input.
        """
        rows = distinct_rows(with_needs(experiments))
        attempt = partial(self._attempt, isolated=isolated)
        with self._turn(rows):
            if self._parallel:
                threads = ThreadPoolExecutor(CELLS_IN_FLIGHT)
                try:
                    answers = list(threads.map(attempt, rows))
                finally:
                    threads.shutdown(wait=False, cancel_futures=True)
            else:
                answers = list(map(attempt, rows))
        scored_runs = _with_inferred_lineage([a.scored for a in answers if isinstance(a, Outcome)])
        results = [
            self._row(row, answer, next(scored_runs))
            if isinstance(answer, Outcome)
            else self._withheld_row(row, answer)
            for row, answer in zip(rows, answers, strict=True)
            if not isinstance(answer, Failure)
        ]
        notes = dict.fromkeys(
            f"{dataset.label}: {convention}."
            for dataset in map(self.dataset, rows)
            for convention in dataset.conventions.described()
        )
        failures = tuple(answer for answer in answers if isinstance(answer, Failure))
        return Report(tuple(results), notes=tuple(notes), failures=failures)

    def result(self, experiment: Experiment) -> Result:
        report = self.evaluate([experiment])
        if report.failures:
            failure = report.failures[0]
            raise SystemFailure(f"{failure.message}\n  {failure.place} could not run")
        return next(row for row in report.results if row.system == experiment.label)

    def outcome(self, experiment: Experiment) -> Outcome:
        with self._turn([experiment]):
            return self._reproducer.outcome(experiment)

    @contextmanager
    def reading_ahead(self, stores: Sequence[RecordStore]) -> Iterator[None]:
        """Read their current runs on another core. A fault shows when that run is asked for."""

        def read(store: RecordStore) -> None:
            if record := store.current():
                _ = self._reproducer.stored_run(store, record).run

        reader = ThreadPoolExecutor(1)
        try:
            for store in stores:
                reader.submit(read, store)
            yield
        finally:
            reader.shutdown(cancel_futures=True)

    def dataset(self, experiment: Experiment) -> Dataset:
        return self._reproducer.materials.dataset(experiment)

    def contribution(self, experiment: Experiment) -> Contribution:
        """Its stored run, or else a fresh one. This needs no key."""
        return self._reproducer.contribution(experiment)

    def contributions(self, experiment: Experiment) -> list[Contribution]:
        return [self.contribution(contributor) for contributor in experiment.contributors]

    def _turn(self, experiments: Sequence[Experiment]) -> AbstractContextManager[None]:
        stores = [experiment.store for experiment in experiments]
        return taking_turns(stores) if self._reproducer.options.writes else nullcontext()

    def _attempt(self, experiment: Experiment, isolated: bool) -> Outcome | NotEvidence | Failure:
        try:
            return self._reproducer.outcome(experiment)
        except NotEvidence as fault:
            return fault
        except HarnessError as error:
            if not (isolated or isinstance(error, SystemFailure | Unavailable)):
                raise
            dataset = self.dataset(experiment).label
            return Failure(experiment.label, dataset, str(error), isinstance(error, Unavailable))

    def _row(self, experiment: Experiment, outcome: Outcome, scored: ScoredRun) -> Result:
        if scored.measures != experiment.measures:
            scored = replace(scored, measures=experiment.measures)
        result = replace(
            result_of(scored, outcome.state),
            notes=outcome.notes,
            latency=outcome.latency,
            record=display_path(experiment.store.record_path(outcome.record)),
            run_sha256=outcome.record.run_sha256,
        )
        findings = [*self._unchecked(experiment), *unshared(outcome)]
        for figure in experiment.config.published:
            findings += check_published(
                result, figure.measure, figure.value, figure.tolerance, figure.source
            )
        return result.with_findings(findings)

    def _withheld_row(self, experiment: Experiment, fault: NotEvidence) -> Result:
        last = experiment.store.current()
        counts = QueryCounts(**last.queries) if last else QueryCounts(0)
        figures = {measure.name: Figure("withheld") for measure in experiment.measures}
        effects = _on_all(experiment, "withheld")
        finding = Finding(not_reproduced.CODE, experiment.label, f"{fault}.", fault.remedy, effects)
        dataset = self.dataset(experiment).label
        return Result(experiment.label, fault.state, counts, figures, (), dataset).with_findings(
            [finding]
        )

    def _unchecked(self, experiment: Experiment) -> Iterator[Finding]:
        """A run that no second run has confirmed qualifies all that is built on it."""
        outcomes = {e.label: self._reproducer.outcome(e) for e in (*experiment.parts, experiment)}
        once_only = [
            name
            for name, outcome in outcomes.items()
            if outcome.record.second_run == "waived" and outcome.state in ("unchecked", "rescored")
        ]
        if once_only:
            whose = listed(once_only)
            message = f"the second run of {whose} is waived, so nothing shows that it repeats."
            remedy = f"To run it again: {experiment.command()}"
            effects = _on_all(experiment, "qualified")
            yield Finding(not_run_twice.CODE, experiment.label, message, remedy, effects)


def unshared(outcome: Outcome) -> list[Finding]:
    experiment, store = outcome.identity.experiment, outcome.identity.experiment.store
    files = store.run_path(outcome.record.run_sha256), store.record_path(outcome.record)
    key = outcome.identity.key_file
    beside = [path for path in KeyFiles(key).all if path.exists()] if key else []
    ignored = ignored_by_git([*files, *beside])
    if not ignored:
        return []
    message = f"git ignores {listed(ignored)}, so nobody else can check these figures."
    remedy = (
        f"To see the rule that ignores it: {shlex.join(['git', 'check-ignore', '-v', ignored[0]])}"
    )
    return [Finding(evidence_not_shared.CODE, experiment.label, message, remedy)]


def _on_all(experiment: Experiment, status: Status) -> dict[str, Status]:
    return {measure.name: status for measure in experiment.measures}


def _with_inferred_lineage(scored_runs: Sequence[ScoredRun]) -> Iterator[ScoredRun]:
    """A key that proves to be built from one system is no fairer to the others."""
    keys = {}
    for key in dict.fromkeys(scored.key for scored in scored_runs):
        if lineage := inferred_lineage([scored for scored in scored_runs if scored.key is key]):
            keys[key] = replace(key, lineage=lineage)
    return (replace(s, key=keys[s.key]) if s.key in keys else s for s in scored_runs)
