"""Runs that harness did not make, in files or in memory, scored and checked on one key."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from math import inf
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from harness.assess.assessment import assess
from harness.assess.loose_runs import HeldRuns, LooseRuns
from harness.assess.report import Report
from harness.assess.result import Result
from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.key import declarable
from harness.core.run import Run
from harness.data.datasets.base import Conventions
from harness.data.datasets.keys import open_key
from harness.formats.named_runs import named_runs
from harness.formats.objects import key_from
from harness.formats.reading import USUAL, Reading
from harness.scoring.measures import DEFAULT_MEASURES, parse_measures
from harness.scoring.measures.spans import FOR_PASSAGES
from harness.scoring.measures.subtopics import reads_subtopics
from harness.scoring.query_fields import slices, weighting
from harness.scoring.scored_run import ScoredRun


@frozen
class QueryFields:
    """What to slice and weight loose runs by."""

    file: Any = None
    """The queries. Without it, they are those of the key's dataset."""
    slices: Sequence[str] = ()
    weight: str | None = None

    def applied_to(self, scored: ScoredRun, reading: Reading) -> ScoredRun:
        if self.file is not None:
            from harness.data.datasets.base import InMemory
            from harness.data.datasets.queries import QueryFile

            source = (
                Path(self.file) if isinstance(self.file, str | PathLike) else InMemory(self.file)
            )
            given = QueryFile(source, reading=Reading(reading.encoding)).queries
            scored = replace(scored, given_queries=given)
        queries = scored.queries() if self.slices or self.weight else {}
        judged = scored.key.queries
        return replace(
            scored,
            weighting=weighting(queries, self.weight, judged) if self.weight else None,
            slices=slices(queries, self.slices, judged),
        )


def score_files(
    qrels: Any,
    runs: Mapping[str, Any] | Sequence[str | Path],
    measures: Sequence[str] = (),
    relevance_level: int | None = None,
    key_reading: Reading = USUAL,
    run_reading: Reading = USUAL,
    lineage: str | None = None,
    fields: QueryFields | None = None,
    may_fail: Collection[str] = (),
    held: HeldRuns | None = None,
) -> Report:
    """`qrels` is a key, its file, or a dataset's id, whose conventions then apply."""
    chosen = parse_measures(measures)
    key_reading = replace(key_reading, subtopics=reads_subtopics(chosen))
    runs = runs if isinstance(runs, Mapping) else named_runs(runs)
    if [run for run in runs.values() if isinstance(run, Path)].count(Path("-")) > 1:
        raise HarnessError("standard input holds one run; give '-' once")
    if relevance_level is not None and relevance_level < 1:
        raise HarnessError(f"the relevance level must be 1 or more, not {relevance_level}")
    argument = fspath(qrels) if isinstance(qrels, str | PathLike) else ""
    key, dataset = (
        open_key(argument, key_reading) if argument else (key_from(qrels, key_reading), None)
    )
    if lineage is not None:
        key = replace(key, lineage=key.lineage.with_declaration(declarable(lineage)))
    conventions = dataset.conventions if dataset else Conventions()
    conventions = replace(
        conventions, relevance_level=relevance_level or conventions.relevance_level
    )
    unnamed = ScoredRun(
        "",
        Run.of({}),
        key,
        chosen or parse_measures(FOR_PASSAGES if key.passages else DEFAULT_MEASURES),
        conventions.relevance_level,
        dataset=dataset,
        dataset_argument=argument,
        key_argument=argument,
        key_flags=key_reading.flags(),
        run_flags=run_reading.flags("--run-columns"),
    )
    unnamed = fields.applied_to(unnamed, key_reading) if fields else unnamed
    chosen_here = [*conventions.described(), *key.notes]
    notes = tuple(f"{note[0].upper()}{note[1:]}." for note in chosen_here)
    if lineage not in (None, key.lineage.origin):
        notes += (f"--lineage {lineage} has no effect: harness knows where this key came from.",)
    loose = LooseRuns(unnamed, runs, run_reading, may_fail, held)
    return replace(assess(loose), notes=notes, failures=tuple(loose.failures))


def best_first(report: Report) -> Report:
    """The report as a leaderboard on its first measure. A withheld figure comes last."""

    def badness(row: Result) -> float:
        value = next(iter(row.figures.values())).value
        return inf if value is None else -value

    rows = sorted(report.results, key=badness)
    places = {row.system: place for place, row in enumerate(rows)}
    comparisons = sorted(report.comparisons, key=lambda comparison: places[comparison.system])
    return replace(report, results=tuple(rows), comparisons=tuple(comparisons))
