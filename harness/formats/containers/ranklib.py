"""RankLib's and LETOR's judgments, which stand on lines of features."""

import re
from collections.abc import Iterable, Sequence

from harness.formats.rows import DOCUMENTS, RUN, Places, Records, Rows, Wanted
from harness.formats.typed_rows import SWAPPED

Lines = Iterable[tuple[int, str]]

_JUDGMENT = re.compile(r"\s*(\S+)\s+qid:(\S+)[^#]*(?:#\s*(?:docid\s*=\s*)?(\S+))?")
_QUERY = re.compile(r"#\s*qid:([^\s:]+):\s*(.*\S)")


def ranklib_rows(head: Sequence[str], lines: Lines, places: Places, wanted: Wanted) -> Rows | None:
    """`head` is the first lines that are not blank. None if they are not in this layout."""
    first = next((text for text in head if not text.startswith("#")), "")
    if wanted.name == DOCUMENTS.name or not _JUDGMENT.match(first):
        return None
    if wanted.name == RUN.name:
        raise places.shape_error(1, f"these are RankLib's judgments; {SWAPPED}")
    fixed = {"query": "query_id", "doc": "doc_id", "grade": "grade"}
    return Rows("RankLib's judgments", places, _records(lines, places), fixed=fixed)


def _records(lines: Lines, places: Places) -> Records:
    """`4 qid:1 1:0.5 # 7 text`, under comments such as `# qid:1: text` that give the queries."""
    texts: dict[str, str] = {}
    for line, text in lines:
        if query := _QUERY.match(text):
            texts[query[1]] = query[2]
        elif text.strip() and not text.lstrip().startswith("#"):
            if not ((found := _JUDGMENT.match(text)) and found[3]):
                raise places.error(line, "expected 'GRADE qid:QUERY # DOCUMENT'")
            row = {"query_id": found[2], "doc_id": found[3], "grade": found[1]}
            yield line, {**row, "query": texts.get(found[2])}
