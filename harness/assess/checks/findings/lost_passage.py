"""A passage of the key is not in the documents.

Its quotation was mistyped or reworded, or the document has been edited since. harness still finds
it with other punctuation or spacing, a footer or a few changed words, but not with another number
or a negation. A lost passage is left out, so no system is charged with a miss. A question with no
other passage is not scored.

Each one is a note. When a tenth of the passages or more are lost, the figures describe only a part
of the key, and are qualified.

The message shows the nearest text. Copy it into the key if it still answers the question, or else
delete the row.

Effect on a figure: qualified, or unchanged.
"""

from collections.abc import Iterator

from harness.core.figure import Finding, effects_on
from harness.core.passages import Lost
from harness.core.words import count
from harness.scoring.scored_run import ScoredRun

CODE = "lost-passage"
ON_DIFFERENCE = "none"
LEAST_SHARE = 0.1
_SHOWN = 160


def check(scored: ScoredRun) -> Iterator[Finding]:
    if not (passages := scored.key.passages):
        return
    lost, stated = len(passages.lost), len(passages.stated)
    touched = scored.measures if lost >= LEAST_SHARE * stated else ()
    remedy = f"Correct the key or delete the row. Left out: {lost:,} of its {stated:,} passages"
    emptied = len(passages.emptied)
    remedy += f", and {count(emptied, 'question')} that had no other." if emptied else "."
    for passage in passages.lost:
        yield Finding(CODE, None, _message(passage), remedy, effects_on(touched))


def _message(lost: Lost) -> str:
    passage = lost.passage
    what = f"the passage of {_short(passage.query)} is left out, as"
    if not passage.quotation:
        assert passage.offsets
        return f"{what} the documents have no {passage.doc} of {passage.offsets[1]:,} characters."
    missing = f"{what} {_short(passage.quotation)} is not in {passage.doc or 'any document'}"
    if lost.nearest is None:
        return f"{missing}, nor is anything like it."
    return f"{missing}; the nearest text, in {lost.nearest.doc}, is {_short(lost.nearest_text)}."


def _short(text: str) -> str:
    line = " ".join(text.split())
    return repr(line if len(line) <= _SHOWN else f"{line[: _SHOWN // 2]}…{line[-_SHOWN // 2 :]}")
