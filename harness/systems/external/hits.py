"""What a user's system answered for one query, as checked hits."""

import json
from collections import Counter
from collections.abc import Generator, Iterable, Mapping, Set
from dataclasses import field
from decimal import Decimal
from itertools import islice
from math import isfinite
from numbers import Integral, Real
from typing import Any
from uuid import UUID

from harness.core.frozen import frozen
from harness.core.spans import Span
from harness.core.words import listed
from harness.systems.remote.calls import CallFailed

Hits = list[tuple[str, float]]

TEXT = "\0"
"""Starts the id of a hit that is a chunk's text, until `placing` finds it. The rest is JSON."""
_TEXT_NAMES = ("text", "page_content", "content")


@frozen
class Answer:
    hits: Hits
    seconds: float | None = None
    cost: Mapping[str, float] = field(default_factory=dict)
    batch: int = 1
    """How many queries were asked together, and share their time and cost."""


Answers = Generator[tuple[str, Answer | CallFailed], None, None]
"""Outcomes by query id, in any order. Raising `CallFailed` discredits all of them."""


def checked_hits(answer: Any, depth: int, passages: bool = False) -> Hits:
    """The hits in a list of ids, (id, score) pairs or {id, score} mappings, best first.

    With `passages`, a hit's text says more than its id, and two hits may have the same text.
    """
    if isinstance(answer, Mapping | Set):
        raise CallFailed(f"gave {_kind(answer)}, which is no ranking; give a list, best first")
    if isinstance(answer, str | bytes) or not isinstance(answer, Iterable):
        raise CallFailed(f"gave {_kind(answer)}, not a list of hits; no results is written []")
    if hasattr(answer, "columns"):
        # Iterating over a data frame gives its column names, which would pass for ids.
        raise CallFailed("gave a data frame; give a list of (id, score), best first")
    if hasattr(answer, "iloc") and getattr(answer, "dtype", None) in ("float32", "float64"):
        raise CallFailed("gave a series of scores; give list(series.items())")
    parts = [_parts(hit, passages) for hit in islice(answer, depth)]
    ids = [checked_id(part[0]) for part in parts]
    twice = [doc for doc, times in Counter(ids).items() if times > 1]
    if repeated := [f"'{doc}'" for doc in twice if not _is_text(doc, passages)]:
        raise CallFailed(
            f"gave {listed(repeated, 3)} more than once; for chunks, give their own ids and set "
            "`parent`"
        )
    if all(len(part) == 1 for part in parts):
        return [(doc, float(depth - place)) for place, doc in enumerate(ids)]
    return [(doc, _score(doc, *part[1:])) for doc, part in zip(ids, parts, strict=True)]


def _is_text(id_: str, passages: bool) -> bool:
    return id_.startswith(TEXT) or (passages and " " in id_)


def _parts(hit: Any, passages: bool) -> tuple[Any, ...]:
    """The id, and the score if there is one."""
    if isinstance(hit, str):
        return (hit,)
    hit = _plain(hit)
    if (chunk := as_mapping(hit)) or isinstance(hit, Mapping):
        fields = chunk or hit
        name = _name(fields, passages or bool(chunk), passages)
        return (name, fields["score"]) if "score" in fields else (name,)
    if not isinstance(hit, tuple | list):
        # A row from a database driver is a sequence of its own kind.
        is_row = hasattr(hit, "keys") and isinstance(hit, Iterable)
        return _parts(tuple(hit), passages) if is_row else (hit,)
    if len(hit) not in (1, 2):
        raise CallFailed(f"gave a hit of {len(hit)} values; a hit is an id, or (id, score)")
    first, *score = hit
    is_passage = not isinstance(first, str) and (isinstance(first, Mapping) or as_mapping(first))
    return (_parts(first, passages)[0] if is_passage else first), *score


def _name(hit: Mapping[str, Any], by_text: bool, passages: bool) -> Any:
    if (by_text or "id" not in hit) and (text := text_id(hit)):
        return text
    if "id" not in hit:
        raise CallFailed(f"gave a hit with no 'id' among its keys ({listed(map(str, hit))})")
    start, end = _plain(hit.get("start")), _plain(hit.get("end"))
    if isinstance(start, int) and isinstance(end, int) and 0 <= start < end < 10**15:
        return Span(checked_id(hit["id"]), start, end).id
    # On a key of documents they may be any fields, such as dates.
    if passages and (start, end) != (None, None):
        raise CallFailed(
            f"gave a passage from {start!r:.20} to {end!r:.20}; 'start' and 'end' are whole "
            "numbers from 0, and the end is the higher"
        )
    return hit["id"]


def as_mapping(hit: Any) -> dict[str, Any] | None:
    """LangChain's documents and LlamaIndex's nodes, told by their attributes."""
    if hasattr(hit, "page_content"):
        about = hit.metadata
        place = {"id": about.get("source"), "start": about.get("start_index")}
        return {
            "text": hit.page_content,
            "own": getattr(hit, "id", None) or about.get("id"),
            **place,
        }
    if hasattr(node := getattr(hit, "node", hit), "get_content"):
        source = node.metadata.get("file_path") or node.ref_doc_id
        place = {"id": source, "start": getattr(node, "start_char_idx", None)}
        score = {} if getattr(hit, "score", None) is None else {"score": hit.score}
        return {"text": node.get_content(), "own": getattr(node, "node_id", None), **place, **score}
    return None


def text_id(hit: Mapping[str, Any]) -> str | None:
    """The id that carries a hit's text to `placing`; None for a hit without text."""
    text = next((hit[name] for name in _TEXT_NAMES if isinstance(hit.get(name), str)), None)
    if text is None:
        return None
    start = int(hit["start"]) if isinstance(hit.get("start"), Integral) else None
    source, own = ("" if hit.get(name) is None else str(hit[name]) for name in ("id", "own"))
    return TEXT + json.dumps([text, source, start, own])


def checked_id(value: Any) -> str:
    value = _plain(value)
    if isinstance(value, bool) or not isinstance(value, str | Integral | UUID):
        raise CallFailed(f"gave {_kind(value)} as an id; an id is text or a whole number")
    text = str(value)
    if not text:
        raise CallFailed("gave an empty id")
    try:
        text.encode()
    except UnicodeError:
        raise CallFailed(f"gave the id {text!a}, which is not valid Unicode") from None
    return text


def _score(doc: str, value: Any = None) -> float:
    value = _plain(value)
    if isinstance(value, bool) or not isinstance(value, float | Real | Decimal):
        raise CallFailed(f"gave {_kind(value)} as the score of '{doc}'; a score is a number")
    score = float(Decimal(value)) if isinstance(value, int) else float(value)
    if not isfinite(score):
        raise CallFailed(f"gave the score {score} to '{doc}'")
    return score


def _plain(value: Any) -> Any:
    """Python's own value for one from numpy or torch."""
    return value.tolist() if hasattr(value, "tolist") else value


def _kind(value: Any) -> str:
    name = type(value).__name__
    return "None" if value is None else f"{'an' if name[0] in 'aeiouAEIOU' else 'a'} {name}"
