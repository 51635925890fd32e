"""A run has the same figures, statuses and findings by every way in."""

import json
import subprocess
import sys
from random import Random

import pytest

from tests.lab import values
from tests.reports import key_from, rankings, write_files, write_key

MEASURES = ("nDCG@10", "P@5", "R@5", "AP", "RR", "Bpref")


def run_config(workspace, name, key="qrels.txt"):
    system = f"{{type: run, path: {name}.trec}}"
    workspace.write(f"{name}.yaml", f"qrels: {key}\nsystem: {system}\nmeasures: {list(MEASURES)}")


def assessment(output):
    """All but the names, and the commands that hold them."""
    data = json.loads(output.out.replace(".trec", ""))
    rows = [(row["queries"], row["figures"]) for row in data["results"]]
    said = [(f["code"], f["system"], f["message"], f["effects"]) for f in data["findings"]]
    return output.status, rows, said


def random_case(workspace, seed):
    """Two runs with ties, distances or gaps, and a key that may be built from the first."""
    random, tops = Random(seed), {}
    for name in "ab":
        lines, levels = [], random.choice([2, 5, 10**6])
        sign, share = random.choice([1, 1, -1]), random.choice([1, 1, 0.7])
        for query in (q for q in range(30) if q == 0 or random.random() < share):
            scores = sorted((random.randrange(levels) for _ in range(20)), reverse=True)
            docs = random.sample(range(60), 20)
            tops.setdefault(query, docs[:5])
            hits = enumerate(zip(docs, scores, strict=True), 1)
            lines += [f"q{query} Q0 d{d} {rank} {sign * s} t\n" for rank, (d, s) in hits]
        workspace.write(f"{name}.trec", "".join(lines))
        run_config(workspace, name)
    circular, grades = random.random() < 0.5, random.choice([(1,), (0, 1), (-1, 0, 1, 2)])
    judged = {q: tops[q] if circular else random.sample(range(60), 12) for q in tops}
    lines = (f"q{q} 0 d{d} {random.choice(grades)}\n" for q, docs in judged.items() for d in docs)
    workspace.write("qrels.txt", "".join(lines))


@pytest.mark.extras
@pytest.mark.parametrize("seed", range(16))
def test_any_run_and_key_are_assessed_alike_as_loose_files_and_through_configs(workspace, seed):
    random_case(workspace, seed)
    flags = [word for name in MEASURES for word in ("-m", name)] + ["--format", "json"]
    loose = assessment(workspace("compare", "qrels.txt", "a.trec", "b.trec", *flags, "--per-query"))
    assert assessment(workspace("eval", "a", "b", *flags, "--per-query")) == loose
    assert assessment(workspace("eval", "a", "b", *flags, "--per-query", "--rescore")) == loose


@pytest.mark.parametrize(
    ("score", "code"), [(lambda rank: 1, "tie-order"), (lambda rank: rank, "rank-order")]
)
def test_a_run_file_keeps_its_findings_in_verify_after_the_file_is_gone(workspace, score, code):
    lines = (f"q{q} Q0 d{n} {n} {score(n)} t\n" for q in range(9) for n in range(1, 21))
    run = workspace.write("my.trec", "".join(lines))
    workspace.write("qrels.txt", "".join(f"q{q} 0 d{q + 1} 1\n" for q in range(9)))
    run_config(workspace, "my")
    assert code in workspace("score", "qrels.txt", "my.trec").out
    assert code in workspace("eval", "my", "--into", "paper.md").out
    run.unlink()
    verified = workspace("verify", "--strict")
    assert (verified.status, code in verified.out) == (0, True)
    assert workspace("verify", "--strict", "paper.md").status == 0
    assert "my.trec" in workspace("eval", "my").err


@pytest.mark.parametrize("first", [(), ("old",)], ids=["together", "after its own record"])
def test_no_command_shows_recall_once_the_key_has_proved_to_come_from_another(workspace, first):
    write_files(workspace)
    write_key(workspace, key_from("new", rankings(0.6)))
    for name in ("old", "new"):
        run_config(workspace, name)
    if first:
        assert values(workspace("eval", *first, "--format", "json"))["R@5"] is not None
    assert values(workspace("eval", "old", "new", "--format", "json"), 0)["R@5"] is None
    (record,) = workspace.path.glob("runs/*/old/*.json")
    assert json.loads(record.read_text())["figures"]["R@5"]["value"] is None
    assert values(workspace("eval", "old", "--format", "json"))["R@5"] is None
    assert "R@5 withheld" in workspace("history", "old").out
    assert "P@5 0." in workspace("history", "old").out
    assert workspace("verify").status == 0


def test_history_marks_a_qualified_record_and_withholds_an_edited_one(lab):
    lab.config("mine", "{type: python, function: 'mine:search', second_run: false}")
    lab.eval("mine")
    assert "P@5 0.4000*" in lab.run("history", "mine").out
    (entry,) = lab.run("history", "mine", "--format", "json").json["records"]
    assert entry["statuses"]["P@5"] == "qualified"
    lab.edit_record("mine", lambda record: record["figures"]["P@5"].update(value=0.9))
    lab.edit("key.qrels", "q0 0 d0 1\n", "")
    said = lab.run("history", "mine").out
    assert "P@5 withheld" in said and "no longer gives the recorded P@5" in said


def test_a_gate_that_is_met_is_noted_by_eval_as_by_score(workspace):
    write_files(workspace)
    run_config(workspace, "new")
    for command in (("score", "qrels.txt", "new.trec"), ("eval", "new")):
        assert "met 'P@5 >= 0.1'." in workspace(*command, "--gate", "P@5 >= 0.1").out


def test_a_closed_standard_output_gives_no_traceback(lab):
    command = f"'{sys.executable}' -m harness eval mine >&-"
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


def test_what_only_running_showed_is_in_records_history_and_baselines(lab):
    lab.edit("mine.py", "    mode =", "    open('key.qrels').close()\n    mode =")
    lab.eval("fused")
    for name in ("mine", "fused"):
        assert "qualified (key-leak)" in lab.run("history", name).out
        assert (
            json.loads(lab.records(name)[0].read_text())["figures"]["P@5"]["status"] == "qualified"
        )
    assert "*" not in lab.run("history", "other").out
    lab.edit("mine.py", "open('key.qrels').close()", "docs.reverse()")
    before, today = lab.eval("mine", "--baseline", "previous").json["results"]
    assert [row["figures"]["P@5"]["status"] for row in (before, today)] == ["qualified", "reported"]
