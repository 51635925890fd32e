"""Finds the findings by scanning their folder, so that a new one is only a new file.

A finding's module has a `CODE`, its page as its docstring, and a `check(subject)` if it is raised
on every eval and score. One whose messages hold a measure's value sets `QUOTES_VALUES = True`: it
runs last, and is shown only the measures that are not withheld.
"""

from copy import copy
from dataclasses import replace
from functools import cache
from importlib import import_module
from inspect import cleandoc
from pathlib import Path
from pkgutil import iter_modules
from types import ModuleType

from harness.checks.inference.lineage import inferred_lineage
from harness.core.figure import Finding
from harness.scoring.scored_run import ScoredRun

__all__ = ["findings_for", "inferred_lineage", "pages"]


def findings_for(scored: ScoredRun) -> list[Finding]:
    """Every finding on one system's figures, those that withhold first and notes last."""
    values = scored.scores.by_measure
    if lineage := inferred_lineage([scored]):
        scored = _with(scored, "key", replace(scored.key, lineage=lineage))
    checks = [module for module in _modules() if hasattr(module, "check")]
    quoting = [module for module in checks if getattr(module, "QUOTES_VALUES", False)]
    found = [f for module in checks if module not in quoting for f in module.check(scored)]

    withheld = {name for f in found for name, to in f.effects.items() if to == "withheld"}
    shown = tuple(m for m in scored.measures if m.name in values and m.name not in withheld)
    found += [f for module in quoting for f in module.check(_with(scored, "measures", shown))]
    return sorted(found, key=lambda f: ("withheld" not in f.effects.values(), not f.effects))


def pages() -> dict[str, str]:
    """Each finding's page, in Markdown, by code."""
    return {module.CODE: cleandoc(module.__doc__ or "") for module in _modules()}


@cache
def _modules() -> tuple[ModuleType, ...]:
    names = (entry.name for entry in iter_modules([str(Path(__file__).parent / "findings")]))
    modules = (import_module(f"{__package__}.findings.{name}") for name in names)
    return tuple(sorted((m for m in modules if hasattr(m, "CODE")), key=lambda m: m.CODE))


def _with(scored: ScoredRun, field: str, value: object) -> ScoredRun:
    """Unlike `replace`, this keeps the hits and scores that are already computed."""
    changed = copy(scored)
    object.__setattr__(changed, field, value)
    return changed
