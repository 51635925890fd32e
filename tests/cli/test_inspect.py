import json

import pytest

from tests.pages import run_page

GERMAN = "Frage;Seite;Note\nCafé;a;gut\nCafé;b;schlecht\n".encode("cp1252")
NAMED = ("--columns", "query=Frage,doc=Seite,grade=Note", "--grades", "gut=2,schlecht=0")
FLAGS = ("--encoding", "windows-1252", *NAMED)
NOTE = "rades are read as gut = 2, schlecht = 0."


def test_inspect_shows_the_columns_counts_grades_and_first_rows(workspace):
    (workspace.path / "k.csv").write_bytes(GERMAN)
    lines = [
        " ".join(line.split()) for line in workspace("inspect", "k.csv", *FLAGS).out.split("\n")
    ]
    assert lines[:5] == [
        "k.csv is read as a key: CSV with semicolons.",
        "Columns: query = frage; doc = seite; grade = note.",
        "It has 1 query, 2 documents and 2 judgments.",
        "Judgments: 1 of grade 2 and 1 of grade 0.",
        f"G{NOTE}",
    ]
    assert "Café a 2" in lines


@pytest.mark.parametrize(
    ("name", "content", "kinds"),
    [
        ("a.txt", "q 0 a 1\n", ["key"]),
        ("a.txt", "q Q0 a 1 2.5 t\n", ["run"]),
        ("run.tsv", "q\ta\t1\nq\tb\t2\n", ["run", "key"]),
        ("a.csv", "id,title,text\n1,Jaws,shark\n", ["documents", "queries"]),
        ("a.csv", "id,query\n1,shark\n", ["queries", "documents"]),
        ("a.csv", "query,id\nshark,7\nshark,9\n", ["queries", "documents"]),
        ("queries.tsv", "1\tbig white shark\n", ["queries", "documents"]),
        (
            "qa.json",
            json.dumps(
                {"queries": {"q": "a"}, "corpus": {"n": "b"}, "relevant_docs": {"q": ["n"]}}
            ),
            ["key", "queries", "documents"],
        ),
    ],
)
def test_the_likeliest_reading_comes_first(workspace, name, content, kinds):
    workspace.write(name, content)
    readings = workspace("inspect", name, "--format", "json").json["readings"]
    assert [reading["kind"] for reading in readings][: len(kinds)] == kinds


def test_a_faulty_key_is_not_passed_off_as_queries(workspace):
    workspace.write("qrels.txt", "q 0 a 1\nq 0 b 1\nq 0 c\n")
    output = workspace("inspect", "qrels.txt")
    assert (output.status, output.out) == (2, "")
    assert output.err.startswith("qrels.txt:3: the line has 3 fields")


def test_an_error_about_a_files_shape_points_to_inspect(workspace):
    workspace.write("my key.csv", "query,page,grade\nq,a,1\n")
    workspace.write("run", "q Q0 a 1 2 t\n")
    assert workspace("score", "my key.csv", "run").err.endswith("harness inspect 'my key.csv'\n")
    assert "harness inspect" not in workspace("inspect", "my key.csv").err


def test_flags_and_settings_read_the_same_files_alike(workspace):
    (workspace.path / "k.csv").write_bytes(GERMAN)
    workspace.write("r.csv", "Suche,Treffer,Platz\nCafé,b,1\nCafé,a,2\n")
    workspace.write(
        "c.yaml",
        """
        dataset: {}
        qrels:
          path: k.csv
          encoding: windows-1252
          columns: {query: Frage, doc: Seite, grade: Note}
          grades: {gut: 2, schlecht: 0}
        system: {type: run, path: r.csv, columns: {query: Suche, doc: Treffer, rank: Platz}}
        """,
    )
    runs = ("--run-columns", "query=Suche,doc=Treffer,rank=Platz")
    for command in (("score", "k.csv", "r.csv", *FLAGS, *runs), ("eval", "c.yaml")):
        output = workspace(*command, "-m", "RR")
        assert "0.5000" in output.out and NOTE in output.out, output.err
    assert workspace("verify").status == 0
    (workspace.path / "c.yaml").unlink()
    assert "1 re-scored" in workspace("verify").out


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("encoding: latin-99", "unknown encoding 'latin-99'"),
        ("columns: {qeury: a}", "did you mean 'query'"),
        ("grades: [a]", "write it like {good: 1"),
        ("grades: {a: 0.5}", "whole number"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_line(workspace, setting, message):
    workspace.write("c.yaml", f"system: {{type: bm25}}\ndataset:\n  {setting}\n")
    error = workspace("eval", "c.yaml").err
    assert error.startswith("c.yaml:3: ") and message in error, error


def test_the_fields_searched_are_shown_and_recorded(workspace):
    workspace.write("d.csv", "id,question,text\n7,why,bear\n")
    workspace.write("q.csv", "query,doc_id,relevant\nbear,7,yes\n")
    workspace.write("c.yaml", "{dataset: {documents: d.csv, queries: q.csv}, system: {type: bm25}}")
    output = workspace("eval", "c.yaml").out
    assert "d: searched: 'text', and not 'question'" in output
    assert "d: grades are read as yes = 1." in output
    [record] = workspace.path.glob("runs/**/0001-*.json")
    assert json.loads(record.read_text())["made_from"]["searched"] == ["text"]


def test_the_page_on_files_runs(workspace):
    named, by_paths, by_rows = run_page("files.md", workspace)
    assert named.err == ""
    said = " ".join(named.out.split())
    assert "It has 1 query, 2 documents and 2 judgments." in said
    assert "read as good = 2, bad = 0. query doc grade red shoes p1 2 red shoes p2 0" in said
    assert all("1 of grade 2 and 1 of grade 0" in output.out for output in (by_paths, by_rows))


def test_a_key_that_judges_or_starts_a_pool_takes_the_flags_too(workspace):
    (workspace.path / "k.csv").write_bytes(GERMAN)
    workspace.write("r.trec", "Café Q0 a 1 2 t\n")
    assert workspace("pool", "r.trec", "--extend", "k.csv", "-o", "a.qrels", *FLAGS).status == 0
    assert workspace("pool", "r.trec", "-o", "b.qrels").status == 0
    assert workspace("judge", "b.qrels", "--from-qrels", "k.csv", *FLAGS).status == 0
    for name in ("a.qrels", "b.qrels"):
        assert "Café 0 a 2" in (workspace.path / name).read_text(encoding="utf-8")
