"""A service's request template, checked, and filled in for one query."""

import json
import re
from collections.abc import Collection, Mapping
from typing import Any

from harness.core.errors import nearest
from harness.core.frozen import frozen
from harness.core.query import Query
from harness.systems.remote.calls import CallFailed
from harness.systems.remote.client import Request
from harness.systems.remote.secrets import Secrets
from harness.systems.remote.templates import (
    PLACEHOLDER,
    Values,
    fill,
    fill_json,
    fill_url,
    leaves,
    placeholders,
)

BUILT_IN = frozenset({"query", "id", "depth"})
"""Any other placeholder names a field of the queries."""

_QUOTED_OR_BARE = re.compile(rf"""(["']?){PLACEHOLDER.pattern}\1|"[^"]*"|'[^']*'""")


@frozen
class Template:
    method: str
    url: str
    headers: Mapping[str, str]
    params: Mapping[str, Any]
    body: Any
    filter: str | None
    """The setting of the body in which a field's value is quoted."""

    @property
    def names(self) -> set[str]:
        return placeholders([self.url, [*self.headers.values()], self.params, self.body])

    def mistake(self, fields: Collection[str]) -> str | None:
        """Braces inside a longer text of the body are the server's, unless they name a field."""
        known = BUILT_IN | set(fields)
        texts = (leaf for leaf in leaves([self.params, self.body]) if isinstance(leaf, str))
        meant = [self.url, *self.headers.values(), *filter(PLACEHOLDER.fullmatch, texts)]
        for name in sorted(placeholders(meant) - known):
            return f"unknown placeholder {{{name}}}; {nearest(name, known)}"
        return unquoted([self.params, self.body], known)

    def request(
        self, query: Query, depth: int, fields: Collection[str], secrets: Secrets
    ) -> Request:
        for name in fields:
            if query.fields.get(name) in (None, ""):
                raise CallFailed(f"it has no '{name}' to fill into the request")
        own = json.loads(json.dumps({name: query.fields[name] for name in fields}, default=str))
        values = own | {"query": query.text, "id": query.id, "depth": depth}
        url = fill_url(self.url, values, secrets, fill_json(self.params, values, secrets))
        headers = {name: fill(text, own, secrets).strip() for name, text in self.headers.items()}
        if not all(map(str.isprintable, headers.values())):
            raise CallFailed("a field of it holds a control character, which a header cannot")
        body = fill_json(self.body, values, secrets)
        if self.filter in (self.body if own and isinstance(self.body, dict) else ()):
            body[self.filter] = _fill_filter(self.body[self.filter], own, values, secrets)
        return Request(self.method, url, headers, body)


def unquoted(template: Any, names: Collection[str]) -> str | None:
    for leaf in leaves(template):
        if isinstance(leaf, dict) and len(leaf) == 1:
            ((name, value),) = leaf.items()
            if name in names and value in (None, ""):
                return f'YAML reads {{{name}}} as a mapping; write "{{{name}}}" in quotes'
    return None


def _fill_filter(template: Any, fields: Values, values: Values, secrets: Secrets) -> Any:
    """A field becomes one quoted value, so that no text of it is read as an operator."""
    if isinstance(template, list):
        return [_fill_filter(item, fields, values, secrets) for item in template]
    if not isinstance(template, str) or PLACEHOLDER.fullmatch(template):
        return fill_json(template, values, secrets)

    def bare(found: re.Match[str]) -> str:
        if found[2] is None and placeholders(found[0]) & fields.keys():
            raise CallFailed("in a filter a field is a whole value, as in `tenant = {tenant}`")
        return f"{{{found[2]}}}" if found[2] in fields else found[0]

    quoted = {name: _quoted(fields[name]) for name in placeholders(template) & fields.keys()}
    return fill(_QUOTED_OR_BARE.sub(bare, template), {**values, **quoted}, secrets)


def _quoted(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_quoted, value))}]"
    text = value if isinstance(value, str) else json.dumps(value)
    if "\\" in text:
        raise CallFailed("a field of it holds a backslash, which a filter cannot quote")
    return '"' + text.replace('"', '\\"') + '"'
