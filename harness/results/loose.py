"""Run files that harness did not make, scored and checked on one key."""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from harness.core.errors import HarnessError, file_error
from harness.core.key import declarable
from harness.core.run import Run
from harness.datasets.base import Conventions, Dataset
from harness.datasets.keys import open_key
from harness.formats.reading import USUAL, Reading
from harness.formats.runs import read_run
from harness.results.assessment import assess
from harness.results.report import Report
from harness.scoring.measures import DEFAULT_MEASURES, parse_measures
from harness.scoring.query_fields import slices, weighting
from harness.scoring.scored_run import ScoredRun

SMALL_BYTES = 50_000_000
"""Files below this size are scored side by side. Reading a larger one keeps the cores busy."""
SIDE_BY_SIDE = 2
ROWS_KEPT = 2_000_000
"""Memo the runs in memory hold this many rows, later ones are let go as soon as they are scored."""


@dataclass(frozen=True)
class QueryFields:
    """What to slice and weight loose runs by."""

    file: Path | None = None
    """The queries. Without it, they are those of the key's dataset."""
    slices: Sequence[str] = ()
    weight: str | None = None

    def applied_to(self, scored: ScoredRun, reading: Reading) -> ScoredRun:
        if self.file:
            from harness.datasets.queries import QueryFile

            queries = dict(QueryFile(self.file, reading=Reading(reading.encoding)).queries)
        elif not (self.slices or self.weight):
            return scored
        elif scored.dataset:
            queries = dict(scored.dataset.queries())
        else:
            raise HarnessError("slices and weights need the queries; give them with --queries FILE")
        judged = scored.key.queries
        return replace(
            scored,
            weighting=weighting(queries, self.weight, judged) if self.weight else None,
            slices=slices(queries, self.slices, judged),
            query_texts={query.id: query.text for query in queries.values()},
        )


def score_files(
    qrels: str | Path,
    runs: Sequence[str | Path],
    measures: Sequence[str] = (),
    relevance_level: int | None = None,
    key_reading: Reading = USUAL,
    run_reading: Reading = USUAL,
    lineage: str | None = None,
    fields: QueryFields | None = None,
) -> Report:
    """`qrels` is a key file or a dataset's id, whose conventions then apply."""
    chosen = parse_measures(measures or DEFAULT_MEASURES)
    paths = [Path(run) for run in runs]
    if paths.count(Path("-")) > 1:
        raise HarnessError("standard input holds one run; give '-' once")
    if relevance_level is not None and relevance_level < 1:
        raise HarnessError(f"the relevance level must be 1 or more, not {relevance_level}")
    key, dataset = open_key(str(qrels), key_reading)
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
        chosen,
        conventions.relevance_level,
        dataset=dataset,
        dataset_argument=str(qrels),
        key_argument=str(qrels),
    )
    unnamed = fields.applied_to(unnamed, key_reading) if fields else unnamed
    chosen_here = [*conventions.described(), *key.notes]
    notes = tuple(f"{note[0].upper()}{note[1:]}." for note in chosen_here)
    if lineage not in (None, key.lineage.origin):
        notes += (f"--lineage {lineage} has no effect: harness knows where this key came from.",)
    read = partial(_read, dataset=dataset, reading=run_reading)
    return replace(assess(_scored_runs(unnamed, paths, read)), notes=notes)


def run_names(paths: Sequence[Path]) -> list[str]:
    """File names, with as many folders as it takes to tell different files apart."""
    places = [path.absolute().parts for path in paths]
    names, seen = [], Counter[str]()
    for path, place in zip(paths, places, strict=True):
        others = [other for other in places if other != place]
        size = next(
            n for n in range(1, len(place) + 1) if all(o[-n:] != place[-n:] for o in others)
        )
        name = "stdin" if path == Path("-") else Path(*place[-size:]).as_posix()
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} ({seen[name]})")
    return names


def _scored_runs(
    unnamed: ScoredRun, paths: Sequence[Path], read: Callable[[Path], Run]
) -> Iterator[ScoredRun]:
    rows = 0

    def scored_file(path: Path, name: str) -> ScoredRun:
        nonlocal rows
        run = read(path)
        rows += run.table.height
        large = rows > ROWS_KEPT and len(paths) > 1 and _is_file(path)
        again = partial(read, path.absolute()) if large else None
        scored = replace(unnamed, system=name, run=run, argument=str(path), read_again=again)
        try:
            _ = scored.scores
        except HarnessError as error:
            raise file_error(path, None, str(error)) from error
        return scored

    return _side_by_side(scored_file, paths)


def _side_by_side(
    work: Callable[[Path, str], ScoredRun], paths: Sequence[Path]
) -> Iterator[ScoredRun]:
    """In the order of the paths, so that the first faulty file is the one that is named."""
    small = all(_is_file(path) and path.stat().st_size < SMALL_BYTES for path in paths)
    if not small or len(paths) == 1:
        yield from map(work, paths, run_names(paths))
        return
    with ThreadPoolExecutor(SIDE_BY_SIDE) as threads:
        started: deque[Future[ScoredRun]] = deque()
        for path, name in zip(paths, run_names(paths), strict=True):
            started.append(threads.submit(work, path, name))
            if len(started) > SIDE_BY_SIDE:
                yield started.popleft().result()
        yield from (future.result() for future in started)


def _is_file(path: Path) -> bool:
    """Not standard input or a pipe, which can be read only once."""
    return path != Path("-") and path.is_file()


def _read(path: Path, dataset: Dataset | None, reading: Reading) -> Run:
    run = read_run(path, reading)
    return dataset.eligible(run) if dataset else run
