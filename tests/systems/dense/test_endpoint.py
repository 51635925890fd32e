import pytest
from pydantic import ValidationError

from harness.core.errors import SystemFailure
from harness.systems.base import retrieve
from tests.corpora import corpus, run_of, system
from tests.lab import Lab
from tests.loopback import Response
from tests.systems.remote.conftest import server, waits  # noqa: F401


def embeddings(vector):
    def respond(received):
        data = [{"index": n, "embedding": vector(t)} for n, t in enumerate(received.json["input"])]
        return {"data": data[::-1]}

    return respond


BY_LENGTH = embeddings(lambda text: [len(text), 1])


@pytest.fixture
def service(server, waits, workspace, monkeypatch):  # noqa: F811
    """Answers with each text's length. `search` runs six documents, of which two are equal."""
    monkeypatch.setenv("HARNESS_CACHE", str(workspace.path / "cache"))
    documents = {"a": "a", "b": "bb", "c": "bb", "d": "dddd", "e": "eeeee", "f": "f"}
    small = corpus(workspace, documents, {"q": "qqqq"})

    def search(dataset=small, settings=None, **endpoint):
        usual = {"url": f"{server.url}/v1", "model": "m", "batch_size": 2, "concurrency": 1}
        return run_of(dataset, type="dense", endpoint=usual | endpoint, **settings or {})

    server.respond, server.search = BY_LENGTH, search
    server.inputs = lambda: [text for each in server.received for text in each.json["input"]]
    return server


def test_the_default_models_vectors_give_its_run(service, films):
    service.respond = embeddings(lambda text: films.vectors[text].tolist())
    assert service.search(films.dataset, batch_size=64, concurrency=4).table.equals(films.run.table)
    assert len(service.received) == 5 + 1


def test_no_text_is_paid_for_twice_until_the_version_changes(service):
    first = service.search(concurrency=4)
    assert sorted(service.inputs()) == ["a", "bb", "dddd", "eeeee", "f", "qqqq"]
    assert service.search(max_calls=0, api_key_env="NOT_SET").table.equals(first.table)
    assert first.ranking("q")[:2] == ["d", "e"]
    service.search(settings={"version": "2"})
    assert len(service.inputs()) == 12


def test_a_model_that_the_address_or_a_declared_file_chooses_has_its_own_vectors(
    service, workspace, monkeypatch
):
    def best(parameters):
        monkeypatch.setenv("EMBEDDER", f"{service.url}/v1?{parameters}")
        settings = {"depends_on": [str(workspace.path / "weights")]}
        return service.search(settings=settings, url="${EMBEDDER}").ranking("q")[0]

    def favouring(document):
        return embeddings(lambda text: [text in (document, "qqqq"), 1])

    workspace.write("weights", "1")
    assert best("deployment=old&key=first") == "d"
    service.respond = favouring("a")
    assert best("deployment=old&key=second") == "d"
    assert best("deployment=new&key=second") == "a"
    service.respond = favouring("f")
    workspace.write("weights", "2")
    assert best("deployment=new&key=second") == "f"


def test_a_latency_gate_times_the_queries_now_and_not_as_they_were_cached(service, workspace):
    lab = Lab(workspace)
    endpoint = f"{{url: '{service.url}', model: m, batch_size: 64}}"
    lab.config("served", f"{{type: dense, endpoint: {endpoint}}}", "measures: P@5")
    lab.eval("served")
    lab.edit("configs/served.yaml", "batch_size: 64", "batch_size: 1")
    lab.eval("served")
    sent = len(service.received)
    output = lab.eval("served", "--gate", "p95_ms <= 100000")
    assert sorted(service.inputs()[-8:]) == [f"query {n}" for n in range(8)]
    assert (len(service.received) - sent, output.status) == (8, 0)


def test_each_repeat_has_vectors_of_its_own_which_are_paid_for_once(service, workspace):
    def favours_d0_in_the_second_run(text):
        is_second = service.inputs().count("text 0") == 2
        return [1, 0 if text.startswith("query") or (text == "text 0" and is_second) else 1]

    service.respond, lab = embeddings(favours_d0_in_the_second_run), Lab(workspace)
    endpoint = f"{{url: '{service.url}', model: m}}"
    lab.config("served", f"{{type: dense, endpoint: {endpoint}, repeats: 3}}", "measures: P@1")
    # Ties put d9 first, which answers one query of eight. So does d0, but it is another one.
    for _ in range(2):
        figure = lab.eval("served", "--per-query").json["results"][0]["figures"]["P@1"]
        assert [figure["per_query"][q] for q in ("q0", "q7")] == pytest.approx([1 / 3, 2 / 3])
        assert len(service.inputs()) == 3 * (23 + 8)


def test_an_empty_document_is_named_and_not_sent(service, workspace):
    service.respond = lambda sent: (
        BY_LENGTH(sent) if all(map(str.strip, sent.json["input"])) else Response(b"empty", 400)
    )
    dataset = corpus(workspace, {"a": "a", "blank": " ", "none": ""}, {"q": "q"})
    found = retrieve(system(type="dense", endpoint={"url": service.url, "model": "m"}), dataset)
    assert found.run.ranking("q") == ["a"]
    assert [r.message for r in found.remarks] == ["2 empty documents left out: blank and none"]


def test_the_request_is_openais(service, monkeypatch):
    monkeypatch.setenv("EMBED_KEY", "sk-embed-123")
    prefixes = {"query_prefix": "q: ", "passage_prefix": "p: "}
    service.search(settings=prefixes, api_key_env="EMBED_KEY", dimensions=2)
    first, *_, last = service.received
    assert (first.target, first.headers["Authorization"]) == (
        "/v1/embeddings",
        "Bearer sk-embed-123",
    )
    assert first.json == {"model": "m", "dimensions": 2, "input": ["p: a", "p: bb"]}
    assert last.json["input"] == ["q: qqqq"]


def test_retries_count_towards_the_limit_and_the_next_run_goes_on(service):
    service.script(Response(status=429), BY_LENGTH)
    with pytest.raises(SystemFailure, match="stopped after 3 calls, which is `max_calls`"):
        service.search(max_calls=3)
    assert len(service.received) == 3
    service.received.clear()
    service.search(max_calls=3)
    assert service.inputs() == ["f", "qqqq"]


def test_calls_under_way_are_kept_when_one_fails_and_the_key_stays_secret(service, monkeypatch):
    monkeypatch.setenv("EMBED_KEY", "sk-embed-123")
    refusal = Response(b"too long for sk-embed-123", 400)
    service.respond = lambda asked: refusal if "a" in asked.json["input"] else BY_LENGTH(asked)
    with pytest.raises(SystemFailure, match=r"too long for \$\{EMBED_KEY\}.*`chunks`"):
        service.search(concurrency=3, api_key_env="EMBED_KEY")
    service.respond, service.received = BY_LENGTH, []
    service.search()
    assert service.inputs() == ["a", "bb", "qqqq"]


@pytest.mark.parametrize(
    "data",
    [
        None,
        [{"embedding": [1, 2]}],
        [{"embedding": [1, 2]}, {"embedding": [1]}],
        [{"embedding": [1, 2]}, {"embedding": [1, None]}],
        [{"index": 0, "embedding": [1, 2]}] * 2,
    ],
)
def test_a_wrong_reply_is_a_failure_and_is_not_kept(service, data):
    service.script({"data": data}, BY_LENGTH)
    with pytest.raises(SystemFailure, match=r"does not hold 2 embeddings|not a finite number"):
        service.search()
    assert service.search().ranking("q")[0] == "d"


def test_another_model_behind_the_same_name_is_noticed_by_its_size(service):
    service.script(*[BY_LENGTH] * 3, embeddings(lambda text: [1, 2, 3]))
    with pytest.raises(SystemFailure, match="set a new `version`"):
        service.search()


def test_a_local_models_setting_is_refused():
    with pytest.raises(ValidationError, match="`max_tokens` does not go with an `endpoint`"):
        system(type="dense", endpoint={"url": "http://127.0.0.1/v1", "model": "m"}, max_tokens=512)
