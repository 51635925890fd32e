"""A user's queries: a list of them, TREC topics, a golden dataset or a table of judgments."""

from functools import cached_property
from pathlib import Path

from harness.core.errors import file_error
from harness.datasets import topics
from harness.datasets.base import Query
from harness.datasets.fields import as_text
from harness.datasets.table import Rows, Table
from harness.formats.columns import DOC, GRADE, QUERY_ID, QUERY_TEXT, Column, quoted
from harness.formats.tables import read_rows
from harness.formats.typed_rows import cited

TEXT = Column("query", [("query", "query_text"), (*QUERY_TEXT, "text"), ("title",), ("topic",)])
ID = Column("query's id", [QUERY_ID, ("id", "num", "number")])


class QueryFile:
    def __init__(self, path: Path, text_field: str | None, id_field: str | None) -> None:
        self.path, self._text_field, self._id_field = path, text_field, id_field
        self._table = Table(path, self._rows, "queries")

    @property
    def is_key(self) -> bool:
        """Whether it holds judgments too."""
        return self._is_golden or self._is_judgments

    @cached_property
    def queries(self) -> dict[str, Query]:
        """By id. A query may stand on many rows, as it does among judgments."""
        table, text_column = self._table, self._text_column()
        id_column = self._id_column(text_column)
        # Among judgments, the other columns are a pair's and not the query's.
        not_fields = {text_column, id_column, "relevant_docs", *table.columns * self._is_judgments}
        found: dict[str, tuple[int, Query]] = {}
        for line, row in table.rows():
            if not (text := as_text(row.get(text_column))):
                raise file_error(self.path, line, f"'{text_column}' is blank or missing")
            lacks_id = id_column is None or (self._is_golden and row.get(id_column) is None)
            name = text if lacks_id else table.id_in(row, str(id_column), line)
            fields = {k: v for k, v in row.items() if k not in not_fields}
            first_line, first = found.setdefault(name, (line, Query(name, text, fields)))
            if first.text != text:
                texts = f"{cited(text)} here and {cited(first.text)} on line {first_line}"
                raise file_error(self.path, line, f"the id {cited(name)} is repeated: {texts}")
        return {name: query for name, (_, query) in found.items()}

    @property
    def _is_golden(self) -> bool:
        return "relevant_docs" in self._table.columns

    @property
    def _is_judgments(self) -> bool:
        return all(column.candidates(self._table.columns) for column in (DOC, GRADE))

    def _text_column(self) -> str:
        table = self._table
        if column := table.choose(TEXT, self._text_field, "query_field"):
            return column
        raise table.ask(f"none of {quoted(table.columns)} is plainly the query", "query_field")

    def _id_column(self, text_column: str) -> str | None:
        others = [name for name in self._table.columns if name != text_column]
        # Among judgments a plain `id` is the document's or the row's.
        groups = ID.names[:1] if self._is_judgments else ID.names
        if self._is_golden:
            groups = [("id",)]
        ids = Column(ID.what, [Column(ID.what, groups).candidates(others)])
        return self._table.choose(ids, self._id_field, "query_id_field")

    def _rows(self) -> Rows:
        if topics.is_topics(self.path):
            return topics.topic_rows(self.path)
        if topics.is_plain_lines(self.path):
            return topics.line_rows(self.path)
        usual = [name for column in (TEXT, ID) for group in column.names for name in group]
        return read_rows(self.path, [*usual, *filter(None, (self._text_field, self._id_field))])
