"""Baselines at a commit, merged branches and renamed configs, in a real git repository."""

import csv
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.report.history import FORMATS
from tests.built import built_once
from tests.lab import messages, values
from tests.pages import run_page

GATE = ("--gate", "P@5 >= baseline - 0.01")


def git(command):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.invalid"]
    done = subprocess.run(["git", *identity, *shlex.split(command)], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def commit():
    git("add -A")
    git("commit -qm work")


@built_once
def record_on_main(lab):
    git("init -qb main")
    lab.write(".gitignore", "calls.log\n")
    lab.eval("mine", "--message", "the first try")
    commit()


@pytest.fixture
def lab(lab):
    """`main` has a record of `mine`, whose P@5 is 0.4."""
    record_on_main(lab)
    return lab


def history(lab, name="mine"):
    return lab.run("history", name, "--format", "json").json["records"]


def test_main_is_the_baseline_whatever_was_tried_in_between(lab):
    git("switch -qc work")
    lab.edit("mine.py", "(n + i * 1)", "(n + 3 + i * 1)")
    assert values(lab.eval("mine"))["P@5"] == 0
    lab.edit("mine.py", "(n + 3 + i * 1)", "(n + i * 7)")
    assert lab.eval("mine", "--baseline", "previous", *GATE).status == 0
    output = lab.eval("mine", "--baseline", "git:main", *GATE)
    assert (output.status, values(output, 0)["P@5"]) == (1, pytest.approx(0.4))
    assert "8 queries lost, most of all 'q0', 'q1' and 'q2'" in messages(output)
    remedy = output.json["findings"][-1]["remedy"].splitlines()[-1]
    assert "0 queries gained, 0 tied, 8 lost" in lab.run(*shlex.split(remedy)[1:]).out


@pytest.mark.parametrize("baseline", ["previous", "git:main"])
@pytest.mark.parametrize(("step", "verdict", "status"), [(1, "inconclusive", 0), (7, "worse", 1)])
def test_added_queries_are_left_out_of_the_comparison(lab, baseline, step, verdict, status):
    with Path("queries.jsonl").open("a") as queries, Path("key.qrels").open("a") as key:
        for n in range(8, 17):
            queries.write(f'{{"id": "q{n}", "text": "query {n}"}}\n')
            key.write(f"q{n} 0 d{n} 1\nq{n} 0 d{(n + 7) % 23} 1\nq{n} 0 d{(n + 14) % 23} 1\n")
    lab.edit("mine.py", "i * 1", f"i * {step}")
    output = lab.eval("mine", "--baseline", baseline, *GATE)
    compared = output.json["comparisons"][0]
    assert (compared["verdict"], output.status) == (verdict, status)
    assert compared["wins"] + compared["ties"] + compared["losses"] == 8
    assert [row["queries"]["scored"] for row in output.json["results"]] == [8, 17]
    assert "the 8 queries of 17 that both were asked" in output.json["notes"][-1]


def test_a_query_that_the_baseline_left_empty_still_counts(lab):
    lab.edit("mine.py", "    mode =", "    if n == 0: return []\n    mode =")
    lab.eval("mine")
    lab.edit("mine.py", "n == 0", "n == 99")
    lab.edit("queries.jsonl", "query 7", "the query 7")
    output = lab.eval("mine", "--baseline", "previous").json
    assert output["comparisons"][0]["wins"] == 1
    assert "some of these queries in other words" in output["notes"][-1]


def test_a_shallow_clone_is_told_what_to_fetch(lab, monkeypatch):
    git("switch -qc work")
    git(f"clone -q --depth 1 --branch work {lab.path.as_uri()} ../clone")
    monkeypatch.chdir("../clone")
    refused = lab.eval("mine", "--baseline", "git:main")
    assert (refused.status, "shallow clone has no commit 'main'" in refused.err) == (2, True)
    git(refused.err.partition("it: git ")[2])
    assert lab.eval("mine", "--baseline", "git:main", *GATE).status == 0


def test_branches_that_each_recorded_merge_without_a_conflict(lab):
    edits = {"one": ("mine.py", "i * 1", "i * 7"), "two": ("key.qrels", "q0 0 d0 1", "q0 0 d1 1")}
    for branch, edit in edits.items():
        git(f"switch -qc {branch} main")
        lab.edit(*edit)
        lab.eval("mine", "--message", branch)
        commit()
    git("merge -q --no-edit one")
    assert lab.state("mine") == ("recorded", 0)
    entries = history(lab)
    assert [entry["number"] for entry in entries] == [1, 2, 3, 4]
    assert {entry["message"] for entry in entries} == {"the first try", "one", "two", None}
    assert lab.run("verify", "--strict").status == 0


def test_eval_clears_a_conflict_in_the_pointer_to_the_current_record(lab):
    pointer = lab.write("runs/docs/mine/current", "<<<<<<< a\n0001.json\n=======\nb\n>>>>>>> b\n")
    assert lab.state("mine") == ("identical", 0)
    assert not pointer.exists()


@pytest.mark.parametrize("edited", [False, True])
def test_a_renamed_config_keeps_its_history_and_its_baselines(lab, edited):
    git("switch -qc work")
    git("mv configs/mine.yaml configs/ours.yaml")
    if edited:
        lab.edit("mine.py", "i * 1", "i * 7")
    for baseline in ("git:main", "previous"):
        output = lab.eval("ours", "--baseline", baseline, *GATE)
        assert (output.status, values(output, 0)["P@5"]) == (edited, pytest.approx(0.4))
    first, second = history(lab, "ours")
    assert (first["system"], second["number"]) == ("mine", 2)
    assert "renamed from mine" in second["changes"]
    lab.edit("key.qrels", "q0 0 d0 1\n", "")
    lab.eval("ours")
    assert lab.run("verify", "--strict").status == 0


def test_a_new_config_starts_its_own_history(lab):
    git("rm -q configs/mine.yaml")
    assert "git switch main && harness eval configs/other.yaml" in messages(
        lab.eval("other", "--baseline", "git:main", *GATE)
    )
    assert [entry["system"] for entry in history(lab, "other")] == ["other"]


@pytest.mark.parametrize("format_", FORMATS)
def test_history_shows_the_message_commit_and_date_in_every_format(lab, format_):
    out = lab.run("history", "mine", "--format", format_).out
    date = history(lab)[0]["recorded_at"][:10]
    assert all(text in out for text in ("the first try", git("log -1 --format=%h"), "0.4"))
    assert date in out.replace("{-}", "-").replace("-{}", "-")


def test_a_second_message_for_one_record_is_not_dropped_in_silence(lab):
    assert "record 1 keeps its message" in lab.eval("mine", "--message", "again").err
    assert history(lab)[0]["message"] == "the first try"


def test_a_message_stays_text(lab):
    lab.eval("other", "--message", "=1+1 <b>")
    (row, _) = csv.DictReader(lab.run("history", "other", "--format", "csv").out.splitlines())
    assert not row["message"].startswith("=")
    assert "<b>" not in lab.run("history", "other", "--format", "html").out


def test_the_guide_gates_a_pull_request(workspace, monkeypatch):
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "t")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "t@example.invalid")
    *_, losses, records = run_page("quickstart.md", workspace, git=True, start="## In CI")
    assert "0 queries gained" in losses.out
    assert "Return two results" in records.out


def test_a_try_that_one_branch_took_back_does_not_hide_anothers_record(lab):
    git("switch -qc better main")
    lab.edit("mine.py", "i * 1", "(0, 2, 15, 1, 3, 4, 5, 6, 7, 8)[i]")
    lab.eval("mine")
    commit()
    git("switch -q main")
    lab.edit("mine.py", "i * 1", "i * 7")
    lab.eval("mine")
    git("checkout mine.py")
    assert "the current record, which a git baseline takes, is another" in lab.run("verify").out
    lab.eval("mine")
    assert "is another" not in lab.run("verify").out
    commit()
    git("merge -q --no-edit better")
    lab.edit("mine.py", "(0, 2, 15,", "(0, 2, 16,")
    output = lab.eval("mine", "--baseline", "git:main", *GATE)
    assert (output.status, values(output, 0)["P@5"]) == (1, pytest.approx(0.6))


def test_a_shallow_clone_credits_no_record_to_the_commit_where_it_was_cut(lab, monkeypatch):
    for depth in (3, 4):
        lab.config("mine", f"{{type: python, function: 'mine:search', depth: {depth}}}")
        lab.eval("mine")
        commit()
    commits = git("log --reverse --format=%h").split()
    git(f"clone -q --depth=2 {lab.path.as_uri()} ../clone")
    monkeypatch.chdir("../clone")
    assert [record["commit"] for record in history(lab)] == [None, None, commits[2]]
    git(lab.run("history", "mine").err.partition(": git ")[2])
    assert [record["commit"] for record in history(lab)] == commits
    assert not lab.run("history", "mine").err


def test_queries_says_why_a_commit_gives_no_baseline(lab):
    refused = lab.run("queries", "other", "--baseline", "git:main")
    assert (refused.status, "no record of the system that git:main" in refused.err) == (2, True)
