"""Threads, for work that polars and numpy can do on several cores at once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

THREADS = 2
"""More threads would mostly wait for the interpreter, and hold more in memory."""


def cores() -> int:
    """How many cores this process may use. In a container, the machine can have more."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def side_by_side(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """As `map`, a few items ahead. Faults come in order too, so the first is the one named."""
    items = iter(items)
    yield from map(work, islice(items, 1))  # Often the only one, and then not worth a thread.
    ahead: deque[Future[R]] = deque()
    with ThreadPoolExecutor(THREADS) as threads:
        for job in _started(threads, work, items):
            ahead.append(job)
            if len(ahead) > THREADS:
                yield ahead.popleft().result()
        while ahead:
            yield ahead.popleft().result()


def _started(
    threads: ThreadPoolExecutor, work: Callable[[T], R], items: Iterable[T]
) -> Iterator[Future[R]]:
    try:
        for item in items:
            yield threads.submit(work, item)
    except Exception as error:
        failed: Future[R] = Future()
        failed.set_exception(error)
        yield failed


def peeked(items: Iterator[T], size: int | None) -> tuple[list[T], Iterator[T]]:
    """The first few items, and all of them. The latter lets go of the first as it passes them."""
    start = list(islice(items, size))
    return start, chain(iter(start), items)


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    """Items a batch at a time, as `itertools.batched` gives them from Python 3.12."""
    stream = iter(items)
    while batch := list(islice(stream, size)):
        yield batch
