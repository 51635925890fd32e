"""A user's queries: a list of them, topics, a golden dataset or a table of judgments."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from harness.core.query import Query
from harness.core.words import count
from harness.data.datasets.base import InMemory, as_text
from harness.data.datasets.row_source import RowSource
from harness.formats import columns
from harness.formats.columns import Column, quoted, spelled
from harness.formats.containers.json_rows import GOLDEN
from harness.formats.pairs.grades import is_grade
from harness.formats.pairs.listed import is_list
from harness.formats.pairs.query_ids import as_seen, text_ids
from harness.formats.pairs.quotations import passage_columns
from harness.formats.reading import NONE, USUAL, Reading
from harness.formats.rows import QUERIES, Record
from harness.formats.typed_rows import cited


class QueryFile:
    def __init__(
        self,
        source: Path | InMemory,
        text_field: str | None = None,
        id_field: str | None = None,
        reading: Reading = USUAL,
    ) -> None:
        wanted = QUERIES.with_names(text_field, id_field, **reading.columns)
        self.table = RowSource(source, wanted, reading.encoding)
        self._text_field, self._id_field, self._reading = text_field, id_field, reading

    @property
    def is_key(self) -> bool:
        """Whether the file holds judgments too."""
        grades = columns.GRADE.candidates(self.table.columns)
        graded = any(is_grade(as_text(self.table.first_row.get(name))) for name in grades)
        return bool(self._answers or graded or spelled("source", self.table.columns))

    @cached_property
    def passage_columns(self) -> list[str]:
        return passage_columns(self.table.first_row, self._reading)

    @property
    def key_reading(self) -> Reading:
        """How to read the file as a key that has these same queries."""
        named = dict(self._reading.columns)
        if self._text_field or self._id_field or self.passage_columns:
            named["query"] = self.id_column or self.text_column
        if self.id_column == self.text_column:
            named["tenant"] = NONE
        return replace(self._reading, columns=named)

    @cached_property
    def queries(self) -> dict[str, Query]:
        """The queries by id. One may stand on many rows, as it does among judgments."""
        # Among judgments a column may be the pair's, and rows may be made one query on request.
        if self._varying and not (self._pair_a_row or self._merges):
            name, (first, again) = next(iter(self._varying.items()))
            cause = f"the query is repeated with another '{name}': {self._both(name, first, again)}"
            raise self.table.places.error(again[0], f"{cause}; make them agree, or delete one")
        kept, commas = set(self._other_columns) - set(self._varying), self.table.delimiter == ";"
        return {
            name: Query(name, self._text(row), {k: v for k, v in row.items() if k in kept}, commas)
            for name, [(_, row), *_] in self._rows.items()
        }

    @property
    def namesakes(self) -> list[Query]:
        """The queries that share a text, and that only their fields tell apart."""
        named = (q for q in self.queries.values() if self._lacks_id(self._rows[q.id][0][1]))
        return [query for query in named if as_seen(query.id) != as_seen(query.text)]

    def notes(self) -> list[str]:
        notes = self.table.notes
        if twins := self.namesakes:
            shared = count(len({query.text for query in twins}), "text")
            notes.append(
                f"{len(twins):,} queries share {shared}, and have ids like {twins[0].id!r}"
            )
        if self._varying and not self._pair_a_row:
            notes.append(f"rows that differ in {quoted(self._varying)} are read as one query")
        for name, (first, again) in self._varying.items() if self._pair_a_row else ():
            if self._nearly_constant(name):
                rows = self._both(name, first, again, self.table.places.name(again[0]))
                notes.append(f"'{name}' is no field of the queries, since one has both {rows}")
        return notes

    @cached_property
    def text_column(self) -> str:
        table, named = self.table, self._named("query")
        if named and not columns.TOPIC_ID.all_in([named]):
            return table.named(self._text_field or named)
        if column := table.choose(columns.TOPIC_TEXT, self._text_field, "query_field"):
            return column
        raise table.ask(f"none of {quoted(table.columns)} is plainly the query", "query_field")

    @cached_property
    def id_column(self) -> str | None:
        others = [name for name in self.table.columns if name != self.text_column]
        groups = columns.TOPIC_ID.names
        if "relevant_docs" in others:
            groups = [["id"], *([] if self.table.form == GOLDEN else groups[:1])]
        elif self._is_graded:  # There a plain `id` is the document's or the row's.
            groups = groups[:1]
        elif {"id", "topic"} <= {*others} and self._distinct("topic") < self._distinct(
            self.text_column
        ):
            others.remove("topic")  # A subject that queries share, and not TREC's word for an id.
        ids = Column("query's id", [Column("", groups).candidates(others)])
        return self.table.choose(ids, self._id_field, "query_id_field")

    def _distinct(self, column: str) -> int:
        return len({str(row.get(column)) for _, row in self.table.rows()})

    @cached_property
    def _rows(self) -> dict[str, list[Record]]:
        """Each query's rows, by its id."""
        table, id_column = self.table, self.id_column
        records = list(table.rows())
        for place, row in records:
            if not self._text(row):
                raise table.places.error(place, f"'{self.text_column}' is blank or missing")
        unnamed = [row for _, row in records if self._lacks_id(row)]
        by_text = iter(text_ids(list(map(self._text, unnamed)), unnamed, self._telling))
        found = defaultdict[str, list[Record]](list)
        for place, row in records:
            name = next(by_text) if self._lacks_id(row) else table.id_in(row, str(id_column), place)
            found[name].append((place, row))
            if self._differing(self.text_column, [found[name][0], (place, row)]):
                texts = self._both(self.text_column, found[name][0], (place, row))
                raise table.places.error(place, f"the id {cited(name)} is repeated: {texts}")
        return found

    def _text(self, row: Mapping[str, Any]) -> str:
        return as_text(row.get(self.text_column))

    def _lacks_id(self, row: Mapping[str, Any]) -> bool:
        return not self.id_column or (bool(self._lists) and row.get(self.id_column) in (None, ""))

    def _named(self, column: str) -> str | None:
        """The name that `columns` gives a column, if this file has it and not only the key's."""
        name = self._reading.columns.get(column)
        return spelled(name, self.table.columns) if name else None

    @cached_property
    def _lists(self) -> list[str]:
        """The column that lists a query's judged documents."""
        table = self.table
        could = [*columns.JUDGED.all_in(table.columns), *columns.PLAIN_DOC.all_in(table.columns)]
        could += filter(None, [self._named("doc")])
        lists = [name for name in could if is_list(table.first_row.get(name))]
        return columns.RELEVANT.all_in(table.columns) or lists

    @cached_property
    def _is_graded(self) -> bool:
        doc = self._named("doc") or columns.DOC.candidates(self.table.columns)
        grade = self._named("grade") or columns.GRADE.candidates(self.table.columns)
        return bool(doc and grade and not self._lists)

    @cached_property
    def _answers(self) -> list[str]:
        """The columns of judgments, which a system must not be given as fields."""
        names = self.table.columns
        named = list(filter(None, map(self._named, ("doc", "grade"))))
        grades = columns.GRADE.all_in(names)
        if self.passage_columns:
            stating = (columns.QUOTATION, columns.START, columns.END, columns.PLAIN_DOC)
            return [*self.passage_columns, *named, *(n for c in stating for n in c.all_in(names))]
        if self._lists:
            grades = [g for g in (*grades, *named) if is_list(self.table.first_row.get(g))]
            return [*self._lists, *grades, *columns.EXCLUDED.all_in(names)]
        if self._is_graded:
            return [*named, *grades, *columns.DOC.all_in(names)]
        return [*named, *columns.PLAIN_DOC.all_in(names), *columns.JUDGED.all_in(names)]

    @property
    def _pair_a_row(self) -> bool:
        return self.is_key and not self._lists

    @cached_property
    def _other_columns(self) -> list[str]:
        used = {self.text_column, self.id_column, *self._answers}
        return [name for name in self.table.columns if name not in used]

    @property
    def _telling(self) -> list[str]:
        """Among judgments only a tenant tells queries apart, since the rest may be a pair's."""
        if self._reading.columns.get("tenant") == NONE:
            return []
        named, others = self._named("tenant"), self._other_columns
        tenant = [named] if named else columns.TENANT.candidates(others)[:1]
        return tenant or ([] if self._pair_a_row else others)

    @property
    def _merges(self) -> bool:
        """Whether the user has said that rows with one text are one query."""
        return self.id_column == self.text_column or self._reading.columns.get("tenant") == NONE

    @cached_property
    def _varying(self) -> dict[str, tuple[Record, Record]]:
        """The columns that differ within a query, each with the first two rows that show it."""
        return {name: rows[0] for name in self._other_columns if (rows := self._conflicts(name))}

    def _conflicts(self, name: str) -> list[tuple[Record, Record]]:
        return [rows for each in self._rows.values() if (rows := self._differing(name, each))]

    def _nearly_constant(self, name: str) -> bool:
        """Whether a column differs in so few queries, or so little, that a slip is likely."""
        conflicts, repeated = self._conflicts(name), sum(len(r) > 1 for r in self._rows.values())
        cases = ({as_text(row.get(name)).casefold() for _, row in rows} for rows in conflicts)
        return len(conflicts) <= repeated / 10 or all(len(texts) == 1 for texts in cases)

    @staticmethod
    def _differing(name: str, rows: list[Record]) -> tuple[Record, Record] | None:
        """The first row, and the first that differs from it in this column."""
        first = as_seen(as_text(rows[0][1].get(name))) if rows[1:] else ""
        again = (row for row in rows[1:] if as_seen(as_text(row[1].get(name))) != first)
        return next(((rows[0], row) for row in again), None)

    def _both(self, name: str, first: Record, again: Record, line: str = "") -> str:
        later, earlier = (cited(as_text(row.get(name))) for _, row in (again, first))
        where = f"on {line}" if line else "here"
        return f"{later} {where} and {earlier} on {self.table.places.name(first[0])}"
