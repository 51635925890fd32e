import sys
import threading
import time

from harness.core import workers
from harness.core.workers import prefetch
from tests.reports import until_the_workers_end


def test_workers_share_the_items_from_the_end_and_stop_at_a_fault():
    with prefetch(int, ["1", "2", "x", "4", "5"], 2) as finished:
        until_the_workers_end()
    assert finished == {"5": 5, "4": 4, "2": 2}


def test_busy_workers_are_ended_and_not_waited_for():
    before = threading.active_count()
    with prefetch(time.sleep, [3600], 1) as finished:
        assert threading.active_count() == before + 1
    assert (finished, threading.active_count()) == ({}, before)


def test_a_file_in_the_current_folder_does_not_stand_in_for_a_module(tmp_path, monkeypatch):
    (tmp_path / "pickle.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    with prefetch(int, ["1"], 1) as finished:
        until_the_workers_end()
    assert finished == {"1": 1}


def test_without_a_python_to_start_or_work_that_pickles_all_is_left_to_the_caller(monkeypatch):
    with prefetch(lambda item: item, [1], 1) as unpicklable:
        until_the_workers_end()
    monkeypatch.setattr(sys, "executable", "no-such-python")
    with prefetch(int, ["1"], 1) as unstarted:
        until_the_workers_end()
    assert unpicklable == unstarted == {}


def test_a_worker_that_stands_by_takes_one_job_after_another_and_is_ended():
    with workers.standing_by(2, "operator"):
        started, results = list(workers._standing_by), []
        for work in (abs, str):
            with prefetch(work, [-1, -2, -3], 1) as finished:
                until_the_workers_end()
            results.append(finished)
        assert workers._standing_by == started
    assert results == [{-1: 1, -2: 2, -3: 3}, {-1: "-1", -2: "-2", -3: "-3"}]
    assert [worker.process.returncode for worker in started] == [-9, -9]
