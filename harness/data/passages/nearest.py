"""The text that is most like a quotation which stands nowhere as it is.

Only letters and digits are compared. A few short pieces of each quotation are looked for in one
pass over the corpus, and the quotation is then aligned with the text where most of them stand.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from math import floor
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from harness.core.frozen import frozen
from harness.core.spans import Span
from harness.data.passages.alignment import LONGEST_FOOTER, Block, aligned, with_end_words
from harness.data.passages.search import Folding, folded_ends, matches
from harness.formats.typed_rows import cited

LEAST_SHARE, LEAST_LETTERS = 0.8, 20
"""How much of a quotation must stand in a place for the two to be one text."""

_VOTE_WIDTH = 100
_PIECES, _MOST_PLACES, _MOST_TRIED = 30, 1000, 5
_LONGEST_WORD = 20
_REST_OF_A_WORD = re.compile(rf"[^\s\u2e80-\u9fff]{{0,{_LONGEST_WORD}}}(?=\s|\Z)")
"""Scripts without spaces have no words to complete."""
_NUMBER_MARK = "\ue000"
_IN_A_NUMBER = re.compile(r"[.,](?<=\d.)(?=\d)|[-−](?<![\w-].)(?=\d)")
_LETTERS = Folding(
    lambda char: "".join(
        c for c in normalize("NFKD", char).casefold() if c.isalnum() or c in f"%$€£{_NUMBER_MARK}"
    )
)
_NUMBERS = re.compile(
    r"(?:(?<![\w-])[-−]|[$€£])?\d+(?:[.,]\d+)*%?|\b(?:zero|one|two|three|four|five|six|seven|eight"
    r"|nine|ten|eleven|twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand"
    r"|\w+illion|half|first|second|third)\b"
)
_NEGATIONS = re.compile(
    r"\b(?:no|not|never|none|nor|neither|nothing|cannot|without|nicht|nie|kein\w*|ohne|pas|non|sans"
    r"|sin|não|не)\b|n['’]t\b|[不没無无非未]"
)
_NEGATIVE_PREFIX = re.compile("^(?:un|non|in|im|ir|il|dis)-?")
_A_WORD_OR_TWO = 16
"""A longer piece that only one side has is a footer or the like, whatever it says."""


@frozen
class Match:
    span: Span
    share: float
    """Of the quotation's letters and digits, those that stand in the span."""
    is_same: bool
    """Whether so much does that the span is the quotation's place."""
    difference: tuple[str, str]
    """The words of the quotation and of the document where they differ most. Empty if nowhere."""
    is_altered: bool
    """Whether that difference is in a number or a negation."""

    @property
    def differs(self) -> str:
        """The difference, to follow its subject in a sentence."""
        ours, theirs = (cited(" ".join(side.split())) for side in self.difference)
        return f"has {ours} where {self.span.doc} has {theirs}"


def least_alike(near: Collection[Match]) -> str:
    """The end of a sentence on texts that are placed by these matches."""
    worst = min(near, key=lambda match: (match.share, not any(match.difference)))
    if not any(worst.difference):
        return "placed at text with other marks or letter case"
    least = f"the least alike ({floor(100 * worst.share)}%) {worst.differs}"
    return f"placed at text that is nearly the same; {least}"


class _Text:
    """A text's letters and digits, and the way back from them."""

    def __init__(self, text: str) -> None:
        self.text, self._marked = text, _IN_A_NUMBER.sub(_NUMBER_MARK, text)
        self.letters = self._marked.translate(_LETTERS)

    @cached_property
    def _ends(self) -> NDArray[np.uint32]:
        return folded_ends(self._marked, _LETTERS)

    def starts(self, mark: str, start: int, end: int) -> set[int]:
        """Those of these letters that follow a mark, such as a space or a line end."""
        marks = re.compile(mark).finditer(self.text, *self.range(start, end))
        return {int(self._ends[found.start()]) for found in marks}

    def range(self, start: int, end: int) -> tuple[int, int]:
        """Where these letters stand, with the rest of the words that they begin or end within."""
        start, end = max(start, 0), min(end, len(self.letters))
        if start >= end:
            return 0, 0
        first, last = self._ends.searchsorted(
            np.array([start, end - 1], np.uint32), "right"
        ).tolist()
        before = _REST_OF_A_WORD.match(self.text[max(first - _LONGEST_WORD - 1, 0) : first][::-1])
        after = _REST_OF_A_WORD.match(self.text, last + 1)
        return first - (before.end() if before else 0), after.end() if after else last + 1

    def words(self, start: int, end: int) -> str:
        return self.text[slice(*self.range(start, end))]

    def breaks_at(self, at: int) -> bool:
        """Whether a line ends at this letter, or within a word of it."""
        return "\n" in self.words(at - 4, at + 4)


def nearest(
    quotations: Collection[tuple[str, str]], texts: Mapping[str, str], chunks: bool = False
) -> dict[tuple[str, str], list[Match]]:
    """The best places of each quotation, within its document if that is one of `texts`.

    There are none if no piece of it stands anywhere. `chunks` may have any heading before them.
    """
    if not quotations:
        return {}
    corpus = {doc: _Text(text) for doc, text in texts.items()}
    quoted = {quotation: _Text(quotation) for quotation, _ in quotations}
    pieces = {quotation: _pieces(text.letters) for quotation, text in quoted.items()}
    places = defaultdict[str, list[tuple[str, int]]](list)
    wanted = {piece: [piece] for each in pieces.values() for piece in each}
    for doc, found in matches(((doc, text.letters) for doc, text in corpus.items()), wanted):
        for piece, at in found:
            places[piece].append((doc, at))
    best = {}
    for quotation, own in quotations:
        # A piece's place, less its offset in the quotation, is where the whole would start.
        starts, text = defaultdict[str, list[int]](list), quoted[quotation]
        for piece, offset in pieces[quotation].items():
            for doc, at in places[piece] if len(places[piece]) <= _MOST_PLACES else ():
                if own == doc or own not in texts:
                    starts[doc].append(at - offset)
        tried = (_match(text, doc, corpus[doc], at, chunks) for doc, at in _likeliest(starts))
        each = list(dict.fromkeys(filter(None, tried)))
        top = max(map(_merit, each), default=None)
        best[quotation, own] = sorted((m for m in each if _merit(m) == top), key=lambda m: m.span)
    return best


def _merit(match: Match) -> tuple[bool, float]:
    return match.is_same, match.share


def _pieces(letters: str) -> dict[str, int]:
    size = min(14, max(8, len(letters) // 8), max(5, len(letters) // 3))
    offsets = range(0, len(letters) - size + 1, len(letters) // _PIECES + 1)
    return {letters[at : at + size]: at for at in offsets}


def _likeliest(starts: Mapping[str, list[int]]) -> Iterator[tuple[str, int]]:
    """The starts that most pieces agree on, to within `_VOTE_WIDTH`."""
    votes = Counter((doc, at // _VOTE_WIDTH) for doc, found in starts.items() for at in found)
    ranked = votes.most_common(_MOST_TRIED)
    return ((doc, at * _VOTE_WIDTH) for (doc, at), n in ranked if n >= ranked[0][1] / 2)


def _match(quotation: _Text, doc: str, text: _Text, start: int, is_chunk: bool) -> Match | None:
    length = len(quotation.letters)
    first = max(start - (margin := 250 + length // 2), 0)
    window = text.letters[first : start + length + margin]
    if not (blocks := aligned(quotation.letters, window, is_chunk)):
        return None
    if not is_chunk:
        lines = {at - first for at in text.starts(r"\n", first, first + len(window))}
        starts = quotation.starts(r"\s", 0, length)
        blocks = with_end_words(blocks, quotation.letters, window, starts, lines)
    blocks = [block._replace(there=block.there + first) for block in blocks]
    before = Block(0, blocks[0].there - blocks[0].here, 0)
    after = Block(length, blocks[-1].there_end + length - blocks[-1].end, 0)
    found, forgiven, differences = sum(block.size for block in blocks), 0, []
    for a, b in pairwise([before, *blocks, after]):
        ours, theirs, at_edge = b.here - a.end, b.there - a.there_end, not (a.size and b.size)
        if not (ours or theirs):
            continue
        # One piece that the document lacks may be a heading, or a footer within the text.
        is_heading = at_edge and (is_chunk or quotation.breaks_at(b.here if b.size else a.end))
        if is_heading or (not at_edge and theirs <= 0):
            forgiven = max(forgiven, min(ours, 3 * found, max(LONGEST_FOOTER, found * is_chunk)))
        left, right, size = bool(a.size), bool(b.size), max(ours, theirs)
        words = (
            quotation.words(a.end - left, b.here + right),
            text.words(a.there_end - left, b.there + right),
        )
        differences.append((not is_heading and _alters(*words, size), size, words))
    is_same = found >= max(LEAST_SHARE * (length - forgiven), min(LEAST_LETTERS, length))
    ends = blocks if is_same else [before, *blocks, after]
    span = text.range(min(b.there for b in ends), max(b.there_end for b in ends))
    is_altered, _, words = max(differences, default=(False, 0, ("", "")))
    return Match(Span(doc, *span), found / length, is_same, words, is_altered)


def _alters(ours: str, theirs: str, letters: int) -> bool:
    """Whether one side has a number in place of the other's, or a negation that the other lacks."""
    sides = ours.casefold(), theirs.casefold()
    numbers, others = (Counter(_NUMBERS.findall(side)) for side in sides)
    if numbers - others and others - numbers:
        return True
    one, other = (set(re.findall(r"[\w-]+", side)) for side in sides)
    stems = (_NEGATIVE_PREFIX.sub("", word) for word in one ^ other if _NEGATIVE_PREFIX.match(word))
    negations = {len(_NEGATIONS.findall(side)) for side in sides}
    return letters <= _A_WORD_OR_TWO and (len(negations) > 1 or not (one ^ other).isdisjoint(stems))
