"""The data behind the page's query list. It holds nothing that the page may not show."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.report.tables import in_natural_order, measures_of
from harness.results import listings
from harness.results.fairness import unfair
from harness.results.listings import Entry, Listing
from harness.results.result import Result

MOST_LISTINGS = 6_000
"""Systems times queries, in one page: beyond this it would be too large to send."""
MOST_MISSED = 10


def explorer(results: Sequence[Result], baseline: int, budget: int) -> dict[str, Any] | None:
    """None when no figure has per-query values to list."""
    measures = [m for m in measures_of(results) if any(_values(r, m) for r in results)]
    if not measures:
        return None
    queries = in_natural_order({q for r in results for m in measures for q in _values(r, m)})
    opened = _most_telling(results, measures[0], queries, max(1, budget // len(results)))
    found = listings.listings(results, opened)
    docs = {
        entry.doc
        for by_query in filter(None, found)
        for listing in by_query.values()
        for entry in (*listing.returned, *(listing.missed or ())[:MOST_MISSED])
    }
    titles, texts = listings.titles(results, docs), listings.query_texts(results)
    places = {doc: place for place, doc in enumerate(sorted(docs))}
    return {
        "baseline": baseline,
        "depth": listings.DEPTH,
        "opened": len(opened),
        "measures": measures,
        "queries": [[query, texts.get(query, "")] for query in queries],
        "docs": [[doc, titles.get(doc, "")] for doc in places],
        "systems": [
            {
                "name": result.system,
                "fair": [not unfair(other, result) for other in results],
                "figures": [_figure(result, measure, queries) for measure in measures],
                "listings": by_query and [_listing(by_query.get(q), places) for q in queries],
            }
            for result, by_query in zip(results, found, strict=True)
        ],
    }


def _values(result: Result, measure: str) -> Mapping[str, float]:
    return (result.figures[measure].per_query or {}) if measure in result.figures else {}


def _most_telling(
    results: Sequence[Result], measure: str, queries: Sequence[str], most: int
) -> list[str]:
    """Those on which the systems differ most, and then those on which they do worst."""
    columns = [_values(result, measure) for result in results]

    def interest(query: str) -> tuple[float, float]:
        values = [column[query] for column in columns if query in column] or [0.0]
        return min(values) - max(values), min(values)

    return sorted(queries, key=interest)[:most]


def _figure(result: Result, measure: str, queries: Sequence[str]) -> dict[str, Any]:
    values = _values(result, measure)
    return {
        "status": result.figures[measure].status if measure in result.figures else None,
        "values": [round(values[query], 6) if query in values else None for query in queries],
    }


def _listing(listing: Listing | None, places: Mapping[str, int]) -> dict[str, Any] | None:
    def packed(entries: Sequence[Entry]) -> list[list[int | None]]:
        return [[places[e.doc], e.rank, e.grade, int(e.relevant)] for e in entries]

    if listing is None:
        return None
    if listing.missed is None:
        return {"top": packed(listing.returned)}
    missed = packed(listing.missed[:MOST_MISSED])
    return {"top": packed(listing.returned), "missed": missed, "misses": len(listing.missed)}
