"""trec_eval's measures, and which of them `-m` selects."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import pytrec_eval

from harness.core.errors import HarnessError, nearest
from harness.core.frozen import frozen
from harness.scoring.measures import Measure, parse_measure


class _Parameters(NamedTuple):
    pattern: str
    example: str
    defaults: str = ""
    """The default parameters of a measure that takes a list, and has a line for each item."""


def _list_of(item: str) -> str:
    return f"(?:{item})(?:,(?:{item}))*"


_WHOLE, _NUMBER = r"0*[1-9][0-9]{0,8}", r"(?:[0-9]{1,6}(?:\.[0-9]*)?|\.[0-9]+)"
_FRACTION = r"0?\.[0-9]+|0|1(?:\.0*)?"
_CUTOFFS = _Parameters(_list_of(_WHOLE), "5,10", "5,10,15,20,30,100,200,500,1000")
_GAINS = _Parameters(_list_of(f"[0-9]{{1,6}}=-?{_NUMBER}"), "1=1,2=3,3=7")
_RECALLS = _Parameters(_list_of(_FRACTION), "0.2,0.5")
_MULTIPLES = _Parameters(_list_of(_NUMBER), "0.5,2", ".2,.4,.6,.8,1,1.2,1.4,1.6,1.8,2")

_MEASURES: dict[str, tuple[str, _Parameters | None]] = {
    "runid": ("", None),
    "num_q": ("", None),
    "num_ret": ("", None),
    "num_rel": ("NumRel", None),
    "num_rel_ret": ("NumRelRet", None),
    "map": ("AP", None),
    "gm_map": ("GMAP", None),
    "Rprec": ("Rprec", None),
    "bpref": ("Bpref", None),
    "recip_rank": ("RR", None),
    "iprec_at_recall": ("IPrec@{}", _RECALLS._replace(defaults="0,.1,.2,.3,.4,.5,.6,.7,.8,.9,1")),
    "P": ("P@{}", _CUTOFFS),
    "relstring": ("Judged", _Parameters(_WHOLE, "20")),
    "recall": ("R@{}", _CUTOFFS),
    "infAP": ("infAP", None),
    "gm_bpref": ("Bpref", None),
    "Rprec_mult": ("Rprec", _MULTIPLES),
    "utility": ("SetF", _Parameters(",".join([f"-?{_NUMBER}"] * 4), "2,-1,0,0")),
    "11pt_avg": ("AP", _RECALLS),
    "binG": ("AP", None),
    "G": ("nDCG", _GAINS),
    "ndcg": ("nDCG", _GAINS),
    "ndcg_rel": ("nDCG", _GAINS),
    "Rndcg": ("nDCG", _GAINS),
    "ndcg_cut": ("nDCG@{}", _CUTOFFS),
    "map_cut": ("AP@{}", _CUTOFFS),
    "relative_P": ("R@{}", _CUTOFFS),
    "success": ("Success@{}", _CUTOFFS._replace(defaults="1,5,10")),
    "set_P": ("SetP", None),
    "set_relative_P": ("SetR", None),
    "set_recall": ("SetR", None),
    "set_map": ("SetF", None),
    "set_F": ("SetF", _Parameters(_NUMBER, "0.5")),
    "num_nonrel_judged_ret": ("Judged", None),
}
"""In trec_eval's order, each with the measure of harness that is checked in its place: the same
one, or one that needs as much from a key. The first three say nothing about relevance."""

_SETS = {name: pytrec_eval.supported_nicknames[name] for name in ("official", "set", "all_trec")}


@frozen
class Row:
    """What one line of the summary is about."""

    label: str
    base: str
    """The measure's name without parameters."""
    computed_as: str
    """The line's name in pytrec_eval's results."""
    checked_as: Measure | None


@frozen
class Selection:
    rows: Sequence[Row]
    parameters: dict[str, str]
    """Each measure's, as written; empty for the defaults."""
    ignored: Sequence[str]
    """The arguments whose parameters have no effect, as in trec_eval."""


def select(arguments: Sequence[str]) -> Selection:
    chosen: dict[str, str] = {}
    ignored = []
    for argument in arguments or ["official"]:
        name, dot, text = argument.partition(".")
        if name not in _MEASURES and name not in _SETS:
            raise HarnessError(_unknown(argument, name))
        for member in _SETS.get(name, [name]):
            chosen.setdefault(member, "")
        takes = _MEASURES[name][1] if name in _MEASURES else None
        if dot and takes and not re.fullmatch(takes.pattern, text):
            raise HarnessError(f"cannot read -m {argument}; write it like {name}.{takes.example}")
        if dot and takes and chosen[name] in ("", text):
            chosen[name] = text
        elif dot:
            ignored.append(argument)
    rows = [row for name in _MEASURES if name in chosen for row in _rows(name, chosen[name])]
    return Selection(rows, chosen, ignored)


def _rows(name: str, text: str) -> Iterator[Row]:
    like, takes = _MEASURES[name]
    if not (takes and takes.defaults):
        checked = parse_measure(like) if like else None
        yield Row(f"{name}_{text}" if text else name, name, name, checked)
        return
    numbers = sorted(map(float, (text or takes.defaults).split(",")))
    items = [f"{n:.0f}" if takes.pattern == _CUTOFFS.pattern else f"{n:.2f}" for n in numbers]
    if len(set(items)) < len(items):
        raise HarnessError(f"-m {name}.{text} would print one line twice; give each value once")
    for item in items:
        yield Row(f"{name}_{item}", name, f"{name}_{item}", parse_measure(like.format(item)))


def _unknown(argument: str, name: str) -> str:
    if "prefs" in name or name.endswith("jg"):
        return f"-m {argument} is for preferences or judgment groups, which harness does not read"
    base, _, number = argument.rpartition("_")
    written = base in _MEASURES and _MEASURES[base][1] and number[:1].isdigit()
    hint = f"did you mean '{base}.{number}'?" if written else nearest(name, [*_MEASURES, *_SETS])
    return f"trec_eval has no measure '{argument}'; {hint}"
