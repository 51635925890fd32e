"""How the published baselines of well-known collections are made."""

import re
from collections.abc import Collection, Sequence

from harness.datasets.base import Conventions

_OWN_DOCUMENT = re.compile(r"(nano-)?beir/(arguana|quora)(/|$)")
_GRADE_TWO = re.compile(r"msmarco-passage(-v2)?/trec-dl-|beir/msmarco/test$")
_FIELDS = {
    "beir": ("title", "text"),
    "msmarco-document": ("url", "title", "body"),
    "msmarco-document-v2": ("url", "title", "headings", "body"),
}


def conventions_of(collection: str, without: Collection[str] = ()) -> Conventions:
    """`without` names corrections to leave out, for a record that was made before them."""
    return Conventions(
        drop_own_document=bool(_OWN_DOCUMENT.match(collection)),
        relevance_level=2 if _GRADE_TWO.match(collection) else 1,
    )


def fields_of(collection: str, available: Sequence[str]) -> tuple[str, ...]:
    """Empty where the collection's own default text is what baselines index."""
    return tuple(f for f in _FIELDS.get(collection.partition("/")[0], ()) if f in available)
