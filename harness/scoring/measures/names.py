"""How a measure's name is read."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from harness.core import plugins
from harness.core.errors import HarnessError, nearest
from harness.core.words import listed
from harness.scoring.measures import gains, ranks, sets, spans, subtopics
from harness.scoring.measures.base import Measure, read

DEFAULT_MEASURES = ("nDCG@10", "P@5", "R@100")

FAMILIES: dict[str, type[Measure]] = {
    found.family: found
    for module in (sets, ranks, gains, spans, subtopics)
    for found in vars(module).values()
    if isinstance(found, type) and hasattr(found, "family")
}

_PARAMETERS = re.compile(r"\(([^()]*)\)")
_PARAMETER = re.compile(r"(?:\{[^}]*\}|[^,])+")
# `_10` and `.10` are how trec_eval writes a cutoff.
_WORD_AND_SUFFIX = re.compile(r"([^@]*?)(?:@(.*)|[._]([0-9][0-9.]*))?", re.DOTALL)

_given: dict[str, Measure] = {}


def parse_measures(texts: Iterable[str]) -> tuple[Measure, ...]:
    return tuple(dict.fromkeys(map(parse_measure, texts)))


def name_of(measure: object) -> str:
    """The name of a text, an ir_measures object or a `Measure`, by which it is then found."""
    if isinstance(measure, type) and issubclass(measure, Measure):
        measure = measure()
    if not isinstance(measure, Measure):
        return str(measure)
    _given.pop(measure.name, None)
    try:
        known = parse_measure(measure.name)
    except HarnessError:
        _given[measure.name] = measure
        return measure.name
    if known != measure:
        raise HarnessError(f"another measure is called {known.name}; give yours its own `family`")
    return known.name


def is_given(name: str) -> bool:
    """Whether this measure lives in the calling program, where no record could find it."""
    return name in _given


def parse_measure(text: str) -> Measure:
    """From ir_measures' spelling, trec_eval's or a common alias, in any letter case."""
    return _given.get(text) or _parsed(text)


@lru_cache(maxsize=256)
def _parsed(text: str) -> Measure:
    compact = re.sub(r"\s*([()@=,:{}])\s*", r"\1", text.strip())
    if re.search(r"[\s,]", _PARAMETERS.sub("", compact)):
        raise HarnessError(f"unknown measure '{text}'; give one at a time, written like nDCG@10")
    parts = _WORD_AND_SUFFIX.fullmatch(_PARAMETERS.sub("", compact, count=1))
    assert parts, "the pattern fits any text"
    family, suffix = _family(parts[1], text), parts[3] or parts[2]
    try:
        stated = _stated(family, found[1]) if (found := _PARAMETERS.search(compact)) else {}
        return family(**family.read_suffix(suffix), **stated)
    except ValueError as error:
        raise HarnessError(f"measure '{text}': {error}") from None


def _folded(word: str) -> str:
    return re.sub(r"[-_]", "", word).casefold()


_SPELLINGS = {s: family for name, family in FAMILIES.items() for s in (name, *family.aliases)}
_BY_FOLDED = {_folded(spelling): family for spelling, family in reversed(_SPELLINGS.items())}


def _family(word: str, text: str) -> type[Measure]:
    if family := _BY_FOLDED.get(_folded(word)):
        return family
    added = plugins.names("measure")
    for name in added:
        if _folded(name) == _folded(word):
            return _added(name)
    hint = nearest(word, [*_SPELLINGS, *added])
    hint = hint if hint.endswith("?") else nearest(word, [*FAMILIES, *added])
    raise HarnessError(f"unknown measure '{text}'; {hint}")


def _added(name: str) -> type[Measure]:
    family: type[Measure] = plugins.load_class("measure", name)
    # Records hold the name that a measure gives itself, and must find it again by that.
    if getattr(family, "family", None) != name:
        raise plugins.fault("measure", name, f"must set family = '{name}'")
    return family


def _stated(family: type[Measure], text: str) -> dict[str, Any]:
    allowed = family.parameters
    stated: dict[str, Any] = {}
    for item in _PARAMETER.findall(text.casefold()):
        name, _, value = item.partition("=")
        if name not in allowed:
            takes = f"only {listed(allowed, len(allowed))}" if allowed else "no parameter"
            raise ValueError(f"'{name}' does not apply to {family.family}, which takes {takes}")
        if name in stated:
            raise ValueError(f"{name} is given twice")
        stated[name] = read(allowed[name], value, name)
    return stated
