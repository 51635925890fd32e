import gzip
import hashlib
import json
import subprocess

import pytest

import harness
from harness.report.render import FORMATS
from tests.lab import QUERIES, messages, values

WITHHELD = {"P@5": None, "nDCG@10": None}


def test_a_new_experiment_runs_twice_and_a_later_one_runs_once_and_writes_nothing(lab):
    first = lab.eval("mine")
    assert (first.json["results"][0]["reproduction"], first.status) == ("recorded", 0)
    assert values(first)["P@5"] == pytest.approx(0.4)
    assert lab.calls() == 2 * QUERIES
    before = lab.snapshot()
    assert lab.state("mine", "-m", "RR") == ("identical", 0)
    assert lab.calls() == QUERIES
    assert lab.snapshot() == before


def test_the_record_holds_the_hash_of_the_run_beside_it_and_no_absolute_path(lab):
    lab.eval("mine")
    (run,), (record,) = lab.stored("mine"), lab.records("mine")
    digest = hashlib.sha256(gzip.decompress(run.read_bytes())).hexdigest()
    assert json.loads(record.read_text())["run_sha256"] == digest
    assert str(lab.path.parent) not in record.read_text()


def test_a_fusions_inputs_come_first_and_share_the_records_of_their_own_configs(lab):
    rows = lab.eval("fused").json["results"]
    assert [row["system"] for row in rows] == ["mine", "other", "fused"]
    assert lab.calls() == 4 * QUERIES
    assert lab.state("mine") == ("identical", 0)


def test_an_input_scored_on_another_key_leaves_its_own_records_alone(lab):
    lab.eval("mine")
    before = lab.snapshot()
    lab.write("small.qrels", "q0 0 d0 1\nq0 0 d9 1\nq0 0 d20 1\n")
    lab.edit("configs/fused.yaml", "key.qrels", "small.qrels")
    output = lab.eval("mine", "fused")
    assert [r["system"] for r in output.json["results"]] == ["mine", "fused/mine", "other", "fused"]
    assert values(output, 1)["P@5"] == pytest.approx(0.2)
    assert before.items() <= lab.snapshot().items()


def test_one_changed_byte_withholds_the_figures_until_the_run_is_restored(lab):
    lab.eval("mine")
    lab.edit_run("mine", b" d3 ", b" d4 ")
    for flags in ((), ("--rescore",), ("--strict",)):
        output = lab.eval("mine", *flags)
        assert (output.status, values(output)) == (1, WITHHELD)
        assert "no longer has its recorded SHA-256" in messages(output)
    lab.edit_run("mine", b" d4 ", b" d3 ")
    assert lab.state("mine") == ("identical", 0)


def test_a_run_that_no_longer_unpacks_differs_and_one_that_is_gone_is_missing(lab):
    lab.eval("mine")
    (run,) = lab.stored("mine")
    run.write_bytes(run.read_bytes()[:-9])
    assert lab.state("mine") == ("differs", 1)
    run.unlink()
    assert lab.state("mine") == ("missing", 1)
    assert lab.state("mine", "--accept") == ("recorded", 0)
    assert len(lab.records("mine")) == 2


def test_a_random_system_is_withheld_and_a_lucky_retry_does_not_clear_it(lab, monkeypatch):
    monkeypatch.setenv("LAB_MODE", "random")
    output = lab.eval("mine")
    assert (output.status, values(output)) == (1, WITHHELD)
    assert "first two runs disagreed" in messages(output)
    assert len(lab.stored("mine", "differing/*.trec.gz")) == 2
    assert "Fix its seeds" in messages(lab.eval("mine"))
    assert lab.state("mine", "--accept") == ("differs", 1)
    monkeypatch.delenv("LAB_MODE")
    assert lab.state("mine") == ("differs", 1)
    assert lab.state("mine", "--accept") == ("recorded", 0)


def test_an_undeclared_change_stays_withheld_by_every_route_until_it_is_accepted(lab, monkeypatch):
    lab.eval("mine")
    monkeypatch.setenv("LAB_MODE", "swap")
    said = messages(lab.eval("mine"))
    assert "2 of 8 queries differ" in said
    assert "'q2' at rank 1 (was d2, d3, d4; now d11, d3, d4)" in said
    assert "not deterministic or depends on something undeclared" in said
    assert "harness eval configs/mine.yaml --accept" in said
    (kept,) = lab.stored("mine", "differing/*.trec.gz")
    assert b"q2 Q0 d11 1 " in gzip.decompress(kept.read_bytes())
    assert lab.state("mine") == lab.state("mine", "--rescore") == ("differs", 1)
    lab.edit("key.qrels", "q0 0 d15 1", "q0 0 d16 1")
    assert lab.state("mine") == ("differs", 1)
    accepted = lab.eval("mine", "--accept")
    assert values(accepted)["P@5"] == pytest.approx((6 * 0.4 + 2 * 0.2) / 8)
    assert len(lab.records("mine")) == len(lab.stored("mine")) == 2
    assert lab.state("mine") == ("identical", 0)


def test_undoing_an_undeclared_change_brings_the_figures_back(lab, monkeypatch):
    lab.eval("mine")
    monkeypatch.setenv("LAB_MODE", "swap")
    lab.eval("mine")
    monkeypatch.delenv("LAB_MODE")
    assert lab.state("mine") == ("identical", 0)
    assert lab.state("mine", "--rescore") == ("rescored", 0)


def test_a_fusion_over_an_input_that_differs_is_withheld_and_accept_covers_both(lab, monkeypatch):
    lab.eval("fused")
    monkeypatch.setenv("LAB_MODE", "swap")
    output = lab.eval("fused")
    assert [r["reproduction"] for r in output.json["results"]] == [
        "differs",
        "identical",
        "differs",
    ]
    assert values(output) == WITHHELD
    assert "its input mine does not reproduce" in messages(output)
    rows = lab.eval("fused", "--accept").json["results"]
    assert [r["reproduction"] for r in rows] == ["recorded", "identical", "recorded"]


def test_noise_keeps_the_stored_figures_but_not_under_strict(lab, monkeypatch):
    recorded = values(lab.eval("mine"))
    before = lab.snapshot()
    monkeypatch.setenv("LAB_MODE", "noise")
    output = lab.eval("mine")
    assert output.json["results"][0]["reproduction"] == "within-noise"
    assert (values(output), lab.snapshot()) == (recorded, before)
    assert lab.state("mine", "--strict") == ("differs", 1)
    assert lab.state("mine", "--rescore") == ("rescored", 0)


@pytest.mark.parametrize("flag", ["--strict", "--rescore"])
def test_without_a_record_strict_and_rescore_run_nothing(lab, flag):
    assert lab.state("mine", flag) == ("missing", 1)
    assert (lab.calls(), lab.snapshot()) == (0, {})


def test_a_waived_second_run_qualifies_the_system_and_fusions_over_it(lab):
    lab.config("mine", "{type: python, function: 'mine:search', second_run: false}")
    rows = lab.eval("fused").json["results"]
    assert lab.calls() == 3 * QUERIES
    assert rows[0]["reproduction"] == "unchecked"
    assert [r["figures"]["P@5"]["status"] for r in rows] == ["qualified", "reported", "qualified"]
    assert json.loads(lab.records("mine")[0].read_text())["second_run"] == "waived"
    again = lab.eval("mine").json["results"][0]
    assert (again["reproduction"], again["figures"]["P@5"]["status"]) == ("identical", "reported")


@pytest.mark.parametrize(
    ("tolerance", "expected"), [(0.1, ("within-noise", 0)), (0.01, ("differs", 1))]
)
def test_a_tolerance_bounds_how_far_the_figures_may_move(lab, monkeypatch, tolerance, expected):
    lab.config("mine", f"{{type: python, function: 'mine:search', tolerance: {tolerance}}}")
    assert f"declared tolerance of {tolerance}" in lab.run("eval", "mine").out
    monkeypatch.setenv("LAB_MODE", "swap")
    assert lab.state("mine") == expected


def test_a_failed_system_has_no_row_costs_no_other_and_resumes(lab, monkeypatch):
    monkeypatch.setenv("LAB_MODE", "fail")
    output = lab.eval("mine", "other")
    assert output.status == 2
    assert "the index is down" in output.err
    assert [row["system"] for row in output.json["results"]] == ["other"]
    monkeypatch.delenv("LAB_MODE")
    lab.calls()
    assert lab.state("mine") == ("recorded", 0)
    assert lab.calls() == 1 + QUERIES


@pytest.mark.parametrize("format_", FORMATS)
def test_a_withheld_value_is_in_no_format(lab, format_):
    value = f"{values(lab.eval('mine'))['nDCG@10']}"[:5]
    assert value in lab.run("eval", "mine", "--format", format_).out
    lab.edit_run("mine", b" mine\n", b" mina\n")
    output = lab.run("eval", "mine", "--format", format_, "--per-query")
    assert value not in output.out + output.err + lab.run("history", "mine").out


def test_a_withheld_value_is_not_in_the_python_api(lab):
    lab.eval("mine")
    lab.edit_run("mine", b" mine\n", b" mina\n")
    (result,) = harness.evaluate("mine").results
    assert set(result.figures.values()) == {
        harness.Figure("withheld", findings=("not-reproduced",))
    }
    assert result.scored is None


@pytest.mark.parametrize("ignored", ["runs/", "*.json", "key.qrels"])
def test_evidence_that_git_ignores_draws_a_note(lab, ignored):
    subprocess.run(["git", "init", "-q"], check=True)
    assert lab.eval("mine").json["findings"] == []
    lab.write(".gitignore", f"{ignored}\n")
    output = lab.eval("mine")
    assert [finding["code"] for finding in output.json["findings"]] == ["evidence-not-shared"]
    assert (output.status, values(output)["P@5"]) == (0, pytest.approx(0.4))


def test_evidence_behind_a_link_that_git_ignores_draws_the_note_too(lab, tmp_path):
    subprocess.run(["git", "init", "-q"], check=True)
    (tmp_path / "disk").mkdir()
    (lab.path / "runs").symlink_to(tmp_path / "disk")
    lab.write(".gitignore", "runs\n")
    (finding,) = lab.eval("mine").json["findings"]
    assert finding["code"] == "evidence-not-shared"
    assert subprocess.run(finding["remedy"].partition(": ")[2].split()).returncode == 0


def test_a_truncated_record_fails_only_where_it_is_needed(lab):
    lab.eval("mine", "other")
    lab.edit("mine.py", "i * 1", "i * 7")
    lab.eval("mine")
    old = lab.records("mine")[0]
    old.write_bytes(old.read_bytes()[:200])
    assert lab.state("other", "--rescore") == lab.state("mine", "--rescore") == ("rescored", 0)
    assert lab.run("history", "mine", "--prune").status == 2
    lab.edit("mine.py", "i * 7", "i * 1")
    output = lab.eval("other", "mine")
    assert [row["reproduction"] for row in output.json["results"]] == ["identical", "differs"]
    assert f"git checkout HEAD -- runs/docs/mine/{old.name}" in messages(output)


def test_a_run_that_git_lfs_has_not_fetched_is_missing_and_not_to_be_recorded_anew(lab):
    lab.eval("mine")
    lab.stored("mine")[0].write_text("version https://git-lfs.github.com/spec/v1\n")
    assert lab.state("mine") == ("missing", 1)
    assert messages(lab.eval("mine")).endswith("To fetch it: git lfs pull")
