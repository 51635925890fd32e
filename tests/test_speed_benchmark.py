"""The benchmark's own judgment: it can miss a target, and it notices a wrong figure."""

import sys

import pytest

from benchmarks.speed import parts, peers, table, workloads
from benchmarks.speed.timing import Failed, Timing, in_turns, timed, typical


@pytest.mark.parametrize(
    ("ours", "ratio", "verdict"),
    [
        (Timing(2, 500), "3.0×", "met"),
        (Timing(3, 500), "2.00×", "**missed**"),
        (Timing(2, 601), "3.0×", "**missed**"),
    ],
)
def test_a_target_needs_both_the_speed_and_the_memory(ours, ratio, verdict):
    row = table.faster("work", ours, {"trec_eval": Timing(6, 50)}, {"trec_eval": 2.5}, 600)
    measured, target = f"| {ratio} trec_eval |", f"2.5× trec_eval, in 600 MB: {verdict} |"
    assert table.markdown([row], judged=True).endswith(f"{measured} {target}\n")
    assert table.markdown([row], judged=False).endswith(f"{measured}\n")


def test_a_ratio_is_taken_turn_by_turn_and_judged_by_its_median():
    ours, unit = (typical([Timing(s, 1, cpu=1) for s in each]) for each in ((2, 9, 5), (1, 3, 4)))
    row = table.costs("work", ours, unit, "score", 2)
    assert (row.measured, row.met) == ("2.00× (1.25 to 3.00) score", True)
    assert not table.costs("work", ours, unit, "score", 1.9).met
    assert table.costs("work", ours, unit, "score", 1, clock="cpu").met


def test_the_optimised_trec_eval_gives_pytrec_evals_figures_on_real_runs(dl21):
    runs = sorted((dl21 / "runs").iterdir())[13:15]  # The last finds nothing for some query.
    files = [str(path) for path in (dl21 / "qrels.txt", *runs)]
    peer = timed([sys.executable, "-m", "benchmarks.speed.trec_eval", *files])
    expected = peers.with_pytrec_eval(*files)
    assert parts.trec_eval_figures(peer.output) == pytest.approx(expected, abs=5.1e-5)


def test_a_row_with_two_rivals_must_outrun_both():
    peers = {"trec_eval": Timing(6, 50), "pytrec_eval": Timing(4, 50)}
    rivals = dict.fromkeys(peers, 1.5)
    assert [table.faster("", Timing(s, 1), peers, rivals).met for s in (2, 3)] == [True, False]


@pytest.mark.parametrize(
    ("big", "met"), [(Timing(10, 100), True), (Timing(20, 100), False), (Timing(10, 200), False)]
)
def test_growth_faster_than_the_input_misses(big, met):
    assert table.grows("work", Timing(1, 10), big).met is met


@pytest.mark.parametrize("ours", [[0.51], [None], [float("nan")], [], [0.5, 0.5]])
def test_a_different_withheld_or_absent_figure_stops_the_benchmark(ours):
    table.require_agreement("peer", [0.50001], [0.5], 1e-4)
    with pytest.raises(Failed, match="peer"):
        table.require_agreement("peer", ours, [0.5], 1e-4)


def test_a_slow_process_is_stopped_and_a_failed_one_is_never_timed():
    assert str(timed([sys.executable, "-c", "import time; time.sleep(60)"], 0.1)) == "over 0.10 s"
    with pytest.raises(Failed, match="exited 1:\nbroken"):
        timed([sys.executable, "-c", "raise SystemExit('broken')"])


def test_only_the_text_between_the_markers_is_rewritten():
    page = f"above\n{table.START}\nold\n{table.END}\nbelow\n"
    assert table.between_markers(page, "new\n") == page.replace("old", "new")
    with pytest.raises(Failed):
        table.between_markers("no markers", "new\n")


def test_a_workload_is_the_same_every_time(tmp_path):
    workloads.large(tmp_path, 3)
    first = {file: file.read_bytes() for file in tmp_path.iterdir()}
    workloads.large(tmp_path, 3)
    assert len(first) == 3 and all(file.read_bytes() == first[file] for file in first)


def test_the_track_is_a_real_run_among_queries_that_the_key_lacks(dl21, tmp_path):
    workloads.track(tmp_path, 1)
    (made,) = tmp_path.glob("run*.trec")
    judged = {line.split()[0] for line in (tmp_path / "qrels").read_text().splitlines()}
    lines = made.read_text().splitlines()
    assert len({line.split()[0] for line in lines}) == 477
    real = min((dl21 / "runs").iterdir()).read_text().splitlines()
    assert [line for line in lines if line.split()[0] in judged] == real


def test_the_track_is_skipped_with_the_reason_without_its_data(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(parts, "TRACK", tmp_path / "absent")
    assert not list(parts.track(parts.Bench(tmp_path)))
    assert "skipped: the runs of TREC DL 2021 are not at" in capsys.readouterr().err


@pytest.mark.extras
@pytest.mark.parametrize("part", ["pool", "grade", "quotations", "growth", "slices"])
def test_a_part_that_needs_no_peer_runs_and_checks_its_answer_on_a_small_scale(part, tmp_path):
    rows = list(parts.PARTS[part](parts.Bench(tmp_path, 0.1 if part == "slices" else 0.01)))
    assert rows and all(row.ours for row in rows)


def test_turns_keep_one_output_since_a_child_inherits_its_parents_peak():
    (timing,) = in_turns(["echo", "figures"], turns=3)
    assert timing.output == "figures\n"
    assert [turn.output for turn in timing.repeats] == ["figures\n", "", ""]
