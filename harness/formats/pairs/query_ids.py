"""The ids of queries that are known only by their text."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any
from unicodedata import normalize

_UNSEEN = re.compile("[\u200b\u2060\ufeff\xad]")
_SPACES = re.compile("[\xa0\u2000-\u200a\u202f]")


def as_seen(text: str) -> str:
    """The same for texts that look the same, such as one with a no-break space and one without."""
    plain = text if text.isascii() else _SPACES.sub(" ", _UNSEEN.sub("", normalize("NFC", text)))
    return plain.strip()


def one_spelling(texts: Iterable[str]) -> dict[str, str]:
    """A text that is typed in several ways, from each of them. Any other stays the id it was."""
    typed = defaultdict(set)
    for text in texts:
        typed[as_seen(text)].add(text)
    return {text: seen for seen, ways in typed.items() if len(ways) > 1 for text in ways}


def text_ids(
    texts: Sequence[str], rows: Sequence[Mapping[str, Any]], columns: Iterable[str]
) -> list[str]:
    """Each row's text, and where rows with one text differ in these columns, `text [value]`."""
    spelling, columns = one_spelling(texts), sorted(columns)
    ids, same_text = [spelling.get(text, text) for text in texts], defaultdict(list)
    for at, text in enumerate(ids):
        same_text[text].append(at)
    for text, group in same_text.items():
        cells = [[_cell(rows[at].get(name)) for at in group] for name in columns if group[1:]]
        differing = [column for column in cells if len(set(column)) > 1]
        for at, values in zip(group, zip(*differing, strict=True), strict=False):
            ids[at] = f"{text} [{', '.join(values)}]"
    return ids


def _cell(value: object) -> str:
    return "" if value is None else str(value).strip()
