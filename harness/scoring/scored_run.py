"""What a check looks at."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from harness.core.key import Key
from harness.core.run import Run
from harness.datasets.base import Dataset
from harness.scoring.estimates import estimate
from harness.scoring.measures import Measure
from harness.scoring.scorer import judged_hits, score
from harness.scoring.scores import Scores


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

    @cached_property
    def hits(self) -> pl.DataFrame:
        """The run's judged documents: query, doc, rank and grade."""
        return judged_hits(self.run, self.key)

    @cached_property
    def scores(self) -> Scores:
        if self.key.sample is not None:
            return estimate(self.run, self.key, self.measures, self.relevance_level, self.scope)
        return score(self.run, self.key, self.measures, self.relevance_level, self.scope, self.hits)
