"""The pairs chosen for judging: a pool of systems' top results, a sample of the corpus, or both."""

from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from itertools import count

import polars as pl

from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.key import Contributor, Key, Lineage
from harness.data.datasets.base import Dataset
from harness.data.keys.candidates import DRAWN, PAIR, POOLED, candidates_of, keeping, pairs_of
from harness.data.keys.families import with_families
from harness.data.keys.final_grades import PairId, key_of
from harness.data.keys.judgment_log import Entry
from harness.judging.contribution import Contribution
from harness.stats.sampling import LAST_RANKS, draw


@frozen(eq=False)
class Selection:
    candidates: pl.DataFrame = field(default_factory=candidates_of)
    lineage: Lineage = field(default_factory=Lineage)
    """Where the candidates came from. Who judged them is added when the key is made."""
    sample: dict[str, int] | None = None
    """A sample's budget and seed."""

    @property
    def pairs(self) -> pl.DataFrame:
        return pairs_of(self.candidates)

    def key(self, verdicts: Mapping[PairId, Entry], drop_empty: bool) -> Key:
        return key_of(self.candidates, self.lineage, verdicts, drop_empty)

    def with_pool(self, runs: Sequence[Contribution], depth: int) -> "Selection":
        """Add each run's top `depth`. A sample stays a sample, with more of it certain."""
        selection, tops = self, []
        for contribution in _distinct(runs):
            name = contribution.name
            top = contribution.run.top(depth).table.select(*PAIR, "rank", source=pl.lit(name))
            tops.append(top)
            if selection._came_from_another_run(name, top, depth):
                selection = selection._renamed(name)
            selection = selection._with_contributor(contribution, depth)
        candidates = candidates_of(selection.candidates, *tops).unique(
            [*PAIR, "source"], keep="first", maintain_order=True
        )
        lineage = selection.lineage
        if lineage.origin in ("unknown", "independent", "generated"):
            extends = None if self.candidates.is_empty() else lineage.origin
            lineage = replace(lineage, origin="pool", extends=extends)
        families = with_families(lineage.contributors, candidates)
        return Selection(candidates, replace(lineage, contributors=families), self.sample)

    def with_sample(
        self, runs: Sequence[Contribution], dataset: Dataset, budget: int, seed: int
    ) -> "Selection":
        """Draw anew. The pairs of an earlier draw stay only if `keeping` is asked for them."""
        runs = _distinct(runs)
        queries = sorted(dataset.query_texts())
        for contribution in runs:
            if set(queries).isdisjoint(contribution.run.queries):
                raise HarnessError(
                    f"{contribution.name} has none of the queries of {dataset.label}"
                )
        ids = (document.id for document in dataset.documents())
        drawn = draw(fused_ranks(runs), queries, ids, budget, seed).rename({"stratum": "source"})
        if set(drawn["source"].unique()) <= {"tail"}:
            raise HarnessError(f"the runs hold none of the documents of {dataset.label}")
        pooled = self._pooled_systems()
        contributors = {c.name: c for c in self.lineage.contributors if c.name in pooled}
        for contribution in runs:
            depth = contribution.run.top(LAST_RANKS[-1]).table.select(pl.max("rank")).item()
            stratifier = Contributor(contribution.name, depth, parts=contribution.parts)
            contributors.setdefault(contribution.name, stratifier)
        return Selection(
            candidates_of(self.candidates.filter(~DRAWN), drawn),
            Lineage("sample", tuple(contributors.values())),
            {"budget": budget, "seed": seed},
        )

    def within(self, dataset: Dataset) -> "Selection":
        """Note the queries with no candidate, and a pool so deep that it is the whole corpus."""
        pairs, lineage = self.pairs, self.lineage
        try:
            unanswered = sorted(set(dataset.query_texts()) - set(pairs["query"].unique()))
        except HarnessError:
            # Run files judged by a key file need no queries.
            return self
        uniform = pairs.height == pairs["query"].n_unique() * pairs["doc"].n_unique()
        could_be_all = uniform and lineage.origin == "pool" and dataset.documents_at_hand()
        if could_be_all and dataset.ids <= set(pairs["doc"]):
            lineage = replace(lineage, origin="independent", extends=None)
        return replace(self, lineage=replace(lineage, dropped_queries=tuple(unanswered)))

    def keeping(self, pairs: pl.DataFrame, source: str) -> "Selection":
        """Add those of these pairs that are not candidates already."""
        return replace(self, candidates=keeping(self.candidates, pairs, source))

    def _with_contributor(self, contribution: Contribution, depth: int) -> "Selection":
        name, contributors = contribution.name, {c.name: c for c in self.lineage.contributors}
        earlier = contributors.get(name)
        if earlier and (self.lineage.origin != "sample" or name in self._pooled_systems()):
            depth = max(depth, earlier.depth)
        parts = contribution.parts or (earlier.parts if earlier else ())
        contributors[name] = Contributor(name, depth, parts=parts)
        lineage = replace(self.lineage, contributors=tuple(contributors.values()))
        return replace(self, lineage=lineage)

    def _pooled_systems(self) -> set[str]:
        return set(self.candidates.filter(POOLED)["source"].unique())

    def _came_from_another_run(self, name: str, rows: pl.DataFrame, depth: int) -> bool:
        stored = self.candidates.filter(pl.col("source") == name, pl.col("rank") <= depth)
        return not stored.join(rows, on=PAIR, how="anti").is_empty()

    def _renamed(self, name: str) -> "Selection":
        """Rename a system that has changed since it was pooled, so that it keeps its credit."""
        taken = {c.name for c in self.lineage.contributors}
        new = next(n for i in count(1) if (n := f"{name} (earlier {i})") not in taken)
        contributors = (
            replace(c, name=new) if c.name == name else c for c in self.lineage.contributors
        )
        return replace(
            self,
            candidates=self.candidates.with_columns(pl.col("source").replace(name, new)),
            lineage=replace(self.lineage, contributors=tuple(contributors)),
        )


def fused_ranks(runs: Sequence[Contribution]) -> pl.DataFrame:
    """Query, doc and rank, by the best rank that any run gives: no run's top can fall far."""
    hits = pl.concat(c.run.top(LAST_RANKS[-1]).table.select(*PAIR, "rank") for c in runs)
    rank = pl.col("rank")
    best = hits.group_by(PAIR).agg(best=rank.min(), votes=pl.len(), total=rank.sum())
    order = best.sort("best", "votes", "total", "doc", descending=[False, True, False, False])
    return order.select(*PAIR, rank=pl.int_range(1, pl.len() + 1).over("query"))


def _distinct(runs: Sequence[Contribution]) -> list[Contribution]:
    by_name: dict[str, Contribution] = {}
    for contribution in runs:
        first = by_name.setdefault(contribution.name, contribution)
        if first is not contribution and not first.run.table.equals(contribution.run.table):
            raise HarnessError(f"two different runs are named '{first.name}'; rename one of them")
    return list(by_name.values())
