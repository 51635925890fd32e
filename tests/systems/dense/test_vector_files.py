import subprocess
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from pydantic import ValidationError

from harness.core.errors import HarnessError
from harness.systems.base import retrieve
from harness.systems.dense import vector_files
from harness.systems.usercode import files
from tests.corpora import corpus, run_of, system
from tests.pages import run_page

NPY = {"documents": "d.npy", "document_ids": "d.txt", "queries": "q.npy", "query_ids": "q.txt"}
PARQUET = {"documents": "d.parquet", "queries": "q.parquet"}
DOCUMENTS = {"east": [2, 0], "north": [0, 1], "between": [3, 4]}


def save(name, vectors, dtype="float32"):
    matrix = np.array(list(vectors.values()), dtype)
    np.save(f"{name}.npy", matrix)
    Path(f"{name}.txt").write_text("".join(f"{id_}\r\n" for id_ in vectors), "utf-8-sig")
    table = pl.DataFrame({"id": list(vectors), "embedding": matrix})
    table.with_columns(pl.col("embedding").arr.to_list()).write_parquet(f"{name}.parquet")


@pytest.fixture
def small(workspace):
    save("d", DOCUMENTS)
    save("q", {"other": [0, 1], "q": [1, 0]})
    return corpus(workspace, dict.fromkeys(DOCUMENTS, "text"), {"q": "text"})


@pytest.mark.extras
@pytest.mark.parametrize("files", [NPY, PARQUET])
def test_the_default_models_vectors_give_its_run(workspace, films, files, monkeypatch):
    monkeypatch.setattr(vector_files, "ROWS_AT_ONCE", 100)
    for dtype in ("float16", "float32"):
        for name, texts in ("d", films.documents), ("q", films.queries):
            save(name, {id_: films.vectors[text] for id_, text in reversed(texts.items())}, dtype)
        run = run_of(films.dataset, type="dense", vectors=files)
        assert (run.table["score"] - films.run.table["score"]).abs().max() < 1e-3
    assert run.table.equals(films.run.table)


def test_a_model_encodes_the_queries_of_given_documents(small, workspace, compass):
    dataset = corpus(workspace, dict.fromkeys(DOCUMENTS, "text"), {"q": "north"})
    run = run_of(dataset, **compass(), vectors={"documents": "d.parquet"})
    assert run.ranking("q") == ["north", "between", "east"]


def test_an_assumed_order_or_similarity_is_said(small):
    bare = {k: v for k, v in NPY.items() if k != "document_ids"}
    found = retrieve(system(type="dense", vectors=bare), small)
    assert found.run.ranking("q") == ["east", "between", "north"]
    order, similarity = (remark.message for remark in found.remarks)
    assert "assumed to be in the dataset's order" in order
    assert "cosine similarity was assumed" in similarity
    stated = retrieve(system(type="dense", vectors=NPY, normalize=False), small)
    assert (stated.run.ranking("q"), stated.remarks) == (["between", "east", "north"], ())


@pytest.mark.parametrize("files", [NPY, PARQUET])
@pytest.mark.parametrize(
    ("name", "vectors", "message"),
    [
        (
            "d",
            {"East": [1, 0], "north": [0, 1], "between": [1, 1]},
            "1 of 3 documents: east; it has East",
        ),
        ("d", DOCUMENTS | {"west": [1, 0]}, "1 id that docs lacks: west"),
        ("d", DOCUMENTS | {"north": [np.nan, 0]}, "the vector of north is missing or not finite"),
        ("q", {"1": [1, 0]}, "no vector for 1 of 1 query: q; it has 1"),
        ("q", {"q": [1, 0, 0]}, "2 dimensions, the queries' 3"),
    ],
)
def test_vectors_that_are_not_the_datasets_are_refused(small, files, name, vectors, message):
    save(name, vectors)
    with pytest.raises(HarnessError, match=message):
        run_of(small, type="dense", vectors=files)


def parquet(**columns):
    return lambda: pl.DataFrame({"id": list(DOCUMENTS), **columns}).write_parquet("d.parquet")


@pytest.mark.parametrize(
    ("files", "damage", "message"),
    [
        (
            NPY,
            lambda: Path("d.txt").write_text("id\neast\nnorth\nbetween\n"),
            "4 ids for 3 vectors",
        ),
        (
            NPY,
            lambda: Path("d.txt").write_text("east\neast\nnorth"),
            "d.txt: more than one .* east",
        ),
        (NPY, lambda: Path("d.npy").write_bytes(Path("d.npy").read_bytes()[:-4]), "d.npy: cannot"),
        (NPY, lambda: np.save("d.npy", np.array([{}] * 3)), "d.npy: cannot be read"),
        (NPY, lambda: np.save("d.npy", np.ones((3, 2), "int8")), "holds int8"),
        (NPY, lambda: Path("d.npy").unlink(), "no file 'd.npy'"),
        (PARQUET, lambda: Path("d.parquet").write_text("id,vector"), "d.parquet: cannot be read"),
        (PARQUET, parquet(v=[[1.0, 0], [1.0], [1.0, 0, 0]]), "d.parquet: cannot be read"),
        (PARQUET, parquet(v=[[1.0, 0], None, [1.0, 0]]), "north is missing"),
        (PARQUET, parquet(v=["[1, 0]"] * 3), "holds lists of floats"),
    ],
)
def test_a_damaged_file_is_named(small, files, damage, message):
    damage()
    with pytest.raises(HarnessError, match=message):
        run_of(small, type="dense", vectors=files)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"vectors": {"documents": "d.npy"}}, "the `model` that encodes them"),
        ({"vectors": {"documents": "d.csv"}}, "a .npy or a .parquet file"),
        ({"vectors": NPY, "pooling": "cls"}, "`pooling` does not go with"),
        ({"vectors": NPY, "chunks": {"sentences": 1}}, "`chunks` does not go with"),
    ],
)
def test_a_setting_that_cannot_apply_is_refused(settings, message):
    with pytest.raises(ValidationError, match=message):
        system(type="dense", **settings)


def test_the_files_are_hashed_once_until_they_change(small, monkeypatch):
    hashed, digest = [], files.digest_of_source
    monkeypatch.setattr(files, "digest_of_source", lambda f: hashed.append(f.name) or digest(f))
    dense = system(type="dense", vectors=PARQUET)
    before = dense.environment()
    assert dense.environment() == before
    save("d", DOCUMENTS | {"north": [0, 2]})
    assert dense.environment() != before
    assert hashed == ["d.parquet", "q.parquet", "d.parquet"]


def test_the_page_runs_and_its_record_follows_the_files_and_outlives_them(workspace):
    workspace.write("documents.jsonl", "".join(f'{{"id": "d{n}", "text": "t"}}\n' for n in "123"))
    workspace.write("queries.jsonl", '{"id": "q1", "text": "t"}')
    workspace.write("key.qrels", "q1 0 d1 1\nq1 0 d2 0\nq1 0 d3 0\n")
    np.save("documents.npy", np.array([[0.6, 0.8], [1.0, 0.0], [0.0, 1.0]], dtype=np.float16))
    np.save("queries.npy", np.array([[0.8, 0.6]], dtype=np.float16))
    workspace.write("documents.txt", "d1\nd2\nd3\n")
    workspace.write("queries.txt", "q1\n")
    (output,) = run_page("systems.md", workspace, start="## Dense retrieval", end="## rerank")
    assert "1.0000" in output.out
    np.save("queries.npy", np.array([[0.0, 1.0]]))
    changed = workspace("eval", "given")
    assert (changed.status, "0.6309" in changed.out, "queries.npy" in changed.out) == (
        0,
        True,
        True,
    )
    for name in ("documents.npy", "documents.txt", "queries.npy", "queries.txt"):
        Path(name).unlink()
    assert [workspace("verify", *flags).status for flags in ([], ["--rerun"])] == [0, 0]


@pytest.mark.parametrize("config", ["one", "suite"])
def test_replaced_vectors_that_git_ignores_are_searched(small, workspace, monkeypatch, config):
    subprocess.run(["git", "init", "-q"], check=True)
    workspace.write(".gitignore", "*.npy")
    workspace.write("asked.csv", "id,query\nq,which way\n")
    workspace.write("key.qrels", "q 0 east 1\n")
    shared = "dataset: {queries: asked.csv}\nqrels: key.qrels\nmeasures: RR\n"
    workspace.write("one.yaml", f"{shared}system: {{type: dense, vectors: {NPY}}}")
    workspace.write("suite.yaml", f"{shared}systems: [one.yaml]")

    def reciprocal_rank():
        (row,) = workspace("eval", config, "--format", "json").json["results"]
        return row["figures"]["RR"]["value"]

    assert reciprocal_rank() == 1
    monkeypatch.setenv("HARNESS_CACHE", str(workspace.path.parent / "another cache"))
    save("d", DOCUMENTS)
    assert workspace("verify", "--strict").status == 0
    save("d", DOCUMENTS | {"east": [-2, 0]})
    assert "vectors: edited" in workspace("verify").out
    assert reciprocal_rank() == pytest.approx(1 / 3)
    Path("d.npy").unlink()
    assert workspace("verify").status == 0
