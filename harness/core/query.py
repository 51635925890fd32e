"""A query. Every run of a user's code imports this module, so it stays small."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from harness.core.frozen import frozen


@frozen
class Query:
    id: str
    text: str
    fields: Mapping[str, Any] = field(default_factory=dict)
    """The query's other columns, such as a tenant or a narrative."""
    decimal_comma: bool = field(default=False, repr=False, compare=False)
    """Whether its file has semicolons, so that a number among its fields may be written 0,75."""
