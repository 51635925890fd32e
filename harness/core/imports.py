"""Importing a command's code quickly."""

import gc
import sys
from importlib import import_module
from types import ModuleType

_FIRST = ("numpy", "polars")
"""Our modules reach them a dozen imports deep. There CPython's stack crosses the end of a chunk,
and maps and frees another for each call (python/cpython#142183)."""


def imported(name: str) -> ModuleType:
    """Libraries live until exit, and searching them for garbage is a tenth of a small `score`."""
    if name not in sys.modules:
        gc.disable()
        try:
            for module in (*_FIRST, name):
                import_module(module)
            gc.freeze()
        finally:
            gc.enable()
    return sys.modules[name]
