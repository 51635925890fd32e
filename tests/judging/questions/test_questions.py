import json
import re
from collections import Counter
from textwrap import dedent

import pytest

from harness.data.datasets.base import Document
from harness.judging.questions.writer import Draft, draft_in, draw
from harness.judging.terms import borrowed_share
from tests.loopback import Response
from tests.pages import DOCS, examples, run_page

CONFIG = """
    dataset: {documents: docs, queries: questions.jsonl}
    slices: [wording]
    system: {type: bm25}
"""


def said(text, ending="stop"):
    return {"choices": [{"message": {"content": text}, "finish_reason": ending}]}


def fact(n):
    return f"The keeper of tower{n} lights its “great” lamp at dusk."


def number_in(sent):
    return int(re.findall(r"tower(\d+)", sent.json["messages"][0]["content"])[-1])


def well(sent):
    n = number_in(sent)
    question = f"When does the keeper of tower{n} light its lamp?"
    question = question if n % 2 else f"At what hour is beacon number {n} switched on?"
    return said(f"Question: {question}\nQuotation: {fact(n)}")


@pytest.fixture
def ask(workspace, server, waits):
    for n in range(30):
        workspace.write(f"docs/{n}.md", f"# 🗼 Notes\n\nIt stands by the sea. {fact(n)} It is old.")
    server.script(well)

    def run(count, *more, **settings):
        usual = {"type": "model", "url": server.url, "model": "m", "concurrency": 1}
        workspace.write("model.yaml", json.dumps(usual | settings))
        options = ("--model", "model.yaml", "--count", count, "-o", "questions.jsonl", *more)
        return workspace("questions", "docs", *options)

    return run


def rows(workspace):
    lines = (workspace.path / "questions.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def test_the_questions_are_a_key_of_passages_whose_figures_say_that_it_is_generated(ask, workspace):
    assert "30 questions, 30 of them new" in ask(30).out
    for row in rows(workspace):
        text = (workspace.path / "docs" / row["doc"]).read_text(encoding="utf-8")
        assert text[row["start"] : row["end"]] == row["quotation"] == fact(row["doc"][:-3])
    lineage = json.loads((workspace.path / "questions.jsonl.lineage.json").read_text())
    assert lineage["origin"] == "generated"
    assert lineage["assessors"] == [{"kind": "model", "name": "m"}]

    workspace.write("bm25.yaml", CONFIG)
    report = workspace("eval", "bm25.yaml", "-m", "P@1", "--format", "json").json
    (result,), (finding,) = report["results"], report["findings"]
    assert result["figures"]["P@1"]["status"] == "qualified"
    assert "generated and model-labelled, by m; 15 of 30 take" in finding["message"]
    recall = {k: s["figures"]["P@1"]["value"] for k, s in result["slices"]["wording"].items()}
    assert recall["borrowed"] == 1 and recall["own"] < 0.2
    assert workspace("verify").status == 0


def test_the_same_questions_without_that_lineage_are_reported(ask, workspace):
    ask(30)
    (workspace.path / "questions.jsonl.lineage.json").unlink()
    workspace.write("bm25.yaml", CONFIG)
    assert workspace("eval", "bm25.yaml", "-m", "P@1", "--format", "json").json["findings"] == []


def test_a_pool_on_top_of_the_questions_still_says_that_they_are_generated(ask, workspace, server):
    ask(30)
    workspace.write("bm25.yaml", CONFIG)
    workspace("pool", "bm25.yaml", "--depth", 2, "--extend", "questions.jsonl", "-o", "more.qrels")
    server.script(said("0"))
    workspace("judge", "more.qrels", "--judge", "model.yaml")
    workspace.write("more.yaml", dedent(CONFIG) + "qrels: more.qrels")
    report = workspace("eval", "more.yaml", "-m", "R@2", "--format", "json").json
    codes = {finding["code"] for finding in report["findings"]}
    assert {"generated-questions", "model-labelled"} <= codes and "circular-key" not in codes


def misquoting(sent):
    return said("Question: Who lit it?\nQuotation: The keeper lit the lamp.")


def quoting_another_passage(sent):
    return said(f"Question: Who lit it?\nQuotation: {fact(number_in(sent) + 1)}")


def repeating_the_question(sent):
    return said(f"Question: WHERE is it\nQuotation: {fact(number_in(sent))}")


@pytest.mark.parametrize(
    ("reply", "counted"),
    [
        (misquoting, "Dropped: 1 whose quotation is not in the text, and 0 repeats"),
        (quoting_another_passage, "Dropped: 1 whose quotation"),
        (repeating_the_question, "and 1 repeat."),
        (said("Question: And the sea?\nQuotation: It stands by the sea."), "and 1 repeat."),
        (said("I cannot help with that."), "1 left open by a reply that is not a question"),
        (said("Question: Who lit it?"), "1 left open by a reply"),
        (said('{"question": "Who?", "quotation": ["It is old."]}'), "1 left open by a reply"),
        (said("Question: Is it old?\nQuotation: It is", "length"), "raise `max_tokens`"),
        (said(None), "1 left open by a reply"),
        (Response(b"<html>"), "1 left open by a failed call"),
        (Response(status=500), "1 left open by a failed call"),
        (Response(b"exceeds the context size", 400), "larger context window"),
    ],
)
def test_a_bad_reply_gives_no_question_and_is_counted(ask, workspace, server, reply, counted):
    server.script(said("Question: Where is it?\nQuotation: It stands by the sea."), reply, well)
    output = ask(3, retries=0)
    assert (output.status, len(rows(workspace))) == (0, 2)
    assert counted in output.out + output.err


def test_a_passage_that_the_server_cut_gives_no_question(ask, workspace, server):
    for n in range(30):
        workspace.write(f"docs/{n}.md", f"{fact(n)} " * 100)
    server.script(lambda sent: well(sent) | {"usage": {"prompt_tokens": 256}})
    output = ask(2, "--characters", 10_000)
    assert (output.status, "read only the 256 tokens" in output.err) == (2, True)


@pytest.mark.parametrize(
    ("reply", "setting"),
    [(said("Hello!"), "`prompt`"), (Response(b"bad temperature", 400), "`temperature: null`")],
)
def test_it_stops_early_and_keeps_what_it_has(ask, workspace, server, reply, setting):
    server.script(well, reply)
    output = ask(30)
    assert (output.status, setting in output.err, len(rows(workspace))) == (2, True, 1)
    assert len(server.received) <= 12


def test_it_resumes_and_pays_for_no_passage_twice(ask, workspace, server):
    server.script(misquoting, well)
    assert "6 left open by max_calls" in ask(10, max_calls=4).err
    first = rows(workspace)
    assert "9 questions, 6 of them new" in ask(10, concurrency=4).out
    ask(15)
    assert rows(workspace)[:3] == first
    assert (len(rows(workspace)), len(server.received)) == (14, 15)


def test_a_cap_of_zero_only_counts(ask, workspace, server):
    output = ask(10, max_calls=0)
    assert (output.status, server.received) == (0, [])
    assert "0 calls to write questions for 10 passages" in output.err


def test_a_persons_edits_and_deletions_last(ask, workspace, server):
    ask(3)
    first, _, third = rows(workspace)
    edited = [first | {"query": "In my own words?"}, third]
    workspace.write("questions.jsonl", "\r\n".join(map(json.dumps, edited)))
    ask(4, model="other")
    assert (rows(workspace)[:2], len(rows(workspace)), len(server.received)) == (edited, 3, 4)
    assert "other" in (workspace.path / "questions.jsonl.lineage.json").read_text()


def test_a_deleted_file_is_written_again_from_the_log(ask, workspace, server):
    ask(5)
    before = rows(workspace)
    (workspace.path / "questions.jsonl").unlink()
    ask(5)
    assert (rows(workspace), len(server.received)) == (before, 5)


def test_a_file_that_it_did_not_write_is_left_alone(ask, workspace, server):
    mine = workspace.write("questions.jsonl", '{"query": "mine"}')
    assert "write to another file" in ask(3).err
    assert (mine.read_text(), server.received) == ('{"query": "mine"}', [])


def test_no_secret_is_stored_or_printed(ask, workspace, server, monkeypatch):
    monkeypatch.setenv("LLM", "sk-zq9x")
    server.script(said("sk-zq9x"), well)
    output = ask(3, api_key_env="LLM")
    files = [file.read_bytes() for file in workspace.path.rglob("*") if file.is_file()]
    assert "zq9x" not in f"{output}{files}"


@pytest.mark.parametrize(
    "reply",
    [
        "Question: Why?\nQuotation: It is old.",
        "Why?\nQuotation: It is old.",
        'Sure!\n\n**Question:** Why?\n\n**Quote:** "It is old."\n',
        "Question: no\nQuotation: no\n</think>Question: Why?\nQuotation: It is old.",
        '```json\n{\n "question": "Why?",\n "quotation": "It is old."\n}\n```',
    ],
)
def test_a_reply_is_read_in_its_usual_shapes(reply):
    assert draft_in(reply) == Draft("Why?", "It is old.")


def test_every_passage_has_the_same_chance_and_a_larger_draw_only_adds():
    long = "\n\n".join(fact(n) for n in range(9))
    corpus = [Document("long", long, {}), Document("short", fact(0), {}), Document("x", "No.", {})]
    drawn = Counter(draw(corpus, 1, 60, seed)[0] for seed in range(1000))
    assert len(drawn) == 10 and min(drawn.values()) > 70
    assert all(long.startswith(p.text, p.start) for p in drawn)
    assert draw(corpus[::-1], 8, 60, 1)[:3] == draw(corpus, 3, 60, 1)


@pytest.mark.parametrize(
    ("question", "passage", "share"),
    [
        ("Where do the BEARS sleep?", "A bear sleeps in a den.", 1),
        ("Where do the bears doze?", "A bear sleeps in a den.", 5 / 9),
        ("Where do grizzlies doze?", "Where do bears sleep? In a den.", 0),
        ("灯塔建于何年", "这座灯塔建于一八五六年", 4 / 6),
        ("?", "A bear", 0),
    ],
)
def test_borrowing_is_the_share_of_a_questions_words_in_its_passage(question, passage, share):
    assert borrowed_share(question, passage) == pytest.approx(share)


def test_a_dataset_without_judgments_points_to_the_command_that_makes_them(ask, workspace):
    workspace.write("a.yaml", "dataset: {documents: docs}\nsystem: {type: bm25}")
    assert "harness questions docs --model" in workspace("eval", "a.yaml").err
    workspace.write("queries.txt", "tower7")
    workspace.write(
        "a.yaml", "dataset: {documents: docs, queries: queries.txt}\nsystem: {type: bm25}"
    )
    command = re.search(r"harness (pool .*)", workspace("eval", "a.yaml").err)[1]
    assert "1 judgment needed" in workspace(*command.replace("CONFIG", "a.yaml").split()).out


def test_the_guide_goes_from_a_folder_to_figures(ask, workspace, server, monkeypatch, tmp_path):
    page = (DOCS / "keys.md").read_text(encoding="utf-8")
    assert examples("keys.md", "http://localhost:8080")
    (tmp_path / "keys.md").write_text(page.replace("http://localhost:8080", server.url))
    monkeypatch.setattr("tests.pages.DOCS", tmp_path)
    assert "borrowed" in run_page("keys.md", workspace, start="## Generated questions")[-1].out
