"""A new system on an old key: no verdict that the missing grades could reverse."""

import json
import re
import shlex
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE

import pytest
from playwright.sync_api import expect

import harness
from benchmarks.unjudged import Track, on_pools, settled
from harness.formats.runs import read_run
from tests.judging.pages import press
from tests.judging.shop import done, snapshot
from tests.pages import run_page

POOLED = "uogTrPot5", "mono_d3", "p_bm25"


@pytest.fixture
def track(dl21, workspace):
    """`old.qrels` judges three runs' top tens, and `relevant.qrels` is that without its zeros."""
    nist = {(q, d): int(g) for q, _, d, g in map(str.split, (dl21 / "qrels.txt").open())}
    for name in (*POOLED, "pash_f2"):
        Path(f"{name}.trec").symlink_to(dl21 / "runs" / f"{name}.trec")
    tops = (read_run(Path(f"{name}.trec")).top(10).table["query", "doc"].rows() for name in POOLED)
    grades = {pair: nist[pair] for top in tops for pair in top if pair in nist}
    for name, least in (("old", 0), ("relevant", 1)):
        lines = (f"{q} 0 {d} {g}\n" for (q, d), g in grades.items() if g >= least)
        workspace.write(f"{name}.qrels", "".join(lines))
    Path("nist.qrels").symlink_to(dl21 / "qrels.txt")
    return workspace


def verdict(workspace, key, *options, command="compare"):
    runs = "uogTrPot5.trec", "pash_f2.trec"
    report = workspace(command, key, *runs, "-m", "nDCG@10", *options, "--format", "json").json
    return report["comparisons"][0] | {"report": report}


@pytest.mark.parametrize("key", ["old.qrels", "relevant.qrels"])
def test_the_better_new_system_is_not_called_worse_and_fifty_grades_show_it_better(track, key):
    conventional, found = verdict(track, key, "--unjudged", "zero"), verdict(track, key)
    assert conventional["verdict"] == "worse" and conventional["p"] < 0.001
    assert "take the key as complete" in conventional["report"]["notes"][0]
    assert (found["verdict"], found["caveat"]) == (
        "inconclusive",
        "unjudged results could change it",
    )
    assert (found["p"], found["difference"]) == (conventional["p"], conventional["difference"])
    statuses = [row["figures"]["nDCG@10"]["status"] for row in found["report"]["results"]]
    assert statuses == ["reported", "qualified"]

    before = Path(key).read_bytes()
    remedy = shlex.split(found["remedy"].partition(": harness ")[2])
    settled = done(track, *remedy, "--from-qrels", "nist.qrels", "--budget", 50, "--format", "json")
    (final,) = settled.json["comparisons"]
    assert final["verdict"] == "better" and final["interval"][0] < 0.10 < final["interval"][1]
    new_key = Path("qrels", key.replace(".", "-settled."))
    assert 10 <= len(new_key.read_text().splitlines()) - len(before.splitlines()) <= 50
    assert Path(key).read_bytes() == before
    assert verdict(track, new_key)["interval"] == final["interval"]


def test_settle_resumes_keeps_its_grades_and_then_asks_for_nothing(track):
    options = "-o", "k.qrels", "--from-qrels", "nist.qrels"
    first = verdict(track, "old.qrels", *options, "--budget", 4, command="settle")
    assert first["verdict"] == "inconclusive" and "The budget is spent" in str(
        first["report"]["notes"]
    )
    some = set(Path("k.qrels").read_text().splitlines())
    assert verdict(track, "old.qrels", *options, command="settle")["verdict"] == "better"
    assert some < set(Path("k.qrels").read_text().splitlines())
    before = snapshot(track.path)
    again = verdict(track, "old.qrels", *options, command="settle")
    assert again["verdict"] == "better" and snapshot(track.path) == before


def test_settle_never_changes_a_key_that_is_not_its_own(track):
    before = snapshot(track.path)
    for output in ("old.qrels", "relevant.qrels"):
        found = track(
            "settle",
            "old.qrels",
            "uogTrPot5.trec",
            "pash_f2.trec",
            "-o",
            output,
            "--from-qrels",
            "nist.qrels",
        )
        assert found.status == 2 and "not made by harness" in found.err
    assert snapshot(track.path) == before


@pytest.mark.parametrize(
    ("runs", "says"),
    [((), "QRELS BASELINE RUN"), (("uogTrPot5.trec", "pash_f2.trec"), "needs the documents")],
)
def test_settle_that_cannot_start_says_why_and_leaves_nothing_behind(track, runs, says):
    before, found = snapshot(track.path), track("settle", "old.qrels", *runs)
    assert found.status == 2 and says in found.err and snapshot(track.path) == before


def test_the_remedy_settles_a_verdict_beside_the_others_that_adjust_its_p(track):
    runs = ["uogTrPot5.trec", "pash_f2.trec", "mono_d3.trec"]
    options = ["-m", "nDCG@10", "--test", "randomisation"]
    report = track("compare", "old.qrels", *runs, *options, "--format", "json").json
    remedy = shlex.split(report["comparisons"][0]["remedy"].partition(": harness ")[2])
    assert remedy == ["settle", "old.qrels", *runs, *options]


def test_settle_takes_a_gate_to_its_end(track):
    files, gate = ("old.qrels", "uogTrPot5.trec", "pash_f2.trec"), "nDCG@10 >= baseline - 0.01"
    (first,) = track("compare", *files, "--gate", gate, "--format", "json").json["gates"]
    assert first["outcome"] == "undecided"
    remedy = shlex.split(first["remedy"].partition(": harness ")[2])
    assert done(track, *remedy, "--from-qrels", "nist.qrels").out.startswith("Gate: met")


@pytest.fixture
def tenants(workspace):
    """The new run's unjudged results are all relevant for tenant `big`, and none is for `small`."""
    tenant = {f"q{n}": "big" if n % 5 else "small" for n in range(100)}
    judged = "".join(f"{q} 0 d{n} {int(n != 3)}\n" for q in tenant for n in range(4))
    new = "".join(f"{q} 0 n{n} {int(tenant[q] == 'big')}\n" for q in tenant for n in range(3))
    workspace.write("old.qrels", judged)
    workspace.write("truth.qrels", judged + new)
    rows = "".join(f"{q},ask {q},{name}\n" for q, name in tenant.items())
    workspace.write("queries.csv", f"id,query,tenant\n{rows}")
    top = list(enumerate(["d0", "n0", "d1", "n1", "n2"], 1))
    workspace.write("new.trec", "".join(f"{q} Q0 {d} {r} {-r} x\n" for q in tenant for r, d in top))
    return workspace


def gate_on(workspace, command, key, gate, *options):
    files = key, "new.trec", "--queries", "queries.csv", "-m", "P@5", "--format", "json"
    options += ("--from-qrels", "truth.qrels") * (command == "settle")
    (found,) = workspace(command, *files, "--gate", gate, *options).json["gates"]
    return found


def test_grades_drawn_on_other_queries_do_not_pass_a_slices_gate(tenants):
    whole = gate_on(tenants, "settle", "old.qrels", "P@5 >= 0.5", "-o", "k.qrels", "--budget", 15)
    assert whole["outcome"] == "met"
    gate, before = "P@5[tenant=small] >= 0.6", set(Path("k.qrels").read_text().splitlines())
    assert gate_on(tenants, "score", "k.qrels", gate)["outcome"] == "undecided"
    found = gate_on(tenants, "settle", "k.qrels", gate)
    assert found["outcome"] == "missed" and "it is about 0.2 short" in found["reason"]
    added = set(Path("k.qrels").read_text().splitlines()) - before
    assert {int(line.split()[0][1:]) % 5 for line in added} == {0}


def test_settling_a_gate_does_not_make_an_honest_key_circular(tenants):
    assert (
        gate_on(tenants, "settle", "old.qrels", "P@5 >= 0.5", "-o", "k.qrels")["outcome"] == "met"
    )
    report = harness.score("k.qrels", "new.trec", measures="R@100")
    assert report.exit_status == 0 and report.results[0].figures["R@100"].value < 0.7
    assert "circular-key" not in [finding.code for finding in report.results[0].findings]


def test_a_few_drawn_grades_do_not_make_a_circular_key_measure_recall(track):
    def recall():
        return harness.score("own.qrels", "p_bm25.trec", measures="R@10").results[0].figures["R@10"]

    done(track, "pool", "p_bm25.trec", "-o", "own.qrels")
    done(track, "judge", "own.qrels", "--from-qrels", "nist.qrels")
    runs = "p_bm25.trec", "pash_f2.trec"
    done(track, "settle", "own.qrels", *runs, "-m", "P@10", "--from-qrels", "nist.qrels")
    assert recall().status == "withheld"
    done(track, "judge", "own.qrels", "--from-qrels", "nist.qrels")
    assert recall().value < 0.5


def test_a_slices_own_draw_does_not_stand_for_the_other_queries(tenants):
    gate_on(tenants, "settle", "old.qrels", "P@5[tenant=small] >= 0.45", "-o", "k.qrels")
    gate_on(tenants, "settle", "k.qrels", "P@5 >= 0.6")
    (gate,) = harness.score("k.qrels", "new.trec", measures="P@5", gates="P@5 >= 0.6").gates
    assert gate.conclusion.claim.estimate.value == pytest.approx(0.88, abs=0.03)


def test_a_slices_range_of_a_measure_that_is_no_mean_is_its_own(tenants):
    lines = Path("new.trec").read_text().splitlines(keepends=True)
    tenants.write("new.trec", "".join(x for x in lines if int(x.split()[0][1:]) % 5 or " d" in x))
    # The slice has no unjudged result, and its recall is 2/3 whatever the others' grades are.
    found = gate_on(tenants, "score", "old.qrels", "MicroR@5[tenant=small] >= 0.7")
    assert found["outcome"] == "missed"


def test_settle_on_a_config_against_main_and_then_on_the_settled_key(track):
    system = "system: {{type: run, path: {}.trec}}\nmeasures: [nDCG@10]\nqrels: {}\n"
    track.write("search.yaml", system.format("uogTrPot5", "old.qrels"))
    done(track, "eval", "search.yaml")
    track.write("search.yaml", system.format("pash_f2", "old.qrels"))
    gated = "search.yaml", "--baseline", "previous", "--gate", "nDCG@10 >= baseline"
    (first,) = track("eval", *gated, "--format", "json").json["gates"]
    remedy = shlex.split(first["remedy"].partition(": harness ")[2])
    out = done(track, *remedy, "--from-qrels", "nist.qrels").out
    assert "write `qrels: qrels/old-settled.qrels` in the config" in " ".join(out.split())
    track.write("search.yaml", system.format("pash_f2", "qrels/old-settled.qrels"))
    assert done(track, "eval", *gated).out.startswith("Gate: met")
    done(track, "verify")


@pytest.mark.parametrize(("rival", "status"), [("pash_f2", "qualified"), ("p_bm25", "reported")])
def test_tuning_says_when_a_setting_lost_on_unjudged_results(track, rival, status):
    grid = f"{{name: b, type: run, grid: {{path: [mono_d3.trec, {rival}.trec]}}}}"
    settings = "dataset: {}\nqrels: old.qrels\nmeasures: [nDCG@10]\ntune: {folds: 2}"
    track.write("suite.yaml", f"{settings}\nsystems: [{grid}]")
    report = done(track, "eval", "suite.yaml", "--format", "json").json
    assert report["results"][0]["figures"]["nDCG@10"]["status"] == status
    assert ("the choice may be wrong" in str(report["findings"])) == (status == "qualified")


def test_a_run_that_wins_although_the_pool_favours_the_other_keeps_its_win(track):
    done(track, "pool", "p_bm25.trec", "-o", "own.qrels")
    done(track, "judge", "own.qrels", "--from-qrels", "nist.qrels")
    better = read_run(Path("p_bm25.trec")).top(10).table.rows()
    grades = {
        (q, d): int(g) for q, _, d, g in map(str.split, Path("own.qrels").read_text().splitlines())
    }
    ranked = {}
    for query, doc, *_ in better:
        ranked.setdefault(query, {"unseen": -1})[doc] = grades.get((query, doc), 0) * 2 - 1.5
    for key in (
        "own.qrels",
        {q: {d: grades[q, d] for d in r if (q, d) in grades} for q, r in ranked.items()},
    ):
        (found,) = harness.compare(key, "p_bm25.trec", {"new": ranked}, measures="P@10").comparisons
        assert found.verdict != "worse"
        (found,) = harness.compare(
            key, "p_bm25.trec", {"new": ranked}, measures="DCG@5"
        ).comparisons
        assert (found.verdict, found.caveat) == ("better", None)


def few_unjudged(holes):
    """150 queries on which two runs tie, but for `holes` results of the baseline's."""
    key = {f"q{n}": {f"d{k}": (n + k) % 3 // 2 for k in range(12)} for n in range(150)}
    new = {query: [f"d{k}" for k in range(5)] for query in key}
    old = {
        q: [*new[q][:4], "other"] if n % 3 != 1 and n < holes * 1.5 else new[q]
        for n, q in enumerate(key)
    }
    return key, {"old": old, "new": new}


@pytest.mark.parametrize(("holes", "outcome"), [(7, "met"), (80, "undecided")])
def test_a_gate_that_no_grade_could_fail_is_met(holes, outcome):
    report = harness.compare(*few_unjudged(holes), gates="P@5 >= baseline - 0.02")
    assert [gate.outcome for gate in report.gates] == [outcome]


def test_unjudged_results_that_both_runs_share_are_no_doubt():
    key, runs = few_unjudged(80)
    report = harness.compare(key, {"a": runs["old"], "b": runs["old"]}, gates="AP >= baseline")
    assert report.exit_status == 0 and {c.interval for c in report.comparisons} == {(0, 0)}


@pytest.mark.parametrize(
    "measure",
    [
        "AP",
        "R@20",
        "RR",
        "Bpref",
        "RBP",
        "ERR@10",
        "SetF",
        "MicroR@10",
        "GMAP",
        "P(judged_only=True)@5",
    ],
)
def test_every_measure_has_a_range(track, measure):
    gate = f"{measure} >= baseline"
    (found,) = harness.compare(
        "old.qrels", "uogTrPot5.trec", "pash_f2.trec", measures=measure, gates=gate
    ).gates
    assert any(d.source == "unjudged" for d in found.conclusion.claim.estimate.doubts)


def test_a_published_collection_is_complete_for_a_gate_on_one_figure(collection):
    name = collection("msmarco-passage/trec-dl-2019")
    key = harness.score(name, {"19335": ["x"]}, measures="P@10").results[0].scored.key
    judged = key.table.filter(key.table["grade"] > 1).group_by("query").head(5).rows()
    run = {query: [d for q, d, _ in judged if q == query] + [*"vwxyz"] for query in key.queries}
    report = harness.score(name, run, measures="P@10", gates=["P@10 >= 0.45", "P@10 >= 0.55"])
    assert [gate.outcome for gate in report.gates] == ["met", "missed"]


@pytest.mark.extras
def test_the_guide_runs_as_written(workspace):
    run_page("settle.md", workspace)


def test_a_person_settles_a_verdict_in_the_browser_from_the_first_pair(workspace, chromium):
    docs, queries = range(30), range(30)
    workspace.write("docs.csv", "id,text\n" + "".join(f"d{n},text {n}\n" for n in docs))
    workspace.write("queries.csv", "id,query\n" + "".join(f"q{q},ask {q}\n" for q in queries))
    workspace.write(
        "old.qrels",
        "".join(f"q{q} 0 d{n} {int((q + n) % 3 == 0)}\n" for q in queries for n in range(8)),
    )
    for name, top in (("old", range(5)), ("new", [0, 20, 21, 22, 23])):
        lines = (f"q{q} Q0 d{n} {r} {-r} {name}\n" for q in queries for r, n in enumerate(top, 1))
        workspace.write(f"{name}.trec", "".join(lines))
    dataset = "dataset: {documents: docs.csv, queries: queries.csv}\nqrels: old.qrels\n"
    workspace.write("data.yaml", f"{dataset}system: {{type: run, path: old.trec}}")
    command = [sys.executable, "-m", "harness", "settle", "old.qrels", "old.trec", "new.trec"]
    command += ["-m", "P@5", "--dataset", "data.yaml", "--format", "json"]
    with (
        subprocess.Popen(command, stdout=PIPE, stderr=PIPE, text=True) as process,
        chromium.new_page() as page,
    ):
        try:
            page.goto(
                next(filter(None, (re.search(r"http\S+", line) for line in process.stderr)))[0]
            )
            expect(page.locator("#status")).to_contain_text(
                "new.trec against old.trec on P@5 is inconclusive"
            )
            for graded in range(1, 20):
                expect(page.locator("#document")).to_contain_text("text 2")
                press(page, "1", graded)
            page.keyboard.press("1")
            expect(page.locator("#end")).to_contain_text(
                "After 20 new grades, new.trec against old.trec on P@5 is better"
            )
            report = json.loads(process.communicate(timeout=60)[0])
        finally:
            process.kill()
    assert (process.returncode, report["comparisons"][0]["verdict"]) == (0, "better")


@pytest.mark.extras
def test_on_a_real_track_few_verdicts_point_the_wrong_way_and_settle_reaches_the_true_ones(dl21):
    track = Track.read(dl21)
    zero, usual, hidden = on_pools(track, 3, 25)
    assert zero[1] >= 5 and usual[1] == hidden[1] == 0
    (_, wrong, reached), held, grades = settled(track, 15)
    assert (wrong, held) == (0, 1) and reached >= 0.8 and grades <= 50


def test_a_key_of_exact_searchs_whole_top_is_complete():
    exact = {f"q{q}": [f"d{q}-{n}" for n in range(20)] for q in range(40)}
    rough = {q: [d if n % 3 else f"{d}x" for n, d in enumerate(top)] for q, top in exact.items()}
    key = {query: dict.fromkeys(top[:10], 1) for query, top in exact.items()}
    (found,) = harness.compare(key, {"exact": exact, "rough": rough}, measures="P@10").comparisons
    assert found.verdict == "worse" and found.interval == pytest.approx((-0.4, -0.4))


def test_two_runs_are_not_called_alike_because_their_unjudged_results_cancel_out():
    key = {f"q{q}": {f"d{n}": (q + n) % 2 for n in range(10)} for q in range(100)}
    judged = [f"d{n}" for n in range(6)]
    runs = {name: {q: [*judged, *(f"{name}{n}" for n in range(4))] for q in key} for name in "ab"}
    runs["twin"] = runs["a"]
    other, twin = harness.compare(key, runs, measures="P@10", equivalent=0.05).comparisons
    assert (other.equivalent, twin.equivalent) == (False, True)
