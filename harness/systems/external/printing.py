"""Standard output is for results, so what a user's code prints goes to standard error."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from threading import Lock

# The streams belong to the process: the first thread in diverts them, the last out restores.
_lock = Lock()
_users = 0
_diversion = ExitStack()


@contextmanager
def prints_to_stderr() -> Iterator[None]:
    global _users
    with _lock:
        if not _users:
            _divert()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _diversion.close()


def _divert() -> None:
    sys.stdout.flush()
    # The descriptor too, for child processes and compiled libraries.
    with suppress(OSError):
        original = os.dup(1)
        _diversion.callback(os.close, original)
        _diversion.callback(os.dup2, original, 1)
        os.dup2(2, 1)
    _diversion.callback(sys.stdout.flush)
    _diversion.enter_context(redirect_stdout(sys.stderr))
