"""The shipped configs, records and documents, with the real Lucene and the real model."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import zipfile

import numpy as np
import polars as pl
import pytest

import harness
from harness.core.run import Run
from harness.core.workspace import Workspace
from harness.experiment.request import Request
from harness.systems.base import Retrieval
from harness.systems.dense.system import Dense
from tests.conftest import ROOT
from tests.lab import messages, values
from tests.pages import run_page

REPRODUCED = {"identical", "within-noise"}


@pytest.fixture
def clone(workspace):
    for folder in ("configs", "runs", "qrels"):
        shutil.copytree(ROOT / folder, folder)
    return workspace


def states(output):
    return [row["reproduction"] for row in output.json["results"]]


def files(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*") if file.is_file()}


def test_the_films_comparison_reproduces_quietly_and_changes_no_file(clone):
    before = files(clone.path)
    output = clone("eval", "rrf.yaml", "--format", "json")
    assert (output.status, output.json["findings"]) == (0, [])
    assert set(states(output)) <= REPRODUCED
    assert files(clone.path) == before


@pytest.mark.extras
def test_bm25_on_scifact_reproduces_anserinis_figure(clone, collection):
    output = clone("eval", "bm25", "--dataset", collection("beir/scifact/test"), "--format", "json")
    assert (output.status, states(output)) == (0, ["identical"])
    assert f"{values(output)['nDCG@10']:.4f}" == "0.6789"


def test_every_shipped_record_and_table_verifies(workspace, monkeypatch, collection):
    for name in ("beir/scifact/test", "cranfield", "vaswani"):
        collection(name)
    monkeypatch.chdir(ROOT)
    pages = [
        p
        for p in (ROOT / "README.md", *ROOT.glob("docs/*.md"))
        if '"seal": "…"' not in p.read_text() and "<!-- harness table" in p.read_text()
    ]
    assert len(pages) >= 2
    for arguments in ([], pages):
        output = workspace("verify", "--strict", *arguments)
        assert output.status == 0, output.out


def test_the_records_of_films_and_scifact_take_under_ten_megabytes():
    stored = [
        f for name in ("films", "beir-scifact-test") for f in (ROOT / "runs" / name).rglob("*")
    ]
    assert 0 < sum(file.stat().st_size for file in stored if file.is_file()) < 10_000_000


@pytest.mark.parametrize("config", sorted(path.name for path in ROOT.glob("configs/*.yaml")))
def test_every_shipped_config_loads_after_init(workspace, config):
    workspace("init")
    assert Request((config,)).cells(Workspace())


def test_init_keeps_a_config_that_is_already_there(workspace):
    mine = workspace.write("new/configs/rrf.yaml", "# mine")
    assert "kept your rrf.yaml" in workspace("init", "new").out
    assert mine.read_text() == "# mine"
    assert (workspace.path / "new/configs/bm25.yaml").is_file()


def disturb_dense(monkeypatch, change):
    search = Dense.search
    monkeypatch.setattr(Dense, "search", lambda *a: Retrieval(change(search(*a).run.table)))


def test_noise_in_dense_scores_changes_no_figure_of_dense_or_the_fusion(clone, monkeypatch):
    recorded = clone("eval", "rrf", "--rescore", "--format", "json")
    noise = np.random.default_rng(0).uniform
    disturb_dense(
        monkeypatch, lambda t: Run.by_score(t.with_columns(t["score"] + noise(-1e-6, 1e-6, len(t))))
    )
    output = clone("eval", "rrf", "--format", "json")
    assert (output.status, states(output)) == (0, ["identical", "within-noise", "identical"])
    assert [values(output, row) for row in (1, 2)] == [values(recorded, row) for row in (1, 2)]


def test_a_reversed_ranking_in_dense_differs_and_a_changed_model_is_named(clone, monkeypatch):
    def swap(table):
        doc, is_first = pl.col("doc"), pl.col("query") == table["query"][0]
        turned = pl.when(is_first).then(doc.reverse().over("query")).otherwise(doc)
        return Run.in_order(table.with_columns(turned))

    disturb_dense(monkeypatch, swap)
    (path,) = clone.path.glob("runs/films/dense/*.json")
    record = json.loads(path.read_text())
    record["made_from"]["environment"]["model"] = "an older one"
    path.write_text(json.dumps(record))
    output = clone("eval", "rrf", "--format", "json")
    assert (output.status, states(output)) == (1, ["identical", "differs", "differs"])
    assert "1 of 56 queries differ" in messages(output)
    assert "model: an older one → Xenova/all-MiniLM-L6-v2" in messages(output)


def test_without_the_model_hub_the_stored_run_is_shown_with_the_reason(clone, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        hub = {
            "HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "HF_HOME": str(tmp_path),
        }
        command = [sys.executable, "-m", "harness", "eval", "dense", "--format", "json"]
        (row,) = json.loads(subprocess.check_output(command, env=os.environ | hub))["results"]
    assert (row["reproduction"], row["figures"]["P@5"]["status"]) == ("rescored", "reported")
    assert "all-MiniLM-L6-v2" in row["notes"][0]


@pytest.mark.extras
def test_the_golden_script_prints_its_exact_form_from_rrfs_own_record(clone):
    before = files(clone.path)
    script = ROOT / "harness" / "cli" / "evaluation_cli.py"
    out = subprocess.check_output([sys.executable, script, "--limit", "6"], text=True)
    case = r"\n- Query: .+\n  - Precision@6: [01]\.\d{4}\n  - Retrieved: .+\n  - Relevant: .+\n"
    assert re.fullmatch(rf"k=6\n({case}){{56}}", out)
    assert "marmalade\n  - Precision@6: 0.1667\n  - Retrieved: Paddington, " in out
    assert files(clone.path) == before


def test_golden_withholds_what_eval_withholds(clone):
    next(clone.path.glob("runs/films/dense/*.trec.gz")).unlink()
    output = clone("golden", "--recall")
    assert (output.status, "not-reproduced" in output.err) == (1, True)
    assert not re.search(r"\d\.\d{4}", output.out)


def test_golden_precision_divides_by_the_titles_retrieved(workspace):
    movies = [
        {"id": i, "title": t, "description": t}
        for i, t in enumerate(["Bear", "Shark", "Car", "Cat"])
    ]
    workspace.write("movies.json", json.dumps({"movies": movies}))
    cases = [{"query": "big wild bear", "relevant_docs": ["Shark", "Bear"]}]
    workspace.write("golden.json", json.dumps({"test_cases": cases}))
    output = workspace(
        "golden", "--recall", "--golden", "golden.json", "--documents", "movies.json"
    )
    assert "  - Precision@5: 0.5000\n  - Recall@5: 1.0000\n  - F1 Score: 0.6667\n" in output.out
    assert output.out.endswith("  - Relevant: Shark, Bear\n")
    assert workspace("verify", "--strict").status == 0


@pytest.mark.parametrize("page", ["configs", "reproduction"])
def test_a_docs_page_runs_as_written(workspace, page):
    assert run_page(f"{page}.md", workspace)[-1].out


def test_the_golden_example_runs_as_written(workspace):
    assert run_page("datasets.md", workspace, start="## Golden datasets")[-1].out


def test_the_readme_runs_as_written(clone):
    assert "rrf-" in run_page("../README.md", clone)[-1].out


def test_the_python_example_runs_and_every_public_name_exists(clone, capfd):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.S)[1])
    assert "bm25 nDCG@10 reported 0." in capfd.readouterr().out
    assert all(getattr(harness, name) for name in harness.__all__)


@pytest.mark.extras
def test_a_built_wheel_carries_the_configs_and_the_films(workspace, tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    installed = os.environ | {"PYTHONPATH": str(tmp_path / "site")}

    def python(*arguments):
        return subprocess.check_output([sys.executable, *arguments], env=installed, text=True)

    assert python("-c", "import harness; print(harness.__file__)").startswith(str(tmp_path))
    python("-m", "harness", "init")
    assert "56 queries" in python("-m", "harness", "eval", "bm25", "--format", "html")
