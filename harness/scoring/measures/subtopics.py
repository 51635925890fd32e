"""Measures of diversity: how well a ranking covers a query's subtopics. ndeval computes them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import field
from functools import lru_cache
from threading import Lock
from typing import Any, ClassVar

import polars as pl

from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.subtopics import UNKNOWN, SubtopicKey
from harness.core.words import count
from harness.scoring.judged_run import JudgedRun, Needs
from harness.scoring.measures.base import Measure, Reader, flag, whole

DEEPEST = 20
"""ndeval reads no further."""
_NDEVAL = Lock()
"""ndeval keeps alpha in a global variable."""


def _alpha(text: str) -> float:
    if not re.fullmatch(r"0|0?\.[0-9]{1,4}|1(\.0+)?", text):
        raise ValueError("a number from 0 to 1, as in alpha_nDCG(alpha=0.3)@10")
    return float(text)


@frozen
class SubtopicMeasure(Measure):
    parameters: ClassVar[Mapping[str, Reader]] = {
        "alpha": _alpha,
        "rel": whole,
        "judged_only": flag,
    }
    takes_cutoff = "required"
    in_ndeval: ClassVar[str]
    shallowest: ClassVar[int] = 1

    alpha: float = field(default=0.5, kw_only=True)
    """How much of its worth a document loses each time that its subtopic was already covered."""

    def __post_init__(self) -> None:
        if self.cutoff and not self.shallowest <= self.cutoff <= DEEPEST:
            raise ValueError(f"ndeval takes a cutoff from {self.shallowest} to {DEEPEST}")

    def per_query(self, judged: JudgedRun) -> Mapping[str, float]:
        import pyndeval

        if not isinstance(judged.key, SubtopicKey):
            raise HarnessError(
                f"{self.name} needs a key of subtopics, with lines such as "
                "'query subtopic doc grade'; this one names none"
            )
        name = f"{self.in_ndeval}@{self.cutoff}"
        judgments = _relevant(judged.key, self.lowest_grade(judged.relevance_level))
        with _NDEVAL:
            found = pyndeval.ndeval(judgments, self._top(judged), [name], self.alpha)
        return {
            query: found[query][name] if query in found else 0.0 for query in judged.key.queries
        }

    def _top(self, judged: JudgedRun) -> list[tuple[str, str, int]]:
        """Query, doc and score, with a stand-in for each result that the key lacks."""
        hits = judged.hits.filter(pl.col("rank") <= self.cutoff, pl.col("grade") > 0)
        if judged.scope is not None:
            slots = judged.run.top(DEEPEST).table.filter(pl.col("doc").is_in(list(judged.scope)))
            slots = slots.select("query", "rank", slot=pl.col("rank").rank("ordinal").over("query"))
            hits = hits.join(slots, on=["query", "rank"]).with_columns(rank="slot")
        by_rank: dict[str, dict[int, str]] = defaultdict(dict)
        for query, doc, rank in hits["query", "doc", "rank"].iter_rows():
            by_rank[query][rank] = doc
        return [
            (query, docs.get(rank, f"\n{rank}"), -rank)
            for query, docs in by_rank.items()
            for rank in range(1, max(docs) + 1)
        ]


def reads_subtopics(measures: Iterable[Measure]) -> bool:
    return any(isinstance(measure, SubtopicMeasure) for measure in measures)


@lru_cache(maxsize=4)
def _relevant(key: SubtopicKey, lowest: int) -> list[tuple[Any, ...]]:
    """Query, subtopic, doc and 1, for each relevant judgment.

    A pair whose grade was imputed takes the subtopics of a relevant document of its query, in turn.
    """
    pair, counts = ["query", "doc"], pl.col("grade") >= lowest
    pairs = key.table.filter(counts).select(pair).sort(pair)
    stated = key.subtopics.filter(counts).join(pairs, on=pair, how="semi")
    if unknown := stated.filter(subtopic=UNKNOWN).height:
        raise HarnessError(
            f"the key names no subtopic for {count(unknown, 'relevant document')}; "
            f"write it in place of '{UNKNOWN}' in the key's file"
        )
    judged = pairs.join(stated, on=pair, how="semi", maintain_order="left")
    like = pl.col("like").list.get(pl.int_range(pl.len()).over("query") % pl.col("like").list.len())
    imputed = (
        pairs.join(stated, on=pair, how="anti", maintain_order="left")
        .join(judged.group_by("query").agg(like="doc"), on="query", maintain_order="left")
        .with_columns(like)
        .join(stated.rename({"doc": "like"}), on=["query", "like"])
    )
    rows = pl.concat(part.select(*pair, "subtopic") for part in (stated, imputed))
    # ndeval sizes a query's arrays by its highest subtopic, so each query numbers its own.
    number = pl.col("subtopic").rank("dense").over("query")
    return rows.select("query", number, "doc", 1).sort("query", "subtopic", "doc").rows()


class AlphaNDCG(SubtopicMeasure):
    family = "alpha_nDCG"
    aliases = ("α-nDCG",)  # noqa: RUF001
    definition = "DCG with a subtopic's gain times 1 - alpha on each repeat, over the ideal's"
    in_plain_words = "How early {top} covers each meaning of the query; 1 is perfect."
    in_ndeval = "alpha-nDCG"
    needs: ClassVar[Needs] = "ideal"


class IntentAwareERR(SubtopicMeasure):
    family = "ERR_IA"
    definition = "ERR averaged over subtopics, over that of a ranking relevant to all of them"
    in_plain_words = "How soon a reader finds an answer in {top}, whichever meaning they had."
    in_ndeval = "ERR-IA"
    needs: ClassVar[Needs] = "ideal"
    shallowest = 2
    """At rank 1, ndeval leaves the figure without its divisor."""


class SubtopicRecall(SubtopicMeasure):
    family = "StRecall"
    aliases = ("strec", "SubtopicRecall", "S-recall")
    parameters: ClassVar[Mapping[str, Reader]] = {"rel": whole, "judged_only": flag}
    definition = "subtopics with a relevant document in the top k, over those with one in the key"
    in_plain_words = "The share of the query's meanings that {top} covers."
    in_ndeval = "strec"
    sees_order = False
