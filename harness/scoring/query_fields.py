"""What the queries' own fields decide: each query's weight, and the slices that it is in."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from math import inf
from typing import Any, NamedTuple

import polars as pl

from harness.core.errors import HarnessError, nearest
from harness.core.frozen import frozen
from harness.core.query import Query
from harness.core.words import count, listed
from harness.data.datasets.base import as_text
from harness.formats.columns import spelled
from harness.formats.pairs.query_ids import as_seen
from harness.formats.typed_rows import with_decimal_points

MOST_VALUES = 200
NO_VALUE = "(none)"
_THOUSANDS_OR_NOT = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")


class Slice(NamedTuple):
    field: str
    value: str

    def __str__(self) -> str:
        return f"{self.field}={self.value}"


@frozen
class Weighting:
    field: str
    by_query: Mapping[str, float]


def weighting(queries: Mapping[str, Query], name: str, scored: Collection[str]) -> Weighting:
    """Each query's weight by this field. Only those that are scored need one."""
    values = _values(queries, name, scored, "weight")
    if any(query.decimal_comma for query in queries.values()):
        values = _with_points(values, name)
    weights = {query: _weight(values.get(query)) for query in sorted(scored)}
    if faulty := [query for query, weight in weights.items() if weight is None]:
        cases = listed((f"{q!r} has {as_text(values.get(q)) or 'none'}" for q in faulty), 3)
        raise HarnessError(
            f"cannot weight by '{name}': a weight is a number, 0 or more, and {cases}"
        )
    # Only their ratios matter, and their squares must stay within a float's range.
    most = max((weight or 0.0 for weight in weights.values()), default=0.0)
    unit = 1.0 if not most or 1e-50 < most < 1e50 else most
    return Weighting(name, {query: (weight or 0.0) / unit for query, weight in weights.items()})


def _with_points(values: Mapping[str, Any], name: str) -> dict[str, str]:
    """The weights of a file with semicolons, with the decimal mark that the column itself shows."""
    texts = {query: as_text(value) for query, value in values.items()}
    unclear = [query for query, text in texts.items() if _THOUSANDS_OR_NOT.fullmatch(text)]
    clear = (text for text in texts.values() if not _THOUSANDS_OR_NOT.fullmatch(text))
    marks = {mark for text in clear for mark in re.findall(r"[.,](?=\d*$)", text)}
    if unclear and len(marks) != 1:
        text = texts[unclear[0]]
        raise HarnessError(
            f"cannot weight by '{name}': {unclear[0]!r} has {text}, which in a file with "
            f"semicolons could be {text.replace(',', '.')} or {re.sub('[.,]', '', text)}; "
            "write thousands without a separator, and a fraction with a fourth decimal"
        )
    if marks == {"."}:
        return texts | {query: texts[query].replace(",", "") for query in unclear}
    column = with_decimal_points(pl.Series("weight", list(texts.values()), pl.String))
    return dict(zip(texts, column, strict=True))


def slices(
    queries: Mapping[str, Query], names: Iterable[str], scored: Collection[str]
) -> dict[Slice, list[str]]:
    """The queries of each slice that has a scored one. A list puts its query in several slices."""
    found: dict[Slice, list[str]] = {}
    scored = set(scored)
    for name in dict.fromkeys(names):
        values, members = _values(queries, name, scored, "slice"), defaultdict(list)
        for query in {*values, *scored}:
            for label in _labels(values.get(query)):
                members[label].append(query)
        labels = [label for label in members if not scored.isdisjoint(members[label])]
        if len(labels) > MOST_VALUES:
            raise HarnessError(
                f"cannot slice by '{name}': it has {count(len(labels), 'value')}, and a field "
                f"may have {MOST_VALUES}; add a field that groups them"
            )
        found |= {Slice(name, label): members[label] for label in sorted(labels, key=_place)}
    return found


def clusters(queries: Mapping[str, Query], name: str, scored: Collection[str]) -> dict[str, str]:
    """The cluster of each scored query that has a value in this field."""
    values = _values(queries, name, scored, "cluster")
    labels = {query: _labels(values.get(query)) for query in scored}
    return {query: str(sorted(own)) for query, own in labels.items() if own != {NO_VALUE}}


def _values(
    queries: Mapping[str, Query], name: str, scored: Collection[str], verb: str
) -> dict[str, Any]:
    known = {field for query in queries.values() for field in query.fields}
    if (column := spelled(name, known)) is None:
        hint = nearest(name, sorted(known)) if known else "they have only an id and a text"
        raise HarnessError(f"cannot {verb} by '{name}': the queries have no such field; {hint}")
    if queries.keys().isdisjoint(scored):
        ours, theirs = (listed(map(repr, sorted(ids)), 3) for ids in (queries, scored))
        raise HarnessError(
            f"cannot {verb} by '{name}': the queries have ids like {ours}; the key has {theirs}"
        )
    return {query.id: query.fields.get(column) for query in queries.values()}


def _weight(value: Any) -> float | None:
    try:
        weight = float(as_text(value))
    except ValueError:
        return None
    return weight if 0 <= weight < inf else None


def _labels(value: Any) -> set[str]:
    items: Sequence[Any] = value if isinstance(value, list | tuple) else [value]
    labels = (str(item).lower() if isinstance(item, bool) else as_text(item) for item in items)
    return set(filter(None, map(as_seen, labels))) or {NO_VALUE}


def _place(label: str) -> tuple[bool, int, str]:
    """Whole numbers by size, words by letter, and the queries without a value last."""
    return label == NO_VALUE, len(label) if label.isdigit() else 1 << 30, label
