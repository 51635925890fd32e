"""Columns that lie within a row's nested records: by the user's paths, or a known tool's."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from hashlib import sha256
from typing import Any, NamedTuple

import jmespath
from jmespath.exceptions import JMESPathError

from harness.core.parallel import peeked
from harness.formats import columns
from harness.formats.columns import spelled
from harness.formats.pairs.query_ids import as_seen
from harness.formats.rows import DOCUMENTS, KEY, QUERIES, RUN, Record, Records, Rows, Wanted

SQUAD = "SQuAD"
_SAMPLE = 20
_EACH_ITEM = re.compile(r"(?P<items>.*\[(?:\*|\?[^\]]*)?\])\.(?P<member>(?:[^\[|]|\[\d+\])+)")


class Layout(NamedTuple):
    form: str
    members: str
    """Those that the new column replaces, so that no system is given them. The first is needed."""
    column: str
    path: str
    query_id: str = ""
    """The path of the query's id, where its name is not a usual one."""


_IDS, _QUOTED = "relevant_ids", "quotations"
_DPR = "positive_ctxs negative_ctxs hard_negative_ctxs"
_SUPPORTING = "paragraphs[?is_supporting].{quotation: paragraph_text, title: title}"
_CONTEXT = "input && (context[*] || expected_output && context)"
_EVIDENCE = "evidence[?evidence_text].{quotation: evidence_text, doc: doc_name}"
_KEYS = (
    Layout("HotpotQA", "supporting_facts", _IDS, "supporting_facts.title||supporting_facts[*][0]"),
    Layout("MuSiQue", "paragraphs question_decomposition", _QUOTED, _SUPPORTING, "id"),
    Layout("DPR", _DPR, _IDS, "map(&not_null(passage_id, psg_id, id), positive_ctxs)"),
    Layout("DPR", _DPR, _QUOTED, "positive_ctxs[*].{quotation: text, title: title}"),
    Layout("FlagEmbedding", "pos neg pos_scores neg_scores", _QUOTED, "pos[*]"),
    Layout("AutoRAG", "retrieval_gt", _IDS, "to_array(retrieval_gt)[]"),
    Layout("DeepEval", "context", _QUOTED, _CONTEXT),
    Layout("FinanceBench", "evidence", _QUOTED, _EVIDENCE, "financebench_id"),
)
_RUNS = (
    Layout("RankLLM", "candidates", "hits", "candidates", "query.qid"),
    Layout("RankLLM", "hits", "hits", "hits", "hits[0].qid"),
)
_LAYOUTS = {KEY.name: _KEYS, QUERIES.name: _KEYS, RUN.name: _RUNS}


def unnested(rows: Rows, wanted: Wanted) -> Rows:
    """The rows, with a column for each path that the user names or their layout has."""
    sample, records = peeked(rows.records, _SAMPLE)
    rows = replace(rows, records=records)
    names = list(dict.fromkeys(name for _, row in sample for name in row if isinstance(name, str)))
    paths = {n: n for n in wanted.given if set(n) & set(".[") and not spelled(n, names)}
    paths = {name: path for name, path in paths.items() if _holds(path, sample)}
    if wanted.pairs:
        paths = {name: _item_by_item(path) for name, path in paths.items()}
    # A system must not be given the judgments as a field of its query.
    judged = [wanted.named.get(role) for role in ("doc", "grade", "quotation")]
    dropped = {n for n in names for path in paths if path in judged and _root(path) == n}
    dropped -= set(wanted.given)
    stated = wanted.named.get("doc") or wanted.named.get("quotation")
    if not stated and (rows.form == SQUAD or _is_squad(names, sample)):
        return Rows(SQUAD, rows.places, _squad(rows.records, wanted))
    if layout := _layout(wanted, names, sample, stated):
        rows, dropped = replace(rows, form=layout.form), dropped | set(layout.members.split())
        paths[stated or layout.column] = layout.path
        if layout.query_id and not columns.QUERY_ID.candidates(names):
            paths["query_id"] = layout.query_id
    if not paths:
        return rows
    return replace(rows, records=_with_paths(rows, paths, dropped), names=(), select=None)


def _layout(
    wanted: Wanted, names: list[str], sample: list[Record], stated: str | None
) -> Layout | None:
    """The first that fits, unless the rows or the user say where else the documents are."""
    usual = (columns.RELEVANT, columns.PLAIN_DOC, columns.QUOTATION)
    for layout in _LAYOUTS.get(wanted.name, ()):
        member = layout.members.split()[0]
        is_meant = spelled(stated, [member]) if stated else not any(c.all_in(names) for c in usual)
        needed = [layout.path, *([layout.query_id] if wanted.name == RUN.name else [])]
        if member in names and is_meant and all(_holds(path, sample) for path in needed):
            return layout
    return None


def _holds(path: str, sample: list[Record]) -> bool:
    """Whether a path leads to something in any of these rows."""
    for _, row in sample:
        with suppress(JMESPathError, TypeError):
            found = jmespath.search(path, row)
            if any(v not in (None, "") for v in (found if isinstance(found, list) else [found])):
                return True
    return False


def _item_by_item(path: str) -> str:
    """JMESPath skips an item that lacks the member, which would pair the next ones wrongly."""
    each = _EACH_ITEM.fullmatch(path)
    return f"map(&{each['member']}, {each['items']} || `[]`)" if each else path


def _root(path: str) -> str:
    return path.replace("[", ".").partition(".")[0]


def _with_paths(rows: Rows, paths: Mapping[str, str], dropped: set[str]) -> Records:
    searches = {name: jmespath.compile(path) for name, path in paths.items()}
    for place, row in rows.records:
        flat = {name: value for name, value in row.items() if name not in dropped}
        for name, path in searches.items():
            try:
                flat[name] = path.search(row)
            except (JMESPathError, TypeError):
                raise rows.places.error(place, f"'{name}' does not fit this row") from None
        yield place, flat


def _is_squad(names: list[str], sample: list[Record]) -> bool:
    """Hugging Face has SQuAD with a row for each question."""
    is_alike = set(names) == {"id", "title", "context", "question", "answers"}
    return is_alike and isinstance(sample[0][1].get("answers"), Mapping)


def _squad(records: Records, wanted: Wanted) -> Iterator[tuple[int, dict[str, Any]]]:
    """Paragraphs, or their questions. A paragraph has no id, so its title and text make one."""
    seen = set()
    for place, row in records:
        title, text = str(row.get("title") or ""), str(row.get("context") or "")
        name = f"{title}#{sha256(''.join(as_seen(text).split()).encode()).hexdigest()[:8]}"
        if wanted.name != DOCUMENTS.name:
            answered = jmespath.search("answers.text || answers[*]", row)
            asked = {"id": row.get("id"), "question": row.get("question"), "article": title}
            yield place, asked | {_IDS: [name] if answered else []}
        elif name not in seen:
            seen.add(name)
            yield place, {"id": name, "title": title.replace("_", " "), "text": text}
