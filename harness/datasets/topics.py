"""Queries in text files: TREC topics, in the classic form or as XML, or one query a line."""

import re
from html import unescape
from pathlib import Path

from harness.core.errors import file_error
from harness.datasets.table import Rows
from harness.formats.streams import read_chunks
from harness.formats.text import read_lines, read_text

_START = re.compile(r"<(top|topic)(\s[^<>]*)?>", re.IGNORECASE)
_NUMBER = re.compile(r"""\b(?:number|id)\s*=\s*["']([^"']*)""")
_FIELD = re.compile(
    r"<([a-z][\w-]*)(?:\s[^<>]*)?>(.*?)(?=</?[a-z][\w-]*(?:\s[^<>]*=[^<>]*)?>|\Z)", re.I | re.S
)
_LABEL = re.compile(r"^(Number|Topic|Description|Narrative):\s*")
_NAMES = {"num": "id", "desc": "description", "narr": "narrative"}


def is_topics(path: Path) -> bool:
    return bool(re.search(rb"(?im)^(\xef\xbb\xbf)?\s*(<\?xml|<top(ics?)?[\s>])", _head(path)))


def topic_rows(path: Path) -> Rows:
    text = read_text(path)
    starts = list(_START.finditer(text))
    line, counted = 1, 0
    for start, end in zip(starts, [*(s.start() for s in starts[1:]), len(text)], strict=False):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        body = text[start.end() : end]
        if f"</{start[1].lower()}>" not in body.lower():
            raise file_error(path, line, f"this topic has no </{start[1]}>; is the file cut off?")
        row = {_NAMES.get(tag.lower(), tag.lower()): _tidy(v) for tag, v in _FIELD.findall(body)}
        if number := _NUMBER.search(start[2] or ""):
            row["id"] = number[1]
        # The early topics are numbered 051, and their judgments 51.
        if row.get("id", "").isdigit():
            row["id"] = row["id"].lstrip("0") or "0"
        yield line, row


def line_rows(path: Path) -> Rows:
    return ((line, {"text": text}) for line, text in read_lines(path) if text.strip())


def is_plain_lines(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".txt") and b"\t" not in _head(path)


def _head(path: Path) -> bytes:
    return next(read_chunks(path), b"")[:4096]


def _tidy(text: str) -> str:
    return _LABEL.sub("", " ".join(unescape(text).split()))
