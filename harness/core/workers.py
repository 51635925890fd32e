"""Processes that work through a list from its end, while the caller starts at its beginning.

Nobody waits for them. Whatever they have not finished, or fail at, the caller does itself, so its
results and its errors are the same with them as without.
"""

import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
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
_standing_by: list["Popen[bytes]"] = []


def workers_for(sizes: Sequence[int]) -> int:
    """How many processes are worth starting for files of these sizes."""
    small = max(sizes, default=0) < SMALL_BYTES
    return min(cores() - 1, sum(sizes) // BYTES_PER_WORKER) if small else 0


@contextmanager
def standing_by(workers: int, module: str) -> Iterator[None]:
    """Start workers for a later `prefetch`, so that they import `module` while the caller does."""
    with suppress(OSError):
        _standing_by.extend(_started(module) for _ in range(workers))
    try:
        yield
    finally:
        while _standing_by:
            with _standing_by.pop() as worker:
                worker.kill()


@contextmanager
def prefetch(work: Callable[[T], R], items: Sequence[T], workers: int) -> Iterator[Mapping[T, R]]:
    """The workers' results so far. `work`, the items and the results must pickle."""
    finished: dict[T, R] = {}
    with ExitStack() as stack:
        with suppress(OSError, pickle.PicklingError, AttributeError):
            job = pickle.dumps(work)
            for number in range(workers):
                share = pickle.dumps(items[::-1][number::workers])
                worker = _standing_by.pop() if _standing_by else _started()
                collector = Thread(target=_collect, args=(worker, [job, share], finished))
                collector.start()
                stack.callback(collector.join)
                stack.callback(worker.kill)
        yield finished


def _started(*modules: str) -> "Popen[bytes]":
    variables = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command = [sys.executable, "-P", "-m", __name__, *modules]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=variables)


def _collect(worker: "Popen[bytes]", task: list[bytes], finished: dict[Any, Any]) -> None:
    assert worker.stdin and worker.stdout
    with suppress(OSError, EOFError, pickle.UnpicklingError), worker:
        with worker.stdin:
            worker.stdin.writelines(task)
        while True:
            item, result = pickle.load(worker.stdout)
            finished[item] = result


def _serve() -> None:
    results, sys.stdout = sys.stdout.buffer, sys.stderr
    for module in sys.argv[1:]:
        imported(module)
    work = pickle.load(sys.stdin.buffer)
    for item in pickle.load(sys.stdin.buffer):
        results.write(pickle.dumps((item, work(item))))
        results.flush()


if __name__ == "__main__":
    _serve()
