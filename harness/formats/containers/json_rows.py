"""JSON as rows, and dicts and lists in memory alike: general shapes, and tools' own layouts."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Any

from jmespath import search

from harness.core.frozen import frozen
from harness.formats.columns import DOCUMENT_ID, QUERY, Column, quoted
from harness.formats.containers.json_text import (
    Repeats,
    Steps,
    line_of,
    parse_as_written,
    parse_json,
)
from harness.formats.nested import SQUAD
from harness.formats.rows import BY_QUERY, DOCUMENTS, KEY, RUN, Places, Records, Rows, Wanted
from harness.formats.typed_rows import SWAPPED, kind_of

GOLDEN, LLAMAINDEX = "golden dataset", "LlamaIndex's dataset"

_KEYS_WITHIN = {
    GOLDEN: "test_cases",
    "OpenSearch's judgments": "judgmentRatings",
    "Quepid's book": "query_doc_pairs.judgements",
    SQUAD: "data.paragraphs.qas",
}
"""Where the rows are in tools' files, as `columns: {rows: …}` would say it."""

_OF_ONE_ROW = Column(
    "", [DOCUMENT_ID.names[0], ("query", "question", "user_input", "qid", "query_id")]
)
_MOST_COLUMNS = 30
"""A larger object is texts by id, though one of those ids is `id` or `query`."""
_QUERY_SETTINGS = ("match", "match_phrase", "multi_match", "query_string", "simple_query_string")


@frozen
class _Layout:
    form: str
    rows: Iterable[Any]
    """One for each member of a list or an object."""
    at: Steps | None = ()
    """The way to that list or object. None when the whole is the one row."""
    fixed: Mapping[str, str] = field(default_factory=dict)
    by_query: bool = False
    """Each member is itself a query's documents."""
    ways: Sequence[Steps] = ()
    """The way to each row, where they lie in several lists."""

    def steps(self, place: int, *within: int | str) -> Steps:
        if self.ways:
            return (*self.ways[place - 1], *within)
        return within if self.at is None else (*self.at, place - 1, *within[self.by_query :])


def json_rows(text: str, path: Path, wanted: Wanted) -> Rows:
    value = _parser(wanted)(text, path)
    return rows_of(value, path, wanted, lambda steps: line_of(text, steps))


def json_lines(lines: Iterable[tuple[int, str]], path: Path, wanted: Wanted) -> Rows:
    parse, places = _parser(wanted), Places(path)
    values = ((line, parse(text, path, line)) for line, text in lines if text.strip())
    if names := _names(wanted.named.get("rows", "")):
        values = ((line, row) for line, value in values for _, row in _within([value], names))
    return Rows("JSON Lines", places, _records(values, places, wanted))


def rows_of(
    value: Any, source: Path | str, wanted: Wanted, find: Callable[[Steps], int | str]
) -> Rows:
    """`find` turns the way to a value into its line, or its subscripts."""
    layout = _layout(value, wanted, Places(source, lambda _: find(())))
    places = Places(source, lambda *place: find(layout.steps(*place)))
    records = _records(enumerate(layout.rows, 1), places, wanted)
    if layout.form == GOLDEN and wanted.name == KEY.name:
        records = _whole_cases(records, places)
    return Rows(layout.form, places, records, fixed=layout.fixed)


def members(value: Mapping[Any, Any] | Repeats) -> Iterable[tuple[Any, Any]]:
    return value if isinstance(value, Repeats) else value.items()


def _parser(wanted: Wanted) -> Callable[..., Any]:
    """Ids stay as they are written, unless a path compares numbers, which JMESPath puts in `."""
    return parse_as_written if wanted.pairs and "`" not in "".join(wanted.given) else parse_json


def _names(path: str) -> list[str]:
    return re.findall(r"[^.\[\]*]+", path)


def _within(
    value: Any, names: Sequence[str], way: Steps = (), above: Mapping[str, Any] | None = None
) -> Iterator[tuple[Steps, Any]]:
    """The rows in the lists of these names, each with the other members of the rows around it."""
    if isinstance(value, list):
        for at, item in enumerate(value):
            yield from _within(item, names, (*way, at), above)
    elif not isinstance(value, Mapping):
        if isinstance(value, Repeats) or not names:
            yield way, value
    elif names:
        others = {**(above or {}), **value} if way else {}
        others.pop(names[0], None)
        yield from _within(value.get(names[0]) or [], names[1:], (*way, names[0]), others)
    else:
        yield way, {**above, **value} if above else value


def _rows_at(form: str, top: Any, names: Sequence[str]) -> _Layout | None:
    if not (found := list(_within(top, names))):
        return None
    return _Layout(form, [row for _, row in found], ways=[way for way, _ in found])


def _records(values: Iterable[tuple[int, Any]], places: Places, wanted: Wanted) -> Records:
    for place, value in values:
        if isinstance(value, Repeats):
            name = Counter(name for name, _ in value).most_common(1)[0][0]
            again = [at for at, member in enumerate(value) if member[0] == name][1]
            within = Places(places.source, lambda at: places.find(at, again))  # noqa: B023
            raise within.error(place, f"'{name}' is given twice")
        if isinstance(value, str) and not wanted.pairs:
            value = {"text": value}
        if not isinstance(value, dict | Mapping):
            raise places.shape_error(place, f"expected an object, not {kind_of(value)}")
        yield place, value


def _layout(top: Any, wanted: Wanted, whole: Places) -> _Layout:
    names = _names(wanted.named.get("rows", ""))
    if layout := _ranked_by_a_tool(top, names, whole) if wanted.name == RUN.name else None:
        return layout
    if names and (layout := _rows_at("list of objects", top, names)):
        return layout
    if not isinstance(top, Mapping | Repeats):
        if isinstance(top, str) or not isinstance(top, Iterable):
            raise whole.shape_error(1, f"expected a list of objects, not {kind_of(top)}")
        return _Layout("list of objects", top)
    named = dict(members(top))
    if layout := _of_a_tool(named, wanted):
        if wanted.name == RUN.name:
            raise whole.shape_error(1, f"this is a key ({layout.form}); {SWAPPED}")
        return layout
    lists = _lists_of_rows(named, wanted)
    if len(lists) == 1:
        return _Layout("list of objects", named[lists[0]], lists)
    if lists and not wanted.pairs:
        raise whole.shape_error(1, f"{quoted(lists)} are each a list; keep the one with the rows")
    if _is_one_row(named) and (len(named) <= _MOST_COLUMNS or wanted.known([*map(str, named)]) > 1):
        return _Layout("one object", [top], None)
    if wanted.pairs:
        return _by_query(BY_QUERY, top, ())
    return _Layout("objects by id", _by_id(named))


def _is_one_row(named: Mapping[Any, Any]) -> bool:
    names = _OF_ONE_ROW.all_in(name for name in named if isinstance(name, str))
    return any(isinstance(named[name], str | int) for name in names)


def _lists_of_rows(named: Mapping[Any, Any], wanted: Wanted) -> list[str]:
    """The members that could be the list which the object only wraps."""
    lists = {name: items for name, items in named.items() if isinstance(items, list)}
    if wanted.pairs:
        firsts = {name: i[0] for name, i in lists.items() if i and isinstance(i[0], Mapping)}
        return [name for name, row in firsts.items() if QUERY.candidates(map(str, row))]
    of_objects = [name for name, items in lists.items() if any(isinstance(i, dict) for i in items)]
    called = [name for name in lists if name in (wanted.name, *wanted.aliases)]
    if _is_one_row(named) and wanted.known([str(name) for name in named]) > 1:
        texts = any(name in named for name in ("text", "contents", "content", "body", "query"))
        return called or ([] if texts else of_objects)
    return [name for name in of_objects if name in called] or of_objects or list(lists)


def _by_query(form: str, docs: Any, at: Steps) -> _Layout:
    rows = ({"query": query, "documents": listed} for query, listed in members(docs))
    return _Layout(form, rows, at, {"query": "query", "doc": "documents"}, by_query=True)


def _by_id(rows: Mapping[Any, Any]) -> Iterator[Any]:
    for name, row in rows.items():
        row = {"text": row} if isinstance(row, str) else row
        yield {**row, "id": name} if isinstance(row, Mapping) else row


def _of_a_tool(top: Mapping[Any, Any], wanted: Wanted) -> _Layout | None:
    for form, path in _KEYS_WITHIN.items():
        path = path.removesuffix(".qas") if wanted.name == DOCUMENTS.name else path
        if isinstance(top.get(path), list):
            return _Layout(form, top[path], [path])
        layout = _rows_at(form, top, _names(path)) if "." in path else None
        if layout and (form != SQUAD or search("data[].paragraphs[].context", top)):
            return layout
    if isinstance(asked := top.get("requests"), list) and any(map(_is_rated, asked)):
        rows, fixed = map(_rated_request, asked), {"query": "query_id", "doc": "ratings"}
        return _Layout("Elasticsearch's _rank_eval body", rows, ["requests"], fixed)
    if all(isinstance(top.get(name), Mapping) for name in ("queries", "relevant_docs")):
        return _llamaindex(top, wanted)
    return None


def _ranked_by_a_tool(top: Any, names: Sequence[str], whole: Places) -> _Layout | None:
    if not isinstance(top, Mapping):
        return None
    if isinstance(docs := top.get("docs"), Mapping) and isinstance(top.get("queries"), list):
        # Quepid's ratings name a query by its text. `rated_only` marks another search's hits.
        texts = search("queries[].[query_id || queryId, query_text]", top)
        texts = {str(name): text for name, text in texts if text}
        hits = {texts[q]: search("[?!rated_only].id", docs[q]) for q in docs if q in texts}
        return _by_query("Quepid's snapshot", hits, ["docs"])
    if "mteb_model_meta" not in top:
        return None
    subsets = (name for name in top if name != "mteb_model_meta" and isinstance(top[name], Mapping))
    parts = {f"{name}.{split}": (name, split) for name in subsets for split in top[name]}
    meant = [at for part, at in parts.items() if ".".join(names) in ("", part)]
    if len(meant) != 1 or not isinstance(ranked := top[meant[0][0]][meant[0][1]], Mapping):
        first = next(iter(parts), "SUBSET.SPLIT")
        how = f"say which, as in `--run-columns rows={first}` or `columns: {{rows: {first}}}`"
        raise whole.error(1, f"MTEB's predictions hold the runs {quoted(parts)}; {how}")
    return _by_query("MTEB's predictions", ranked, meant[0])


def _whole_cases(records: Records, places: Places) -> Records:
    for place, case in records:
        if case.get("relevant_docs") is None or not (case.get("id") or QUERY.candidates(case)):
            raise places.error(place, "a test case needs a 'query' text and 'relevant_docs'")
        yield place, case


def _llamaindex(top: Mapping[str, Any], wanted: Wanted) -> _Layout:
    if wanted.pairs:
        return _by_query(LLAMAINDEX, top["relevant_docs"], ["relevant_docs"])
    if wanted.name == DOCUMENTS.name:
        corpus = top.get("corpus")
        return _Layout(
            LLAMAINDEX, _by_id(corpus if isinstance(corpus, Mapping) else {}), ["corpus"]
        )
    rows = (
        {"id": name, "query": text, "relevant_docs": top["relevant_docs"].get(name, [])}
        for name, text in top["queries"].items()
    )
    return _Layout(LLAMAINDEX, rows, ["queries"])


def _is_rated(request: Any) -> bool:
    return isinstance(request, Mapping) and "ratings" in request


def _rated_request(request: Any) -> Any:
    """Its text is the one parameter of its template, or the one text that it matches."""
    if not isinstance(request, Mapping):
        return request
    params = request.get("params")
    given = params.values() if isinstance(params, Mapping) else _matched(request.get("request"))
    texts = {text for text in given if isinstance(text, str)}
    text = texts.pop() if len(texts) == 1 else None
    return {"query_id": request.get("id"), "query": text, "ratings": request.get("ratings") or []}


def _matched(body: Any) -> Iterator[Any]:
    if isinstance(body, list):
        yield from (text for item in body for text in _matched(item))
    for name, value in body.items() if isinstance(body, Mapping) else ():
        if name not in _QUERY_SETTINGS or not isinstance(value, Mapping):
            yield from _matched(value)
        elif name.startswith("match"):
            yield from (v.get("query") if isinstance(v, Mapping) else v for v in value.values())
        else:
            yield value.get("query")
