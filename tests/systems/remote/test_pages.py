import json
from pathlib import Path
from zlib import crc32

import pytest
import yaml

from tests.judging.shop import scored
from tests.loopback import search
from tests.pages import examples, run_page


def test_the_quickstart_compares_a_function_with_bm25_in_one_short_config(workspace):
    run_page("quickstart.md", workspace, end="## In CI")
    (config,) = workspace.path.glob("*.yaml")
    assert len(config.read_text().splitlines()) < 15
    report = workspace("eval", config, "--rerun", "--format", "json").json
    rows = [(result["system"], result["reproduction"]) for result in report["results"]]
    assert rows == [("bm25", "identical"), ("mine", "identical")]
    assert {(c["baseline"], c["system"]) for c in report["comparisons"]} == {("bm25", "mine")}


def test_the_python_and_command_examples_run(workspace):
    outputs = run_page("your-system.md", workspace)
    assert ["recorded" in output.out for output in outputs] == [True, True]


def test_the_http_example_runs(server, monkeypatch):
    monkeypatch.setenv("SEARCH_TOKEN", "abc")
    server.script({"data": {"matches": 1, "results": [{"product": {"sku": "a"}, "relevance": 2}]}})
    (example,) = examples("your-system.md", "search.example.com")
    run = search(yaml.safe_load(example)["system"] | {"url": server.url}).run
    assert run.table.rows() == [("q1", "a", 2, 1)]


def test_the_model_judge_example_labels_a_key_and_asks_only_what_is_open(
    workspace, server, monkeypatch
):
    monkeypatch.setenv("LLM_API_KEY", "sk-zq9x")
    workspace.write("docs.csv", "id,text\na,bear\nb,honey\nc,salmon\n")
    workspace.write("queries.csv", "id,query\nq1,bear\n")
    workspace.write("fixed.py", "def search(query, k, ids): return ids")
    system = "system: {type: python, function: 'fixed:search', options: {ids: [%s]}}\n"
    workspace.write("bm25.yaml", system % "a, b")
    workspace.write("dense.yaml", system % "c")
    (example,) = examples("judging.md", "max_calls")
    dataset = "dataset: {documents: docs.csv, queries: queries.csv}\n"
    recipe = example.replace("http://localhost:8080", server.url)
    workspace.write("judged.yaml", dataset + recipe + system % "b, a")

    server.script(*({"choices": [{"message": {"content": text}}]} for text in ("sk-zq9x?", "1")))
    first = workspace("eval", "judged.yaml", "-m", "P@2", "--format", "json")
    assert len(server.received) == 3
    assert "open-pairs" in {finding["code"] for finding in first.json["findings"]}
    second = workspace("eval", "judged.yaml", "-m", "P@2", "--format", "json")
    assert len(server.received) == 4
    assert second.json["results"][-1]["figures"]["P@2"]["value"] == 1
    assert "model-labelled" in second.out
    files = [file.read_bytes() for file in workspace.path.rglob("*") if file.is_file()]
    assert "zq9x" not in f"{first}{second}{files}"


@pytest.mark.extras
def test_the_guide_goes_from_no_judgments_to_a_corrected_figure(workspace, server, monkeypatch):
    def lenient(received):
        grade = crc32(json.dumps(received.json["messages"]).encode()) % 3
        return {"choices": [{"message": {"content": str(grade)}}]}

    server.respond = lenient
    monkeypatch.setenv("LLM_URL", server.url)
    run_page("judging.md", workspace, end="## By a person")
    for run in Path("qrels/pool.qrels.runs").iterdir():
        ours, true = (
            scored(workspace, run, "P@10", key=k)[0]["P@10"] for k in ("qrels/pool.qrels", "films")
        )
        assert ours["status"] == "reported"
        assert ours["interval"][0] <= true["value"] <= ours["interval"][1]
