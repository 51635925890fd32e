"""Calls of a user's function, on their side: its arguments, its event loop and its exceptions."""

import traceback
from collections.abc import (
    AsyncIterable,
    Callable,
    Generator,
    Iterable,
    Iterator,
    Mapping,
    Sequence,
    Set,
)
from contextlib import closing, contextmanager, suppress
from functools import partial
from inspect import Parameter, isawaitable, isclass, signature
from numbers import Integral, Real
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any, TypeVar

from harness.core.errors import display_path
from harness.core.query import Query
from harness.systems.remote.calls import CallFailed
from harness.systems.remote.secrets import Secrets
from harness.systems.usercode.cost import Meter, metered
from harness.systems.usercode.watch import is_harness, is_library

if TYPE_CHECKING:  # Most functions are not async, and asyncio is slow to import.
    from asyncio import AbstractEventLoop

Value = TypeVar("Value")

_ON_REQUEST = {"query_id": "id", "query_ids": "id", "query_fields": "fields"}
"""Parameters by which a function asks for more of a query than its text."""


class Loop:
    """One event loop for a whole run, so that a user's async clients keep their connections.

    It starts when needed, on its own thread: a notebook's already runs one.
    """

    def __init__(self) -> None:
        self._loop: AbstractEventLoop | None = None
        self._starting = Lock()

    def settle(self, value: Any, most: int | None) -> Any:
        """An awaitable's result, or an async generator's first `most` items."""
        import asyncio

        with self._starting:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                Thread(target=self._serve, args=(self._loop,), daemon=True).start()
        result = asyncio.run_coroutine_threadsafe(_settled(value, most), self._loop).result()
        if isinstance(result, BaseException):
            raise result
        return result

    def _serve(self, loop: "AbstractEventLoop") -> None:
        import asyncio

        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            runner.get_loop().run_forever()

    def close(self) -> None:
        if self._loop:
            self._loop.call_soon_threadsafe(self._loop.stop)


async def _settled(value: Any, most: int | None) -> Any:
    try:
        if isawaitable(value):
            value = await value
        if not isinstance(value, AsyncIterable):
            return value
        items = []
        async for item in value:
            items.append(item)
            if len(items) == most:
                break
    except BaseException as error:
        # Raised here, some would end the loop and leave every caller waiting.
        return error
    return items


class Caller:
    """Calls a function, plain or async, for a query or for a list of them."""

    def __init__(
        self, function: Callable[..., Any], options: Mapping[str, Any], leading: int = 2
    ) -> None:
        """`leading` arguments are given by position, of which the first is the query's text."""
        self._function = partial(function, **options)
        self._requested = [name for name in _requested(function, leading) if name not in options]
        self._loop = Loop()

    def __call__(self, asked: Query | list[Query], *arguments: Any, most: int | None = None) -> Any:
        """The function's answer. Of an async generator, only the first `most` items are taken."""

        def part(name: str) -> Any:
            if isinstance(asked, list):
                return [getattr(query, name) for query in asked]
            return getattr(asked, name)

        extras = {name: part(_ON_REQUEST[name]) for name in self._requested}
        answer = self._function(part("text"), *arguments, **extras)
        is_async = isawaitable(answer) or isinstance(answer, AsyncIterable)
        return self._loop.settle(answer, most) if is_async else answer

    def close(self) -> None:
        self._loop.close()


def _requested(function: Callable[..., Any], leading: int) -> list[str]:
    try:
        parameters = list(signature(function).parameters.values())[leading:]
    except (TypeError, ValueError):
        return []
    # One with a default of its own means something else by the name.
    unset = (p for p in parameters if p.default is Parameter.empty or p.default is None)
    return [parameter.name for parameter in unset if parameter.name in _ON_REQUEST]


@contextmanager
def explained() -> Iterator[None]:
    """Whatever the user's code raises becomes one line, with its place in their files."""
    try:
        yield
    except (CallFailed, KeyboardInterrupt):
        raise
    except BaseException as error:
        stack = traceback.extract_tb(error.__traceback__)
        frames = [f for f in stack if not (is_harness(f.filename) or f.filename[:1] == "<")]
        shown = [frame for frame in frames if not is_library(frame.filename)][-1:] or frames[-1:]
        place = "".join(f"{display_path(frame.filename)}:{frame.lineno}: " for frame in shown)
        cause = f"{place}{type(error).__name__}: {error}".removesuffix(": ")
        # Here, since the code may have loaded secrets into its own environment, as from .env.
        raise CallFailed(Secrets().scrub(cause)) from None


def call_each(
    function: Any, calls: Iterable[tuple[Query, Any]], read: Callable[[Any], Value]
) -> Generator[Value, None, None]:
    """The work of a judge. `read` checks an answer, and gives it in plain types."""
    if not callable(function):
        raise CallFailed("it is not a function")
    with closing(Caller(function, {})) as call:
        for query, argument in calls:
            with explained():
                value = read(call(query, argument))
            yield value


def call_stage(
    target: Any,
    options: Mapping[str, Any],
    calls: Sequence[tuple[Any, ...]],
    read: Callable[[Any], Value],
) -> Generator[tuple[Value, Meter], None, None]:
    """The work of a reranker or a rewriter. A class is set up once, with the options."""
    if isclass(target):
        with explained():
            target, options = target(**options), {}
    if not callable(target):
        raise CallFailed("it is not a function")
    with closing(Caller(target, options, len(calls[0]) if calls else 0)) as call:
        for arguments in calls:
            with explained(), metered() as meter:
                value = read(call(*arguments))
            yield value, meter


def split_each(function: Any, texts: Iterable[str]) -> Generator[list[Any], None, None]:
    """The work of a splitter: each text's chunks, as texts or as pairs of offsets."""
    for text in texts:
        with explained():
            chunks = function(text)
            if isinstance(chunks, str) or not isinstance(chunks, Iterable):
                raise CallFailed("expected a list of chunks, each a text or a pair (start, end)")
            plain = list(map(_chunk, chunks))
        yield plain


def _chunk(chunk: Any) -> str | tuple[int, int]:
    match chunk:
        case str():
            return str(chunk)
        case (Integral() as start, Integral() as end) if 0 <= int(start) <= int(end):
            return int(start), int(end)
    raise CallFailed(f"a chunk is a text or a pair (start, end), not {chunk!r:.60}")


def order_in(answer: Any) -> list[float] | list[str]:
    """A reranker's scores, or the ids in its new order. Text is never a score."""
    if isinstance(answer, Iterable) and not isinstance(answer, Mapping | str | bytes | Set):
        items: list[Any] = [getattr(item, "id", item) for item in answer]
        if all(isinstance(item, str) for item in items):
            return [str(item) for item in items]
        if not any(isinstance(item, str | bytes) for item in items):
            with suppress(TypeError, ValueError):
                return [float(item) for item in items]
    raise CallFailed(
        "expected a list with a number for each document, or the documents or their ids in order"
    )


def texts_in(answer: Any) -> list[str]:
    """A rewriter's texts, less those that are blank or repeated."""
    several = isinstance(answer, Iterable) and not isinstance(answer, str | Mapping | Set)
    texts = list(answer) if several else [answer]
    if not all(isinstance(text, str) for text in texts):
        raise CallFailed("expected a text, or a list of texts")
    if kept := [*dict.fromkeys(str(text) for text in texts if text.strip())]:
        return kept
    raise CallFailed("gave no text; to leave a query as it is, return it")


def number_in(answer: Any) -> float | str | None:
    """A function's answer as a number or None; anything else as it prints."""
    value = answer.tolist() if hasattr(answer, "tolist") else answer
    if isinstance(value, Real):
        return float(value)
    return None if value is None else f"{answer!r:.60}"
