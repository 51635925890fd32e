"""A report in any format. A format's module is imported only when it is asked for."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import Any

from harness.assess.report import Report
from harness.core.errors import HarnessError, nearest
from harness.report.blocks import Block

FORMATS = {
    "table": "harness.report.terminal",
    "json": "harness.report.json",
    "markdown": "harness.report.markdown",
    "csv": "harness.report.csv",
    "latex": "harness.report.latex",
    "html": "harness.report.html.page",
    "junit": "harness.report.junit",
}
TEXT_FORMATS = ("table", "markdown", "latex")
"""The formats that can write any blocks, and not only a report."""


def render(report: Report, format: str = "table", per_query: bool = False, **style: Any) -> str:
    """The whole text, with its last line end. `style` takes `digits`, `caption` and `label`."""
    modules = FORMATS | {"notebook": "harness.report.html.notebook"}
    report = replace(report, style=replace(report.style, **style))
    if format not in modules:
        raise HarnessError(f"unknown format '{format}'; {nearest(format, FORMATS)}")
    text: str = import_module(modules[format]).render(report, per_query)
    return text


def write(blocks: Iterable[Block], format: str) -> str:
    """The blocks in one of the `TEXT_FORMATS`."""
    text: str = import_module(FORMATS[format]).write(blocks)
    return text


class Printable(ABC):
    """A result other than a report, which prints as its command's output."""

    def render(self, format: str = "table") -> str:
        if format == "json":
            return json.dumps(self._data(), indent=2) + "\n"
        return write(self._blocks(), format)

    def __repr__(self) -> str:
        return self.render().rstrip("\n")

    @abstractmethod
    def _blocks(self) -> Iterable[Block]: ...

    @abstractmethod
    def _data(self) -> dict[str, Any]: ...
