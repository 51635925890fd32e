"""Scores a run that never happened, on the key that the config would have built for it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl

from harness.core.frozen import frozen
from harness.core.key import Assessor, Key
from harness.core.passages import PASSAGE_ID
from harness.core.run import Run
from harness.data.datasets.base import Dataset
from harness.judging.contribution import Contribution
from harness.judging.judges.base import Judge, Pair
from harness.judging.key_source import Recipe
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import Score


def scores_of(like: ScoredRun, run: Run, key: Key) -> Mapping[str, Score]:
    """The scores of another run on another key. A run with none of its queries scores zero."""
    if set(run.queries).isdisjoint(key.queries):
        nothing = Score(0.0, dict.fromkeys(key.queries, 0.0))
        return {measure.name: nothing for measure in like.measures}
    return replace(like, run=run, key=key).scores.by_measure


@frozen(eq=False)
class ProbeScorer:
    scored: ScoredRun
    dataset: Dataset
    recipe: Recipe | None = None
    contributions: Sequence[Contribution] = ()
    ask_models: bool = False

    @cached_property
    def run(self) -> Run:
        """The run as the system returned it, with its passages if it has any."""
        return self.scored.run.as_returned()

    @cached_property
    def relevant(self) -> pl.DataFrame:
        """The relevant pairs. On a key of passages, the returned ones that overlap an answer."""
        key, hits = self.scored.key, self.scored.run.passages
        counts = pl.col("grade") >= self.scored.relevance_level
        if key.passages is None or hits is None:
            return key.table.filter(counts)["query", "doc"]
        pairs = hits.join(key.passages.table.filter(counts), on=["query", "doc"], suffix="_key")
        overlap = pl.col("start") < pl.col("end_key"), pl.col("start_key") < pl.col("end")
        return pairs.filter(overlap).select("query", doc=PASSAGE_ID).unique()

    @cached_property
    def documents(self) -> list[str]:
        """The corpus's ids, or without a corpus those that the run and the key name."""
        if self.scored.run.passages is not None:
            return self.run.table["doc"].unique().sort().to_list()
        if self.dataset.documents_at_hand() and self.dataset.ids:
            return sorted(self.dataset.ids)
        named = pl.concat([self.scored.run.table["doc"], self.scored.key.table["doc"]])
        return named.unique().sort().to_list()

    @property
    def rebuilds(self) -> bool:
        """Whether the key follows the run. A sample's estimates hold for any run as they are."""
        pooled = self.recipe is not None and self.recipe.pool is not None
        return pooled and any(map(self._is_own, self.contributions))

    def may_ask(self, judge: Judge | None) -> bool:
        """Whether this judge may grade for a probe. A model costs money, so the user must agree."""
        return judge is not None and (self.ask_models or judge.assessor.kind != "model")

    def key_for(self, run: Run) -> Key:
        """The key that this run would have led to. Queries with nothing relevant stay in it."""
        if not (self.recipe and self.rebuilds):
            return self.scored.key
        runs = [replace(c, run=run) if self._is_own(c) else c for c in self.contributions]
        judge = self.recipe.judge if self.may_ask(self.recipe.judge) else self._stored_grades
        recipe = self.recipe.model_copy(update={"judge": judge, "drop_empty": False})
        return recipe.load(self.dataset, runs, None)

    def figure_on(self, queries: Sequence[str], measure: Measure, score: Score) -> float:
        """The mean over these queries, with zero for any that the score lacks."""
        if score.per_query is None:
            return score.value
        values = {query: score.per_query.get(query, 0.0) for query in queries}
        return measure.mean(values, self.scored.weights)

    def _is_own(self, contribution: Contribution) -> bool:
        return contribution.run.table.equals(self.scored.run.table)

    @cached_property
    def _stored_grades(self) -> Judge:
        key = self.scored.key
        grades = {(query, doc): grade for query, doc, grade in key.table.iter_rows()}
        return StoredGrades.model_construct(type="stored", grades=grades, digest=key.digest)


class StoredGrades(Judge):
    """Stands in for a person or a model: a pair that they never saw is not relevant."""

    grades: dict[tuple[str, str], int]
    digest: str

    @property
    def assessor(self) -> Assessor:
        return Assessor("key", "stored grades")

    def edition(self) -> str:
        return self.digest

    def grade(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, int]]:
        return ((pair, self.grades.get((pair.query_id, pair.document.id), 0)) for pair in pairs)
