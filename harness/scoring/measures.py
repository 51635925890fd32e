"""A measure, and how its name is read and written."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from harness.core.errors import HarnessError, nearest
from harness.scoring.families import FAMILIES, Family, Needs

DEFAULT_MEASURES = ("nDCG@10", "P@5", "R@100")
DEFAULT_PERSISTENCE = 0.8
MAX_CUTOFF = 10**9

_PARAMETERS = re.compile(r"\(([^()]*)\)")
# `_10` and `.10` are how trec_eval writes a cutoff.
_WORD_AND_CUTOFF = re.compile(r"([^@]*?)(?:@(.*)|[._]([0-9]+))?", re.DOTALL)


@dataclass(frozen=True)
class Measure:
    family: str
    cutoff: int | None = None
    level: int | None = None
    """The lowest relevant grade, where the name states one."""
    persistence: float = DEFAULT_PERSISTENCE
    """RBP's p."""

    @property
    def name(self) -> str:
        # rel=1 is kept: it overrides a collection whose own level is 2.
        stated = [f"p={self.persistence!r}"] if self.persistence != DEFAULT_PERSISTENCE else []
        stated += [f"rel={self.level}"] if self.level is not None else []
        parameters = f"({','.join(stated)})" if stated else ""
        return f"{self.family}{parameters}{f'@{self.cutoff}' if self.cutoff else ''}"

    @property
    def traits(self) -> Family:
        return FAMILIES[self.family]

    @property
    def needs(self) -> Needs:
        return self.traits.needs

    @property
    def sees_order(self) -> bool:
        """Whether the order within its cutoff can change it."""
        return self.traits.sees_order

    @property
    def definition(self) -> str:
        return self.traits.definition

    def lowest_grade(self, relevance_level: int) -> int:
        """The lowest grade that adds to it, on a collection with this relevance level."""
        return {"nDCG": 1, "Judged": 0}.get(self.family, self.level or relevance_level)


def parse_measures(texts: Iterable[str]) -> tuple[Measure, ...]:
    return tuple(dict.fromkeys(map(parse_measure, texts)))


def parse_measure(text: str) -> Measure:
    """From ir_measures' spelling, trec_eval's or a common alias, in any letter case."""
    compact = re.sub(r"\s*([()@=,])\s*", r"\1", text.strip())
    if re.search(r"[\s,]", _PARAMETERS.sub("", compact)):
        raise HarnessError(f"unknown measure '{text}'; give one at a time, written like nDCG@10")
    word, cutoff = _split(_PARAMETERS.sub("", compact, count=1))
    family = _family(word, text)
    try:
        stated = _stated(family, found[1]) if (found := _PARAMETERS.search(compact)) else {}
        return Measure(
            family,
            _cutoff(family, cutoff),
            _whole(stated["rel"], "rel") if "rel" in stated else None,
            _persistence(stated["p"]) if "p" in stated else DEFAULT_PERSISTENCE,
        )
    except ValueError as error:
        raise HarnessError(f"measure '{text}': {error}") from None


def _split(text: str) -> tuple[str, str | None]:
    match = _WORD_AND_CUTOFF.fullmatch(text)
    assert match, "the pattern fits any text"
    return match[1], match[3] or match[2]


def _folded(word: str) -> str:
    return re.sub(r"[-_]", "", word).casefold()


def _family(word: str, text: str) -> str:
    spellings = {s: name for name, family in FAMILIES.items() for s in (name, *family.aliases)}
    for spelling, name in spellings.items():
        if _folded(spelling) == _folded(word):
            return name
    hint = nearest(word, spellings)
    hint = hint if hint.endswith("?") else nearest(word, FAMILIES)
    raise HarnessError(f"unknown measure '{text}'; {hint}")


def _stated(family: str, text: str) -> dict[str, str]:
    allowed = FAMILIES[family].parameters
    stated: dict[str, str] = {}
    for item in filter(None, text.casefold().split(",")):
        name, _, value = item.partition("=")
        if name not in allowed:
            takes = f"takes only {' and '.join(allowed)}" if allowed else "takes no parameter"
            raise ValueError(f"'{name}' does not apply to {family}, which {takes}")
        if name in stated:
            raise ValueError(f"{name} is given twice")
        stated[name] = value
    return stated


def _cutoff(family: str, text: str | None) -> int | None:
    rule = FAMILIES[family].cutoff
    if text is None and rule == "required":
        raise ValueError(f"it needs a cutoff, as in {family}@10")
    if text is not None and rule == "never":
        raise ValueError(f"{family} takes no cutoff; P@k, R@k and F1@k do")
    return None if text is None else _whole(text, "the cutoff")


def _whole(text: str, what: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,10}", text) and 1 <= int(text) <= MAX_CUTOFF):
        raise ValueError(f"{what} must be a whole number from 1 to {MAX_CUTOFF:,}")
    return int(text)


def _persistence(text: str) -> float:
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", text) and 0 < float(text) < 1):
        raise ValueError("p must be a number between 0 and 1, as in RBP(p=0.95)")
    return float(text)
