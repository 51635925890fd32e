"""The relevant documents that a system missed, each with one cause, as far as that may be shown."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
import polars as pl

from harness.assess import texts
from harness.assess.checks.judged import corpus_ids
from harness.assess.curves import further_figures
from harness.assess.result import Result
from harness.core.arrays import Integers
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.passages import PASSAGE_ID
from harness.core.words import listed
from harness.formats.query_groups import query_run_lengths
from harness.judging.terms import marked, query_terms
from harness.scoring.coverage import hits_read
from harness.scoring.measures import Measure
from harness.scoring.measures.sets import Recall
from harness.scoring.measures.spans import SpanMeasure
from harness.scoring.scored_run import ScoredRun

Cause = Literal["not-in-corpus", "not-retrieved", "below-cutoff", "demoted"]
OVERLAPPING = (pl.col("start") < pl.col("end_right")) & (pl.col("start_right") < pl.col("end"))
"""Whether the two passages of a join share a character."""
_UNRANKED = np.iinfo(np.uint32).max


class Miss(NamedTuple):
    """A relevant document below the cutoff, or a relevant passage of which nothing is read."""

    doc: str
    grade: int
    cause: Cause
    rank: int | None = None
    """Its place in the system's own run."""
    demoted_by: str | None = None
    stage: str | None = None
    """The earlier stage that ranked it best, where that tells something."""
    stage_rank: int | None = None
    shares_no_word: bool = False
    """With the query. Only told of what no stage retrieved."""


Misses = Mapping[str, Sequence[Miss]]
"""By query, the best ranked first."""


def recall_like(measure: Measure, cutoff: int, scored: ScoredRun) -> Measure:
    """The measure that says what a miss is: one of passages, or else recall at the same level."""
    if measure.reads_passages:
        return measure
    level = measure.lowest_grade(scored.relevance_level)
    return Recall(cutoff, rel=level if level not in (0, scored.relevance_level) else None)


def why_no_misses(result: Result, results: Sequence[Result], recall: Measure) -> str:
    """Why a row's misses may not be shown beside `results`, as the end of a sentence; or empty."""
    if not _shows_as_much(result, recall):
        figures = further_figures(result, [recall])
        if figures is None or figures[recall.name].status == "withheld":
            return "recall is withheld on this key"
    if own := [measure.name for measure in withheld(result)]:
        return f"they would give away the withheld {listed(own)}"
    # One system's misses count the key's relevant documents, and so give away another's recall.
    if others := [row.system for row in results if withheld(row) and _same_key(result, row)]:
        return f"they would give away a withheld figure of {listed(others)}"
    return ""


def _shows_as_much(result: Result, recall: Measure) -> bool:
    """Whether the checks have passed a figure that asks as much of the key as recall does."""
    if not (scored := result.scored) or scored.key.sample is not None or withheld(result):
        return False
    asked = {_needs(m, scored) for m in scored.measures if m.name in result.figures}
    return _needs(recall, scored) in asked


def _needs(measure: Measure, scored: ScoredRun) -> tuple[str, int, bool]:
    return measure.needs, measure.lowest_grade(scored.relevance_level), measure.reads_passages


def withheld(result: Result) -> list[Measure]:
    measures = result.scored.measures if result.scored else ()
    names = [name for name, figure in result.figures.items() if figure.status == "withheld"]
    return [measure for measure in measures if names and measure.name in names]


def find_misses(
    result: Result, recall: Measure, queries: Collection[str], most: int | None = None
) -> tuple[Misses, Mapping[str, int]]:
    """The first `most` that `recall` lacks on each query, and how many it lacks in all.

    Ask `why_no_misses` first.
    """
    scored = result.scored
    assert scored
    scope = None if scored.scope is None else frozenset(scored.scope)
    level = recall.lowest_grade(scored.relevance_level)
    relevant = _items(scored.key, level, recall.reads_passages, scope, frozenset(queries))
    own, corpus = _Stage.of(result, recall, relevant), corpus_ids(scored)
    lacking = np.flatnonzero(own.read == _UNRANKED)
    lacking = lacking[np.lexsort((own.ranks[lacking], relevant.query[lacking]))]
    ends = relevant.query[lacking].searchsorted(np.arange(len(relevant.queries) + 1)).tolist()

    def traced(number: int) -> Miss:
        item, doc, grade = relevant.items[number]
        cause: Cause = "not-in-corpus" if corpus and doc not in corpus else "not-retrieved"
        return own.traced(number, item, grade, cause)

    by_query = {
        query: lacking[start:end]
        for query, (start, end) in zip(relevant.queries, pairwise(ends), strict=True)
        if start < end
    }
    found = {query: [*map(traced, each[:most].tolist())] for query, each in by_query.items()}
    return found, {query: len(each) for query, each in by_query.items()}


def with_words_checked(results: Sequence[Result], found: Sequence[Misses]) -> list[Misses]:
    """The misses of several systems with `shares_no_word` set, in one pass over the corpus."""
    if not (asked := any(found) and texts.query_texts(results)):
        return list(found)
    pairs = ((query, miss) for misses in found for query in misses for miss in misses[query])
    unseen = {(query, miss.doc) for query, miss in pairs if miss.cause == "not-retrieved"}
    documents = texts.documents(results, {doc for query, doc in unseen if query in asked})
    apart = {
        (query, doc)
        for query, doc in unseen
        if query in asked and doc in documents
        if len(marked(documents[doc].text, query_terms(asked[query]))) == 1
    }

    def checked(query: str, miss: Miss) -> Miss:
        told = miss.cause == "not-retrieved" and (query, miss.doc) in apart
        return miss._replace(shares_no_word=True) if told else miss

    return [{q: [checked(q, miss) for miss in misses[q]] for q in misses} for misses in found]


def relevant_to(measure: Measure, scored: ScoredRun) -> pl.DataFrame:
    """What can count for the measure: query, item, doc and grade; for passages, start and end."""
    level = measure.lowest_grade(scored.relevance_level)
    return _relevant(scored.key, level, measure.reads_passages, scored.scope)


def _relevant(key: Key, level: int, passages: bool, scope: Collection[str] | None) -> pl.DataFrame:
    rows = key.table.with_columns(item="doc")
    if passages and key.passages:
        # A passage that stands in several places goes by the first of them.
        first = pl.when(pl.col("group") > 0).then(pl.first("item").over("query", "group"))
        rows = key.passages.table.with_columns(item=PASSAGE_ID)
        rows = rows.with_columns(item=first.otherwise("item"))
    rows = rows.filter(pl.col("grade") >= level)
    return rows if scope is None else rows.filter(pl.col("doc").is_in(list(scope)))


class _Items(NamedTuple):
    """The relevant documents or passages, numbered by query and then from the best grade down."""

    places: pl.DataFrame
    """As from `relevant_to`, with each item's `number`."""
    items: Sequence[tuple[str, str, int]]
    """Each one's id, document and grade."""
    query: Integers
    """Each one's place in `queries`."""
    queries: Sequence[str]

    def best_ranks(self, found: pl.DataFrame) -> Integers:
        ranks = np.full(len(self.items), _UNRANKED)
        np.minimum.at(ranks, found["number"].to_numpy(), found["rank"].to_numpy().astype(np.int64))
        return ranks


@lru_cache(maxsize=4)
def _items(
    key: Key, level: int, passages: bool, scope: frozenset[str] | None, queries: frozenset[str]
) -> _Items:
    places = _relevant(key, level, passages, scope).filter(pl.col("query").is_in(list(queries)))
    items = places.unique(["query", "item"], keep="first")
    items = items.sort("query", -pl.col("grade"), "item").with_row_index("number")
    names, lengths = query_run_lengths(items["query"])
    places = places.join(items["query", "item", "number"], ["query", "item"])
    rows = items["item", "doc", "grade"].rows()
    return _Items(places, rows, np.arange(len(names)).repeat(lengths), names)


@frozen
class _Stage:
    """Where one stage of a pipeline ranks each relevant item."""

    name: str
    ranks: Integers
    read: Integers
    """The ranks that are within the cutoff."""
    inputs: Sequence["_Stage"]

    @classmethod
    def of(cls, row: Result, recall: Measure, relevant: _Items) -> "_Stage":
        assert row.scored
        run, places = row.scored.run, relevant.places
        inputs = [cls.of(earlier, recall, relevant) for earlier in row.inputs if earlier.scored]
        if isinstance(recall, SpanMeasure) and run.passages is not None:
            hits = run.passages, hits_read(run.passages, recall.cutoff, recall.chars)
            each = (places.join(h, ["query", "doc"]).filter(OVERLAPPING) for h in hits)
            ranks, read = map(relevant.best_ranks, each)
        else:
            ranks = relevant.best_ranks(places.join(run.table, ["query", "doc"]))
            read = np.where(ranks <= (recall.cutoff or 0), ranks, _UNRANKED)
        return cls(row.system, ranks, read, inputs)

    def stages(self) -> Iterator["_Stage"]:
        """This stage and all that it is built on, each before its inputs."""
        yield self
        for stage in self.inputs:
            yield from stage.stages()

    def traced(self, number: int, doc: str, grade: int, cause: Cause) -> Miss:
        """An item's miss, with the cause that the runs show, or with `cause` if none holds it."""
        rank = None if (own := self.ranks.item(number)) == _UNRANKED else own
        stages = [*self.stages()] if self.inputs else []
        for stage in stages:
            read = [(each.read.item(number), each.name) for each in stage.inputs]
            if read and (had := min(read))[0] != _UNRANKED:
                return Miss(doc, grade, "demoted", rank, stage.name, *had[::-1])
        if rank:
            return Miss(doc, grade, "below-cutoff", rank)
        ranked = [(each.ranks.item(number), each.name) for each in stages]
        if ranked and (had := min(ranked))[0] != _UNRANKED:
            return Miss(doc, grade, "below-cutoff", None, None, *had[::-1])
        return Miss(doc, grade, cause)


def _same_key(*pair: Result) -> bool:
    return len({result.scored.key.digest for result in pair if result.scored}) == 1
