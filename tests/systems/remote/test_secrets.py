import json
import logging
import os
import re
import traceback
from base64 import b64decode
from pathlib import Path
from urllib.parse import quote_plus

import pytest
from pydantic import ValidationError

from harness.core.errors import SystemFailure
from harness.systems.base import retrieve
from harness.systems.external.live import LiveSystem
from harness.systems.remote.secrets import Secrets
from tests.corpora import corpus
from tests.loopback import Response, search, system

SECRET = 'zq9x/k+7 "é&@:#w4vy'
PIECES = ("zq9x", "w4vy")
URL = "http://127.0.0.1:1/?q={query}"
"""Only in configs that are checked, and never run."""


@pytest.fixture(autouse=True)
def _secret(monkeypatch):
    # A name that does not look secret, so that it is hidden only for having been used.
    monkeypatch.setenv("OPAQUE", SECRET + "\n")


def leaks(text):
    return [piece for piece in PIECES if piece in text]


def echo(sent):
    return Response({"target": sent.target, "body": sent.json}, 401)


def test_variables_are_sent_intact_wherever_they_stand(server, monkeypatch):
    monkeypatch.setenv("HOST", server.url.removeprefix("http://"))
    monkeypatch.setenv("PLAIN", "abc")
    settings = {
        "type": "http",
        "url": "http://me:${OPAQUE}@${HOST}/s?key=${OPAQUE}",
        "headers": {"X-Api-Key": "${PLAIN}"},
        "body": {"q": "{query}", "token": "${OPAQUE}"},
    }
    search(settings)
    (sent,) = server.received
    assert b64decode(sent.headers["Authorization"].split()[1]).decode() == f"me:{SECRET}"
    assert (sent.params, sent.json["token"]) == ({"key": [SECRET]}, SECRET)
    assert sent.headers["X-Api-Key"] == "abc"


def test_a_variable_may_hold_the_start_of_the_url(server, monkeypatch):
    monkeypatch.setenv("BASE", server.url + "/v1/")
    search({"type": "http", "url": "${BASE}/search?q={query}"})
    assert server.received[0].target == "/v1/search?q=bear"


@pytest.mark.parametrize(
    "response",
    [
        echo,
        Response(f"bad key {SECRET}".encode(), 500),
        Response(("x" * 290 + SECRET).encode(), 400),
        Response(json.dumps(SECRET).replace("/", r"\/").encode(), 403),
        Response(SECRET.encode()),
        Response(status=302, headers={"Location": f"/login/{quote_plus(SECRET)}"}),
        {SECRET: 1},
        [SECRET, SECRET],
    ],
)
def test_a_secret_that_the_server_echoes_is_in_no_error_or_log(server, waits, caplog, response):
    caplog.set_level(logging.DEBUG)
    server.script(response)
    url = server.url + "/?key=${OPAQUE}"
    with pytest.raises(SystemFailure, match="OPAQUE") as caught:
        search({"type": "http", "url": url, "body": ["{query}", "${OPAQUE}"]})
    assert not leaks("".join(traceback.format_exception(caught.value)) + caplog.text)


def test_a_password_inside_a_variables_url_is_hidden_also_as_basic_auth(server, monkeypatch):
    monkeypatch.setenv("BASE", server.url.replace("//", "//me:zq9xw4vy@"))
    server.script(lambda sent: Response([sent.headers["Authorization"], "zq9xw4vy"], 401))
    with pytest.raises(SystemFailure, match=r'HTTP 401: \["Basic \*\*\*", "\*\*\*"\]'):
        search({"type": "http", "url": "${BASE}/?q={query}"})


@pytest.mark.parametrize(
    ("value", "message"),
    [("", "BASE is not set"), ("zq9x\nw4vy", "control character"), ("zq9x:w4vy", "valid http")],
)
def test_an_unusable_variable_is_named_but_not_shown(monkeypatch, value, message):
    monkeypatch.setenv("BASE", value)
    with pytest.raises(SystemFailure, match=message) as caught:
        search({"type": "http", "url": "${BASE}/?q={query}"})
    assert not leaks("".join(traceback.format_exception(caught.value)[-1:]))


@pytest.mark.parametrize(
    "settings",
    [
        {"headers": {"Authorization": "Bearer zq9x"}},
        {"headers": {"X-Meili-API-Key": "zq9x"}},
        {"headers": {"Ocp-Apim-Subscription-Key": "zq9x"}},
        {"headers": {"Cookie": "session=zq9x"}},
        {"url": URL.replace("//", "//me:zq9x@")},
        {"url": URL.replace("//", "//zq9x@")},
        {"url": URL + "&apiKey=zq9x"},
        {"params": {"key": "zq9x"}},
        {"body": {"login": [{"password": "zq9x"}]}},
    ],
)
def test_a_credential_written_into_a_config_is_refused(settings):
    with pytest.raises(ValidationError) as caught:
        system(**{"type": "http", "url": URL} | settings)
    (message,) = (error["msg"] for error in caught.value.errors())
    assert "${NAME}" in message
    assert not leaks(message)


def test_settings_that_only_resemble_credentials_are_accepted():
    body = {"max_tokens": 5, "author": "x", "sort_key": "price", "key": "brand", "auth": False}
    assert system(type="http", url=URL, body=body).body == body


def test_secret_looking_variables_are_hidden_though_the_config_names_none(monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "zq9x-w4vy")
    monkeypatch.setenv("USE_TOKEN", "1")
    text = Secrets().scrub("1: zq9x-w4vy at db://me:hunter2@host")
    assert text == "1: ${VENDOR_API_KEY} at db://me:***@host"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("PGPASSWORD", "zq9x"),
        ("MYSQL_PWD", "zq9x-w4vy"),
        ("AWS_SECRET_ACCESS_KEY_2", "zq9x-w4vy"),
        ("SEARCH_URL", "https://example.test/search?lang=en&key=zq9x-w4vy"),
        ("SEARCH_URL", "https://example.test/hooks/zq9x-w4vy-0123/search"),
        ("SEARCH_URL", "https://zq9x-w4vy@example.test"),
        ("DATABASE", "host=db user=me password='zq9x w4vy'"),
    ],
)
@pytest.mark.parametrize("client", ["python", "command", "http"])
def test_no_client_shows_a_secret_that_is_echoed_alone(
    workspace, server, monkeypatch, client, name, value
):
    monkeypatch.setenv(name, value)
    secret = re.search("zq9x(.w4vy)?(-0123)?", value)[0]
    server.script(Response(f"denied: {secret}".encode(), 403))
    settings = {
        "command": {"type": "command", "command": ["sh", "fail.sh"]},
        "http": {"type": "http", "url": server.url + "?q={id}"},
    }.get(client)
    workspace.write("fail.sh", f"echo denied: {secret} >&2; exit 1")

    def fail(query, k):
        raise OSError(f"denied: {secret}")

    mine = LiveSystem.of(fail) if client == "python" else system(**settings)
    with pytest.raises(SystemFailure, match="denied: ") as caught:
        retrieve(mine, corpus(workspace, {"a": "x"}, {"q": "x"}))
    assert not leaks(str(caught.value))


def test_a_secret_that_a_function_loads_itself_is_hidden_too(workspace):
    code = (
        "import os\nos.environ['PGPASSWORD'] = 'zq9x'\ndef f(query, k): raise OSError('not zq9x')"
    )
    workspace.write("mine.py", code)
    with pytest.raises(SystemFailure, match=r"OSError: not \$\{PGPASSWORD\}$"):
        search({"type": "python", "function": "mine:f"})


def test_an_address_without_a_secret_stays_legible(monkeypatch):
    monkeypatch.setenv("SEARCH_URL", "https://example.test/products/_search?routing=europe")
    monkeypatch.setenv("TOKENIZER", "bert-base-uncased")
    text = "no products in europe for bert-base-uncased at example.test"
    assert Secrets().scrub(text) == text


def test_eval_leaves_no_secret_in_any_file_or_output(workspace, server, monkeypatch, tmp_path):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    workspace.write("docs.csv", "id,text\na,bear\nb,honey\n")
    workspace.write("queries.csv", "id,query\nq1,bear\nq2,honey\n")
    workspace.write("key.qrels", "q1 0 a 1\nq2 0 b 1\n")
    workspace.write(
        "service.yaml",
        f"""
        dataset: {{documents: docs.csv, queries: queries.csv}}
        qrels: key.qrels
        system:
          type: http
          url: {server.url}/search?key=${{OPAQUE}}
          body: {{q: "{{query}}", size: "{{depth}}", exact: true, token: "${{OPAQUE}}"}}
          concurrency: 1
        """,
    )

    def stored():
        folders = workspace.path, Path(os.environ["HARNESS_CACHE"])
        files = (file for folder in folders for file in folder.rglob("*") if file.is_file())
        return [f for f in files if PIECES[0].encode() + b"/" in f.read_bytes()]

    server.script(["a"], echo, ["b"], ["a"], ["b"])
    failed = workspace("eval", "service.yaml")
    assert (failed.status, stored()) == (2, [])
    assert "query 'q2': HTTP 401" in failed.err
    assert "1.0000" not in failed.out

    resumed = workspace("eval", "service.yaml", "-m", "RR", "--format", "json")
    (result,) = resumed.json["results"]
    assert (result["reproduction"], result["figures"]["RR"]["value"]) == ("recorded", 1)
    # The first run resumes, and the second asks everything afresh.
    assert [sent.json["q"] for sent in server.received[2:]] == ["honey", "bear", "honey"]
    assert server.received[0].json == {"q": "bear", "size": 1000, "exact": True, "token": SECRET}
    assert stored() == []
    assert not leaks(failed.out + failed.err + resumed.out + resumed.err)

    workspace.write("bad.yaml", f"system: {{type: http, url: '{URL}&token=zq9x'}}")
    refused = workspace("eval", "bad.yaml")
    assert (refused.status, refused.err[:11], leaks(refused.err)) == (2, "bad.yaml:1:", [])
