import http.client
import json
import re
import signal
import subprocess
import sys
from pathlib import Path
from threading import Thread

import pytest
from playwright.sync_api import expect

from harness.core.key import Assessor
from harness.judging.page.server import PageServer
from harness.judging.page.session import JudgingSession
from harness.judging.store import record, refresh, stored
from harness.keys.judgment_log import Entry
from tests.judging.shop import DOCUMENTS, QUERIES, done, grades, log, open_shop

KEY = Path("k.qrels")
HOSTILE = "<script>document.title = 'ran'</script><img src=x> Red shoes &amp; <b>blue</b> hat"
expect.set_options(timeout=30_000)


def sit(again=False):
    return JudgingSession(
        KEY, stored(KEY).dataset_spec().open(), Assessor("person", "ana"), 3, again
    )


@pytest.fixture
def page(chromium):
    page = chromium.new_page()
    yield page
    page.close()


@pytest.fixture
def start():
    """Starts the real command, and gives its process and address."""
    processes = []

    def started():
        command = [sys.executable, "-m", "harness", "judge", str(KEY), "--name", "ana"]
        processes.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return processes[-1], re.search(r"http\S+", processes[-1].stdout.readline())[0]

    yield started
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def server(pooled):
    with PageServer(sit(), 0) as server:
        thread = Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def press(page, key, judged):
    with page.expect_response("**/act"):
        page.keyboard.press(key)
    expect(page.locator("#progress")).to_contain_text(f"{judged} of ")


def showing(page):
    query = next(q for q, text in QUERIES.items() if text == page.inner_text("#query"))
    return query, f"d{int(page.inner_text('#title').split()[1]):02}"


def send(server, body, method="POST", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", server.server_port)
    headers = {"Origin": server.url.rstrip("/")} | headers
    path = "/act" if method == "POST" else "/view"
    connection.request(method, path, json.dumps(body), {k: v for k, v in headers.items() if v})
    with connection.getresponse() as response:
        return response.status


def grading(server, grade=1):
    return {"do": "grade", "grade": grade, "pair": server.session.view()["item"]["pair"]}


def test_judging_by_keyboard_survives_a_kill(pooled, page, start):
    process, url = start()
    page.goto(url)
    expect(page.locator("#progress")).to_have_text("0 of 18 judged")
    given = {}
    for n, grade in enumerate([2, 0, 3], 1):
        given[showing(page)] = grade
        press(page, str(grade), n)
    press(page, "u", 2)
    assert given.pop(showing(page)) == 3
    skipped = showing(page)
    press(page, "s", 2)
    expect(page.locator("#last")).to_contain_text("Skipped")
    assert showing(page) != skipped
    given[showing(page)] = 1
    press(page, "1", 3)

    process.kill()
    process.wait()
    unsaved = showing(page)
    page.keyboard.press("2")
    expect(page.locator("#problem")).to_contain_text("Not saved")
    assert showing(page) == unsaved

    process, url = start()
    assert grades() == given
    page.goto(url)
    expect(page.locator("#progress")).to_have_text("3 of 18 judged")
    for n in range(4, 19):
        assert showing(page) not in given
        given[showing(page)] = n % 2
        press(page, str(n % 2), n)
    expect(page.locator("#finished")).to_be_visible()
    process.send_signal(signal.SIGINT)
    assert process.wait() == 0
    assert grades() == given


def test_a_document_is_shown_as_text_with_query_words_marked(workspace, page, start):
    open_shop(workspace, [d | {"title": "<i>x</i>", "description": HOSTILE} for d in DOCUMENTS])
    done(workspace, "pool", "a.trec", "--depth", 1, "--dataset", "a.yaml", "-o", KEY)
    url, requests, errors = start()[1], [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    assert "default-src 'none'" in page.goto(url).headers["content-security-policy"]
    expect(page.locator("#text")).to_have_text(HOSTILE)
    assert page.inner_text("#title") == "<i>x</i>"
    assert page.locator("main :is(script, img, b, i)").count() == 0
    words = {"red shoes": ["Red", "shoes"], "blue hats": ["blue", "hat"]}
    assert page.locator("mark").all_inner_texts() == words[page.inner_text("#query")]
    assert not errors and all(request.startswith(url) for request in requests)


def test_the_order_is_shuffled_and_the_page_is_told_no_system_or_rank(pooled):
    sitting = sit()
    order = [(pair.query_id, pair.document.id) for pair in sitting.queue]
    assert order[:9] != sorted(order[:9]) and len({query for query, _ in order[:9]}) == 1
    assert not re.search(r"\.trec|rank|source", json.dumps(sitting.view()))


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://example.invalid"},
        {"Origin": "null"},
        {"Origin": None},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "http://example.invalid", "Host": "example.invalid"},
    ],
)
def test_no_write_is_taken_from_another_origin(server, headers):
    assert send(server, grading(server), **headers) == 403
    assert not log()


def test_documents_are_served_on_loopback_and_under_its_names_only(server):
    assert server.server_address[0] == "127.0.0.1"
    assert send(server, {}, "GET") == 200
    assert send(server, {}, "GET", Host="example.invalid") == 403


def test_a_stale_tab_or_a_grade_off_the_scale_logs_nothing(server):
    action = grading(server)
    assert [send(server, grading(server, grade)) for grade in (4, -1, "1", True)] == [400] * 4
    assert [send(server, action), send(server, action)] == [200, 409]
    assert len(log()) == 1


def test_what_another_process_judges_meanwhile_is_not_shown(pooled):
    sitting = sit()
    second = sitting.queue[1]
    record(KEY, [Entry(second.query_id, second.document.id, 1, Assessor("person", "bo"))])
    sitting.grade(0)
    assert second not in sitting.queue and sitting.view()["done"] == 2


def test_undo_while_judging_again_restores_the_earlier_grade(pooled):
    record(KEY, [Entry(*pair, 2, Assessor("person", "ana")) for pair in stored(KEY).open_pairs()])
    sitting = sit(again=True)
    sitting.grade(0)
    assert 0 in refresh(KEY).table["grade"]
    sitting.undo()
    assert refresh(KEY).table["grade"].to_list() == [2] * 18
