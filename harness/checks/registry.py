"""Finds the findings by scanning this package, so that a new one is only a new file.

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

from harness.checks.inference import inferred_lineage
from harness.checks.subject import Subject
from harness.core.figure import Finding

__all__ = ["findings_for", "inferred_lineage", "pages"]


def findings_for(subject: Subject) -> list[Finding]:
    """Every finding on one system's figures, those that withhold first and notes last."""
    scored = subject.scores.by_measure
    if lineage := inferred_lineage([subject]):
        subject = _with(subject, "key", replace(subject.key, lineage=lineage))
    checks = [module for module in _modules() if hasattr(module, "check")]
    quoting = [module for module in checks if getattr(module, "QUOTES_VALUES", False)]
    found = [f for module in checks if module not in quoting for f in module.check(subject)]

    withheld = {name for f in found for name, to in f.effects.items() if to == "withheld"}
    shown = tuple(m for m in subject.measures if m.name in scored and m.name not in withheld)
    found += [f for module in quoting for f in module.check(_with(subject, "measures", shown))]
    return sorted(found, key=lambda f: ("withheld" not in f.effects.values(), not f.effects))


def pages() -> dict[str, str]:
    """Each finding's page, in Markdown, by code."""
    return {module.CODE: cleandoc(module.__doc__ or "") for module in _modules()}


@cache
def _modules() -> tuple[ModuleType, ...]:
    names = (entry.name for entry in iter_modules([str(Path(__file__).parent)]))
    modules = (import_module(f"{__package__}.{name}") for name in names)
    return tuple(sorted((m for m in modules if hasattr(m, "CODE")), key=lambda m: m.CODE))


def _with(subject: Subject, field: str, value: object) -> Subject:
    """Unlike `replace`, this keeps the hits and scores that are already computed."""
    changed = copy(subject)
    object.__setattr__(changed, field, value)
    return changed
