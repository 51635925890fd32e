"""Which of a table's columns holds what, by the names that people give them."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from harness.core.errors import file_error
from harness.core.words import listed


@dataclass(frozen=True)
class Column:
    what: str
    """As a message calls it."""
    names: Sequence[Sequence[str]]
    """Groups of equally good names, the best group first."""

    def candidates(self, header: Iterable[str]) -> list[str]:
        """The header's names in the best group that has any. More than one is ambiguous."""
        by_name = [(name, bare(name)) for name in header]
        for group in self.names:
            wanted = set(map(bare, group))
            if found := [name for name, plain in by_name if plain in wanted]:
                return found
        return []

    def find(self, header: Iterable[str], path: Path, line: int | None) -> str:
        """The one column, or an error that names the choice."""
        names = list(header)
        found = self.candidates(names)
        if len(found) == 1:
            return found[0]
        if found:
            cause = f"{quoted(found)} could each be the {self.what}; rename all but one"
        else:
            cause = f"no {self.what} column among {quoted(names)}; name one '{self.names[0][0]}'"
        raise file_error(path, line, cause)


@lru_cache(maxsize=1024)
def bare(name: str) -> str:
    """`Query ID`, `query-id` and `queryId` are one name."""
    return re.sub(r"[\s_.-]", "", name.casefold())


def quoted(names: Iterable[str]) -> str:
    return listed((f"'{name[:40]}'" for name in names), most=8)


QUERY_ID = ("query_id", "qid", "topic_id", "question_id", "topic")
QUERY_TEXT = ("query", "query_text", "question", "search_term", "keyword", "keywords")
DOC_ID = ("doc_id", "document_id", "docno", "corpus_id", "product_id", "passage_id", "item_id")

QUERY = Column("query", [QUERY_ID, QUERY_TEXT])
DOC = Column(
    "document",
    [
        (*DOC_ID, "pid", "did"),
        ("doc", "document", "sku", "id", "_id"),
        ("product", "item", "passage", "url", "title"),
    ],
)
GRADE = Column(
    "grade",
    [
        (
            "grade",
            "rating",
            "relevance",
            "label",
            "rel",
            "relevant",
            "judgment",
            "judgement",
            "score",
        )
    ],
)
SCORE = Column("score", [("score", "_score", "similarity")])
RANK = Column("rank", [("rank", "position")])
