"""Where a suite's cells run: local processes, or a Dask cluster."""

import multiprocessing
import os
from collections.abc import Callable, Iterator
from concurrent.futures import (
    BrokenExecutor,
    Executor,
    Future,
    ProcessPoolExecutor,
    ThreadPoolExecutor,
)
from contextlib import contextmanager
from functools import partial
from threading import Thread, local
from typing import ParamSpec, TypeVar

from harness.core.errors import HarnessError, SystemFailure

P = ParamSpec("P")
T = TypeVar("T")


@contextmanager
def executor_for(jobs: int, scheduler: str | None) -> Iterator[Executor | None]:
    """None stands for this process."""
    if scheduler:
        with _dask(scheduler) as executor:
            yield executor
    elif jobs > 1:
        processes = LocalProcesses(jobs)
        try:
            yield processes
        finally:
            processes.shutdown(cancel_futures=True)
    else:
        yield None


class LocalProcesses(ThreadPoolExecutor):
    """One pool of one process for each slot: in a shared pool, one crash fails every cell."""

    def __init__(self, jobs: int) -> None:
        super().__init__(jobs)
        self._slot = local()
        self._pools: list[ProcessPoolExecutor] = []

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        return super().submit(lambda: self._in_process(partial(fn, *args, **kwargs)))

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        super().shutdown(wait, cancel_futures=cancel_futures)
        for pool in self._pools:
            pool.shutdown(wait)

    def _in_process(self, work: Callable[[], T]) -> T:
        pool: ProcessPoolExecutor | None = getattr(self._slot, "pool", None)
        if pool is None:
            # A forked child would inherit the JVM's and polars' locks without their threads.
            spawn = multiprocessing.get_context("spawn")
            pool = self._slot.pool = ProcessPoolExecutor(1, spawn, _end_with_parent)
            self._pools.append(pool)
        try:
            return pool.submit(work).result()
        except BrokenExecutor:
            self._slot.pool = None
            raise SystemFailure("its process died, by a crash or for want of memory") from None


def _end_with_parent() -> None:
    def wait() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    Thread(target=wait, daemon=True).start()


@contextmanager
def _dask(scheduler: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise HarnessError("--scheduler needs Dask: make install EXTRAS=dask") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HarnessError(f"no Dask scheduler at {scheduler}: {error}") from None
    with client:
        # Not pure: Dask would answer a second run with the first one's result.
        yield client.get_executor(pure=False)
