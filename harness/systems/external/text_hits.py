"""Hits that are a chunk's text, on the user's side. `placing` then finds them in the corpus."""

import json
from collections.abc import Mapping
from numbers import Integral
from typing import Any

TEXT = "\0"
"""Starts a hit's id until its text is placed. The rest is a `Piece`, as JSON."""
_TEXT_NAMES = ("text", "page_content", "content")


def as_mapping(hit: Any) -> dict[str, Any] | None:
    """LangChain's documents and LlamaIndex's nodes, told by their attributes."""
    if hasattr(hit, "page_content"):
        about = hit.metadata
        place = {"id": about.get("source"), "start": about.get("start_index")}
        return {"text": hit.page_content, **place}
    if hasattr(node := getattr(hit, "node", hit), "get_content"):
        source = node.metadata.get("file_path") or node.ref_doc_id
        place = {"id": source, "start": getattr(node, "start_char_idx", None)}
        score = {} if getattr(hit, "score", None) is None else {"score": hit.score}
        return {"text": node.get_content(), **place, **score}
    return None


def text_id(hit: Mapping[str, Any]) -> str | None:
    """None for a hit without text."""
    text = next((hit[name] for name in _TEXT_NAMES if isinstance(hit.get(name), str)), None)
    if text is None:
        return None
    start = int(hit["start"]) if isinstance(hit.get("start"), Integral) else None
    return TEXT + json.dumps([text, "" if hit.get("id") is None else str(hit["id"]), start])
