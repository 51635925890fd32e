"""A benchmark harness for search systems that prints a figure only when it is evidence.

The names in `__all__` are the public API. Everything else may change between releases.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness.api import compare, evaluate, score
    from harness.core.errors import HarnessError
    from harness.core.figure import Figure, Finding
    from harness.report.render import render
    from harness.results.report import Comparison, Report
    from harness.results.result import Result

__all__ = [
    "Comparison",
    "Figure",
    "Finding",
    "HarnessError",
    "Report",
    "Result",
    "compare",
    "evaluate",
    "render",
    "score",
]

_MODULES = {
    "Comparison": "results.report",
    "Figure": "core.figure",
    "Finding": "core.figure",
    "HarnessError": "core.errors",
    "Report": "results.report",
    "Result": "results.result",
    "compare": "api",
    "evaluate": "api",
    "render": "report.render",
    "score": "api",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `harness --help` loads no library."""
    if name not in _MODULES:
        raise AttributeError(f"module 'harness' has no attribute '{name}'")
    return getattr(import_module(f"harness.{_MODULES[name]}"), name)
