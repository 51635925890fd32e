"""A dataset made of the user's own files or objects, a BEIR folder, or the bundled films."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import polars as pl

from harness.core.errors import HarnessError, display_path
from harness.core.fixes import EXCLUDED_IDS, QUERY_FIELDS, TOTALS_ROW, Fix
from harness.core.key import EXCLUDED, Key, Lineage
from harness.core.query import Query
from harness.data.datasets.base import Conventions, Dataset, Document, NoKey, to_write_questions
from harness.data.datasets.documents import DocumentFiles
from harness.data.datasets.passage_keys import passage_key, read_passage_key
from harness.data.datasets.queries import QueryFile
from harness.data.datasets.resolve import KeyRows, with_document_ids, with_query_ids
from harness.data.keys.lineage import read_key
from harness.formats import columns
from harness.formats.containers.text_layouts import SMART
from harness.formats.keys import key_of, key_rows
from harness.formats.reading import USUAL, Reading
from harness.formats.rows import KEY


@dataclass(eq=False)
class OwnFiles(Dataset):
    label: str
    conventions: Conventions
    corpus: DocumentFiles | Dataset | None
    query_file: QueryFile | None
    split: Path | None = None
    """A BEIR folder's judgments, which also say which of its queries to ask."""
    built_in: bool = False
    download: bool = True
    reading: Reading = USUAL

    def documents(self) -> Iterator[Document]:
        if self.corpus is None:
            raise HarnessError("there are no documents; set `documents` under `dataset`")
        return self.corpus.documents()

    def documents_at_hand(self) -> bool:
        if isinstance(self.corpus, Dataset):
            return self.corpus.documents_at_hand()
        return self.corpus is not None

    def queries(self) -> Mapping[str, Query]:
        return self._queries

    def key(self) -> Key:
        return self._key

    @property
    def key_file(self) -> Path | None:
        queries = self.query_file
        source = queries.table.source if queries and queries.is_key else None
        return self.split or (source if isinstance(source, Path) else None)

    def read_key(self, path: Path, reading: Reading = USUAL) -> Key:
        reading = reading.over(self.reading)
        if key := read_passage_key(path, reading, self):
            return key
        rows = KeyRows(partial(key_rows, path, reading), reading)
        return self._resolved(read_key(path, reading), rows)

    @cached_property
    def excluded(self) -> pl.DataFrame | None:
        """Known before a system runs, so that it is asked for so many more hits."""
        queries = self.query_file
        if not (queries and queries.is_key and columns.EXCLUDED.all_in(queries.table.columns)):
            return None
        return self._key.table.filter(grade=EXCLUDED).drop("grade")

    def searched_fields(self) -> tuple[str, ...]:
        if isinstance(self.corpus, DocumentFiles):
            return tuple(self.corpus.searched)
        return self.corpus.searched_fields() if self.corpus else ()

    def reading_fixes(self) -> tuple[Fix, ...]:
        files = self.corpus if isinstance(self.corpus, DocumentFiles) else None
        found = {
            TOTALS_ROW: files and not files.table.is_folder and files.table.notes,
            QUERY_FIELDS: self.query_file and self.query_file.namesakes,
            EXCLUDED_IDS: self.excluded is not None and self.excluded.height,
        }
        return tuple(fix for fix, applies in found.items() if applies)

    def notes(self, searched: bool = True) -> list[str]:
        notes = self.query_file.notes() if self.query_file else []
        if not (searched and self.corpus):
            return notes
        if isinstance(self.corpus, Dataset):
            return [*self.corpus.notes(), *notes]
        published = self.built_in or self.split
        return [*([] if published else self.corpus.choice()), *self.corpus.table.notes, *notes]

    @cached_property
    def _queries(self) -> dict[str, Query]:
        if self.query_file is None:
            raise self._no_queries()
        if self.split is None:
            return self.query_file.queries
        judged = set(self._key.queries)
        return {name: query for name, query in self.query_file.queries.items() if name in judged}

    @cached_property
    def _key(self) -> Key:
        if self.split:
            return self.conventions.applied_to(self.read_key(self.split))
        if not (self.query_file or self.corpus is None):
            raise self._no_queries()
        if not (self.query_file and self.query_file.is_key):
            cause = f"{self.label} has no judgments of its own; name a file in `qrels`"
            raise NoKey(cause) if self.query_file else HarnessError(cause)
        table, reading = self.query_file.table, self.query_file.key_reading
        if isinstance(table.source, Path) and not self.built_in:
            return self.read_key(table.source, reading)
        rows = KeyRows(partial(table.read, KEY.with_names(**reading.columns)), reading)
        if self.query_file.passage_columns:
            return passage_key(rows.read(), reading, self)
        key = self._resolved(key_of(rows.read(), reading), rows)
        if not self.built_in:
            return key
        note = "the key is a model-labelled demonstration, not a benchmark"
        return replace(key, lineage=Lineage("independent"), notes=(note,))

    def _no_queries(self) -> HarnessError:
        cause = "there are no queries; set `queries` under `dataset`"
        source = self.corpus.table.source if isinstance(self.corpus, DocumentFiles) else None
        if isinstance(source, Path):
            return HarnessError(f"{cause}\n  {to_write_questions(display_path(source))}")
        return HarnessError(cause)

    def _resolved(self, key: Key, rows: KeyRows) -> Key:
        if self.query_file:
            texts = {query.id: query.text for query in self.query_file.queries.values()}
            key = with_query_ids(key, texts, rows, self.query_file.table.form == SMART)
        if isinstance(self.corpus, DocumentFiles):
            key = with_document_ids(key, self.corpus.documents(), rows)
        return key
