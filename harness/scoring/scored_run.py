"""What a check looks at."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

import polars as pl

from harness.core.key import Key
from harness.core.run import Run
from harness.datasets.base import Dataset
from harness.scoring.estimates import estimate
from harness.scoring.measures import Measure
from harness.scoring.scorer import judged_hits, score
from harness.scoring.scores import QueryCounts, Scores


@dataclass(frozen=True, eq=False)
class ScoredRun:
    """One system's run, with the key and the measures that it is scored by."""

    system: str
    run: Run = field(repr=False)
    key: Key = field(repr=False)
    measures: tuple[Measure, ...]
    relevance_level: int = 1
    scope: Collection[str] | None = field(default=None, repr=False)
    """The documents whose slots count; None for all."""
    dataset: Dataset | None = None
    parts: tuple[str, ...] = ()
    """The names of the systems that it fuses or reranks, at any remove."""
    components: tuple[str, ...] = ()
    """The models and functions in it and in its parts."""
    argument: str = ""
    """The config or run file, as a remedy's command would name it."""
    dataset_argument: str = ""
    """The `--dataset` that the config was given, if any."""
    key_argument: str = ""
    """The key's file or ir_datasets id; empty for a dataset's own key."""
    was_asked: bool = False
    """Whether harness put the dataset's queries to the system. A file does not say what was."""
    read_again: Callable[[], Run] | None = field(default=None, repr=False)
    """Given for a run that need not stay in memory once it is assessed."""

    def on_queries(self, queries: Collection[str]) -> "ScoredRun":
        run = self.run.with_hits(self.run.table.filter(pl.col("query").is_in(list(queries))))
        return replace(self, run=run, key=self.key.on_queries(queries))

    def let_go(self) -> "ScoredRun":
        """The same, with a run that is read again if a report looks into it."""
        return replace(self, run=_RunOnDisk(self.run, self.read_again)) if self.read_again else self

    @cached_property
    def hits(self) -> pl.DataFrame:
        """The run's judged documents: query, doc, rank and grade."""
        return judged_hits(self.run, self.key)

    @cached_property
    def unasked(self) -> list[str]:
        """The key's queries that the system was never asked."""
        unanswered = set(self.key.queries).difference(self.run.queries)
        if not (unanswered and self.was_asked and self.dataset):
            return []
        return sorted(unanswered - self.dataset.queries().keys())

    @property
    def counts(self) -> QueryCounts:
        counts, unasked = self.scores.counts, len(self.unasked)
        return replace(
            counts, missing_from_run=counts.missing_from_run - unasked, not_asked=unasked
        )

    @cached_property
    def scores(self) -> Scores:
        if self.key.sample is not None:
            return estimate(self.run, self.key, self.measures, self.relevance_level, self.scope)
        return score(self.run, self.key, self.measures, self.relevance_level, self.scope, self.hits)


class _RunOnDisk(Run):
    def __init__(self, run: Run, read: Callable[[], Run]) -> None:
        vars(self).update(
            read=read, rank_conflicts=run.rank_conflicts, stated_ranks=run.stated_ranks
        )

    read: Callable[[], Run]

    @property
    def table(self) -> pl.DataFrame:
        return _read(self.read).table


@lru_cache(maxsize=2)
def _read(read: Callable[[], Run]) -> Run:
    return read()
