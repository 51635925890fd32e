"""A search service: a request template, and paths into its reply."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import httpx
from pydantic import AfterValidator, Field, ValidationInfo, field_validator, model_validator

from harness.core.errors import SystemFailure
from harness.core.query import Query
from harness.core.spec import (
    Concurrency,
    Context,
    Json,
    Retries,
    Seconds,
    SpecInWorkspace,
    config_error,
)
from harness.core.words import count
from harness.systems.base import Remark
from harness.systems.external.base import ExternalSystem, Workload
from harness.systems.external.hits import Answer, Answers, Hits
from harness.systems.external.http_presets import PRESETS, Preset, Server, neighbour_limit
from harness.systems.external.http_reply import JsonPath, Reader, cost_in
from harness.systems.external.http_request import BUILT_IN, Template, unquoted
from harness.systems.remote import templates
from harness.systems.remote.calls import CallFailed, each
from harness.systems.remote.client import Client, Request, Untrusted


def _checked_template(template: Any) -> Any:
    if mistake := unquoted(templates.without_credentials(template), BUILT_IN):
        raise config_error(mistake)
    return template


_Checked = AfterValidator(_checked_template)


class Http(ExternalSystem, SpecInWorkspace):
    url: templates.Url
    preset: Literal["elasticsearch", "opensearch", "meilisearch"] | None = None
    method: Literal["GET", "POST"] | None = None
    """By default POST when there is a body."""
    headers: dict[str, str] = Field(default_factory=dict)
    params: Annotated[dict[str, Json], _Checked] = Field(default_factory=dict)
    body: Annotated[Json, _Checked] = None
    hits: JsonPath | None = None
    id: JsonPath | None = None
    score: JsonPath | None = None
    total: JsonPath | None = None
    partial: JsonPath | None = None
    cost: dict[str, JsonPath] = Field(default_factory=dict)
    """For each unit, such as tokens, the path to what the reply says that it cost."""
    timeout: Seconds = 30
    retries: Retries = 3
    concurrency: Concurrency = 4
    ca_file: str | None = None
    """Not a `File`: where it is absent, as on a reviewer's machine, the config must still load."""

    @field_validator("ca_file")
    @classmethod
    def _beside_the_config(cls, name: str | None, info: ValidationInfo) -> str | None:
        context = Context.of(info)
        found = context.find(name) if name else None
        is_own = found and found.is_relative_to(context.workspace.root)
        return context.workspace.portable(found) if found and is_own else name

    @field_validator("headers")
    @classmethod
    def _sendable(cls, headers: dict[str, str]) -> dict[str, str]:
        for name, value in templates.without_credentials(headers).items():
            if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and value.isprintable()):
                raise config_error(f"'{name}' is not a valid header", name)
            if templates.placeholders(value) & BUILT_IN:
                cause = "a header takes only variables, written ${NAME}, and fields of the queries"
                raise config_error(cause, name)
        return headers

    @field_validator("params")
    @classmethod
    def _flat(cls, params: dict[str, Any]) -> dict[str, Any]:
        for name, value in params.items():
            if any(isinstance(leaf, dict) for leaf in templates.leaves(value)):
                raise config_error(f"the parameter '{name}' cannot be a mapping; quote it", name)
        templates.without_credentials(f"?key={params.get('key', '')}")
        return params

    @model_validator(mode="after")
    def _sends_the_query(self) -> Self:
        if self.preset and not isinstance(self.body, dict | None):
            raise config_error(f"the body for {self.preset} is a mapping", "body")
        if not self._template.names - {"depth"}:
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
    def _template(self) -> Template:
        body = self._preset.body(self.body, self.id)
        method = self.method or ("GET" if body is None else "POST")
        return Template(method, self.url, self.headers, self.params, body, self._preset.filter)

    @property
    def reads_query_fields(self) -> bool:
        return bool(self._template.names - BUILT_IN)

    def ask(self, workload: Workload) -> Answers:
        template, depth, secrets = self._template, workload.depth, workload.secrets
        if mistake := template.mistake(workload.fields):
            raise SystemFailure(f"{self.label}: {mistake}")
        fields = sorted(template.names & workload.fields - BUILT_IN)
        ca_file = self.ca_file and Path(templates.fill(self.ca_file, {}, secrets)).expanduser()
        trusted = self._workspace.root / ca_file if ca_file else None
        with closing(Client(self.timeout, self.retries, secrets, trusted)) as client:
            probed: dict[httpx.URL, Server] = {}

            def server(request: Request) -> Server:
                """A field may choose the index, and each has its own limits."""
                address = request.url.copy_with(query=None)
                if address not in probed:
                    probed[address] = self._preset.probe(client, request, depth)
                return probed[address]

            def answer(query: Query) -> Answer:
                request = template.request(query, depth, fields, secrets)
                try:
                    found = server(request)
                    if found.extras:
                        request = replace(request, body={**found.extras, **request.body})
                    reply = client.send(request)
                except Untrusted as failure:
                    advice = "" if trusted else "; name the file of its CA as `ca_file`"
                    raise CallFailed(f"{failure}{advice}") from None
                hits = self._reader(depth, found.hit_limit).hits(reply.json, workload.passages)
                if isinstance(reply.json, dict):
                    self._preset.confirm(client, request, reply)
                return Answer(hits, reply.seconds, cost_in(reply.json, self.cost))

            for query, outcome in each(workload.queries, answer, self.concurrency):
                yield query.id, outcome

    def remarks(self, rankings: Sequence[Hits]) -> tuple[Remark, ...]:
        """A vector search calls its `k` hits the total. With several shards it may be more.

        Scores in no order are no fault here: a service may sort by a field, or rescore its top.
        """
        lengths = [len(hits) for hits in rankings]
        setting, k = neighbour_limit(self.body) or ("", None)
        longest = max(lengths, default=0)
        stopped = lengths.count(longest)
        if k is None or not k <= longest < self.depth or stopped <= len(lengths) / 2:
            return ()
        message = (
            f"the vector search's {setting} is {k:,}, so {stopped:,} of "
            f"{count(len(lengths), 'ranking')} end at {count(longest, 'hit')}, "
            f"short of the depth of {self.depth:,}."
        )
        remedy = f'Write {setting}: "{{depth}}" in the body, or set depth: {k}.'
        return (Remark(message, "cut-ranking", remedy),)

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
        return Reader(
            paths, depth, min(depth, self.depth), hit_limit, bool(self.score), bool(self.total)
        )
