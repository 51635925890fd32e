"""Putting pairs before a judge: a key's open pairs, or the batches that a caller chooses."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from harness.core.errors import HarnessError
from harness.core.key import Key
from harness.core.progress import say
from harness.core.words import count, listed
from harness.data.datasets.base import Dataset, Document
from harness.data.keys.final_grades import PairId
from harness.data.keys.judgment_log import Entry
from harness.data.keys.key_files import KeyFiles
from harness.judging.judges.base import Judge, Pair
from harness.judging.store import editing, record, refresh


class Batch(NamedTuple):
    pairs: Sequence[PairId]
    """Candidates of the key, in the order in which to grade them. None new ends the judging."""
    status: str
    """A line on how the work stands or, at the end, the closing sentence."""

    def new(self, handed: Iterable[PairId]) -> list[PairId]:
        """The pairs that no earlier batch had, since a judge is asked about each only once."""
        earlier = set(handed)
        return [pair for pair in dict.fromkeys(self.pairs) if pair not in earlier]


NextBatch = Callable[[frozenset[PairId]], Batch]
"""Asked at the start and after each batch. It is given the pairs so far that got no grade."""


def with_texts(ids: Collection[PairId], dataset: Dataset) -> list[Pair]:
    """Those of the pairs whose query and document the dataset has."""
    queries, documents = dataset.queries(), dataset.lookup({doc for _, doc in ids})
    known = ((queries[q], documents[d]) for q, d in ids if q in queries and d in documents)
    return [Pair(query.id, query.text, document, query.fields) for query, document in known]


def readable(ids: Collection[PairId], dataset: Dataset | None) -> list[Pair]:
    """The pairs with their texts. One whose query or document is unknown is named, and left out."""
    if not ids:
        return []
    if dataset is None:
        raise HarnessError("this key names no dataset to read from; add --dataset or --config")
    pairs = with_texts(ids, dataset)
    if lacking := set(ids) - {pair.ids for pair in pairs}:
        queries = dataset.queries()
        names = {f"document '{d}'" if q in queries else f"query '{q}'" for q, d in lacking}
        cause = f"{dataset.label} lacks {listed(sorted(names), 3)}"
        say(f"{count(len(lacking), 'pair')} cannot be judged: {cause}")
    return pairs


def unread(ids: Collection[PairId]) -> list[Pair]:
    return [Pair(query, "", Document(doc, "", {})) for query, doc in ids]


def edition_of(judge: Judge) -> str:
    return judge.edition()[:12]


def grades(judge: Judge, ids: Collection[PairId], dataset: Dataset | None) -> Iterator[Entry]:
    """The grades of a judge that `Judge.on` has made ready, as they arrive."""
    pairs = readable(ids, dataset) if judge.reads_documents else unread(ids)
    assessor, edition = judge.assessor, edition_of(judge)
    for pair, grade in judge.grade(pairs) if pairs else ():
        yield Entry(pair.query_id, pair.document.id, grade, assessor, edition)


def judge_key(path: Path, judge: Judge, dataset: Dataset | None, again: bool = False) -> Key:
    """Grade the open pairs or, `again`, every pair that this judge has not graded."""
    judge = judge.on(dataset).for_key(path)
    edition = edition_of(judge)
    # A second process waits here, and then finds nothing left to pay for.
    with KeyFiles(path).locked("judging"):
        with editing(path) as store:
            retired = tuple(e for e in store.about.retired_editions if e != edition)
            store.about = replace(store.about, retired_editions=retired)
            done = {entry[:2] for entry in store.log if entry.edition == edition}
            fresh = [pair for pair in store.gradable_pairs() if pair not in done]
            ids = fresh if again else store.open_pairs()
        judge = judge.for_sample() if store.selection.sample else judge
        return grade_into(path, judge, ids, dataset)


def judge_batches(path: Path, judge: Judge, dataset: Dataset | None, next_batch: NextBatch) -> str:
    """Grade each batch as the caller hands it over, and give back its closing sentence."""
    judge, handed, ungraded = judge.on(dataset).for_key(path), set[PairId](), set[PairId]()
    with KeyFiles(path).locked("judging"):
        try:
            while ids := (batch := next_batch(frozenset(ungraded))).new(handed):
                say(batch.status)
                handed.update(ids)
                graded = record(path, grades(judge, ids, dataset))
                ungraded |= set(ids) - {entry[:2] for entry in graded}
        finally:
            refresh(path)
    return batch.status


def grade_into(path: Path, judge: Judge, ids: Collection[PairId], dataset: Dataset | None) -> Key:
    """Grade these pairs into the key, which keeps what was graded even if the judge fails."""
    try:
        if ids:
            record(path, grades(judge, ids, dataset))
    finally:
        key = refresh(path)
    return key
