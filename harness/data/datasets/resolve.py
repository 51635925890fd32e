"""A key that names queries by their text or documents by their title, turned to ids."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from functools import partial
from unicodedata import normalize

import polars as pl

from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.subtopics import renamed
from harness.core.words import listed
from harness.data.datasets.base import Document
from harness.formats.keys import judgments_in
from harness.formats.reading import Reading
from harness.formats.rows import Rows
from harness.formats.typed_rows import cited, first_where

_RENUMBERED = "the key numbers its queries in another way"


@frozen
class KeyRows:
    """Where a key came from. It is read again only to place an error."""

    read: Callable[[], Rows]
    reading: Reading

    def error(self, column: str, value: str | None, cause: str) -> HarnessError:
        table, pairs = judgments_in(self.read(), self.reading)
        row = first_where(table, pl.col(column) == value) if value else None
        return pairs.places.error(row["place"] if row else None, cause)


def with_query_ids(
    key: Key, queries: Mapping[str, str], rows: KeyRows, is_smart: bool = False
) -> Key:
    ids = (is_smart and _by_position(key.queries, queries)) or _by_number(key.queries, queries)
    if not ids:
        return _resolved(key, "query", queries, rows)
    old, new = next((old, new) for old, new in ids.items() if old != new)
    note = f"{_RENUMBERED}: its {old!r} is read as query {new!r}"
    written = {new: old for old, new in ids.items()}
    return replace(renamed(key, "query", ids), notes=(*key.notes, note), written_ids=written)


def numbered_as(key: Key, queries: Collection[str]) -> Key:
    """A run file may number its queries as the key's file does, and not as the dataset does."""
    ids, ran = key.written_ids, set(queries)
    if len(ran.intersection(ids.values())) <= len(ran.intersection(ids)):
        return key
    notes = tuple(note for note in key.notes if not note.startswith(_RENUMBERED))
    return replace(renamed(key, "query", ids), notes=notes, written_ids={})


def with_document_ids(key: Key, documents: Iterable[Document], rows: KeyRows) -> Key:
    return _resolved(key, "doc", {doc.id: doc.title.strip() for doc in documents}, rows)


def _by_position(judged: list[str], asked: Collection[str]) -> dict[str, str]:
    """Cranfield's queries have gaps in their numbers, and its judgments count them from 1."""
    ids = {str(position): name for position, name in enumerate(asked, 1)}
    return ids if set(judged) == set(ids) != set(asked) else {}


def _by_number(judged: list[str], asked: Mapping[str, str]) -> dict[str, str]:
    """`1` for `MB001` or the reverse, when the two have no id or text in common."""
    if not set(judged).isdisjoint([*asked, *asked.values()]):
        return {}
    (prefix, ours), (other, theirs) = _numbered(judged), _numbered(asked)
    if prefix and other and prefix != other:
        return {}
    return {name: theirs[number] for number, name in ours.items() if number in theirs}


def _numbered(ids: Collection[str]) -> tuple[str, dict[str, str]]:
    """The letters that all ids start with, and each id by the number after them."""
    parts = [found for id_ in ids if (found := re.fullmatch(r"([A-Za-z]*[-_]?)0*(\d+)", id_))]
    prefixes, numbered = {found[1] for found in parts}, {found[2]: found[0] for found in parts}
    alike = len(prefixes) == 1 and len(numbered) == len(ids)
    return (prefixes.pop(), numbered) if alike else ("", {})


def _resolved(key: Key, column: str, names: Mapping[str, str], rows: KeyRows) -> Key:
    """A value that matches nothing stays as it is, for the key-mismatch check to report."""
    values = key.table[column].unique(maintain_order=True).to_list()
    if all(value in names for value in values):
        return key
    matches = ids_by_name(values, names)
    ids = {}
    for value in _meant_as_names(values, names, matches, partial(rows.error, column)):
        if len(matches[value]) > 1:
            what = "documents" if column == "doc" else "queries"
            found = listed(f"{name} ({names[name][:60]})" for name in sorted(matches[value]))
            cause = f"{cited(value)} matches several {what}: {found}; write the id instead"
            if column == "query":
                cause += ", or make them one by naming their text's column in `query_id_field`"
            raise rows.error(column, value, cause)
        ids[value] = matches[value][0]
    if not ids:
        return key
    key = renamed(key, column, ids)
    table = key.table.unique(maintain_order=True)
    if len(twice := table.filter(pl.struct("query", "doc").is_duplicated())):
        query, doc, _ = twice.row(0)
        cause = f"document {cited(doc)} of query {cited(query)} is named twice, with two grades"
        raise rows.error(column, None, cause)
    return replace(key, table=table)


def ids_by_name(values: list[str], names: Mapping[str, str]) -> dict[str, list[str]]:
    """The ids that each value is the name of: exactly, or else loosely."""
    loosely = defaultdict(list)
    for id_, name in names.items():
        loosely[_folded(name)].append(id_)
    close = {value: loosely[_folded(value)] for value in values if _folded(value) in loosely}
    return {v: [id_ for id_ in ids if names[id_] == v] or ids for v, ids in close.items()}


def _meant_as_names(
    values: list[str],
    ids: Collection[str],
    matches: Mapping[str, list[str]],
    error: Callable[[str, str], HarnessError],
) -> list[str]:
    """The film 300 is not document 300. The rest of the key shows which a value means."""
    names = [value for value in matches if value not in ids]
    both = [value for value, found in matches.items() if value in ids and value not in found]
    if not (names and both):
        return names
    if any(value in ids and value not in matches for value in values):
        cause = f"is an id and also names {matches[both[0]][0]}, in a key that mixes ids and names"
        raise error(both[0], f"{cited(both[0])} {cause}; use ids throughout")
    return names + both


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().replace("’", "'").split())
