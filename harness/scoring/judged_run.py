"""A run beside its key, as measures read it. Measures that read it alike share the work."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import field, replace
from functools import cached_property
from itertools import pairwise
from math import inf
from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np
import polars as pl

from harness.core.arrays import Integers
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.run import Run
from harness.formats.query_groups import numbers, query_run_lengths
from harness.scoring import trec
from harness.scoring.graded_rankings import GradedRanking, Grading, Tally, tallies

Needs = Literal["returned", "ideal", "relevant"]
_Reading = tuple[int | None, Grading]


class RankingReader(Protocol):
    """What a measure says of how it reads a ranking. `Measure` describes each part."""

    needs: ClassVar[Needs]
    sees_order: ClassVar[bool]
    stops_at_first: ClassVar[bool]
    counts_returned: ClassVar[bool]

    @property
    def cutoff(self) -> int | None: ...
    @property
    def trec_name(self) -> str | None: ...
    def grading(self, relevance_level: int) -> Grading: ...


@frozen
class GradedRankings:
    """Every query of a key, for the measures that share a cutoff and a grading."""

    queries: Sequence[str]
    found: Mapping[str, GradedRanking]
    """The rankings of the queries where a returned document counts."""
    in_key: Mapping[str, Tally]
    lengths: Mapping[str, int]
    trec_names: Collection[str]

    def of(self, query: str) -> GradedRanking:
        if query in self.found:
            return self.found[query]
        return GradedRanking((), (), self.lengths.get(query, 0), self.in_key.get(query, ()))

    def each(self, value: Callable[[GradedRanking], float]) -> dict[str, float]:
        rankings = list(map(self.of, self.queries))
        values = {ranking: float(value(ranking)) for ranking in set(rankings)}
        return dict(zip(self.queries, map(values.__getitem__, rankings), strict=True))

    def by_trec_eval(self, name: str) -> dict[str, float]:
        values = dict.fromkeys(self.queries, 0.0)
        number_of, rows = self._trec_eval
        values.update((query, rows[number][name]) for query, number in number_of.items())
        return values

    @cached_property
    def _trec_eval(self) -> tuple[dict[str, int], list[Mapping[str, float]]]:
        """One call for all the measures. A ranking with nothing relevant scores zero in each."""
        numbers: dict[GradedRanking, int] = {}
        number_of = {
            query: numbers.setdefault(ranking, len(numbers))
            for query, ranking in self.found.items()
            if max(ranking.grades) > 0
        }
        return number_of, trec.evaluate(list(numbers), trec.as_asked(self.trec_names))


@frozen(eq=False)
class JudgedRun:
    run: Run
    key: Key
    hits: pl.DataFrame
    """The run's documents that the key lists, in order: query, doc, rank and grade."""
    measures: Sequence[RankingReader]
    relevance_level: int = 1
    scope: Collection[str] | None = None
    """The documents whose slots count; None for all."""
    _graded: dict[_Reading, GradedRankings] = field(default_factory=dict, init=False)

    def graded(self, measure: RankingReader) -> GradedRankings:
        reading = self._readings[measure]
        if reading not in self._graded:
            alike = [other for other, its in self._readings.items() if its == reading]
            self._graded[reading] = self._rankings(*reading, alike)
        return self._graded[reading]

    @cached_property
    def _readings(self) -> dict[RankingReader, _Reading]:
        """trec_eval can cut and ignore grades itself, so its measures share the fullest reading."""
        readings = {measure: self._reading(measure) for measure in self.measures}
        sharing: dict[Grading, list[RankingReader]] = defaultdict(list)
        for measure, (cutoff, grading) in readings.items():
            name = measure.trec_name
            if name and self.scope is None and (not cutoff or name.endswith(f"_{cutoff}")):
                sharing[replace(grading, graded=False)].append(measure)
        for grading, group in sharing.items():
            cutoff = max((readings[measure][0] for measure in group), key=lambda k: k or inf)
            fullest = replace(grading, graded=any(readings[m][1].graded for m in group))
            readings.update(dict.fromkeys(group, (cutoff, fullest)))
        return readings

    def _reading(self, measure: RankingReader) -> _Reading:
        """A cutoff below every hit cuts nothing, which lets more measures share."""
        cuts = measure.counts_returned or (measure.cutoff or 0) < self._slots.deepest
        return measure.cutoff if cuts else None, measure.grading(self.relevance_level)

    def _rankings(
        self, cutoff: int | None, grading: Grading, measures: Sequence[RankingReader]
    ) -> GradedRankings:
        looks_beyond = any(measure.needs != "returned" for measure in measures)
        in_key = tallies(self.key, grading) if looks_beyond else {}
        lengths: dict[str, int] = {}
        if any(measure.counts_returned for measure in measures):
            lengths = dict(_cut(self._rows, cutoff).group_by("query").len().collect().iter_rows())
        first_only = all(measure.stops_at_first for measure in measures)
        sees_order = any(m.sees_order or self._reading(m)[0] != cutoff for m in measures)
        found = {}
        for query, slots, grades in self._slots.by_query(cutoff, grading, first_only):
            places = slots if sees_order else tuple(range(1, len(slots) + 1))
            returned = lengths.get(query) or places[-1]
            found[query] = GradedRanking(places, grades, returned, in_key.get(query, ()))
        names = {measure.trec_name for measure in measures if measure.trec_name}
        return GradedRankings(self.key.queries, found, in_key, lengths, names)

    @cached_property
    def _rows(self) -> pl.DataFrame:
        """The run. With a scope: its slots there, each with its place once the gaps are closed."""
        if self.scope is None:
            return self.run.table
        cutoffs = [measure.cutoff or 0 for measure in self.measures]
        docs = pl.Series(list(self.scope), dtype=pl.String).implode()
        rows = _cut(self.run.table, max(cutoffs) if all(cutoffs) else None)
        place = pl.int_range(1, pl.len() + 1, dtype=pl.UInt32).over("query")
        return rows.filter(pl.col("doc").is_in(docs)).select("query", "rank", slot=place).collect()

    @cached_property
    def _slots(self) -> "_Slots":
        hits = self.hits
        if self.scope is not None:
            hits = hits.join(self._rows, on=["query", "rank"], maintain_order="left")
        queries, lengths = query_run_lengths(hits["query"])
        rank, grade = hits["rank"].to_numpy(), hits["grade"].to_numpy()
        slot = hits.get_column("slot", default=hits["rank"]).to_numpy()
        columns = [numbers(lengths), rank, slot, grade]
        if all(g.lowest and not g.keeps_nonrelevant for g in (m.grading(1) for m in self.measures)):
            relevant = np.flatnonzero(grade > 0)
            columns = [column[relevant] for column in columns]
        return _Slots(queries, int(columns[1].max(initial=0)), *columns)


class _Slots(NamedTuple):
    """The hits that any of the measures can count. numpy is quicker than polars on so few."""

    queries: list[str]
    deepest: int
    query: Integers
    """Each hit's, as an index into `queries`."""
    rank: Integers
    slot: Integers
    grade: Integers

    def by_query(
        self, cutoff: int | None, grading: Grading, first_only: bool
    ) -> Iterator[tuple[str, tuple[int, ...], tuple[int, ...]]]:
        """The slots and grades that count, for each query that has any."""
        counts, grade = grading.apply(self.grade)
        rows = np.flatnonzero(counts & (self.rank <= cutoff) if cutoff else counts)
        starts = np.flatnonzero(np.diff(self.query[rows], prepend=-1))
        present = self.query[rows[starts]]
        if first_only:
            rows, starts = rows[starts], np.arange(len(starts))
        slots, grades = tuple(self.slot[rows].tolist()), tuple(grade[rows].tolist())
        bounds = pairwise([*starts.tolist(), len(rows)])
        for number, (start, end) in zip(present.tolist(), bounds, strict=True):
            yield self.queries[number], slots[start:end], grades[start:end]


def _cut(rows: pl.DataFrame, cutoff: int | None) -> pl.LazyFrame:
    return rows.lazy().filter(pl.col("rank") <= cutoff) if cutoff else rows.lazy()
