"""The script that a user's code runs under. All that it imports is of the standard library.

It reads one job from standard input, and writes what the job yields to standard output. After
each message it waits to be told whether to go on.
"""

import gc
import os
import pickle
import signal
import sys
from collections.abc import Callable, Generator
from contextlib import closing
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

if __name__ == "__main__":
    sys.path[:] = sys.argv[1:]
    gc.disable()

from harness.core.errors import SystemFailure, display_path, nearest
from harness.systems.remote.calls import CallFailed
from harness.systems.usercode.calling import explained
from harness.systems.usercode.watch import watch

GO_ON, STOP = b"+", b"-"


def main() -> None:
    # Never closed: `_listen` reads it for as long as the user's exit handlers run.
    requests, replies = os.fdopen(os.dup(0), "rb", closefd=False), os.fdopen(os.dup(1), "wb")
    # Descriptors, so that compiled libraries and other processes print to standard error too.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    job = pickle.load(requests)
    # All that is here so far lives until exit, and searching it for garbage slows every run.
    gc.freeze()
    gc.enable()
    orders: SimpleQueue[bytes] = SimpleQueue()
    Thread(target=_listen, args=(requests.fileno(), orders.put), daemon=True).start()
    # For Python processes that the user's code starts.
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    watch()
    with closing(_messages(*job)) as messages:
        for message in messages:
            replies.write(pickle.dumps(message))
            replies.flush()
            if orders.get() == STOP:
                return


def _listen(requests: int, deliver: Callable[[bytes], None]) -> None:
    while order := os.read(requests, 1):
        deliver(order)
    # harness is gone.
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(1)


def _messages(
    reference: str,
    source: Path,
    folders: list[str],
    work: Callable[..., Generator[Any, None, None]],
    arguments: tuple[Any, ...],
) -> Generator[Any, None, None]:
    """What the work yields, each in a list, and then the exception that ended it."""
    try:
        with closing(work(_load(reference, source, folders), *arguments)) as results:
            yield from ([result] for result in results)
    except (CallFailed, SystemFailure) as failure:
        yield failure
    except KeyboardInterrupt:
        yield CallFailed("raised KeyboardInterrupt")
    else:
        yield StopIteration()


def _load(reference: str, source: Path, folders: list[str]) -> Any:
    name, _, attribute = reference.partition(":")
    sys.path[:0], sys.argv[:] = folders, [str(source)]
    try:
        with explained():
            # By its file, since its name may also be that of a module that is loaded already.
            if folders and (spec := spec_from_file_location(name, source)) and spec.loader:
                sys.modules[name] = module_from_spec(spec)
                spec.loader.exec_module(sys.modules[name])
            module = import_module(name)
    except CallFailed as failure:
        raise SystemFailure(f"{reference} did not load: {failure}") from None
    if not hasattr(module, attribute):
        public = [word for word in vars(module) if not word.startswith("_")]
        hint = f"; {nearest(attribute, public)}" if public else ""
        raise SystemFailure(f"{display_path(source)} has no '{attribute}'{hint}")
    return getattr(module, attribute)


if __name__ == "__main__":
    main()
elif __name__ == "__mp_main__":  # A worker that multiprocessing has spawned for the user's code.
    watch()
