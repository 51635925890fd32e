"""Work that is done once, however many experiments and threads ask for it."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    def __init__(self) -> None:
        self._lock = Lock()
        self._answers: dict[Hashable, Future[Any]] = {}

    def __call__(self, name: Hashable, work: Callable[[], T]) -> T:
        """The answer of the first `work` given under this name, or its error again."""
        mine: Future[T] = Future()
        with self._lock:
            answer: Future[T] = self._answers.setdefault(name, mine)
        if answer is mine:
            try:
                mine.set_result(work())
            except BaseException as error:
                mine.set_exception(error)
        return answer.result()
