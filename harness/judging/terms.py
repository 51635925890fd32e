"""A query's words, as the rule judge counts them and the judging page marks them."""

import re
import unicodedata
from functools import lru_cache
from itertools import pairwise

WORD = re.compile(r"[^\W_]+")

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
    """Stop words are left out, unless the query has no others."""
    content = [word for word in words(query) if word.casefold() not in STOP_WORDS]
    return frozenset(map(stem, content or words(query)))


def marked(text: str, terms: frozenset[str]) -> list[str]:
    """The text in pieces, of which every second one is a word of the query."""
    text = unicodedata.normalize("NFC", text)
    hits = (match for match in WORD.finditer(text) if stem(match[0]) in terms)
    cuts = [0, *(edge for match in hits for edge in match.span()), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]
