"""From a service's JSON reply to hits, unless the reply is partial."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

import jmespath
from jmespath.exceptions import JMESPathError
from pydantic import AfterValidator

from harness.core.frozen import frozen
from harness.core.spec import config_error
from harness.core.words import count, listed
from harness.systems.external.hits import Hits, checked_hits
from harness.systems.external.http_presets import Preset
from harness.systems.remote.calls import CallFailed
from harness.systems.usercode.cost import checked_cost


def _compiles(path: str) -> str:
    try:
        jmespath.compile(path)
    except JMESPathError:
        raise config_error(f"'{path}' is not a JMESPath expression, such as data.results") from None
    return path


JsonPath = Annotated[str, AfterValidator(_compiles)]


@frozen
class Reader:
    paths: Preset
    depth: int
    needed: int
    """The depth, less a spare hit that stands in for a query's own document."""
    hit_limit: int | None
    needs_scores: bool
    """A preset's scores may be null, as they are for results sorted by a field."""
    needs_total: bool
    """A preset's total may be null too, when the body turns counting off."""

    def hits(self, reply: Any, passages: bool = False) -> Hits:
        self._refuse_partial(reply)
        found = _at(self.paths.hits, reply)
        if not isinstance(found, list):
            raise CallFailed(f"no list at `hits: {self.paths.hits}`; the reply {_outline(reply)}")
        self._refuse_cut(reply, len(found))
        path = self.paths.score
        id_path = self.paths.id or (None if passages else path and "id")
        ids = _of_each("id", id_path, found) if id_path else found
        if path and (self.needs_scores or any(_at(path, hit) is not None for hit in found)):
            ids = list(zip(ids, _of_each("score", path, found), strict=True))
        return checked_hits(ids, self.depth, passages)

    def _refuse_partial(self, reply: Any) -> None:
        for path, meaning in self.paths.faults.items():
            if found := _at(path, reply):
                detail = "" if found is True else f": {json.dumps(found)}"
                raise CallFailed(f"partial reply: {meaning}{detail}")

    def _refuse_cut(self, reply: Any, returned: int) -> None:
        total = _at(self.paths.total, reply) if self.paths.total else None
        if self.needs_total and not isinstance(total, int | float):
            raise CallFailed(
                f"no number at `total: {self.paths.total}`; the reply {_outline(reply)}"
            )
        has_more = isinstance(total, int | float) and total > returned
        if returned < self.needed and (has_more or returned == self.hit_limit):
            raise CallFailed(
                f"partial reply: the server stopped at {count(returned, 'hit')}, below the depth "
                f"of {self.needed:,}; lower `depth`, or {self.paths.limit_advice}"
            )


def cost_in(reply: Any, paths: Mapping[str, str]) -> dict[str, float]:
    try:
        return checked_cost({unit: _at(path, reply) for unit, path in paths.items()})
    except ValueError as fault:
        raise CallFailed(f"under `cost`, {fault}; the reply {_outline(reply)}") from None


def _of_each(key: str, path: str, hits: list[Any]) -> list[Any]:
    values = [_at(path, hit) for hit in hits]
    if None in values:
        raise CallFailed(f"nothing at `{key}: {path}`; a hit {_outline(hits[values.index(None)])}")
    return values


def _at(path: str, value: Any) -> Any:
    try:
        return jmespath.search(path, value)
    except (JMESPathError, TypeError) as error:
        raise CallFailed(f"the path '{path}' does not fit the reply: {error}") from None


def _outline(value: Any) -> str:
    if isinstance(value, dict) and value:
        return f"has the keys {listed(value, 8)}"
    return "is a list" if isinstance(value, list) else f"is {json.dumps(value)}"
