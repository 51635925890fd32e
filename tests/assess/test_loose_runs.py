"""Rows that other processes made are the rows that this one would have made."""

from contextlib import contextmanager

import pytest

from harness.assess import curves, loose_runs
from harness.assess.comparisons import with_comparisons
from harness.assess.listings import listings
from harness.assess.loose import score_files
from harness.core import workers
from harness.core.errors import HarnessError
from harness.core.workers import prefetch
from harness.report.render import render
from harness.scoring.scored_run import RunOnDisk
from tests.reports import (
    QUERIES,
    complete_key,
    key_from,
    rankings,
    until_the_workers_end,
    write_files,
    write_key,
    write_run,
)


@contextmanager
def patient(*task):
    with prefetch(*task) as finished:
        until_the_workers_end()
        yield finished


@pytest.fixture
def by_workers(monkeypatch):
    """Scores once the workers have done all that they can."""

    def scored(*given, **more):
        with monkeypatch.context() as patch:
            patch.setattr(loose_runs, "prefetch", patient)
            patch.setattr(workers, "cores", lambda: 3)
            patch.setattr(workers, "BYTES_PER_WORKER", 1)
            return score_files(*given, **more)

    return scored


def on_disk(report):
    return [isinstance(row.scored.run, RunOnDisk) for row in report.results]


def test_the_report_on_real_runs_is_the_same_with_its_findings_and_remedies(dl21, by_workers):
    given = dl21 / "qrels.txt", sorted(dl21.glob("runs/*"))[::3], ["nDCG@10", "AP", "P@50"], 2
    report, expected = by_workers(*given), score_files(*given)
    assert all(on_disk(report))
    codes = {finding.code for row in report.results for finding in row.findings}
    assert {"rank-order", "unjudged-results"} <= codes
    assert any(row.figures["AP"].tie_range for row in report.results)
    assert report == expected
    assert render(report, "json", True) == render(expected, "json", True)
    assert listings(report.results, ["2082"]) == listings(expected.results, ["2082"])


def test_a_key_that_one_run_gives_away_is_circular_for_a_workers_run_too(workspace, by_workers):
    write_files(workspace)
    write_key(workspace, key_from("new", rankings(0.6)))
    report = by_workers("qrels.txt", ["old.trec", "new.trec"], ["P@5", "R@5"])
    statuses = [[figure.status for figure in row.figures.values()] for row in report.results]
    assert statuses == [["qualified", "withheld"], ["reported", "withheld"]]
    assert on_disk(report) == [True, False]


def test_held_runs_come_back_from_the_workers_and_are_not_read_again(workspace, by_workers):
    write_files(workspace)
    write_key(workspace, complete_key(QUERIES[:20]), "first.txt")
    runs, held = ["old.trec", "new.trec"], loose_runs.HeldRuns(QUERIES)
    expected = [with_comparisons(score_files(key, runs)) for key in ("first.txt", "qrels.txt")]
    first = by_workers("first.txt", runs, held=held)
    for name in runs:
        workspace.write(name, "no longer a run")
    second = by_workers("qrels.txt", runs, held=held)
    assert [with_comparisons(first), with_comparisons(second)] == expected


def test_a_workers_curves_give_the_same_page_and_withhold_as_much(workspace, monkeypatch):
    write_files(workspace)
    write_key(workspace, key_from("new", rankings(0.6)))
    report = score_files("qrels.txt", ["old.trec", "new.trec"], ["P@5", "R@5"])
    expected = render(report, "html", False)
    assert "Points left out are withheld (circular-key" in expected
    monkeypatch.setattr(curves, "prefetch", patient)
    monkeypatch.setattr(curves, "by_cutoff", lambda *_: pytest.fail("the worker did not trace it"))
    with workers.standing_by(1):
        assert render(report, "html", False) == expected


def test_a_run_of_passages_stays_in_memory(workspace, by_workers):
    write_key(workspace, complete_key())
    parts = {q: [(f"{doc}#char=0,9", s) for doc, s in hits] for q, hits in rankings(0.5).items()}
    runs = [write_run(workspace, "a.trec", rankings(0.5)), write_run(workspace, "b.trec", parts)]
    report = by_workers("qrels.txt", runs)
    assert on_disk(report) == [True, False]
    assert report == score_files("qrels.txt", runs)


def test_the_first_faulty_file_is_named_with_its_line(workspace, by_workers):
    write_files(workspace)
    for name in ("b.trec", "c.trec"):
        workspace.write(name, "q1 Q0 d1 1 2 t\nq1 Q0 d1 2 1 t\n")
    with pytest.raises(HarnessError, match=r"^b\.trec:2: document 'd1' is twice"):
        by_workers("qrels.txt", ["old.trec", "b.trec", "c.trec", "new.trec"])
