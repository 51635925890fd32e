"""The values in a measure's name. A reader's `ValueError` says what the value must be."""

import re
from collections.abc import Callable
from typing import Any

Reader = Callable[[str], Any]

MAX_CUTOFF = 10**9


def whole(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,10}", text) and 1 <= int(text) <= MAX_CUTOFF):
        raise ValueError(f"a whole number from 1 to {MAX_CUTOFF:,}")
    return int(text)


def flag(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError("True or False")
    return text == "true"


def persistence(text: str) -> float:
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", text) and 0 < float(text) < 1):
        raise ValueError("a number between 0 and 1, as in RBP(p=0.95)")
    return float(text)


def recall_level(text: str) -> float:
    # trec_eval names its results by two decimals, so finer levels could not be told apart.
    if not re.fullmatch(r"0|0?\.[0-9]{1,2}|1(\.00?)?", text):
        raise ValueError("from 0 to 1, with two decimals at most, as in IPrec@0.5")
    return float(text)
