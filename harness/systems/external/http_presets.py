"""What harness knows about the requests and replies of common search engines."""

from collections.abc import Callable, Mapping
from dataclasses import field, replace
from typing import Any

from harness.core.frozen import frozen
from harness.systems.remote.calls import CallFailed, Refused
from harness.systems.remote.client import Client, Reply, Request
from harness.systems.remote.templates import leaves

_EMBEDDER_SECONDS = 3
"""How long a hybrid search in Meilisearch waits for its embedder."""


@frozen
class Server:
    """What a server showed of itself before the first query."""

    hit_limit: int | None = None
    """A limit below the depth, which its replies would hide."""
    extras: Mapping[str, Any] = field(default_factory=dict)
    """Settings for the body that only some of its versions take."""


@frozen
class Preset:
    hits: str = "@"
    id: str | None = None
    score: str | None = None
    total: str | None = None
    faults: Mapping[str, str] = field(default_factory=dict)
    """Paths that hold something only in a partial reply, and what each means."""
    body: Callable[[Any, str | None], Any] = lambda body, id_path: body
    """Completes the user's body."""
    filter: str | None = None
    """A setting of the body that holds an expression, in which a field's value must be quoted."""
    probe: Callable[[Client, Request, int], Server] = lambda client, request, depth: Server()
    confirm: Callable[[Client, Request, Reply], None] = lambda client, request, reply: None
    """Raises `CallFailed` for a fault that only a further request can show."""
    limit_advice: str = "raise the server's limit"


def _elastic_body(body: Any, id_path: str | None) -> Any:
    default = {"query": {"multi_match": {"query": "{query}"}}}
    lean = {} if id_path else {"_source": False}
    return {"size": "{depth}"} | lean | (default if body is None else body)


def _meili_body(body: Any, id_path: str | None) -> Any:
    key = id_path or "id"
    lean = {"attributesToRetrieve": [key]} if key.isidentifier() else {}
    return {"q": "{query}", "limit": "{depth}", "showRankingScore": True} | lean | (body or {})


def _meili_probe(client: Client, request: Request, depth: int) -> Server:
    """maxTotalHits also caps a reply's total, but shows in an offset that is echoed back cut.

    Reading the setting itself would need more than a search key.
    """
    body = {"q": "", "offset": depth, "limit": 0}
    # Only the details show a search that ran out of time. Versions that refuse them never do.
    extras = {"showRankingScoreDetails": True}
    try:
        reply = client.send(replace(request, body=body | extras)).json
    except Refused as refusal:
        if refusal.status != 400:
            raise
        reply, extras = client.send(replace(request, body=body)).json, {}
    offset = reply.get("offset") if isinstance(reply, dict) else None
    if not isinstance(offset, int):
        raise CallFailed("the reply is not that of Meilisearch's /indexes/NAME/search")
    return Server(offset if offset < depth else None, extras)


def _meili_used_its_embedder(client: Client, request: Request, reply: Reply) -> None:
    """Without its embedder, a hybrid search gives keyword results and calls that a success.

    Keywords may also win every place on merit. A purely semantic search tells the two apart.
    """
    hybrid = request.body.get("hybrid")
    if not isinstance(hybrid, dict) or reply.json.get("semanticHitCount") != 0:
        return
    cause = "partial reply: the hybrid search fell back to keywords (semanticHitCount is 0)"
    if hybrid.get("semanticRatio") == 0 or not str(request.body.get("q") or "").strip():
        return
    if reply.json.get("processingTimeMs", 0) >= 1000 * _EMBEDDER_SECONDS:
        raise CallFailed(f"{cause}, as its embedder took over {_EMBEDDER_SECONDS} s")
    body = request.body | {"hybrid": hybrid | {"semanticRatio": 1}}
    try:
        semantic = client.send(replace(request, body=body)).json
    except CallFailed as failure:
        raise CallFailed(f"{cause}, and its embedder fails: {failure}") from None
    found = len(semantic.get("hits") or ())
    if found > len(reply.json.get("hits") or ()) or (
        found and not semantic.get("semanticHitCount")
    ):
        raise CallFailed(f"{cause}; check the index's embedder")


def neighbour_limit(body: Any) -> tuple[str, int] | None:
    """The setting that ends a vector search in Elasticsearch or OpenSearch, if a plain number."""
    mappings = (leaf for leaf in leaves(body) if isinstance(leaf, dict))
    clauses = [
        mapping[name] for mapping in mappings for name in ("knn", "neural") if name in mapping
    ]
    limits = [
        (name, leaf[name])
        for leaf in leaves(clauses)
        if isinstance(leaf, dict)
        and isinstance(leaf.get(name := "k" if "k" in leaf else "num_candidates"), int)
    ]
    return max(limits, key=lambda limit: limit[1], default=None)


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
        faults={
            "length(not_null(hits[?_rankingScoreDetails.skipped], `[]`)) > `0`": (
                "the search ran out of time before it had ranked its hits; raise the index's "
                "searchCutoffMs"
            )
        },
        body=_meili_body,
        filter="filter",
        probe=_meili_probe,
        confirm=_meili_used_its_embedder,
        limit_advice="raise the index's pagination.maxTotalHits and leave `limit` out of the body",
    ),
}
