"""Finds the findings by scanning their folder, so that a new one is only a new file.
Other packages add theirs through entry points.

A finding's module has a `CODE`, its page as its docstring, and a `check(scored)` if it is raised
on every eval and score. One whose messages hold a measure's value sets `QUOTES_VALUES = True`: it
runs last, and is shown only the measures that are not withheld. One whose remedy names the systems
has a `remedy(runs, measures)`, so that many runs get one command. One with no `check` that is
raised anew whenever the key changes, as by `settle`, sets `FOLLOWS_FROM_KEY = True`.

`ON_DIFFERENCE` says what becomes of a verdict or a gate on a figure that the finding lowers:
`none`, `range` (the estimate allows for it), `caveat: WHY` or `no verdict: WHY`. WHY may name
`{system}` and the `{models}` that judged the key. A `favours(winner, loser, measure)` limits the
caveat to the winners that the fault helps.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cache
from importlib import import_module
from inspect import cleandoc
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from harness.assess.checks.inference.lineage import inferred_lineage
from harness.core import plugins
from harness.core.figure import Finding
from harness.core.key import Key
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun

__all__ = [
    "findings_for",
    "follows_from_key",
    "inferred_lineage",
    "on_difference",
    "pages",
    "with_remedies",
]


class OnDifference(NamedTuple):
    effect: str
    why: str
    favours: Callable[[ScoredRun, ScoredRun, Measure], bool] | None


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
    left = scored if shown == scored.measures else _with(scored, "measures", shown)
    found += [f for module in quoting for f in module.check(left)]
    found.sort(key=lambda f: ("withheld" not in f.effects.values(), not f.effects))
    return list(with_remedies([(scored, found)])[0])


def with_remedies(rows: Sequence[tuple[ScoredRun, Sequence[Finding]]]) -> list[tuple[Finding, ...]]:
    """Each run's findings, with one remedy for all the runs that need it on the same key."""
    makers = {module.CODE: module.remedy for module in _modules() if hasattr(module, "remedy")}
    needy: dict[tuple[str, Key], list[tuple[ScoredRun, Finding]]] = defaultdict(list)
    for scored, findings in rows:
        for finding in findings:
            if finding.code in makers:
                needy[finding.code, scored.key].append((scored, finding))
    remedies = {
        (code, key): makers[code](
            [scored for scored, _ in group],
            [m for scored, finding in group for m in scored.measures if m.name in finding.effects],
        )
        for (code, key), group in needy.items()
    }
    return [
        tuple(replace(f, remedy=remedies.get((f.code, scored.key), f.remedy)) for f in findings)
        for scored, findings in rows
    ]


@cache
def on_difference(code: str) -> OnDifference:
    module = _module(code)
    # harness cannot tell what another package's check means for a difference, so it says so.
    declared = getattr(module, "ON_DIFFERENCE", f"caveat: {code} qualifies the figure")
    effect, _, why = declared.partition(": ")
    if effect not in ("none", "range", "caveat", "no verdict"):
        raise plugins.fault("check", code, f"has the unknown ON_DIFFERENCE '{declared}'")
    return OnDifference(effect, why, getattr(module, "favours", None))


def follows_from_key(code: str) -> bool:
    """Whether scoring the run again would raise this finding again, unlike one from a record."""
    module = _module(code)
    return hasattr(module, "check") or getattr(module, "FOLLOWS_FROM_KEY", False)


def pages() -> dict[str, str]:
    """Each finding's page, in Markdown, by code."""
    return {module.CODE: cleandoc(module.__doc__ or "") for module in _modules()}


def _module(code: str) -> ModuleType | None:
    return next((module for module in _modules() if code == module.CODE), None)


@cache
def _modules() -> tuple[ModuleType, ...]:
    names = (file.stem for file in Path(__file__).with_name("findings").glob("[a-z]*.py"))
    modules = (import_module(f"{__package__}.findings.{name}") for name in names)
    ours = {module.CODE: module for module in modules if hasattr(module, "CODE")}
    added = {code: _added(code) for code in plugins.names("check") if code not in ours}
    return tuple(module for _, module in sorted((ours | added).items()))


def _added(code: str) -> ModuleType:
    module: ModuleType = plugins.load("check", code)
    if getattr(module, "CODE", None) != code or not hasattr(module, "check"):
        raise plugins.fault("check", code, f"must be a module with CODE = '{code}' and a check")
    return module


def _with(scored: ScoredRun, field: str, value: object) -> ScoredRun:
    """The run with one field changed. Unlike `replace`, it keeps its hits and scores."""
    changed = copy(scored)
    object.__setattr__(changed, field, value)
    return changed
