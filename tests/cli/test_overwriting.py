import pytest

FILES = {
    "a.trec": "q Q0 a 1 2 t\n",
    "b.trec": "q Q0 b 1 2 t\n",
    "old.trec": "q Q0 c 1 2 t\n",
    "ranks.txt": "q a 1\nq b 2\n",
    "key.txt": "q 0 a 1\n",
    "broken.qrels": "q 0 a 1\nq 0\n",
    "subtopics.txt": "q 1 a 1\nq 2 a 0\nq 3 b two\n",
    "topics.txt": "red shoes\nblue hat\n",
    "ranklib.txt": "4 qid:q # a\n",
    "ratings.csv": "query,docid,rating\nq,a,1\n",
    "corpus.jsonl": '{"id": "a", "text": "x"}\n',
    "c.yaml": "{dataset: {}, qrels: key.txt, system: {type: run, path: a.trec}}\n",
}


@pytest.fixture
def files(workspace):
    return {workspace.write(name, text): text for name, text in FILES.items()}


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fuse a.trec b.trec -o key.txt", "a key"),
        ("fuse a.trec b.trec -o broken.qrels", "a key"),
        ("fuse a.trec b.trec -o ratings.csv", "a key (CSV)"),
        ("fuse a.trec b.trec -o key.txt.lineage.json", "a name that belongs to a key"),
        ("fuse a.trec b.trec -o corpus.jsonl", "data or a config"),
        ("fuse a.trec b.trec -o subtopics.txt", "not a run"),
        ("fuse a.trec b.trec -o topics.txt", "not a run"),
        ("pool a.trec ranks.txt -o ranks.txt", "an input"),
        ("sample a.trec --dataset films --budget 20 -o old.trec", "a run"),
        ("pool a.trec b.trec -o old.trec", "a run"),
        ("pool a.trec b.trec -o ranklib.txt", "a key (RankLib's judgments)"),
        ("eval c.yaml --into key.txt", "a key"),
        ("eval c.yaml --into a.trec", "a run"),
        ("eval c.yaml --into c.yaml", "an input"),
    ],
)
def test_no_command_overwrites_an_input_or_a_key(workspace, files, command, cause):
    output = workspace(*command.split())
    assert output.status == 2
    assert output.err.startswith(f"{command.split()[-1]}: is {cause}; ")
    assert {file: file.read_text() for file in files} == files


def test_a_command_replaces_its_own_kind_of_file(workspace, files):
    assert workspace("fuse", "a.trec", "b.trec", "-o", "old.trec").status == 0
    assert "q Q0 b" in (workspace.path / "old.trec").read_text()
    notes = workspace.write("notes.md", "Results of today\n\nSee table 1\n\nSee them here\n")
    assert workspace("eval", "c.yaml", "--into", notes).status == 0
    assert "1.0000" in notes.read_text()
