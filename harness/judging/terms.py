"""A query's words in a text: counted by a rule, marked on the page, or borrowed by a question."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from functools import lru_cache
from itertools import pairwise
from typing import Any

WORD = re.compile(r"[^\W_]+")

_NO_SPACES = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""The scripts that set no spaces between words: Thai, Lao, Japanese and Chinese."""
_UNSPACED = f"[{_NO_SPACES}]+"
_SPACED = rf"[^\W_{_NO_SPACES}]+"

_FUNCTION_WORDS = """
    a about an and are as at be by can do does for from has have he her his how i in into is it its
    of on or s she that the their there these they this to was were what when where which who whose
    why will with
"""
STOP_WORDS = frozenset(_FUNCTION_WORDS.split())


@lru_cache(maxsize=1 << 16)
def stem(word: str) -> str:
    """One form for a word's letter cases, and for its English singular and plural."""
    word = word.casefold()
    if len(word) > 3 and not word.endswith(("ss", "us")):
        word = re.sub(r"(?<=ss)es$|(?<=[cs]h)es$|(?<=x)es$|s$", "", word)
    return re.sub(r"(?<=..)ie$", "y", word)


def words(text: str) -> list[str]:
    return WORD.findall(unicodedata.normalize("NFC", text))


def query_terms(query: str) -> frozenset[str]:
    """A query's stems, without stop words unless it has no others."""
    content = [word for word in words(query) if word.casefold() not in STOP_WORDS]
    return frozenset(map(stem, content or words(query)))


def marked(text: str, terms: frozenset[str]) -> list[str]:
    """The text in pieces, of which every second one is a word of the query."""
    text = unicodedata.normalize("NFC", text)
    spaced = terms | {stem(word) for term in terms for word in re.findall(_SPACED, term)}
    spans = [match.span() for match in re.finditer(_SPACED, text) if stem(match[0]) in spaced]
    # Where words are not set apart, any two adjacent characters of the query stand for one.
    runs = (run for term in terms for run in re.findall(_UNSPACED, term))
    for gram in {run[i : i + 2] for run in runs for i in range(max(1, len(run) - 1))}:
        spans += [match.span() for match in re.finditer(gram, text)]
    cuts = [0]
    for start, end in sorted(spans):
        if len(cuts) > 1 and start <= cuts[-1]:
            cuts[-1] = max(cuts[-1], end)
        else:
            cuts += [start, end]
    return [text[start:end] for start, end in pairwise([*cuts, len(text)])]


SHARE, WORDING = "borrowed", "wording"
"""The fields that a generated query has."""
MOSTLY = 0.7
"""The borrowed share that divides the slices. It is near the middle for a model's questions."""


def borrowed_share(question: str, passage: str) -> float:
    """The share of a question's letters, stop words aside, that are in its passage's words."""

    def letters_in(text: str) -> int:
        return sum(map(len, marked(question, query_terms(text))[1::2]))

    return min(letters_in(passage) / (letters_in(question) or 1), 1.0)


def wording_fields(question: str, passage: str) -> dict[str, float | str]:
    share = round(borrowed_share(question, passage), 2)
    return {SHARE: share, WORDING: "borrowed" if share >= MOSTLY else "own"}


def described(questions: Collection[Mapping[str, Any]]) -> str:
    """The end of a sentence about these questions, by their fields. Empty if none has them."""
    if not (wordings := [fields[WORDING] for fields in questions if WORDING in fields]):
        return ""
    return (
        f"; {wordings.count('borrowed'):,} of {len(wordings):,} take {MOSTLY:.0%} or more of "
        "their wording from their passage, which favours keyword search"
    )
