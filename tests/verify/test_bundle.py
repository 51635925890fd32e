import gzip
import os
import shutil
import socket
import sys
from pathlib import Path
from types import ModuleType

import pytest
import yaml

from harness.data.datasets.spec import DatasetSpec
from harness.verify.bundle import archive
from tests.built import built_once
from tests.bundles import edit, files_of, write_zip

MANIFEST = "bundle.json"


@pytest.fixture
def lab(quick_lab):
    return quick_lab


@pytest.fixture
def as_reviewer(tmp_path, monkeypatch):
    """Moves to an empty folder with only this file, an empty cache and no network."""

    def move(name):
        (folder := tmp_path / "reviewer").mkdir()
        copy = shutil.copy(name, folder)
        shutil.rmtree(Path.cwd())
        monkeypatch.chdir(folder)
        monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "empty"))
        monkeypatch.setattr(socket, "socket", None)
        return Path(copy)

    return move


@built_once
def pack_paper(lab):
    lab.write("paper.tex", "An unpublished sentence.\n")
    lab.run("eval", "fused", "--all-pairs", "--into", "paper.tex")
    output = lab.run("bundle", "paper.tex", "-o", "evidence.zip")
    assert output.status == 0, output.out + output.err
    return output


@pytest.fixture
def packed(lab):
    return pack_paper(lab)


def test_a_bundle_verifies_with_none_of_the_authors_files(lab, packed, as_reviewer):
    as_reviewer("evidence.zip")
    output = lab.run("verify", "evidence.zip")
    assert (output.status, output.out.splitlines()[-1]) == (0, "4 re-scored.")
    assert "re-scored  evidence.zip:tables/paper.tex:1\n" in output.out
    assert os.listdir() == ["evidence.zip"]  # noqa: PTH208


def test_a_key_of_subtopics_that_was_built_from_a_run_verifies(lab, as_reviewer):
    queries = "".join(f'{{"id": "q{n}", "text": "query {n}"}}\n' for n in range(30))
    lab.write("queries.jsonl", queries)
    hits = [(f"q{n}", f"d{(n + at) % 23}", at + 1) for n in range(30) for at in range(10)]
    lab.write("mine.trec", "".join(f"{q} Q0 {d} {rank} {-rank} mine\n" for q, d, rank in hits))
    lab.write("key.qrels", "".join(f"{q} {rank} {d} 1\n" for q, d, rank in hits if rank <= 3))
    lab.run("eval", "mine", "-m", "alpha_nDCG@5", "--into", "paper.tex")
    assert lab.run("bundle", "paper.tex", "-o", "evidence.zip").status == 0
    as_reviewer("evidence.zip")
    output = lab.run("verify", "evidence.zip")
    assert (output.status, "circular-key" in output.out) == (0, True)


def test_it_lists_what_it_holds_and_the_same_input_gives_the_same_bytes(lab, packed):
    kinds = [line.split()[0] for line in packed.out.splitlines()[:5]]
    assert kinds == ["key", "record", "record", "record", "table"]
    assert "key.qrels: 24 judgments" in packed.out
    moved = shutil.copytree(lab.path, lab.path.parent / "moved", copy_function=shutil.copy)
    lab.path = moved
    again = lab.start(
        "bundle", "paper.tex", "-o", "again.zip", env=os.environ | {"TZ": "Asia/Tokyo"}
    )
    assert again.wait() == 0, again.communicate()
    again.communicate()
    assert (moved / "again.zip").read_bytes() == Path("evidence.zip").read_bytes()


def test_it_takes_no_secret_prose_code_or_documents_unless_asked(lab, monkeypatch):
    monkeypatch.setenv("TOKEN", "made-up-secret")
    lab.write(".env", "TOKEN=made-up-secret\n")
    lab.edit("mine.py", "query, k):", "query, k, token):")
    lab.config("mine", "{type: python, function: 'mine:search', options: {token: '${TOKEN}'}}")
    lab.write("page.md", "An unpublished sentence.\n")
    assert lab.run("eval", "mine", "--into", "page.md").status == 0
    lab.run("bundle", "page.md", "-o", "a.zip")
    everything = b"".join(files_of("a.zip").values())
    for private in (b"made-up-secret", b"unpublished", b"def search", b"text 7", b"query 7"):
        assert private not in everything
    assert (
        "data       data/docs/documents.jsonl"
        in lab.run("bundle", "-o", "b.zip", "--documents").out
    )
    assert b'"text 7"' in files_of("b.zip")["data/docs/documents.jsonl"]


def test_a_changed_digit_run_key_or_record_fails(lab, packed):
    for pattern, old, new, said in (
        ("paper.tex", b"0.4000", b"0.4100", "it has 0.4100 where the records give 0.4000"),
        ("mine-*.gz", b" d9 ", b" d20 ", "no longer has its recorded SHA-256 hash"),
        ("*.qrels", b"q0 0 d0 1", b"q0 0 d0 2", "no longer has its recorded digest"),
        ("mine/*.json", b'"value": 0.4', b'"value": 0.5', "no longer gives the recorded P@5"),
        (MANIFEST, b'"all_pairs": true', b'"all_pairs": false', "where the records give"),
        (MANIFEST, b'"relevance_level": 1', b'"relevance_level": 2', "no longer gives"),
        ("mine/*.json", b'"check": null', b'"check": "' + b"0" * 64 + b'"', "on another key"),
    ):
        edit(shutil.copy("evidence.zip", "changed.zip"), pattern, old, new)
        output = lab.run("verify", "changed.zip")
        assert (output.status, said in output.out) == (1, True), output.out + output.err
        assert "/tmp" not in output.out


def test_a_table_that_the_manifest_does_not_list_fails(lab, packed):
    files = files_of("evidence.zip")
    write_zip("evidence.zip", files | {"tables/more.tex": files["tables/paper.tex"]})
    assert "FAILED     evidence.zip:tables/more.tex:1" in lab.run("verify", "evidence.zip").out


def test_nothing_in_a_bundle_is_run(lab, packed, as_reviewer):
    code = b"open('ran', 'w').close()\n"
    added = dict.fromkeys(["mine.py", "other.py", "sitecustomize.py"], code)
    added |= {f"configs/{f.name}": f.read_bytes() for f in Path("configs").iterdir()}
    write_zip("evidence.zip", files_of("evidence.zip") | added)
    as_reviewer("evidence.zip")
    assert lab.run("verify", "evidence.zip").status == 0
    assert lab.run("verify", "evidence.zip", "--rerun").status == 2
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"../out.txt": "x"}, "the path '../out.txt' leaves the bundle"),
        ({"/out.txt": "x"}, "leaves the bundle"),
        ({"a\\..\\..\\out.txt": "x"}, "leaves the bundle"),
        ({"C:/out.txt": "x"}, "leaves the bundle"),
        ({"a": "x", "./a": "y"}, "two of its files have one name"),
        ({"a": "x", "a/b": "y"}, "cannot be read as a zip file"),
        ({"zeros": bytes(70 << 20)}, "unpacks to more than the limit"),
        ({MANIFEST: '{"format": 2}'}, "format 2 is from a newer harness"),
        ({MANIFEST: "[]"}, "x.zip:bundle.json:1: damaged"),
        ({MANIFEST: '{"scorings": {}, "records": [], "documents": {"../a.md": []}}'}, "leaves the"),
    ],
)
def test_a_strangers_archive_is_refused_with_the_cause(workspace, files, said):
    write_zip("x.zip", {MANIFEST: "{}"} | files)
    output = workspace("verify", "x.zip")
    assert (output.status, output.err[:6], said in output.err) == (2, "x.zip:", True), output.err
    assert not [*workspace.path.parent.rglob("out.txt")]


def test_what_is_no_bundle_or_an_empty_one_never_passes(workspace, monkeypatch):
    workspace.write("text.zip", "words")
    write_zip("other.zip", {"a": "x"})
    write_zip("empty.zip", {MANIFEST: '{"scorings": {}, "records": []}'})
    assert [workspace("verify", f"{n}.zip").status for n in ("text", "other", "empty")] == [2, 2, 1]
    monkeypatch.setattr(archive, "MOST_BYTES", 10)
    assert "larger than the limit" in workspace("verify", "empty.zip").err


def test_only_what_verifies_is_packed_and_only_a_bundle_is_overwritten(lab, packed):
    before = Path("evidence.zip").read_bytes()
    lab.edit("paper.tex", "0.4000", "0.4100")
    output = lab.run("bundle", "paper.tex", "-o", "evidence.zip")
    assert (output.status, "harness eval paper.tex" in output.out) == (1, True)
    assert Path("evidence.zip").read_bytes() == before
    lab.edit_run("fused", b" d9 ", b" d20 ")
    output = lab.run("bundle", "-o", "evidence.zip")
    assert (output.status, "leaves out 1 record" in output.out) == (1, True)
    assert lab.run("verify", "evidence.zip").out.endswith("\n2 re-scored.\n")
    write_zip("photos.zip", {"a": "x"})
    assert [lab.run("bundle", "-o", name).status for name in ("photos.zip", "paper.tex")] == [2, 2]
    assert files_of("photos.zip") == {"a": b"x"}


SUITE = """
datasets:
  - {dataset: {name: a, documents: docs.jsonl, queries: queries.jsonl}, group: both}
  - {dataset: {name: b, documents: docs.jsonl, queries: queries.jsonl}, group: both}
  - dataset: {name: c, documents: docs.jsonl, queries: queries.jsonl}
    scope: {id: {none_of: [d0]}}
qrels: key.qrels
systems:
  - {name: whole, type: run, path: run.trec}
  - {name: cut, type: run, path: run.trec, grid: {depth: [1, 2]}}
measures: [P@2, SetP]
tune: {measure: SetP, folds: 8}
"""


def test_groups_a_scope_and_a_row_joined_from_folds_are_rescored(lab, as_reviewer):
    hits = ((n, d, r) for n in range(8) for r, d in enumerate([n, n + 1][:: 1 if n % 2 else -1]))
    lab.write("run.trec", "".join(f"q{n} Q0 d{d} {r + 1} {9 - r} r\n" for n, d, r in hits))
    lab.write("configs/suite.yaml", SUITE)
    assert lab.run("eval", "suite", "--jobs", "1", "--into", "page.md").status == 0
    assert "average" in Path("page.md").read_text()
    assert lab.run("bundle", "page.md", "-o", "a.zip").status == 0
    path = as_reviewer("a.zip")
    assert lab.run("verify", "a.zip").out.endswith("\n10 re-scored.\n")
    edit(path, "tables/runs/*.gz", b" d1 ", b" d20 ")
    assert "no longer has its SHA-256 hash" in lab.run("verify", "a.zip").out


def test_a_query_that_was_never_asked_or_got_nothing_counts_as_it_did_for_the_author(lab):
    lab.edit("queries.jsonl", '{"id": "q7", "text": "query 7"}\n', "")
    lab.edit("mine.py", "    return [", "    return [] if n == 3 else [")
    lab.config("mine", "{type: python, function: 'mine:search'}")
    lab.run("eval", "mine", "other", "--into", "page.md")
    assert lab.run("bundle", "page.md", "-o", "a.zip").status == 0
    said = lab.run("verify", "a.zip").out
    assert "(unasked-queries)" in said and "missing-queries" not in said
    assert said.endswith("a.zip:tables/page.md:1\n\n3 re-scored.\n")


def test_an_earlier_record_as_the_baseline_travels_and_its_verdicts_are_owned_up_to(lab):
    lab.eval("mine")
    lab.config("mine", "{type: run, path: mine.trec, depth: 1}")
    lab.run("eval", "mine", "--baseline", "previous", "--into", "page.md")
    assert lab.run("bundle", "page.md", "-o", "a.zip").status == 0
    output = lab.run("verify", "a.zip")
    assert (output.status, "are not tested again" in output.out) == (0, True)


@pytest.mark.parametrize(
    ("name", "restricted"),
    [
        ("beir/scifact/test", False),
        ("cranfield", False),
        ("msmarco-passage/trec-dl-2019/judged", True),
        ("tripclick/val/head", True),
    ],
)
def test_judgments_behind_an_agreement_are_known_as_that(name, restricted):
    assert DatasetSpec(id=name).open(False).restricts_judgments() == restricted


def test_such_judgments_stay_out_and_are_checked_by_their_digest(
    workspace, collection, monkeypatch
):
    from harness.data.datasets.collection import Collection, Unavailable

    name = collection("msmarco-passage/trec-dl-2019")
    query, doc, _ = DatasetSpec(id=name).open().key().table.sort("grade").row(-1)
    workspace.write("run.trec", f"{query} Q0 {doc} 1 1 r\n")
    workspace.write("dl.yaml", f"dataset: {name}\nsystem: {{type: run, path: run.trec}}\n")
    workspace("eval", "dl.yaml")
    output = workspace("bundle", "-o", "a.zip")
    assert "its terms forbid sharing its 9,260 judgments, so only a digest is packed" in output.out
    assert not [file for file in files_of("a.zip") if "qrels" in file]
    assert workspace("verify", "a.zip").status == 0

    def absent(self):
        raise Unavailable("it is not on this machine")

    monkeypatch.setattr(Collection, "key", absent)
    output = workspace("verify", "a.zip")
    assert (output.status, "harness verify a.zip --download\n" in output.out) == (1, True)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_each_run_has_a_description_that_ir_metadatas_own_reader_takes(lab, packed, monkeypatch):
    # The reader imports this, which setuptools no longer has, for another of its jobs.
    monkeypatch.setitem(sys.modules, "pkg_resources", ModuleType("pkg_resources"))
    from repro_eval.metadata import MetadataHandler

    shutil.unpack_archive("evidence.zip", "unpacked")
    read = {}
    for run in Path("unpacked").rglob("*.trec.gz"):
        Path("run.txt").write_bytes(text := gzip.decompress(run.read_bytes()))
        MetadataHandler("run.txt", f"{run}.ir_metadata.yaml").write_metadata("annotated.txt")
        about = MetadataHandler.read_metadata("annotated.txt")
        assert about == yaml.safe_load(Path(f"{run}.ir_metadata.yaml").read_text())
        assert (about["schema-version"], about["tag"]) == (0.1, text.split()[5].decode())
        read[about["tag"]] = about
    *inputs, fusion = read["fused"]["method"]["retrieval"]
    assert fusion["interpolates"] == [stage["name"] for stage in inputs] == ["mine", "other"]
    assert (len(read), fusion["method"], fusion["params"]["k"]) == (3, "rrf", 60)
    assert read["mine"]["data"]["test collection"] == {"name": "docs", "qrels": "key.qrels"}
    assert set(read["mine"]["research goal"]["evaluation"]["reported measures"]) == {
        "P@5",
        "nDCG@10",
    }


def test_a_reviewer_without_the_authors_files_is_told_to_ask_for_a_bundle(lab, packed):
    Path("docs.jsonl").unlink()
    output = lab.run("verify", "paper.tex")
    assert (output.status, "harness bundle paper.tex -o evidence.zip" in output.out) == (1, True)


@pytest.mark.parametrize("flags", [(), ("--unjudged", "zero")])
def test_a_verdict_that_takes_the_key_as_complete_travels_as_that(lab, flags):
    lab.write("key.qrels", "".join(f"q{n} 0 d{n + 1} 1\nq{n} 0 d{n + 3} 0\n" for n in range(8)))
    lab.run("eval", "mine", "other", "-m", "P@5", *flags, "--into", "page.md")
    assert ("▼ |" in Path("page.md").read_text()) == bool(flags)
    assert lab.run("bundle", "page.md", "-o", "a.zip").status == 0
    assert lab.run("verify", "a.zip").out.endswith("page.md:1\n\n3 re-scored.\n")
