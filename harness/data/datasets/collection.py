"""A collection from ir_datasets, streamed."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

import ir_datasets
import polars as pl

from harness.core.digests import digest_of
from harness.core.errors import HarnessError, Unavailable, install_command, nearest
from harness.core.files import cache_folder, write_atomic
from harness.core.key import JUDGMENTS, Key, Lineage
from harness.core.query import Query
from harness.core.subtopics import BY_SUBTOPIC, SubtopicKey
from harness.data.datasets.base import (
    Conventions,
    Dataset,
    Document,
    NoKey,
    as_text,
    joined,
    to_write_questions,
)
from harness.data.datasets.downloads import downloading, is_free
from harness.data.datasets.passage_keys import read_passage_key
from harness.data.datasets.published import fields_of
from harness.data.datasets.resolve import KeyRows, with_query_ids
from harness.data.keys.lineage import read_key
from harness.formats import limits
from harness.formats.columns import spelled
from harness.formats.keys import key_rows
from harness.formats.reading import USUAL, Reading

SCANNABLE = 1_000_000


def _parquet_rows(path: str) -> Iterator[dict[str, Any]]:
    return pl.read_parquet(path, glob=False).iter_rows(named=True)


# Their own readers need pyarrow, which is as large as polars and would do the same.
ir_datasets.datasets.nano_beir.parquet_iter = _parquet_rows
ir_datasets.datasets.bright.parquet_iter = _parquet_rows


@contextmanager
def _csv_limit_kept() -> Iterator[None]:
    """ir_datasets lifts the whole process's limit on CSV cells, and needs that while it reads."""
    limit = csv.field_size_limit(limits.WHOLE_BYTES - 1)
    try:
        yield
    finally:
        csv.field_size_limit(limit)


@dataclass(eq=False)
class Collection(Dataset):
    id: str
    label: str
    conventions: Conventions
    download: bool = True
    fields: tuple[str, ...] = ()
    query_field: str | None = None

    def documents(self) -> Iterator[Document]:
        return self._documents(self.download)

    def documents_at_hand(self) -> bool:
        return self._at_hand

    def queries(self) -> Mapping[str, Query]:
        return self._queries

    def searched_fields(self) -> tuple[str, ...]:
        return self.fields or tuple(fields_of(self.id, self._having("docs").docs_cls()._fields))

    def key(self) -> Key:
        return self._key

    def restricts_judgments(self) -> bool:
        """Whether the collection's key comes under terms that may forbid passing it on."""
        return not is_free(self._having("qrels").qrels_handler())

    @cached_property
    def excluded(self) -> pl.DataFrame | None:
        if self.conventions.negative_grades != "excluded":
            return None
        return self._grades.filter(pl.col("grade") < 0).drop("grade")

    def read_key(self, path: Path, reading: Reading = USUAL) -> Key:
        if key := read_passage_key(path, reading, self):
            return key
        key, rows = read_key(path, reading), KeyRows(partial(key_rows, path, reading), reading)
        # Only a key that names queries by their text is worth a download of the queries.
        by_text = any(len(query.split()) > 1 for query in key.queries)
        return with_query_ids(key, self.query_texts(), rows) if by_text else key

    @cached_property
    def corpus_digest(self) -> tuple[str, int]:
        """A large corpus is digested once: ir_datasets pins its files by their checksums."""
        if self._scannable:
            return super().corpus_digest
        name = digest_of([self.id, self.fields, ir_datasets.__version__, version("harness")])
        kept = cache_folder("collections") / f"{name[:32]}.json"
        if not kept.is_file():
            write_atomic(kept, json.dumps(super().corpus_digest).encode())
        digest, size = json.loads(kept.read_bytes())
        return digest, size

    @cached_property
    def _at_hand(self) -> bool:
        try:
            return self._scannable and any(self._documents(download=False))
        except Unavailable:
            return False

    @property
    def _scannable(self) -> bool:
        source = ir_datasets.load(self.id)
        size = source.docs_metadata().get("count") if source.has_docs() else None
        return size is not None and size <= SCANNABLE

    @cached_property
    def _queries(self) -> dict[str, Query]:
        source = self._having("queries")
        chosen = [self.query_field] if self.query_field else []
        text = self._text(source.queries_cls(), chosen, "query_field")
        queries = {}
        for query in self._stream(source.queries_iter, self.download):
            fields = query._asdict()
            name = str(fields.pop("query_id"))
            queries[name] = Query(name, text(query), fields)
        return queries

    @cached_property
    def _key(self) -> Key:
        key = Key(self._grades, Lineage("independent"))
        if "subtopic_id" in (source := self._having("qrels")).qrels_cls()._fields:
            rows = [(q.query_id, q.subtopic_id, q.doc_id, q.relevance) for q in source.qrels_iter()]
            schema = {name: JUDGMENTS.get(name, pl.String()) for name in BY_SUBTOPIC}
            subtopics = pl.DataFrame(rows, schema, orient="row")
            key = SubtopicKey(key.table, key.lineage, subtopics=subtopics)
        return self.conventions.applied_to(key)

    @cached_property
    def _grades(self) -> pl.DataFrame:
        qrels = self._having("qrels").qrels_iter
        rows = self._stream(
            lambda: ((str(q.query_id), str(q.doc_id), int(q.relevance)) for q in qrels()),
            self.download,
        )
        table = pl.DataFrame(list(rows), schema=JUDGMENTS, orient="row")
        # Some collections judge a pair twice, as for subtopics; its best grade stands.
        return table.group_by("query", "doc", maintain_order=True).max()

    def _documents(self, download: bool) -> Iterator[Document]:
        source = self._having("docs")
        text = self._text(source.docs_cls(), self.searched_fields(), "fields")
        # BEIR's public iterator first copies the corpus to a store that a kill leaves partial.
        direct = self.id.startswith(("beir/", "nano-beir/")) and source.docs_handler()._docs_iter
        for doc in self._stream(direct or source.docs_iter, download):
            fields = doc._asdict()
            yield Document(str(fields.pop("doc_id")), text(doc), fields)

    def _text(self, kind: Any, chosen: Iterable[str], setting: str) -> Callable[[Any], str]:
        available, names = kind._fields[1:], []
        for name in chosen:
            if not (found := spelled(name, available)):
                raise HarnessError(f"{self.id} has no field '{name}'; {nearest(name, available)}")
            names.append(found)
        if not (names or hasattr(kind, "default_text")) and "text" in available:
            names = ["text"]  # As in BRIGHT's queries.
        if names:
            return lambda item: joined(item._asdict(), names)
        if not hasattr(kind, "default_text"):
            choices = ", ".join(available)
            raise HarnessError(f"{self.id} has no default text; set `{setting}` from {choices}")
        return lambda item: as_text(item.default_text())

    def _having(self, part: str) -> Any:
        source = ir_datasets.load(self.id)
        if source.has(part):
            return source
        below = (name for name in ir_datasets.registry if name.startswith(f"{self.id}/"))
        others = [name for name in below if ir_datasets.load(name).has(part)]
        hint = f"; these have: {', '.join(others[:12])}" if others else ""
        if not others and part in ("queries", "qrels"):
            if source.has("queries"):
                raise NoKey(f"{self.id} has no qrels")
            hint = f"\n  {to_write_questions(self.id)}"
        raise HarnessError(f"{self.id} has no {part}{hint}")

    def _stream(self, start: Callable[[], Iterable[Any]], download: bool) -> Iterator[Any]:
        """A part's items, taken in batches so that the download policy ends before each yield."""
        items = None
        while True:
            try:
                with _csv_limit_kept(), downloading(self.id, download):
                    items = iter(start()) if items is None else items
                    batch = list(islice(items, 1000))
            except HarnessError:
                raise
            except ImportError as error:
                extra = re.search(r"ir_datasets\[[\w-]+\]", str(error))
                command = install_command(extra[0] if extra else "ir_datasets[all]")
                raise Unavailable(f"{self.id} needs another package: {command}") from error
            except Exception as error:  # Each collection's reader fails in its own way.
                cause = f"{type(error).__name__}: {error}"
                home = ir_datasets.util.home_path()
                raise Unavailable(f"{self.id} could not be read from {home} ({cause})") from error
            if not batch:
                return
            yield from batch
