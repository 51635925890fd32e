import gzip

import pytest


@pytest.fixture
def fuse(workspace):
    workspace.write("a.trec", "q Q0 x 1 9 a\nq Q0 y 2 5 a\nq Q0 z 3 1 a\np Q0 x 1 1 a\n")
    workspace.write("b.json", '{"q": {"y": 0.9, "x": 0.8, "w": 0.4}}')
    return lambda *options: workspace("fuse", "a.trec", "b.json", "-o", "out.trec", *options)


def hits(workspace, query="q"):
    rows = map(str.split, (workspace.path / "out.trec").read_text().splitlines())
    return {row[2]: float(row[4]) for row in rows if row[0] == query}


def test_rrf_is_the_default_and_its_ties_are_written_apart(fuse, workspace):
    done = fuse()
    assert (done.status, done.out) == (0, "")
    assert done.err == "wrote out.trec: 2 queries, up to 1,000 documents each\n"
    found = hits(workspace)
    assert list(found) == ["y", "x", "z", "w"]
    assert found["y"] > found["x"] == pytest.approx(1 / 61 + 1 / 62)
    assert hits(workspace, "p") == {"x": pytest.approx(1 / 61)}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-k 0 --weights 2 1 --depth 2", {"x": 2.5, "y": 2}),
        ("--method combsum --depth 2", {"x": 1.8, "y": 1.5}),
        ("--method combmnz --depth 2", {"x": 3.6, "y": 3}),
        ("--method wsum --weights 0.1,0.9 --depth 2", {"y": 0.95, "x": 0.82}),
        ("--method wsum --weights 1 0 --norm z-score --depth 1", {"x": 1.5**0.5}),
    ],
)
def test_options_reach_the_fusion(fuse, workspace, options, expected):
    assert fuse(*options.split()).status == 0
    assert list(hits(workspace)) == list(expected)
    assert hits(workspace) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--norm min-max", "--norm: 'norm' does not apply to rrf"),
        ("--method combsum --k 60", "--k: 'k' does not apply to combsum"),
        ("--method combmnz --weights 1 2", "--weights: 'weights' does not apply"),
        ("--method wsum", "--weights: wsum needs one for each run"),
        ("--weights 1 2 3", "--weights: 3 weights for 2 inputs"),
        ("--weights 1 nan", "--weights: "),
        ("--method combsum --norm max", "'min-max' or 'z-score'"),
        ("--depth 0", "--depth: "),
        ("-k -1", "--k: "),
    ],
)
def test_a_wrong_option_is_refused_and_nothing_is_written(fuse, workspace, options, message):
    done = fuse(*options.split())
    assert done.status == 2 and message in done.err
    assert not (workspace.path / "out.trec").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.trec -o out.trec", "two or more runs"),
        ("a.trec absent.trec -o out.trec", "absent.trec: "),
        ("a.trec b.json -o ./a.trec", "a.trec: is one of the runs to fuse"),
    ],
)
def test_wrong_files_are_refused(fuse, workspace, arguments, message):
    before = (workspace.path / "a.trec").read_bytes()
    done = workspace("fuse", *arguments.split())
    assert done.status == 2 and message in done.err
    assert (workspace.path / "a.trec").read_bytes() == before


def test_the_command_and_a_config_write_the_same_ranking(fuse, workspace):
    workspace.write("key.qrels", "q 0 x 1\np 0 x 1\n")
    workspace.write(
        "configs/mix.yaml",
        """
        dataset: {}
        qrels: key.qrels
        measures: [P@1]
        system:
          type: wsum
          weights: [0.1, 0.9]
          of: [{name: a, type: run, path: a.trec}, {name: b, type: run, path: b.json}]
        """,
    )
    assert workspace("eval", "configs/mix.yaml").status == 0
    (stored,) = workspace.path.glob("runs/*/mix/*.trec*")
    content = stored.read_bytes()
    lines = (gzip.decompress(content) if stored.suffix == ".gz" else content).decode().splitlines()
    fuse("--method", "wsum", "--weights", "0.1", "0.9")
    written = (workspace.path / "out.trec").read_text().splitlines()
    assert [line.split()[:5] for line in lines] == [line.split()[:5] for line in written]
