"""From the log to the key: whose grade counts when a pair has several."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import accumulate

import polars as pl

from harness.core.key import BY_HAND, EXCLUDED, JUDGMENTS, Key, Lineage
from harness.data.keys.candidates import PAIR, pairs_of, sample_design
from harness.data.keys.judgment_log import Entry

PairId = tuple[str, str]


def in_force(log: Iterable[Entry]) -> list[Entry]:
    """The entries that were not undone, oldest first: a merged log is not in that order."""
    entries = list(log)
    undone = {(e.query, e.doc, e.undoes) for e in entries if e.undoes}
    # An entry with no time is as new as any above it.
    newest = accumulate((entry.at for entry in entries), max)
    times = [entry.at or time for entry, time in zip(entries, newest, strict=True)]
    ordered = (entries[i] for i in sorted(range(len(entries)), key=times.__getitem__))
    return [e for e in ordered if not (e.undoes or (e.query, e.doc, e.at) in undone)]


def standing(log: Iterable[Entry]) -> dict[PairId, list[Entry]]:
    """Each judge's last word on each pair, oldest first, less what was taken back."""
    by_pair: dict[PairId, list[Entry]] = {}
    for entry in in_force(log):
        earlier = by_pair.get(entry[:2], [])
        # A line deleted from the key file takes back everyone's grade.
        struck = entry.grade is None and entry.assessor == BY_HAND
        others = [] if struck else [e for e in earlier if e.judge != entry.judge]
        by_pair[entry[:2]] = others if entry.grade is None else [*others, entry]
    return by_pair


def settle(log: Iterable[Entry], retired: Collection[str] = ()) -> dict[PairId, Entry]:
    """A person beats every other judge; after that the latest grade wins."""
    counted = standing(entry for entry in log if entry.edition not in retired)
    entries = [entry for of_pair in counted.values() for entry in of_pair]
    people = (entry for entry in entries if entry.assessor.kind == "person")
    return {entry[:2]: entry for entry in (*entries, *people)}


def key_of(
    candidates: pl.DataFrame, lineage: Lineage, verdicts: Mapping[PairId, Entry], drop_empty: bool
) -> Key:
    """The judged candidates. A query is dropped only once all of its candidates are judged."""
    pairs = pairs_of(candidates)
    entries = [verdicts.get(pair) for pair in pairs.iter_rows()]
    grades = pl.Series([e.grade if e else None for e in entries], dtype=JUDGMENTS["grade"])
    table = pairs.with_columns(grade=grades)
    dropped = set(lineage.dropped_queries)
    if drop_empty:
        empty = (pl.col("grade").fill_null(1) <= 0).all().over("query")
        dropped.update(table.filter(empty)["query"])
        table = table.filter(~empty)
    assessors = {entry.assessor for entry in entries if entry and entry.grade != EXCLUDED}
    lineage = replace(
        lineage,
        assessors=tuple(sorted(assessors, key=lambda a: (a.kind, a.name))),
        open_pairs=grades.null_count(),
        dropped_queries=tuple(sorted(dropped - set(table["query"].unique()))),
    )
    design = sample_design(candidates) if lineage.origin == "sample" else None
    return Key(table.drop_nulls().sort(PAIR), lineage, design)
