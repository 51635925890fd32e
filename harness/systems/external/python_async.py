"""One event loop for a whole run, so that a user's async clients keep their connections."""

import asyncio
from collections.abc import AsyncIterable
from inspect import isawaitable
from threading import Thread
from typing import Any


class Loop:
    """It has its own thread, since a notebook's thread already runs a loop."""

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._closed = asyncio.Event()
        Thread(target=self._serve, daemon=True).start()

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closed.wait())

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closed.set)

    def settle(self, value: Any, most: int = 0) -> Any:
        """An awaitable's result, an async generator's first `most` items, or else the value."""
        if not (isawaitable(value) or isinstance(value, AsyncIterable)):
            return value
        result = asyncio.run_coroutine_threadsafe(_settled(value, most), self._loop).result()
        if isinstance(result, SystemExit):
            raise result
        return result


async def _settled(value: Any, most: int) -> Any:
    try:
        if isawaitable(value):
            value = await value
        if not isinstance(value, AsyncIterable):
            return value
        items = []
        async for item in value:
            items.append(item)
            if len(items) >= most:
                break
    except SystemExit as exit_:
        # Raised here, it would end the loop and leave every caller waiting.
        return exit_
    return items
