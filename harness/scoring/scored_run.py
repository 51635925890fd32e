"""What a check looks at."""

from collections.abc import Callable, Collection, Mapping, Set
from contextlib import suppress
from copy import copy
from dataclasses import field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
import polars as pl

from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.query import Query
from harness.core.run import Run
from harness.data.datasets.base import Dataset
from harness.scoring.corrected_sums import can_correct, corrected_sum
from harness.scoring.corrections import Correction, can_correct_mean, corrected_mean
from harness.scoring.graded_rankings import Grading, tallies
from harness.scoring.matching import judged_hits, spelled_as_judged, without_excluded
from harness.scoring.measures import Measure, parse_measure
from harness.scoring.measures.base import Weights
from harness.scoring.query_fields import Slice, Weighting
from harness.scoring.sampled import estimate
from harness.scoring.scorer import score
from harness.scoring.scores import QueryCounts, Score, Scores, mean_score
from harness.stats.repeats import Repeated


@frozen(eq=False)
class ScoredRun:
    """One system's run, with the key and the measures that it is scored by."""

    system: str
    run: Run = field(repr=False)
    key: Key = field(repr=False)
    measures: tuple[Measure, ...]
    relevance_level: int = 1
    scope: Set[str] | None = field(default=None, repr=False)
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
    key_flags: Mapping[str, str] = field(default_factory=dict)
    run_flags: Mapping[str, str] = field(default_factory=dict)
    """With `key_flags`, what a remedy's command needs to read those two files as they were read."""
    was_asked: bool = False
    """Whether harness put the dataset's queries to the system. A file does not say what was."""
    read_again: Callable[[], Run] | None = field(default=None, repr=False)
    """Given for a run that need not stay in memory once it is assessed."""
    weighting: Weighting | None = None
    slices: Mapping[Slice, Collection[str]] = field(default_factory=dict, repr=False)
    """The queries of each slice, in the key or not."""
    given_queries: Mapping[str, Query] = field(default_factory=dict, repr=False)
    """Those of a queries file, for a loose run."""
    repeats: tuple[Run, ...] = field(default=(), repr=False)
    """A random system's further runs. `scores` are the first run's, and `mean_scores` all."""

    def __post_init__(self) -> None:
        """Checks and the usual measures see documents, and the run keeps its passages beside."""
        if isinstance(self.run, RunOnDisk) and not self.key.passages:
            return
        run = spelled_as_judged(self.run, self.key) if self.run.passages is None else self.run
        if run.passages is None and (self.key.passages or run.names_passages):
            dataset = self.dataset if self.key.passages else None
            bodies = dataset.bodies if dataset and dataset.documents_at_hand() else None
            run = run.by_document(bodies)
        if (run := without_excluded(run, self.key)) is not self.run:
            vars(self).update(run=run, read_again=None)

    def on_queries(self, queries: Collection[str]) -> "ScoredRun":
        run, *repeats = (each.run.on_queries(queries) for each in self.each_run)
        return replace(self, run=run, repeats=tuple(repeats), key=self.key.on_queries(queries))

    @property
    def each_run(self) -> tuple["ScoredRun", ...]:
        """Each run of a random system by itself."""
        return self._apart if self.repeats else (self,)

    @cached_property
    def _apart(self) -> tuple["ScoredRun", ...]:
        return tuple(replace(self, run=run, repeats=()) for run in (self.run, *self.repeats))

    def repeated(self, name: str) -> Repeated:
        """A figure over the runs of a random system."""
        scores = [each.scores.by_measure[name] for each in self.each_run]
        figures, by_query = [score.value for score in scores], scores[0].per_query
        if not (by_query and parse_measure(name).is_mean):
            return Repeated(figures)
        values = np.array([[(score.per_query or {})[q] for q in by_query] for score in scores])
        weights = np.array([self.weights[query] for query in by_query]) if self.weights else None
        return replace(Repeated.of_mean(values, weights), figures=figures)

    @cached_property
    def mean_scores(self) -> Mapping[str, Score]:
        """The scores that figures are made from: for a random system, the mean of its runs'."""
        if not self.repeats:
            return self.scores.by_measure
        each = [scored.scores.by_measure for scored in self.each_run]
        return {
            m.name: mean_score([s[m.name] for s in each], self.repeated(m.name), m.highest)
            for m in self.measures
            if all(m.name in scores for scores in each)
        }

    def knowing(self, hits: pl.DataFrame | None, uncorrected: Scores | None = None) -> "ScoredRun":
        """Itself, spared the work of those of these that are given."""
        known = {"hits": hits, "uncorrected": uncorrected}
        vars(self).update((name, value) for name, value in known.items() if value is not None)
        return self

    def scored_by(self, measures: tuple[Measure, ...]) -> "ScoredRun":
        return replace(self, measures=measures).knowing(self.hits)

    def let_go(self) -> "ScoredRun":
        """The same scores, with a run that is read again if a report looks into it."""
        if self.read_again is None:
            return self
        kept = copy(self)
        vars(kept).update(run=RunOnDisk(self.read_again))
        vars(kept).pop("hits", None)
        return kept

    @property
    def query_texts(self) -> dict[str, str]:
        return {query.id: query.text for query in self.given_queries.values()}

    def queries(self) -> Mapping[str, Query]:
        """The queries with their texts and fields. It is an error if nothing gives them."""
        if not (self.given_queries or self.dataset):
            raise HarnessError("that needs the queries' fields; give them with --queries FILE")
        return self.given_queries or (self.dataset.queries() if self.dataset else {})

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
        emptied = self.key.passages.emptied if self.key.passages else set()
        ran = len(emptied & self.run.all_queries) if emptied else 0
        return replace(
            counts,
            missing_from_run=counts.missing_from_run - unasked,
            not_in_key=counts.not_in_key - ran,
            not_asked=unasked,
            passages_lost=len(emptied),
        )

    @cached_property
    def weights(self) -> Weights:
        """A weight for each query of the key."""
        if self.weighting is None:
            return None
        weights = {query: self.weighting.by_query.get(query, 0.0) for query in self.key.queries}
        if not any(weights.values()):
            raise HarnessError(f"cannot weight by '{self.weighting.field}': every weight is 0")
        return weights

    @cached_property
    def uncorrected(self) -> Scores:
        """The scores by the key's grades as they stand."""
        scoring = self.run, self.key, self.measures, self.relevance_level, self.scope
        if self.key.sample is not None:
            return estimate(*scoring, self.weights)
        return score(*scoring, self.hits, self.weights)

    @cached_property
    def scores(self) -> Scores:
        plain = self.uncorrected.by_measure
        sums = {name: s.applied_to(plain[name], self.weights) for name, s in self.corrected.items()}
        return replace(self.uncorrected, by_measure={**plain, **sums})

    @cached_property
    def corrected(self) -> dict[str, Correction]:
        """By measure, the figures that a check on a model has corrected."""
        found: dict[str, Correction] = {}
        for measure in self.measures if (check := self.key.check) and check.corrects else ():
            values = self.uncorrected.by_measure[measure.name].per_query or {}
            setting = values, self.relevance_level, self.scope
            if check and check.by_pairs and can_correct(measure):
                found[measure.name] = corrected_sum(self.run, self.key, measure, *setting)
            elif check and check.by_queries and can_correct_mean(measure):
                found[measure.name] = corrected_mean(self.run, self.key, measure, *setting)
        return found

    def mean(self, measure: Measure, values: Mapping[str, float]) -> float:
        """The figure for some queries' values."""
        if total := self.corrected.get(measure.name):
            return total.mean(values, self.weights).value
        return measure.mean(values, self.weights)

    @cached_property
    def slice_counts(self) -> dict[Slice, QueryCounts]:
        """The query counts of each slice that has a query of the key."""
        judged, ran, unasked = set(self.key.queries), self.run.all_queries, set(self.unasked)
        answerable = tallies(self.key, Grading(self.relevance_level)).keys()
        return {
            slice_: QueryCounts(
                scored=len(own),
                missing_from_run=len(own - ran - unasked),
                not_in_key=len(ran.intersection(queries) - own),
                without_relevant=len(own - answerable),
                not_asked=len(own & unasked),
            )
            for slice_, queries in self.slices.items()
            if (own := judged.intersection(queries))
        }

    @cached_property
    def slice_scores(self) -> dict[Slice, Mapping[str, Score]]:
        """Each slice scored by itself, for figures that are not a mean over queries."""
        scores: dict[Slice, Mapping[str, Score]] = {slice_: {} for slice_ in self.slices}
        for slice_, queries in self.slices.items():
            with suppress(HarnessError):
                scores[slice_] = self.on_queries(queries).mean_scores
        return scores


class RunOnDisk(Run):
    """A run of documents that is read when it is looked into, and not kept."""

    def __init__(self, read: Callable[[], Run]) -> None:
        vars(self).update(read=read)

    read: Callable[[], Run]
    names_passages = False

    def __getattribute__(self, name: str) -> Any:
        is_field = name in Run.__dataclass_fields__ and name != "passages"
        return getattr(_read(self.read), name) if is_field else super().__getattribute__(name)


@lru_cache(maxsize=2)
def _read(read: Callable[[], Run]) -> Run:
    return read()
