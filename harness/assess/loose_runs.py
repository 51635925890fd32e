"""Reads and scores many loose runs on all the cores, without holding them all in memory."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from harness.assess.assessment import final_row
from harness.assess.report import BadRunFile, Failure
from harness.assess.result import Result
from harness.core.errors import HarnessError, file_error
from harness.core.frozen import frozen
from harness.core.parallel import side_by_side
from harness.core.run import Run
from harness.core.workers import SMALL_BYTES, prefetch, workers_for
from harness.data.datasets.base import Dataset
from harness.formats.objects import run_from
from harness.formats.pairs.ordering import Only
from harness.formats.pairs.query_ids import as_seen
from harness.formats.reading import Reading
from harness.formats.run_faults import with_all_faults
from harness.scoring.scored_run import RunOnDisk, ScoredRun
from harness.scoring.scores import Scores

ROWS_KEPT = 3_000_000
"""Once the runs in memory hold this many rows, later ones are let go as soon as they are scored."""


@frozen
class HeldRuns:
    """For a command that goes on to look into the runs, or to score them on another key.

    Each is read only once while they fit in memory, since a worker hands it back with its row.
    """

    queries: Collection[str] = ()
    """Those of the other keys."""
    by_name: dict[str, Run] = field(default_factory=dict)


class _Done(NamedTuple):
    """What a worker hands back. All but the row is for `HeldRuns`, if the runs fit in memory."""

    row: Result
    run: Run | None = None
    hits: pl.DataFrame | None = None
    scores: Scores | None = None


@dataclass
class LooseRuns:
    unnamed: ScoredRun
    """The key and the settings that they share."""
    runs: Mapping[str, Any]
    reading: Reading
    may_fail: Collection[str] = ()
    """The runs whose fault is a `Failure`, and does not stop the rest."""
    held: HeldRuns | None = None
    failures: list[Failure] = field(default_factory=list)
    rows: int = 0

    def __iter__(self) -> Iterator[ScoredRun | Result]:
        for outcome in self._outcomes():
            if isinstance(outcome, Failure):
                self.failures.append(outcome)
            else:
                yield outcome
        if len(self.failures) == len(self.runs) > 0:
            raise HarnessError(self.failures[0].message)

    def _outcomes(self) -> Iterator[ScoredRun | Result | Failure]:
        sizes = [run.stat().st_size if _is_file(run) else SMALL_BYTES for run in self.runs.values()]
        if max(sizes, default=0) >= SMALL_BYTES:
            return map(self._outcome, self.runs)
        # Each worker would load the corpus anew, and slices would have every file read twice.
        if not (self.unnamed.dataset or self.unnamed.slices) and (workers := workers_for(sizes)):
            return self._with_workers(workers)
        return side_by_side(self._outcome, self.runs)

    def _with_workers(self, workers: int) -> Iterator[ScoredRun | Result | Failure]:
        """pytrec_eval and the checks hold the interpreter, so threads gain less than processes."""
        jobs = [(name, self._held.get(name)) for name in self.runs]
        empty_handed = replace(self, held=self.held and HeldRuns(self.held.queries))
        with prefetch(empty_handed._row, jobs, workers) as finished:
            for job in jobs:
                done = finished.get(job)
                yield self._taken_over(job[0], done) if done else self._outcome(job[0])

    def _row(self, job: tuple[str, Run | None]) -> _Done | None:
        """A run's row, made in a worker. None if the run must stay in memory, as passages must."""
        name, held = job
        run = held or self._read(self.runs[name], name)
        scored = self._named(name, run)
        if not (scored.run is run and (row := final_row(scored))):
            return None
        if not self.held or run.table.height * len(self.runs) > ROWS_KEPT:
            return _Done(row)
        return _Done(row, None if held else run, scored.hits, scored.uncorrected)

    def _taken_over(self, name: str, done: _Done) -> Result:
        if run := done.run or self._held.get(name):
            self._held[name], self.rows = run, self.rows + run.table.height
        again = partial(self._read, self.runs[name].absolute(), name)
        scored = self._named(name, run or RunOnDisk(again))
        return replace(done.row, scored=scored.knowing(done.hits, done.scores))

    def _outcome(self, name: str) -> ScoredRun | Failure:
        try:
            return self._scored(name)
        except HarnessError as error:
            if name not in self.may_fail:
                raise
            dataset = self.unnamed.dataset
            label = dataset.label if dataset else ""
            return BadRunFile(name, label, str(error))

    def _scored(self, name: str) -> ScoredRun:
        given = self.runs[name]
        try:
            run = self._held.get(name) or run_from(given, name, self.reading, self._only)
        except HarnessError as error:
            if _is_file(given) and not self.reading.encoding:
                raise with_all_faults(error, given) from error
            raise
        self.rows += run.table.height
        large = self.rows > ROWS_KEPT and len(self.runs) > 1 and _is_file(given)
        again = partial(self._read, given.absolute(), name) if large else None
        self._held.update({} if large else {name: run})
        scored = self._named(name, self._read(run, name), read_again=again)
        try:
            _ = scored.scores
        except HarnessError as error:
            raise file_error(scored.argument or name, None, str(error)) from error
        return scored

    def _named(self, name: str, run: Run, **more: Any) -> ScoredRun:
        path = str(given) if isinstance(given := self.runs[name], Path) else ""
        return replace(self.unnamed, system=name, run=run, argument=path, **more)

    @property
    def _held(self) -> dict[str, Run]:
        return self.held.by_name if self.held else {}

    @cached_property
    def _read(self) -> Callable[[Any, str], Run]:
        return partial(_read, dataset=self.unnamed.dataset, reading=self.reading, only=self._only)

    @cached_property
    def _only(self) -> Only:
        others = self.held.queries if self.held else ()
        return frozenset(map(as_seen, [*self.unnamed.key.queries, *others]))


def _read(given: Any, name: str, dataset: Dataset | None, reading: Reading, only: Only) -> Run:
    run = run_from(given, name, reading, only)
    return dataset.eligible(run) if dataset else run


def _is_file(path: Any) -> bool:
    """Whether a path can be read twice, which standard input and a pipe cannot."""
    return isinstance(path, Path) and path != Path("-") and path.is_file()
