import pytest
import yaml

from harness.core.errors import SystemFailure
from tests.loopback import AWKWARD, search
from tests.pages import examples
from tests.servers.catalogue import evaluate

pytestmark = pytest.mark.extras

MATCH = {"query": {"match": {"title": "{query}"}}}


@pytest.fixture
def settings(opensearch):
    url = str(opensearch.base_url.join("/products/_search"))
    return {"type": "http", "preset": "opensearch", "url": url}


@pytest.mark.parametrize("preset", ["opensearch", "elasticsearch"])
def test_the_run_is_the_servers_own_ranking(opensearch, settings, preset):
    request = {"query": {"multi_match": {"query": "mug"}}, "size": 11}
    direct = opensearch.post("/products/_search", json=request).json()["hits"]["hits"]
    run = search(settings | {"preset": preset}, {"q": "mug"}, depth=11).run
    assert run.table.select("doc", "score").rows() == [(h["_id"], h["_score"]) for h in direct]
    assert len(direct) == 11


def test_eval_records_it_and_then_finds_it_identical(workspace, settings):
    # With each shard's own statistics, the order would depend on where the documents landed.
    settings |= {"params": {"search_type": "dfs_query_then_fetch"}}
    first, second = (evaluate(workspace, settings).json["results"][0] for _ in range(2))
    assert (first["reproduction"], second["reproduction"]) == ("recorded", "identical")
    assert second["figures"]["RR"]["value"] == 0.75


def test_query_syntax_is_only_text(settings):
    queries = {str(n): f"{text} teapot" for n, text in enumerate(AWKWARD)}
    run = search(settings | {"body": MATCH}, queries).run
    assert [run.ranking(query) for query in queries] == [["teapot"]] * len(queries)


def test_results_sorted_by_a_field_keep_their_order_without_scores(settings):
    run = search(settings | {"body": MATCH | {"sort": [{"price": "desc"}]}}, {"q": "kettle"}).run
    assert run.ranking("q") == ["whistler", "kettle"]


@pytest.mark.parametrize(
    ("extra", "hits"), [({"collapse": {"field": "brand"}}, 2), ({"track_total_hits": False}, 12)]
)
def test_a_complete_reply_raises_no_alarm(settings, extra, hits):
    run = search(settings | {"body": MATCH | extra}, {"q": "mug"}, depth=100).run
    assert len(run.ranking("q")) == hits


def test_the_id_may_be_a_field(settings):
    assert search(settings | {"id": "_source.price"}, {"q": "teapot"}).run.ranking("q") == ["20"]


@pytest.mark.parametrize(
    ("extra", "depth", "cause"),
    [
        ({"size": 5}, 10, "stopped at 5 hits, below the depth of 10"),
        ({"terminate_after": 1}, 10, "terminated_early"),
        ({}, 20_000, "HTTP 400.*Result window is too large"),
    ],
)
def test_a_limit_below_the_depth_is_a_failure(settings, extra, depth, cause):
    with pytest.raises(SystemFailure, match=cause):
        search(settings | {"body": MATCH | extra}, {"q": "mug"}, depth)


def test_a_failed_shard_is_a_failure_though_the_status_is_200(settings):
    script = "if (doc['price'].value == 100) { throw new IllegalStateException('no') } return 1"
    body = {"query": {"script_score": MATCH | {"script": {"source": script}}}}
    with pytest.raises(SystemFailure, match=r"partial reply: failed shards.*script_exception"):
        search(settings | {"body": body}, {"q": "mug"})


def test_a_shard_that_no_node_holds_is_a_failure(opensearch, settings):
    nowhere = {"settings": {"index.routing.allocation.require._name": "no-such-node"}}
    opensearch.put("/lost?wait_for_active_shards=0", json=nowhere).raise_for_status()
    url = settings["url"].replace("products", "products,lost")
    with pytest.raises(SystemFailure, match=r"partial reply: \w+ shards"):
        search(settings | {"url": url}, {"q": "mug"})


def test_a_missing_index_is_named(settings):
    with pytest.raises(SystemFailure, match=r"HTTP 404.*no such index"):
        search(settings | {"url": settings["url"].replace("products", "absent")})


def test_the_documented_config_works(settings):
    (example,) = examples("your-system.md", "preset: opensearch")
    documented = yaml.safe_load(example)["system"] | {"url": settings["url"]}
    assert search(documented, {"q": "teapot"}).run.ranking("q") == ["teapot"]
