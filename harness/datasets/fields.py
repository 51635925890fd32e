"""Fields: finding one by name, and turning its value into text."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from harness.formats.columns import bare


def spelled(name: str, fields: Collection[str]) -> str | None:
    """The name as the data spells it."""
    if name in fields:
        return name
    return min((field for field in fields if bare(field) == bare(name)), default=None)


def as_text(value: Any) -> str:
    """A list's items and an object's values are run together."""
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        return " ".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        return as_text([value[key] for key in sorted(value)])
    return str(value).strip()


def joined(fields: Mapping[str, Any], names: Iterable[str]) -> str:
    """The named fields as one text, a line each."""
    return "\n".join(filter(None, (as_text(fields.get(name)) for name in names)))
