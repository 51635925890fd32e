"""`harness trec_eval` beside NIST's program, byte for byte."""

import gzip
import io
import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.oracles import anserini
from tests.pages import run_page
from tests.scoring.random_files import random_files

EVERYTHING = "-q -m all_trec"
FLAGS = [
    "",
    EVERYTHING,
    f"-c {EVERYTHING}",
    f"-l 2 {EVERYTHING}",
    f"-M 10 {EVERYTHING}",
    f"-J {EVERYTHING}",
    "-n -q -m official",
    f"-cJ -l2 -M3 {EVERYTHING}",
    "-q -m ndcg_cut.10,5 -m set -m recall.1000 -m P.7 -m P.9 -m success.3 -m map.5",
    "-q -m ndcg.1=3,2=9 -m G.1=2 -m set_F.0.5 -m utility.2,-1,0,0 -m 11pt_avg.0.2,0.5 "
    "-m Rprec_mult.0.555 -m iprec_at_recall.0.123,.5 -m relstring.3",
]


@pytest.fixture
def release():
    """trec_eval 9.0.8, from conda-forge."""
    program = ROOT / ".tools" / "trec_eval" / "bin" / "trec_eval"
    assert program.is_file(), "trec_eval is not installed; run `make test-extras`"
    return program


def assert_prints_the_same(workspace, flags, *files, program=None):
    ours = workspace("trec_eval", *flags.split(), *files)
    if program:
        theirs = subprocess.check_output([program, *flags.split(), *files], text=True)
    else:
        theirs = anserini("trec_eval", *flags.split(), *files)
    assert ours.out.splitlines(True) == theirs.splitlines(True), (flags, files, ours.err)
    assert ours.status == 0


@pytest.mark.parametrize(("seed", "flags"), list(enumerate(FLAGS)))
def test_random_files_give_trec_evals_bytes(workspace, seed, flags):
    assert_prints_the_same(workspace, flags, *random_files(workspace.path, seed, lowest=-2))


def test_an_official_run_gives_trec_evals_bytes(workspace, dl21):
    files = dl21 / "qrels.txt", min((dl21 / "runs").iterdir())
    assert_prints_the_same(workspace, f"-l 2 {EVERYTHING}", *files)


@pytest.mark.extras
@pytest.mark.parametrize("flags", FLAGS)
def test_more_random_files_give_the_bytes_of_9_0_8(workspace, release, flags):
    for seed in range(10, 15):
        files = random_files(workspace.path, seed, lowest=-2)
        assert_prints_the_same(workspace, flags, *files, program=release)


@pytest.mark.extras
@pytest.mark.parametrize("flags", ["-q -m all_trec", "-c", "-l 2", "-M 10", "-J", "-n -q"])
def test_every_run_of_a_track_gives_the_bytes_of_9_0_8(workspace, dl21, release, flags):
    runs = sorted((dl21 / "runs").iterdir())
    assert len(runs) == 63
    for run in runs:
        assert_prints_the_same(workspace, flags, dl21 / "qrels.txt", run, program=release)


@pytest.fixture
def small(workspace):
    workspace.write("key", "1 0 a 1\n1 0 b 0\n2 0 a 1\n3 0 a -1\n")
    workspace.write("run", "1 Q0 b 1 2 first\n1 Q0 a 2 1 first\n3 Q0 a 1 1 last\n")
    return workspace


def test_missing_queries_are_left_out_as_in_trec_eval_and_that_is_said(small):
    done = small("trec_eval", "-m", "map", "key", "run")
    assert (done.status, done.out) == (0, "map                   \tall\t0.2500\n")
    assert "lacks 1 query of the key, left out of the means without -c" in done.err
    assert small("trec_eval", "key", "run", "-cm", "map").out.endswith("\t0.1667\n")


def test_a_parameter_that_trec_eval_ignores_is_pointed_out(small):
    assert "-m recip_rank.1 has no effect" in small("trec_eval", "-mrecip_rank.1", "key", "run").err


def test_the_run_id_is_the_last_lines_from_any_source(small, monkeypatch):
    packed = gzip.compress((small.path / "run").read_bytes() + b"\r\n\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert small("trec_eval", "-m", "runid", "key", "-").out.split() == ["runid", "all", "last"]
    small.write("run.json", '{"1": {"a": 1.0, "b": 2.0, "c": 3.0}}')
    assert small("trec_eval", "-m", "runid", "key", "run.json").out.endswith("\trun.json\n")


@pytest.mark.parametrize("cut", [[], ["-M", "3"]])
def test_a_key_made_from_the_run_withholds_recall_on_every_line(workspace, cut):
    ranks = [(query, rank) for query in range(40) for rank in range(1, 31)]
    workspace.write("run", "".join(f"{q} Q0 d{q}.{n} {n} {-n} mine\n" for q, n in ranks))
    workspace.write("key", "".join(f"{q} 0 d{q}.{n} {(q + n) % 2}\n" for q, n in ranks if n <= 5))
    done = workspace("trec_eval", *cut, "-q", "-mrecall.5", "-mP.2", "-mnum_rel", "key", "run")
    printed = {(name, value) for name, _, value in map(str.split, done.out.splitlines())}
    assert printed == {("recall_5", "withheld"), ("num_rel", "withheld"), ("P_2", "0.5000")}
    assert done.status == 1
    assert "num_rel and recall_5 withheld" in done.err and "circular-key" in done.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-m P_5", "did you mean 'P.5'?"),
        ("-m ndgc", "did you mean 'ndcg'?"),
        ("-m P.0", "write it like P.5,10"),
        ("-m P.5,05", "give each value once"),
        ("-m utility.1,2", "write it like utility.2,-1,0,0"),
        ("-m all_prefs", "preferences"),
        ("-R prefs", "use trec_eval itself"),
        ("-Z scores", "use trec_eval itself"),
        ("-l 0", "-l must be from 1"),
        ("-M 0", "-M must be from 1"),
    ],
)
def test_what_cannot_be_computed_is_refused_with_the_cause(small, flags, message):
    done = small("trec_eval", *flags.split(), "key", "run")
    assert (done.status, done.out) == (2, "") and message in done.err


def test_the_page_holds(workspace):
    workspace.write("qrels.txt", "1 0 a 2\n1 0 b 0\n2 0 c 1\n")
    workspace.write("run.trec", "1 Q0 b 1 2.0 mine\n1 Q0 a 2 1.0 mine\n2 Q0 c 1 1.0 mine\n")
    (done,) = run_page("measures.md", workspace, start="## In place of trec_eval")
    assert not done.err
    assert (
        " ".join(done.out.split()) == "map all 0.7500 ndcg_cut_5 all 0.8155 ndcg_cut_10 all 0.8155"
    )
