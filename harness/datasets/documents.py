"""A user's documents."""

import re
from collections.abc import Iterator
from functools import cached_property, partial
from pathlib import Path

from harness.core.errors import HarnessError, file_error
from harness.datasets.base import Document
from harness.datasets.fields import joined
from harness.datasets.table import Table
from harness.datasets.text_folder import folder_rows
from harness.formats.columns import DOC_ID, Column, quoted
from harness.formats.tables import read_rows
from harness.formats.typed_rows import cited

ID = Column("id", [("id", *DOC_ID, "pid"), ("sku", "asin", "uid", "uuid", "key", "slug")])
TITLE = Column("title", [("title",), ("name", "product_name", "product_title", "headline")])
BODY = Column(
    "text",
    [
        (
            *("text", "body", "content", "contents", "page_content", "passage", "document"),
            *("description", "product_description", "abstract", "summary", "overview", "plot"),
        )
    ],
)
_ENDS_IN_ID = re.compile(r"[ _-](id|ID|Id)$|[a-z](Id|ID)$")


class DocumentFiles:
    def __init__(self, path: Path, fields: tuple[str, ...], id_field: str | None) -> None:
        usual = [name for column in (ID, TITLE, BODY) for group in column.names for name in group]
        expected = [*usual, *fields, *filter(None, [id_field])]
        read = partial(folder_rows, path) if path.is_dir() else partial(read_rows, path, expected)
        self._table = Table(path, read, "documents")
        self._fields = fields or (("text",) if path.is_dir() else ())
        self._id_field = id_field

    def documents(self) -> Iterator[Document]:
        table, id_column, title, text_columns = self._table, self._id, self._title, self._text
        seen: dict[str, tuple[int, int]] = {}
        for number, (line, row) in enumerate(table.rows(), 1):
            name = table.id_in(row, id_column, line)
            if (first := seen.setdefault(name, (line, number))) != (line, number):
                raise self._repeated(name, first, (line, number))
            fields = {**row, "title": row.get(title)} if title else row
            yield Document(name, joined(row, text_columns), fields)

    @cached_property
    def _title(self) -> str | None:
        return next(iter(TITLE.candidates(self._table.columns)), None)

    @cached_property
    def _id(self) -> str:
        table = self._table
        if column := table.choose(ID, self._id_field, "id_field"):
            return column
        suffixed = Column("id", [[name for name in table.columns if _ENDS_IN_ID.search(name)]])
        if column := table.choose(suffixed, None, "id_field") or self._title:
            return column
        raise table.ask(f"none of {quoted(table.columns)} is plainly an id or a title", "id_field")

    @cached_property
    def _text(self) -> list[str]:
        """The title, and the one field that is plainly the body."""
        table = self._table
        if self._fields:
            return [table.named(name) for name in self._fields]
        others = [name for name in table.columns if name not in (self._id, self._title)]
        bodies = BODY.candidates(others) or others
        if len(bodies) > 1:
            raise table.ask(f"{quoted(bodies)} could each be text to search", "fields")
        if not (bodies or self._title):
            raise table.error(f"there is no text to search, only '{self._id}'")
        return [*filter(None, [self._title]), *bodies]

    def _repeated(self, name: str, first: tuple[int, int], again: tuple[int, int]) -> HarnessError:
        places = f"first on line {first[0]}"
        if first[0] == again[0] or self._table.path.suffix == ".parquet":
            places = f"in documents {first[1]} and {again[1]}"
        cause = f"the {self._id} {cited(name)} is repeated, {places}"
        if not self._id_field and not ID.candidates([self._id]):
            cause += "; documents need an `id` field of their own, or name one with `id_field`"
        return file_error(self._table.path, again[0], cause)
