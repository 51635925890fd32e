"""Which characters of a key's passages the hits of a run cover."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import polars as pl

from harness.core.frozen import frozen
from harness.core.passages import Passages
from harness.core.run import Run
from harness.core.spans import Span

LENGTH = pl.col("end") - pl.col("start")
TRIMMED = 2
"""Splitters drop the space or the blank line between two chunks, which is no loss of text."""


@frozen
class Coverage:
    """How much of one query's relevant text its hits cover."""

    relevant: Sequence[Span]
    """The query's passages, joined where they overlap, each at its best covered place."""
    found: Sequence[Span]
    """The parts of those that some hit covers."""
    read: int
    """The hits' lengths, summed."""

    @property
    def is_complete(self) -> bool:
        """Whether every passage is covered, but for the spaces cut from between two hits."""
        covered = _shared(self.relevant, _joined(self.found, TRIMMED))
        return length(covered) == length(self.relevant) > 0


def hits_read(
    hits: pl.DataFrame, cutoff: int | None, chars: int | None, scope: Collection[str] | None = None
) -> pl.DataFrame:
    """The top `cutoff` of a run's passages, or its first `chars` characters."""
    if cutoff:
        hits = hits.filter(pl.col("rank") <= cutoff)
    if chars:
        left = chars - (LENGTH.cum_sum().over("query") - LENGTH)
        hits = hits.with_columns(end=pl.min_horizontal("end", pl.col("start") + left))
    hits = hits.filter(LENGTH > 0)
    return hits if scope is None else hits.filter(pl.col("doc").is_in(list(scope)))


def mean_length(run: Run, cutoff: int | None) -> float | None:
    """The characters in a query's top hits. None where that is not known."""
    if run.passages is None or run.passages["end"].has_nulls():
        return None
    total = hits_read(run.passages, cutoff, None).select(LENGTH.sum()).item()
    return float(total / max(run.passages["query"].n_unique(), 1))


def touching(hits: pl.DataFrame, passages: Passages, lowest_grade: int) -> pl.DataFrame:
    """The query and rank of the hits that share a character with a relevant passage."""
    relevant = passages.table.filter(pl.col("grade") >= lowest_grade)
    pairs = hits.join(relevant, on=["query", "doc"], suffix="_judged")
    shared = pl.min_horizontal("end", "end_judged") > pl.max_horizontal("start", "start_judged")
    return pairs.filter(shared).select("query", "rank")


def coverages(hits: pl.DataFrame, passages: Passages, lowest_grade: int) -> dict[str, Coverage]:
    """The coverage of each query of the key."""
    read = dict(hits.group_by("query").agg(LENGTH.sum()).iter_rows())
    returned: dict[str, list[Span]] = defaultdict(list)
    judged = hits.join(passages.table, on=["query", "doc"], how="semi")
    for query, *span in judged["query", "doc", "start", "end"].iter_rows():
        returned[query].append(Span(*span))
    places: dict[str, dict[int, list[Span]]] = {query: {} for query in passages.table["query"]}
    for row, (query, group, doc, start, end, grade) in enumerate(passages.table.iter_rows(), 1):
        if grade >= lowest_grade:
            places[query].setdefault(group or -row, []).append(Span(doc, start, end))
    return {
        query: _coverage(each.values(), _joined(returned[query]), read.get(query, 0))
        for query, each in places.items()
    }


def length(spans: Iterable[Span]) -> int:
    return sum(span.end - span.start for span in spans)


def _coverage(passages: Iterable[Sequence[Span]], covered: Sequence[Span], read: int) -> Coverage:
    def share(place: Span) -> float:
        return length(_shared([place], covered)) / max(length([place]), 1)

    relevant = _joined(max(sorted(places), key=share) for places in passages)
    return Coverage(relevant, _shared(relevant, covered), read)


def _joined(spans: Iterable[Span], gap: int = 0) -> list[Span]:
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and joined[-1].doc == span.doc and span.start <= joined[-1].end + gap:
            joined[-1] = joined[-1]._replace(end=max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def _shared(ours: Sequence[Span], theirs: Sequence[Span]) -> list[Span]:
    return [
        Span(a.doc, max(a.start, b.start), min(a.end, b.end))
        for a in ours
        for b in theirs
        if a.doc == b.doc and a.start < b.end and b.start < a.end
    ]
