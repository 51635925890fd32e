"""From the log to the key: whose grade counts when a pair has several."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import polars as pl

from harness.core.key import JUDGMENTS, Key
from harness.judging.selection import Selection
from harness.keys.candidates import PAIR, sample_design
from harness.keys.judgment_log import Entry
from harness.keys.lineage import BY_HAND

PairId = tuple[str, str]


def standing(log: Iterable[Entry]) -> dict[PairId, list[Entry]]:
    """Each judge's last word on each pair, oldest first, less what was taken back."""
    by_pair: dict[PairId, list[Entry]] = {}
    for entry in log:
        earlier = by_pair.get(entry[:2], [])
        # A line deleted from the key file takes back everyone's grade.
        struck = entry.grade is None and entry.assessor == BY_HAND
        others = [] if struck else [e for e in earlier if e.judge != entry.judge]
        by_pair[entry[:2]] = others if entry.grade is None else [*others, entry]
    return by_pair


def settle(log: Iterable[Entry], retired: Collection[str] = ()) -> dict[PairId, Entry]:
    """A person beats every other judge; after that the latest grade wins."""
    counted = standing(entry for entry in log if entry.edition not in retired)
    return {
        pair: max(reversed(entries), key=lambda entry: entry.assessor.kind == "person")
        for pair, entries in counted.items()
        if entries
    }


def key_of(selection: Selection, verdicts: Mapping[PairId, Entry], drop_empty: bool) -> Key:
    """The judged candidates. A query is dropped only once all of its candidates are judged."""
    pairs = selection.pairs
    entries = [verdicts.get(pair) for pair in pairs.iter_rows()]
    grades = pl.Series([e.grade if e else None for e in entries], dtype=JUDGMENTS["grade"])
    table = pairs.with_columns(grade=grades)
    dropped = set(selection.lineage.dropped_queries)
    if drop_empty:
        empty = (pl.col("grade").fill_null(1) <= 0).all().over("query")
        dropped.update(table.filter(empty)["query"])
        table = table.filter(~empty)
    assessors = {entry.assessor for entry in entries if entry}
    lineage = replace(
        selection.lineage,
        assessors=tuple(sorted(assessors, key=lambda a: (a.kind, a.name))),
        open_pairs=grades.null_count(),
        dropped_queries=tuple(sorted(dropped - set(table["query"].unique()))),
    )
    design = sample_design(selection.candidates) if lineage.origin == "sample" else None
    return Key(table.drop_nulls().sort(PAIR), lineage, design)
