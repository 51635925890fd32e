"""Measures that have no upper limit, or are no arithmetic mean, in the commands that use them."""

import pytest

UNUSUAL = ["DCG@10", "GMAP", "NumRel", "NumRet", "NumRelRet", "IPrec@0.5", "ERR@5"]
ASKED = [f"-m{name}" for name in UNUSUAL]


@pytest.fixture
def files(workspace):
    workspace.write("key", "".join(f"{q} 0 a 3\n{q} 0 b 0\n" for q in range(1200)))
    workspace.write("good", "".join(f"{q} Q0 a 1 2 t\n{q} Q0 b 2 1 t\n" for q in range(1200)))
    workspace.write("poor", "".join(f"{q} Q0 a 2 1 t\n{q} Q0 b 1 2 t\n" for q in range(1200)))
    return workspace


def test_a_gate_is_limited_by_its_own_measures_scale(files):
    def gated(gate):
        return files("score", "key", "good", "-m", "RR", "--gate", gate)

    assert [gated(f"DCG@10 >= {least}").status for least in (3, 3.1)] == [0, 1]
    assert "NumRelRet is 1,200, 1,233,367 short" in gated("NumRelRet >= 1234567").out
    assert "ERR@5 runs from 0 to 1" in gated("ERR@5 >= 2").err


def test_only_an_arithmetic_mean_gets_a_verdict_and_a_count_is_printed_whole(files):
    compared = files("compare", "key", "good", "poor", *ASKED, "--format", "json").json
    assert {c["measure"]: c["verdict"] for c in compared["comparisons"]} == dict.fromkeys(
        ["DCG@10", "IPrec@0.5", "ERR@5"], "worse"
    )
    assert "good 2,400" in " ".join(files("score", "key", "good", "-m", "NumRet").out.split())


def test_one_query_gives_dcg_no_verdict(workspace):
    workspace.write("key", "q 0 a 3\n")
    workspace.write("one", "q Q0 a 1 1 t\n")
    workspace.write("two", "q Q0 b 1 1 t\n")
    assert "no interval" in workspace("compare", "key", "one", "two", "-m", "DCG@1").out


def test_the_audit_accuses_no_count_and_averages_as_each_measure_does(workspace):
    workspace("init")
    done = workspace("audit", "bm25", *ASKED, "--format", "json")
    assert done.status == 0, done.out
    floors = {floor["measure"]: floor for floor in done.json["floors"]}
    assert floors.keys() == {"DCG@10", "GMAP", "IPrec@0.5", "ERR@5"}
    # Most queries' AP is zero for a random list, which only a geometric mean shows.
    assert floors["GMAP"]["random"] < 0.001
