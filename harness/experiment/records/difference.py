"""How two runs of one experiment differ: by floating-point noise, or in their figures."""

from functools import cached_property

import polars as pl

from harness.core.frozen import frozen
from harness.core.run import Run
from harness.core.words import count, listed
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import Score

NOISE = 1e-5
FALSE_ALARMS = 0.005
"""The share of evals in which chance alone may set a random system apart from its record."""


@frozen
class Moves:
    """How the figures of two runs differ."""

    old: ScoredRun
    new: ScoredRun

    @cached_property
    def _pairs(self) -> dict[str, tuple[Score, Score]]:
        old, new = self.old.mean_scores, self.new.mean_scores
        return {name: (old[name], new[name]) for name in old if name in new}

    @property
    def none(self) -> bool:
        """Whether the runs differ only where no measure looks, so that no query's value moved."""
        same = all(
            (a.value, a.per_query) == (b.value, b.per_query) for a, b in self._pairs.values()
        )
        return same and len(self._pairs) == len(self.old.measures)

    @property
    def within_spread(self) -> bool:
        """Whether two sets of a random system's runs differ by no more than chance explains."""
        both = [(self.old.repeated(name), self.new.repeated(name)) for name in self._pairs]
        return all(old.p_against(new) >= FALSE_ALARMS / len(both) for old, new in both)

    @property
    def largest(self) -> float:
        return max((abs(new.value - old.value) for old, new in self._pairs.values()), default=0)

    def __str__(self) -> str:
        """`P@5 moved by 0.0500 and RR by 0.0125`, which gives no withheld figure away."""
        sizes = [f"{name} by {abs(b.value - a.value):.4f}" for name, (a, b) in self._pairs.items()]
        return listed(sizes, len(sizes)).replace(" by ", " moved by ", 1)


def within_noise(stored: Run, fresh: Run) -> bool:
    """Whether scores barely moved, and documents changed places only among near ties."""
    old, new = (run.table.sort("query", "rank") for run in (stored, fresh))
    if not old["query"].equals(new["query"]):
        return False
    slots = old.with_columns(new_doc=new["doc"], new_score=new["score"])
    score, new_score = pl.col("score"), pl.col("new_score")
    if not slots.select(_near(score, new_score).all()).item():
        return False
    if not (_found_again(old, new) and _found_again(new, old)):
        return False
    if (slots["score"] != slots["new_score"]).any():
        return True
    # No score moved, so they may be mere positions or one constant: only a visible tie, in a
    # ranking that is not one tie throughout, excuses a change.
    tied = _near(score, score.shift(1)) | _near(score, score.shift(-1))
    excused = (tied.fill_null(False) & ~_near(score.first(), score.last())).over("query")
    return bool(slots.select((excused | (pl.col("doc") == pl.col("new_doc"))).all()).item())


def run_change(stored: Run, fresh: Run) -> str:
    """How many queries differ, and the documents at the first place where they do."""
    slots = stored.table.join(fresh.table, on=["query", "rank"], how="full", coalesce=True)
    changed = slots.filter(pl.col("doc").ne_missing(pl.col("doc_right")))
    what = "documents"
    if changed.is_empty():
        changed, what = slots.filter(pl.col("score") != pl.col("score_right")), "scores only"
    if changed.is_empty():
        return "the rankings are the same, but not the file's bytes"
    query, rank = changed.sort("query", "rank").select("query", "rank").row(0)
    old, new = (
        ", ".join(r.ranking(query)[rank - 1 : rank + 2]) or "nothing" for r in (stored, fresh)
    )
    first = f"the first is '{query}' at rank {rank}"
    return (
        f"{changed['query'].n_unique():,} of {count(slots['query'].n_unique(), 'query')} "
        f"differ in {what}; {first}" + (f" (was {old}; now {new})" if old != new else "")
    )


def _near(a: pl.Expr, b: pl.Expr) -> pl.Expr:
    return (a - b).abs() <= NOISE * pl.max_horizontal(a.abs(), 1.0)


def _found_again(one: pl.DataFrame, other: pl.DataFrame) -> bool:
    """Each document keeps its score in the other run, or nearly ties with its last place."""
    last = other.group_by("query").agg(last=pl.col("score").min())
    pairs = one.join(other, on=["query", "doc"], how="left").join(last, on="query")
    return bool(
        pairs.select(_near(pl.col("score"), pl.coalesce("score_right", "last")).all()).item()
    )
