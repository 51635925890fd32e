"""Which of a table's columns holds what, by the names that people give them."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property, lru_cache

from harness.core.frozen import frozen
from harness.core.words import listed

_PUNCTUATION = re.compile(r"[\s_.-]")


@frozen
class Column:
    what: str
    """What a message calls the column."""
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

    @cached_property
    def bare_names(self) -> frozenset[str]:
        return frozenset(bare(name) for group in self.names for name in group)

    def all_in(self, header: Iterable[str]) -> list[str]:
        """The header's names in any of the groups."""
        return [name for name in header if bare(name) in self.bare_names]


@lru_cache(maxsize=1024)
def bare(name: str) -> str:
    """`Query ID`, `query-id` and `queryId` are one name."""
    return _PUNCTUATION.sub("", name.casefold())


def spelled(name: str, fields: Collection[str]) -> str | None:
    """The name as the data spells it."""
    if name in fields:
        return name
    return min((field for field in fields if bare(field) == bare(name)), default=None)


def quoted(names: Iterable[str]) -> str:
    return listed((f"'{name[:40]}'" for name in names), most=8)


def called(what: str, *groups: str) -> Column:
    """A column by its groups of names, each with spaces between."""
    return Column(what, [group.split() for group in groups])


_QUERY_ID = "query_id qid topic_id question_id topic"
_QUERY_TEXT = "query query_text question search_term keyword keywords"
_RARE_QUERY = "search_query user_input", "input"
_DOC_ID = "doc_id document_id docno corpus_id product_id passage_id item_id pid"
_FILE = "chunk_id node_id filename file_name file file_path"
_RELEVANT = (
    "relevant_docs relevant_documents relevant_doc_ids relevant_document_ids relevant_ids"
    " relevant_chunk_ids relevant_passage_ids expected_docs expected_doc_ids expected_ids"
    " ground_truth_ids gold_ids positive_ids reference_context_ids"
)
_RETRIEVED = (
    "retrieved_docs retrieved_doc_ids retrieved_ids retrieved_context_ids hits results ranking"
)
_DOCS = "doc_ids document_ids product_ids passage_ids chunk_ids docs documents"
_GRADE = "grade rating relevance label rel relevant judgment judgement score"

# Of a key or a run.
QUERY_ID = called("query's id", _QUERY_ID)
QUERY_TEXT = called("query", _QUERY_TEXT, *_RARE_QUERY)
QUERY = Column("query", [*QUERY_ID.names, *QUERY_TEXT.names])
ROW_ID = called("id", "id")
DOC = called(
    "document",
    "docno",  # PyTerrier's `docid` beside it is a position in the index.
    f"{_DOC_ID} did",
    "doc document sku id",
    "product item passage url title",
    _FILE,
    "source",
)
PLAIN_DOC = called("document", f"{_DOC_ID} did doc document sku {_FILE}")
"""The names that no file of queries has for anything else."""
RELEVANT = called("list of documents", _RELEVANT)
JUDGED = called("list of documents", _RELEVANT, f"ratings judgments judgements {_DOCS}")
EXCLUDED = called("list of documents to leave out", "excluded_ids excluded_docs excluded_doc_ids")
RETRIEVED = called("list of documents", _RETRIEVED, _DOCS)
GRADE = called(
    "grade",
    _GRADE,
    "esci_label relevance_grade relevance_label relevance_score is_relevant",
    "grades labels relevances scores",
)
SCORE = called("score", "score similarity", "scores")
RANK = called("rank", "rank position", "doc_position result_position pos")
TENANT = called("tenant", "tenant tenant_id")
MAYBE_TENANT = called("tenant", "locale market site shop store customer user_id")
"""Among judgments these could as well describe the document or the judge."""
SUBTOPIC = called("subtopic", "subtopic subtopic_id intent iteration")

# Of a key of passages.
QUOTATION = called("quotation", "quotation quotations quote quotes reference_contexts", "excerpt")
PASSAGES = called("list of passages", f"references passages spans excerpts quotes {_RELEVANT}")
START = called("start", "start start_index start_char start_offset char_start start_char_idx")
END = called("end", "end end_index end_char end_offset char_end end_char_idx")
PASSAGE_GRADE = called("grade", "grade relevance rel")

# Of a file of queries.
TOPIC_ID = called("query's id", _QUERY_ID, "id num number")
TOPIC_TEXT = called(
    "query", "query query_text", f"{_QUERY_TEXT} text", "title", "topic", *_RARE_QUERY
)

# Of a file of documents.
DOCUMENT_ID = called("id", f"id {_DOC_ID}", "sku asin uid uuid key slug")
TITLE = called("title", "title", "name product_name product_title headline")
BODY = called(
    "text",
    "text body content contents page_content passage document description product_description"
    " abstract summary overview plot",
)
