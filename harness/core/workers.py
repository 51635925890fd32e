"""Processes that work through a list from its end, while the caller starts at its beginning.

Nobody waits for them. Whatever they have not finished, or fail at, the caller does itself, so its
results and its errors are the same with them as without.
"""

import os
import pickle
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice, takewhile
from subprocess import DEVNULL, PIPE, Popen
from typing import Any, TypeVar

from harness.core.imports import imported
from harness.core.parallel import cores

T = TypeVar("T")
R = TypeVar("R")

SMALL_BYTES = 50_000_000
"""Files below this size are worked on side by side. Reading a larger one keeps the cores busy."""
BYTES_PER_WORKER = 50_000_000
"""With less to do, a process would hardly have started before the work was done."""

_ONE_THREAD = {"POLARS_MAX_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
_AHEAD = 2
"""The items that a worker is given before it has answered, so that it never waits for one."""


class _Worker:
    """A process that takes one job after another, each from a thread of ours."""

    def __init__(self, *modules: str) -> None:
        variables = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
        command = [sys.executable, "-P", "-m", __name__, *modules]
        self.process = Popen(
            command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=variables, pipesize=1 << 20
        )
        self._jobs = ThreadPoolExecutor(1)

    def start(self, work: bytes, items: Iterable[Any], finished: dict[Any, Any]) -> None:
        """A fault ends the process, so that no answer is left to pass for a later job's."""
        self.job = self._jobs.submit(self._collect, work, iter(items), finished)

    def end(self) -> None:
        self.process.kill()
        self._jobs.shutdown()
        with suppress(OSError):
            self.process.communicate()

    def _collect(self, work: bytes, items: Iterator[Any], finished: dict[Any, Any]) -> None:
        asking, answers, asked = self.process.stdin, self.process.stdout, deque[Any]()
        assert asking and answers
        try:
            asking.write(work)
            while (more := [*islice(items, _AHEAD - len(asked))]) or asked:
                asked += more
                with suppress(OSError):  # After a fault, its earlier answers are still to be read.
                    asking.writelines(pickle.dumps([item]) for item in more)
                    asking.flush()
                finished[asked.popleft()] = pickle.load(answers)
        except Exception:
            self.process.kill()


_standing_by: list[_Worker] = []


def workers_for(sizes: Sequence[int]) -> int:
    """How many processes are worth starting for files of these sizes."""
    small = max(sizes, default=0) < SMALL_BYTES
    return min(cores() - 1, sum(sizes) // BYTES_PER_WORKER) if small else 0


def at_hand() -> int:
    """How many workers have been started, and so cost nothing more."""
    return len(_standing_by)


@contextmanager
def standing_by(workers: int, *modules: str) -> Iterator[None]:
    """Have so many workers at hand for `prefetch`. They import `modules` while the caller does."""
    before = len(_standing_by)
    with suppress(OSError):
        _standing_by.extend(_Worker(*modules) for _ in range(before, workers))
    try:
        yield
    finally:
        while _standing_by[before:]:
            _standing_by.pop().end()


@contextmanager
def prefetch(work: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[Mapping[T, R]]:
    """The workers' results so far. `work`, the items and the results must pickle."""
    finished: dict[T, R] = {}
    wanted = True
    with standing_by(workers):
        with suppress(pickle.PicklingError, AttributeError):
            job = pickle.dumps(work) if workers else b""
            for number, worker in enumerate(_standing_by[:workers]):
                share = takewhile(lambda _: wanted, items[::-1][number::workers])
                worker.start(job, share, finished)
        try:
            yield finished
        finally:
            wanted = False


def _serve() -> None:
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    for module in sys.argv[1:]:
        imported(module)
    while True:
        if callable(given := pickle.load(sys.stdin.buffer)):
            work = given
        else:
            results.write(pickle.dumps(work(*given)))
            results.flush()


if __name__ == "__main__":
    _serve()
