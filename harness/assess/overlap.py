"""How alike runs are, which takes no key: Overlap@k and rank-biased overlap."""

import re
from collections.abc import Iterable, Sequence
from math import fsum

import numpy as np
import polars as pl

from harness.assess.result import Result
from harness.core.errors import HarnessError
from harness.core.figure import Figure
from harness.core.frozen import frozen
from harness.core.run import Run
from harness.core.words import count, listed
from harness.scoring.measures.base import persistence, read, whole
from harness.scoring.scores import QueryCounts

DEFAULT_MEASURES = ("Overlap@10", "RBO")
PERSISTENCE = 0.9
_NAME = re.compile(r"overlap@(?P<k>.*)|rbo(?:\(p=(?P<p>.*)\))?(?:@(?P<depth>.*))?")


@frozen
class Similarity:
    """Overlap@k or, given a persistence `p`, RBO."""

    cutoff: int | None
    p: float | None = None

    @classmethod
    def named(cls, text: str) -> "Similarity":
        if not (found := _NAME.fullmatch("".join(text.casefold().split()))):
            raise HarnessError(f"unknown measure '{text}'; write Overlap@10, RBO or 'RBO(p=0.98)'")
        try:
            if found["k"] is not None:
                return cls(read(whole, found["k"], "the cutoff"))
            cutoff = None if found["depth"] is None else read(whole, found["depth"], "the cutoff")
            p = PERSISTENCE if found["p"] is None else read(persistence, found["p"], "p")
        except ValueError as error:
            raise HarnessError(f"measure '{text}': {error}".replace("RBP(", "RBO(")) from None
        return cls(cutoff, p)

    @property
    def name(self) -> str:
        family = {None: "Overlap", PERSISTENCE: "RBO"}.get(self.p, f"RBO(p={self.p})")
        return f"{family}@{self.cutoff}" if self.cutoff else family

    def of(self, depths: Sequence[int], lengths: Sequence[int]) -> float:
        """For two rankings, from the depth at which both hold each document that they share."""
        short, long = sorted(min(length, self.cutoff or length) for length in lengths)
        shared = np.array([depth for depth in depths if depth <= long], np.int64)
        if self.p is None or not len(shared):
            return len(shared) / long
        # Equation 32 of Webber, Moffat and Zobel (2010).
        p, depth = self.p, np.arange(1, long + 1)
        overlap = np.bincount(shared - 1, minlength=long).cumsum()
        presumed = overlap[short - 1] * np.maximum(depth - short, 0) / short
        agreement = (overlap + presumed) / depth
        value = (1 - p) * agreement @ p ** (depth - 1.0) + agreement[-1] * p**long
        return round(float(value), 12)


def overlaps(runs: Iterable[tuple[str, Run]], names: Sequence[str] = ()) -> list[Result]:
    """A row for each run after the first, on the first run's queries."""
    measures = list(dict.fromkeys(map(Similarity.named, names or DEFAULT_MEASURES)))
    first = next(others := iter(runs))
    return [_row(*first, *other, measures) for other in others]


def _row(first: str, ours: Run, name: str, theirs: Run, measures: Sequence[Similarity]) -> Result:
    if not (both := ours.rows.keys() & theirs.rows.keys()):
        has = (listed(map(repr, run.queries), 3) or "none" for run in (ours, theirs))
        raise HarnessError(
            f"{first} and {name} have no query in common: they have {'; and '.join(has)}"
        )
    shared = ours.table.join(theirs.table, on=["query", "doc"])
    depth = pl.max_horizontal("rank", "rank_right")
    depths = dict(shared.group_by("query").agg(depth).iter_rows())
    figures = {}
    for measure in measures:
        values = {
            query: measure.of(depths.get(query, ()), (len(rows), len(theirs.rows.get(query, ()))))
            for query, rows in ours.rows.items()
        }
        figures[measure.name] = Figure(
            "reported", fsum(values.values()) / len(values), per_query=values
        )
    counts = QueryCounts(len(ours.rows), len(ours.rows) - len(both), len(theirs.rows) - len(both))
    a, b = (run.table["doc"][0] for run in (ours, theirs))
    note = f"it shares no result with {first}, whose ids look like {a!r}; its own look like {b!r}."
    notes = [note] * shared.is_empty() + [
        f"the stated order of {whose} contradicts its scores in {count(conflicts, 'query')}, and "
        "the scores decide. To go by that order, add --run-columns score=none."
        for whose, run in ((first, ours), (name, theirs))
        if (conflicts := run.rank_conflicts)
    ]
    return Result(name, "unrecorded", counts, figures, notes=tuple(notes))
