"""A dataset made of files: the user's own, a BEIR folder, or the bundled films."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from harness.core.errors import HarnessError
from harness.core.key import Key, Lineage
from harness.datasets.base import Conventions, Dataset, Document, Query
from harness.datasets.documents import DocumentFiles
from harness.datasets.queries import QueryFile
from harness.datasets.resolve import with_document_ids, with_query_ids
from harness.formats.keys import read_judgments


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

    def read_key(self, path: Path) -> Key:
        from harness.keys.lineage import read_key

        return self._resolved(read_key(path), path)

    @cached_property
    def _queries(self) -> dict[str, Query]:
        if self.query_file is None:
            raise HarnessError("there are no queries; set `queries` under `dataset`")
        if self.split is None:
            return self.query_file.queries
        judged = set(self._key.queries)
        return {name: query for name, query in self.query_file.queries.items() if name in judged}

    @cached_property
    def _key(self) -> Key:
        if self.split:
            return self.conventions.applied_to(self.read_key(self.split))
        if not (self.query_file and self.query_file.is_key):
            raise HarnessError(f"{self.label} has no judgments of its own; name a file in `qrels`")
        path = self.query_file.path
        if not self.built_in:
            return self.read_key(path)
        return replace(self._resolved(read_judgments(path), path), lineage=Lineage("independent"))

    def _resolved(self, key: Key, path: Path) -> Key:
        if self.query_file:
            texts = {query.id: query.text for query in self.query_file.queries.values()}
            key = with_query_ids(key, texts, path)
        if isinstance(self.corpus, DocumentFiles):
            key = with_document_ids(key, self.corpus.documents(), path)
        return key
