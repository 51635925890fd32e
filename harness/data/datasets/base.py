"""What the rest of harness asks of a dataset."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from harness.core.digests import digest_of_items
from harness.core.errors import HarnessError
from harness.core.fixes import Fix
from harness.core.frozen import frozen
from harness.core.query import Query
from harness.formats.reading import USUAL, Reading

if TYPE_CHECKING:  # A reranker's process imports this module, and should not wait for polars.
    import polars as pl

    from harness.core.key import Key
    from harness.core.run import Run


class NoKey(HarnessError):
    """A dataset has queries and no judgments, so a key can be pooled for it."""


class InMemory:
    """Documents or queries that a caller gives as a dict, a data frame or records."""

    def __init__(self, value: object) -> None:
        # They are read more than once, which an iterator does not allow.
        self.value = list(value) if isinstance(value, Iterator) else value


@frozen
class Document:
    id: str
    text: str
    """The dataset's chosen fields as one text: what systems index and judges read."""
    fields: Mapping[str, Any]
    """Every field, chosen or not, for rules, scopes and weighted fields."""

    @property
    def title(self) -> str:
        return str(self.fields.get("title") or "")

    @property
    def body(self) -> str:
        """The text that a passage's offsets count in: as the file has it, without a title."""
        untitled = self.text.removeprefix(f"{self.title.strip()}\n")
        written = {value.strip(): value for value in self.fields.values() if isinstance(value, str)}
        return written.get(self.text) or written.get(untitled, untitled)


@frozen
class Conventions:
    """How a collection's published figures are made."""

    drop_own_document: bool = False
    relevance_level: int = 1
    negative_grades: Literal["unjudged", "not relevant", "excluded"] = "unjudged"
    """What a negative grade means in its own key. An excluded document leaves the ranking."""
    language: str = "en"
    fixes: tuple[Fix, ...] = ()
    """The fixes since the first release that these conventions hold."""

    def described(self) -> list[str]:
        """The notes under a table that state these conventions. The usual ones need none."""
        notes = ["a query's own document is dropped"] if self.drop_own_document else []
        if self.relevance_level != 1:
            notes.append(f"grade {self.relevance_level} and up is relevant, except in nDCG")
        if self.negative_grades == "not relevant":
            notes.append("the collection's negative grades are judgments of non-relevance")
        if self.negative_grades == "excluded":
            notes.append("the documents that the collection excludes for a query are dropped")
        if self.language != "en":
            notes.append(f"the language is '{self.language}', which Lucene takes by default")
        return notes

    def applied_to(self, key: "Key") -> "Key":
        """The collection's own key, in which a negative grade is left only to mean unjudged."""
        grade = key.table["grade"]
        if self.negative_grades == "not relevant":
            return replace(key, table=key.table.with_columns(grade.clip(lower_bound=0)))
        if self.negative_grades == "excluded":
            return replace(key, table=key.table.filter(grade >= 0))
        return key


class Dataset(ABC):
    """Documents, queries and a key, read on demand. A failure to read raises `HarnessError`."""

    label: str
    conventions: Conventions
    download: bool = True
    """Whether what this machine lacks may be fetched, for the dataset or for a system on it."""

    @abstractmethod
    def documents(self) -> Iterator[Document]:
        """A fresh stream of the corpus."""

    @abstractmethod
    def documents_at_hand(self) -> bool:
        """Whether the corpus can be streamed with no download, and is small enough to scan."""

    @abstractmethod
    def queries(self) -> Mapping[str, Query]:
        """The queries by id."""

    def query_texts(self) -> dict[str, str]:
        return {query.id: query.text for query in self.queries().values()}

    @abstractmethod
    def key(self) -> "Key":
        """The dataset's own judgments."""

    @property
    def key_file(self) -> Path | None:
        """The user's file that holds the dataset's own judgments, if there is one."""
        return None

    @abstractmethod
    def read_key(self, path: Path, reading: Reading = USUAL) -> "Key":
        """A key file, with titles and query texts resolved to this dataset's ids."""

    def searched_fields(self) -> tuple[str, ...]:
        """The fields that make a document's text, where they have names."""
        return ()

    def reading_fixes(self) -> tuple[Fix, ...]:
        """The fixes that change how this dataset's files are read."""
        return ()

    def notes(self, searched: bool = True) -> list[str]:
        """What harness chose in reading the dataset. A key has notes of its own.

        `searched`: a system read the documents, so their fields matter.
        """
        return []

    @property
    def excluded(self) -> "pl.DataFrame | None":
        """The pairs of query and doc that the collection takes out of every ranking."""
        return None

    @property
    def most_dropped(self) -> int:
        """How many hits the conventions can take from one ranking."""
        excluded = 0 if self.excluded is None else max([0, *self.excluded["query"].unique_counts()])
        return excluded + self.conventions.drop_own_document

    def dropped(self, pairs: "pl.DataFrame") -> "pl.DataFrame":
        """All that the conventions drop from the rankings of these pairs' queries."""
        queries = pairs.select("query").unique()
        found = queries.with_columns(doc="query").filter(self.conventions.drop_own_document)
        if self.excluded is not None:
            found = found.vstack(self.excluded["query", "doc"].join(queries, "query", "semi"))
        return found.unique().sort("query", "doc")

    def eligible(self, run: "Run") -> "Run":
        """The run, less the hits that the conventions drop."""
        if self.conventions.drop_own_document:
            run = run.without_own_documents()
        if self.excluded is None:
            return run
        kept = run.table.join(self.excluded, on=["query", "doc"], how="anti", maintain_order="left")
        return replace(run, table=run.in_order(kept).table)

    @cached_property
    def corpus_digest(self) -> tuple[str, int]:
        """The corpus's digest, in any order and file format, and its size."""
        return digest_of_items(
            (doc.id, doc.text, {k: str(v) for k, v in doc.fields.items() if v not in (None, "")})
            for doc in self.documents()
        )

    @cached_property
    def queries_digest(self) -> tuple[str, int]:
        return digest_of_items(self.query_texts().items())

    @cached_property
    def ids(self) -> frozenset[str]:
        return frozenset(doc.id for doc in self.documents())

    @cached_property
    def bodies(self) -> Mapping[str, str]:
        """Every document's body, in memory. Only work on passages asks for them."""
        return {doc.id: doc.body for doc in self.documents()}

    def lookup(self, ids: Collection[str]) -> dict[str, Document]:
        """These documents, less those that the corpus lacks."""
        wanted = set(ids)
        return {doc.id: doc for doc in self.documents() if doc.id in wanted}


class DatasetView(Dataset):
    """Another dataset, of which a subclass replaces the documents or the queries."""

    def __init__(self, whole: Dataset) -> None:
        self.label, self.conventions, self.download = whole.label, whole.conventions, whole.download
        self.whole = whole

    def documents_at_hand(self) -> bool:
        return self.whole.documents_at_hand()

    def key(self) -> "Key":
        return self.whole.key()

    def read_key(self, path: Path, reading: Reading = USUAL) -> "Key":
        return self.whole.read_key(path, reading)


def as_text(value: Any) -> str:
    """A list's items and an object's values are run together."""
    if value is None:
        return ""
    if isinstance(value, list | tuple):
        return " ".join(filter(None, map(as_text, value)))
    if isinstance(value, dict):
        return as_text([value[key] for key in sorted(value)])
    return str(value).strip()


def joined(fields: Mapping[str, Any], names: Iterable[str]) -> str:
    """The named fields as one text, a line each."""
    return "\n".join(filter(None, (as_text(fields.get(name)) for name in names)))


def to_write_questions(documents: str) -> str:
    command = f"harness questions {shlex.quote(documents)} --model model.yaml -o questions.jsonl"
    return f"To have a language model write some, with their key: {command}"
