"""Several runs' results beside one key, as numbers. Ids are matched once, for every comparison."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from harness.core.arrays import Flags, Floats, Integers
from harness.core.frozen import frozen
from harness.core.key import JUDGMENTS, Key
from harness.data.keys.candidates import PAIR
from harness.formats.query_groups import BATCH_ROWS
from harness.scoring.array_measures import Tallies
from harness.scoring.scored_run import ScoredRun
from harness.stats.priority import random_numbers

UNJUDGED = -1


class Slots(NamedTuple):
    """A run's results, with each query's together and in order."""

    pair: Integers
    rank: Integers


class Pairs(NamedTuple):
    """What the key says of each pair of a pool. Pairs are numbered as they first appear."""

    ids: pl.DataFrame
    query: Integers
    """A place in the key's queries."""
    grade: Integers
    unjudged: Flags
    """Whether it is within the runs' scope and has no grade, nor a check that stands in for one."""
    drawn: Flags
    """Whether it is within their scope, and was drawn at random and graded."""
    stratum: Integers
    """Of the draws that `settle` could take it in; below 0 if there were none."""


@frozen(eq=False)
class ResultPool:
    """The results down to `depth`, for the key's queries, of runs that share a scope."""

    runs: Sequence[ScoredRun]
    key: Key
    depth: int | None

    @cached_property
    def judged(self) -> pl.DataFrame:
        listed = self.key.table.select(*JUDGMENTS).filter(pl.col("grade") >= 0)
        return listed if self.key.implied is None else pl.concat([listed, self.key.implied])

    @cached_property
    def tallies(self) -> Tallies:
        counted = self.judged.group_by(self._query_number, "grade").len()
        return Tallies(*counted.cast(pl.Int64).to_numpy().T)

    @property
    def pairs(self) -> Pairs:
        return self._numbered[0]

    @property
    def slots(self) -> dict[ScoredRun, Slots]:
        return self._numbered[1]

    @cached_property
    def deepest(self) -> int:
        return max(int(slots.rank.max(initial=1)) for slots in self.slots.values())

    def random_numbers(self, pairs: Integers) -> Floats:
        """A number for each of these pairs, which depends on its ids alone."""
        if (new := pairs[np.isnan(self._hashed[pairs])]).size:
            ids = (column.to_list() for column in self.pairs.ids[new])
            self._hashed[new] = random_numbers(zip(*ids, strict=True), seed=0)
        return self._hashed[pairs]

    @cached_property
    def _hashed(self) -> Floats:
        return np.full(self.pairs.ids.height, np.nan)

    @cached_property
    def _query_number(self) -> pl.Expr:
        return pl.col("query").cast(pl.Enum(self.key.queries)).to_physical()

    @cached_property
    def _numbered(self) -> tuple[Pairs, dict[ScoredRun, Slots]]:
        read = pl.col("query").is_in(self.key.queries)
        read &= pl.col("rank") <= self.depth if self.depth else True
        tables = (scored.run.table["query", "doc", "rank"].lazy() for scored in self.runs)
        tops = pl.collect_all(table.filter(read) for table in tables)
        every = pl.concat(tops)
        ids, pair = _distinct(every.select(PAIR))
        ends = np.cumsum([top.height for top in tops])[:-1]
        columns = (np.split(each.cast(pl.Int64).to_numpy(), ends) for each in (pair, every["rank"]))
        return self._described(ids), dict(zip(self.runs, map(Slots, *columns), strict=True))

    def _described(self, ids: pl.DataFrame) -> Pairs:
        def looked_up(table: pl.DataFrame | None, value: pl.Expr, absent: int) -> Integers:
            if table is None:
                return np.full(ids.height, absent)
            values = table.select(*PAIR, value=value.cast(pl.Int64))
            found = ids.join(values, PAIR, "left", maintain_order="left")
            return found["value"].fill_null(absent).to_numpy()

        key, scope = self.key, self.runs[0].scope
        checked = key.check.table if key.check and key.check.corrects else None
        counted = True if scope is None else ids["doc"].is_in(list(scope)).to_numpy()
        grade = looked_up(self.judged, pl.col("grade"), UNJUDGED)
        return Pairs(
            ids,
            query=ids.select(self._query_number.cast(pl.Int64)).to_series().to_numpy(),
            grade=grade,
            unjudged=counted & (grade == UNJUDGED) & (looked_up(checked, pl.lit(1), 0) == 0),
            drawn=counted & (grade != UNJUDGED) & (looked_up(key.drawable, pl.col("drawn"), 0) > 0),
            stratum=looked_up(key.drawable, pl.col("stratum"), -1),
        )


def _distinct(rows: pl.DataFrame, seed: int = 0) -> tuple[pl.DataFrame, pl.Series]:
    """The distinct pairs, and each row's place among them, by a join on their hashes."""
    hashes = rows.hash_rows(seed).alias("hash")
    firsts = hashes.arg_unique()
    numbered = hashes[firsts].to_frame().with_row_index("pair")
    ids = rows[firsts]
    pair = hashes.to_frame().join(numbered, "hash", maintain_order="left")["pair"]
    # In pieces, since a copy of all the ids would cost more in fresh memory than the rest.
    pieces = (slice(at, at + BATCH_ROWS) for at in range(0, len(rows), BATCH_ROWS))
    is_exact = all(ids[pair[piece]].equals(rows[piece]) for piece in pieces)
    return (ids, pair) if is_exact else _distinct(rows, seed + 1)
