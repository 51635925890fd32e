"""Rows from JSON, each with the line where it starts."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.core.errors import file_error
from harness.formats.columns import quoted
from harness.formats.json_text import parse_json
from harness.formats.text import read_lines, read_text

Rows = Iterator[tuple[int, dict[str, Any]]]

_GAP = re.compile(r"[\s,:]*")
_OBJECT_A_LINE = re.compile(rb"(\xef\xbb\xbf)?\s*\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")


def is_json_lines(head: bytes) -> bool:
    """Pyserini and many exports write JSON Lines into a file named .json."""
    return bool(_OBJECT_A_LINE.match(head))


def json_lines(path: Path) -> Rows:
    for line, text in read_lines(path):
        if text.strip():
            yield line, _row(parse_json(text, path, line), path, line)


def json_rows(path: Path) -> Rows:
    """A list of rows, an object that holds one such list, or an object of rows by id."""
    text = read_text(path)
    rows, start = parse_json(text, path), len(text) - len(text.lstrip())
    if isinstance(rows, dict) and (name := _the_list(rows, path)) is not None:
        rows, start = rows[name], dict(zip(rows, _starts(text, start), strict=True))[name]
    if not isinstance(rows, list | dict):
        raise file_error(path, 1, "expected a list of objects")
    line, counted = 1, 0
    for item, offset in zip(rows, _starts(text, start), strict=True):
        line, counted = line + text.count("\n", counted, offset), offset
        if isinstance(rows, dict):
            yield line, {**_row(rows[item], path, line), "id": item}
        else:
            yield line, _row(item, path, line)


def _the_list(members: dict[str, Any], path: Path) -> str | None:
    lists = [name for name, value in members.items() if isinstance(value, list)]
    of_objects = [name for name in lists if any(isinstance(item, dict) for item in members[name])]
    if "test_cases" in lists:
        return "test_cases"
    if len(found := of_objects or lists) > 1:
        raise file_error(path, 1, f"{quoted(found)} are each a list; keep the one with the rows")
    return found[0] if found else None


def _row(value: Any, path: Path, line: int) -> dict[str, Any]:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise file_error(path, line, f"expected an object, not {json.dumps(value)[:40]}")
    return value


def _starts(text: str, container: int) -> Iterator[int]:
    """Where each value of a list or an object starts, in text that is known to be valid."""
    decode = json.JSONDecoder().raw_decode

    def after_gap(offset: int) -> int:
        gap = _GAP.match(text, offset)
        return gap.end() if gap else offset

    at = after_gap(container + 1)
    while text[at] not in "]}":
        if text[container] == "{":
            at = after_gap(decode(text, at)[1])
        yield at
        at = after_gap(decode(text, at)[1])
