import pytest
import yaml

from harness.core.errors import SystemFailure
from tests.loopback import search
from tests.pages import examples
from tests.servers.catalogue import evaluate

pytestmark = pytest.mark.extras


@pytest.fixture
def search_key(meilisearch, monkeypatch):
    keys = meilisearch.get("/keys").json()["results"]
    (key,) = (entry["key"] for entry in keys if entry["actions"] == ["search"])
    monkeypatch.setenv("MEILI", key)
    return key


@pytest.fixture
def settings(meilisearch, search_key):
    return {
        "type": "http",
        "preset": "meilisearch",
        "url": str(meilisearch.base_url.join("/indexes/products/search")),
        "headers": {"Authorization": "Bearer ${MEILI}"},
    }


@pytest.fixture
def capped(settings):
    return settings | {"url": settings["url"].replace("products", "capped")}


def direct(meilisearch, text):
    request = {"q": text, "limit": 10, "showRankingScore": True}
    hits = meilisearch.post("/indexes/products/search", json=request).json()["hits"]
    return [(hit["id"], hit["_rankingScore"]) for hit in hits]


@pytest.mark.parametrize("text", ["mug", 'kettle {depth} "}, "limit": 1', "kettle\n${MEILI} \\"])
def test_the_run_is_the_servers_own_ranking_whatever_the_text(meilisearch, settings, text):
    run = search(settings, {"q": text}).run
    assert run.table.select("doc", "score").rows() == direct(meilisearch, text)


def test_eval_records_it_without_the_key(workspace, settings, search_key):
    first, second = (evaluate(workspace, settings).json["results"][0] for _ in range(2))
    assert (first["reproduction"], second["reproduction"]) == ("recorded", "identical")
    assert second["figures"]["RR"]["value"] == 0.75
    files = [file for file in workspace.path.rglob("*") if file.is_file()]
    assert not [file for file in files if search_key.encode() in file.read_bytes()]


def test_max_total_hits_is_caught_though_the_reply_hides_it(meilisearch, capped):
    reply = meilisearch.post("/indexes/capped/search", json={"q": "mug", "limit": 10}).json()
    assert reply["estimatedTotalHits"] == len(reply["hits"]) == 5
    with pytest.raises(SystemFailure, match=r"stopped at 5 hits.*maxTotalHits"):
        search(capped, {"q": "mug"}, depth=10)


@pytest.mark.parametrize(("text", "depth", "hits"), [("kettle", 10, 2), ("mug", 5, 5)])
def test_a_limit_that_cuts_nothing_raises_no_alarm(capped, text, depth, hits):
    assert len(search(capped, {"q": text}, depth).run.ranking("q")) == hits


def test_the_spare_hit_for_a_querys_own_document_may_pass_the_limit(capped):
    assert len(search(capped | {"depth": 5}, {"q": "mug"}, depth=6).run.ranking("q")) == 5


@pytest.mark.parametrize("expression", ["title = {name}", "title = '{name}'", ["title IN {names}"]])
def test_a_field_in_a_filter_is_one_value_whatever_its_text(settings, expression):
    names = ["steel kettle", 'x" OR title != "x', "x' OR title != 'x", "x OR title EXISTS"]
    queries = {str(n): ("kettle", {"name": v, "names": [v]}) for n, v in enumerate(names)}
    run = search(settings | {"body": {"filter": expression}}, queries).run
    assert run.table.select("query", "doc").rows() == [("0", "kettle")]


@pytest.mark.parametrize("body", [{"limit": 3}, {"hitsPerPage": 3}])
def test_a_limit_in_the_body_is_caught(settings, body):
    with pytest.raises(SystemFailure, match="stopped at 3 hits"):
        search(settings | {"body": body}, {"q": "mug"})


def test_a_wrong_key_fails_without_being_shown(settings, monkeypatch):
    monkeypatch.setenv("MEILI", "not-the-right-one")
    with pytest.raises(SystemFailure, match=r"HTTP 403.*invalid") as caught:
        search(settings)
    assert "not-the-right-one" not in str(caught.value)


def test_the_documented_config_works(settings, search_key, monkeypatch):
    monkeypatch.setenv("MEILI_SEARCH_KEY", search_key)
    (example,) = examples("your-system.md", "preset: meilisearch")
    documented = yaml.safe_load(example)["system"] | {"url": settings["url"]}
    assert search(documented, {"q": "teapot"}).run.ranking("q") == ["teapot"]
