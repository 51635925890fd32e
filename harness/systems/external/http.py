"""A search service: a request template, and paths into its reply."""

import re
from contextlib import closing
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from harness.core.errors import SystemFailure, nearest
from harness.core.spec import Json, config_error
from harness.remote.calls import CallFailed, each
from harness.remote.client import Client, Request, Retries
from harness.remote.secrets import Secrets
from harness.remote.settings import Concurrency, Seconds
from harness.remote.templates import (
    PLACEHOLDER,
    Url,
    Values,
    fill,
    fill_json,
    fill_url,
    leaves,
    without_credentials,
)
from harness.systems.external.base import ExternalSystem, Questions
from harness.systems.external.hits import Answer, Answers
from harness.systems.external.http_presets import PRESETS, Preset
from harness.systems.external.http_reply import JsonPath, Reader

_NAMES = ("query", "id", "depth")


def _checked_template(template: Any) -> Any:
    for leaf in leaves(without_credentials(template)):
        if isinstance(leaf, dict) and len(leaf) == 1:
            ((name, value),) = leaf.items()
            if name in _NAMES and value in (None, ""):
                raise config_error(
                    f'YAML reads {{{name}}} as a mapping; write "{{{name}}}" in quotes'
                )
        elif isinstance(leaf, str) and (whole := PLACEHOLDER.fullmatch(leaf)):
            _refuse_unknown(whole[1])
    return template


def _refuse_unknown(name: str) -> None:
    if name not in _NAMES:
        raise config_error(f"unknown placeholder {{{name}}}; {nearest(name, _NAMES)}")


Template = AfterValidator(_checked_template)


class Http(ExternalSystem):
    url: Url
    preset: str | None = None
    method: Literal["GET", "POST"] | None = None
    """By default POST when there is a body."""
    headers: dict[str, str] = Field(default_factory=dict)
    params: Annotated[dict[str, Json], Template] = Field(default_factory=dict)
    body: Annotated[Json, Template] = None
    hits: JsonPath | None = None
    id: JsonPath | None = None
    score: JsonPath | None = None
    total: JsonPath | None = None
    partial: JsonPath | None = None
    timeout: Seconds = 30
    retries: Retries = 3
    concurrency: Concurrency = 4

    @field_validator("url")
    @classmethod
    def _known_placeholders(cls, url: str) -> str:
        for name in PLACEHOLDER.findall(url):
            _refuse_unknown(name)
        return url

    @field_validator("preset")
    @classmethod
    def _known_preset(cls, name: str | None) -> str | None:
        if name is not None and name not in PRESETS:
            raise config_error(f"unknown preset '{name}'; {nearest(name, PRESETS)}")
        return name

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in without_credentials(headers).items():
            if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and value.isprintable()):
                raise config_error(f"'{name}' is not a valid header", name)
            if PLACEHOLDER.search(value):
                raise config_error("a header takes only variables, written ${NAME}", name)
        return headers

    @field_validator("params")
    @classmethod
    def _flat(cls, params: dict[str, Any]) -> dict[str, Any]:
        for name, value in params.items():
            if any(isinstance(leaf, dict) for leaf in leaves(value)):
                raise config_error(f"the parameter '{name}' cannot be a mapping; quote it", name)
        without_credentials(f"?key={params.get('key', '')}")
        return params

    @model_validator(mode="after")
    def _sends_the_query(self) -> Self:
        if self.preset and not isinstance(self.body, dict | None):
            raise config_error(f"the body for {self.preset} is a mapping", "body")
        texts = (
            leaf for leaf in leaves([self.url, self.params, self._body]) if isinstance(leaf, str)
        )
        if not any({"query", "id"} & set(PLACEHOLDER.findall(text)) for text in texts):
            raise config_error(
                "every query would get the same request; put {query} in url, params or body"
            )
        return self

    @property
    def label(self) -> str:
        return self.url.partition("?")[0]

    @property
    def _preset(self) -> Preset:
        return PRESETS[self.preset] if self.preset else Preset()

    @property
    def _body(self) -> Any:
        return self._preset.body(self.body, self.id)

    def ask(self, questions: Questions) -> Answers:
        queries = {query.id: query.text for query in questions.queries}
        depth, secrets = questions.depth, questions.secrets
        # Also finds an unset variable before anything is sent.
        blank = self._request({"query": "", "id": "", "depth": depth}, secrets)
        with closing(Client(self.timeout, self.retries, secrets)) as client:
            try:
                reader = self._reader(depth, self._preset.hit_limit(client, blank, depth))
            except CallFailed as failure:
                raise SystemFailure(f"{self.label} answered no query: {failure}") from None

            def answer(query: str) -> Answer:
                values: Values = {"query": queries[query], "id": query, "depth": depth}
                reply = client.send(self._request(values, secrets))
                return Answer(reader.hits(reply.json), reply.seconds)

            yield from each(queries, answer, self.concurrency)

    def _request(self, values: Values, secrets: Secrets) -> Request:
        url = fill_url(self.url, values, secrets, fill_json(self.params, values, secrets))
        headers = {name: fill(text, {}, secrets).strip() for name, text in self.headers.items()}
        body = fill_json(self._body, values, secrets)
        return Request(self.method or ("GET" if body is None else "POST"), url, headers, body)

    def _reader(self, depth: int, hit_limit: int | None) -> Reader:
        preset = self._preset
        own = {self.partial: f"`partial: {self.partial}` is set"} if self.partial else {}
        # A total counts hits before they are collapsed.
        collapsed = isinstance(self.body, dict) and "collapse" in self.body
        paths = replace(
            preset,
            hits=self.hits or preset.hits,
            id=self.id or preset.id,
            score=self.score or preset.score,
            total=self.total or (None if collapsed else preset.total),
            faults={**preset.faults, **own},
        )
        return Reader(paths, depth, hit_limit, bool(self.score), bool(self.total))
