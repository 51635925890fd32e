"""The lineage file beside a key: written by harness, or typed by a user in a few words."""

import json
from collections.abc import Collection, Iterable
from dataclasses import asdict, field, fields, replace
from pathlib import Path
from typing import Any, get_args

from harness.core.digests import digest_of
from harness.core.errors import file_error, nearest
from harness.core.frozen import frozen
from harness.core.key import Assessor, Contributor, Extensible, Lineage, Origin
from harness.data.keys.judgment_log import KINDS
from harness.formats.text import read_json

SCHEMA = 1
"""The version of the lineage file, the candidates and the log together."""

ORIGINS = get_args(Origin)


@frozen
class LineageFile:
    lineage: Lineage = field(default_factory=Lineage)
    dataset: str | dict[str, Any] | None = None
    """The key's dataset, as a config would name it."""
    sample: dict[str, int] | None = None
    """The budget and the seed."""
    recipe: bool = False
    drop_empty: bool = False
    retired_editions: tuple[str, ...] = ()
    """Earlier judges of a recipe, whose grades stay in the log and do not count."""
    key_digest: str | None = None
    """The digest of the judgments that harness wrote; None in a file that a user typed."""
    log_entries: int | None = None
    """How much of the log the key was written from; None when it has no log."""
    max_grade: int | None = None
    """The top of the scale on which people grade, once one has been asked to."""
    run_files: tuple[str, ...] = ()
    """The loose runs that were pooled, relative to the key's folder."""


_LISTS_OF_TEXT = ("parts", "dropped_queries", "retired_editions", "run_files")
_TYPES: dict[str, Any] = {
    **dict.fromkeys(("origin", "name", "kind", "seal"), str),
    **dict.fromkeys(("extends", "copy_of", "key_digest"), str | None),
    **dict.fromkeys(("schema", "depth", "open_pairs"), int),
    **dict.fromkeys(("declared", "recipe", "drop_empty"), bool),
    **dict.fromkeys(("contributors", "assessors", "pool", *_LISTS_OF_TEXT), list),
    "dataset": str | dict | None,
    "sample": dict | None,
    **dict.fromkeys(("log_entries", "max_grade"), int | None),
}
_OF_LINEAGE = [f.name for f in fields(Lineage)]
_OF_FILE = [f.name for f in fields(LineageFile) if f.name != "lineage"]
_WRITTEN_WHEN_SET = ("max_grade", "run_files")
"""Fields left out when unset, so that a key which has no use for them keeps its bytes."""


def lineage_bytes(file: LineageFile) -> bytes:
    data = {name: v for name, v in asdict(file).items() if v or name not in _WRITTEN_WHEN_SET}
    data |= data.pop("lineage") | {"schema": SCHEMA, "seal": _seal(file.lineage)}
    data["assessors"] = [{k: v for k, v in a.items() if v != ()} for a in data["assessors"]]
    return json.dumps(data, indent=2, sort_keys=True, ensure_ascii=False).encode() + b"\n"


def read_lineage_file(path: Path) -> LineageFile:
    data = read_json(path)
    if isinstance(data, dict) and isinstance(data.get("schema"), int) and data["schema"] > SCHEMA:
        cause = f"written by a newer harness (schema {data['schema']}); upgrade to read it"
        raise file_error(path, None, cause)
    try:
        data = _checked(data, [*_OF_LINEAGE, *_OF_FILE, "schema", "seal"])
        lineage = _lineage(data)
    except ValueError as error:
        raise file_error(path, None, str(error)) from None
    # Whatever a user typed or changed here is their word, not a record of what harness did.
    if data.get("seal") != _seal(lineage):
        lineage = replace(lineage, declared=True)
    return LineageFile(lineage, **{name: data[name] for name in _OF_FILE if name in data})


def _seal(lineage: Lineage) -> str:
    return digest_of([lineage.origin, lineage.extends, *map(asdict, lineage.contributors)])[:16]


def _lineage(data: dict[str, Any]) -> Lineage:
    values = {name: data[name] for name in _OF_LINEAGE if name in data}
    contributors = values["contributors"] = _contributors(data.get("contributors", ()))
    known = [f.name for f in fields(Assessor)]
    assessors = (_checked(item, known, ("kind", "name")) for item in data.get("assessors", ()))
    values["assessors"] = tuple(
        Assessor(a["kind"], a["name"], _contributors(a.get("pool", ()))) for a in assessors
    )
    lineage = Lineage(**{"origin": "pool" if contributors else "unknown", **values})
    _one_of("origin", lineage.origin, ORIGINS)
    _one_of("extends", lineage.extends or "unknown", get_args(Extensible))
    for assessor in lineage.assessors:
        _one_of("kind", assessor.kind, KINDS)
    if lineage.origin == "pool" and not contributors:
        raise ValueError('a pool needs "contributors": [{"name": "bm25", "depth": 10}]')
    if any(contributor.depth < 1 for contributor in contributors):
        raise ValueError("a contributor's depth is at least 1")
    return lineage


def _contributors(items: Iterable[Any]) -> tuple[Contributor, ...]:
    known = [f.name for f in fields(Contributor)]
    return tuple(Contributor(**_checked(item, known, ("name", "depth"))) for item in items)


def _checked(data: Any, known: Collection[str], required: Collection[str] = ()) -> dict[str, Any]:
    if not isinstance(data, dict) or not all(name in data for name in required):
        needs = " and ".join(f'"{name}"' for name in required or ["origin"])
        raise ValueError(f"expected an object with {needs}, not {json.dumps(data):.60}")
    for name, value in data.items():
        _one_of("key", name, known)
        if not isinstance(value, _TYPES[name]) or (
            name in _LISTS_OF_TEXT and not all(isinstance(item, str) for item in value)
        ):
            raise ValueError(f'"{name}" cannot be {json.dumps(value):.60}')
    return {name: tuple(v) if isinstance(v, list) else v for name, v in data.items()}


def _one_of(what: str, word: str, valid: Collection[str]) -> None:
    if word not in valid:
        raise ValueError(f"unknown {what} '{word}'; {nearest(word, valid)}")
