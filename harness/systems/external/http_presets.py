"""What harness knows about the requests and replies of common search engines."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from harness.remote.calls import CallFailed
from harness.remote.client import Client, Request


@dataclass(frozen=True)
class Preset:
    hits: str = "@"
    id: str | None = None
    score: str | None = None
    total: str | None = None
    faults: Mapping[str, str] = field(default_factory=dict)
    """Paths that hold something only in a partial reply, and what each means."""
    body: Callable[[Any, str | None], Any] = lambda body, id_path: body
    """Completes the user's body."""
    hit_limit: Callable[[Client, Request, int], int | None] = lambda client, request, depth: None
    """Asks the server for a limit below this depth that its replies would hide."""
    limit_advice: str = "raise the server's limit"


def _elastic_body(body: Any, id_path: str | None) -> Any:
    default = {"query": {"multi_match": {"query": "{query}"}}}
    lean = {} if id_path else {"_source": False}
    return {"size": "{depth}"} | lean | (default if body is None else body)


def _meili_body(body: Any, id_path: str | None) -> Any:
    key = id_path or "id"
    lean = {"attributesToRetrieve": [key]} if key.isidentifier() else {}
    return {"q": "{query}", "limit": "{depth}", "showRankingScore": True} | lean | (body or {})


def _meili_hit_limit(client: Client, request: Request, depth: int) -> int | None:
    """maxTotalHits also caps a reply's total, but shows in an offset that is echoed back cut.

    Reading the setting itself would need more than a search key.
    """
    reply = client.send(replace(request, body={"q": "", "offset": depth, "limit": 0})).json
    offset = reply.get("offset") if isinstance(reply, dict) else None
    if not isinstance(offset, int):
        raise CallFailed("the reply is not that of Meilisearch's /indexes/NAME/search")
    return offset if offset < depth else None


_ELASTIC = Preset(
    hits="hits.hits",
    id="_id",
    score="_score",
    total="hits.total.value",
    faults={
        "timed_out": "the search timed out on the server (timed_out)",
        "terminated_early": "the search stopped early (terminated_early)",
        "_shards.failed > `0` && (_shards.failures[0].reason || _shards)": "failed shards",
        "_clusters.skipped > `0` && _clusters": "skipped clusters",
        # Shards that no node holds are not counted as failed.
        "_shards.successful < _shards.total && _shards": "unavailable shards",
    },
    body=_elastic_body,
    limit_advice="leave `size` out of the body",
)

PRESETS = {
    "elasticsearch": _ELASTIC,
    "opensearch": _ELASTIC,
    "meilisearch": Preset(
        hits="hits",
        id="id",
        score="_rankingScore",
        total="estimatedTotalHits || totalHits",
        body=_meili_body,
        hit_limit=_meili_hit_limit,
        limit_advice="raise the index's pagination.maxTotalHits and leave `limit` out of the body",
    ),
}
