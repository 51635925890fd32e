"""Fixes to harness that can move the figures which an earlier release recorded."""

from harness.core.frozen import frozen


@frozen
class Fix:
    """A record lists the fixes that it was made with, and is not held to the others."""

    code: str
    what: str
    """Follows "harness changed: ", as in "Lucene's ties are ordered as trec_eval reads them"."""
    changes_run: bool = True
    """False when the fix changes only how a run is scored."""


# Every change in how a user's files are read. A system's or a collection's fixes stand beside it.
TOTALS_ROW = Fix("totals-row", "a last row of totals is not a document")
QUERY_FIELDS = Fix("query-fields", "one text with different fields is several queries")
FOLDER_MDX = Fix("folder-mdx", "a folder's MDX files are documents")
FOLDER_CONVERTED = Fix("folder-converted", "a folder's HTML, PDF and Word files are documents")
BINARY_SOURCES = Fix("binary-sources", "line ends count in a binary source file")
EXCLUDED_IDS = Fix("excluded-ids", "the documents that a key excludes leave the ranking")
NEAR_QUOTATIONS = Fix(
    "near-quotations", "a quotation that is nearly a document's text is placed", changes_run=False
)
KEY_FIXES = (EXCLUDED_IDS, NEAR_QUOTATIONS)
READING_FIXES = (TOTALS_ROW, QUERY_FIELDS, FOLDER_MDX, FOLDER_CONVERTED, BINARY_SOURCES, *KEY_FIXES)
