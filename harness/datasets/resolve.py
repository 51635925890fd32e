"""A key that names queries by their text or documents by their title, turned to ids."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import polars as pl

from harness.core.errors import HarnessError, file_error
from harness.core.key import Key
from harness.core.words import listed
from harness.datasets.base import Document
from harness.formats.text import read_lines
from harness.formats.typed_rows import cited


def with_query_ids(key: Key, queries: Mapping[str, str], path: Path) -> Key:
    return _resolved(key, "query", queries, path)


def with_document_ids(key: Key, documents: Iterable[Document], path: Path) -> Key:
    return _resolved(key, "doc", {doc.id: doc.title.strip() for doc in documents}, path)


def _resolved(key: Key, column: str, names: Mapping[str, str], path: Path) -> Key:
    """A value that matches nothing stays as it is, for the key-mismatch check to report."""
    values = key.table[column].unique(maintain_order=True).to_list()
    if all(value in names for value in values):
        return key
    matches = _matches(values, names)
    ids = {}
    for value in _meant_as_names(values, names, matches, path):
        if len(matches[value]) > 1:
            what = "documents" if column == "doc" else "queries"
            found = listed(f"{name} ({names[name][:60]})" for name in sorted(matches[value]))
            raise _error(path, value, f"matches several {what}: {found}; write the id instead")
        ids[value] = matches[value][0]
    if not ids:
        return key
    table = key.table.with_columns(pl.col(column).replace(ids)).unique(maintain_order=True)
    if len(twice := table.filter(pl.struct("query", "doc").is_duplicated())):
        query, doc, _ = twice.row(0)
        cause = f"document {cited(doc)} of query {cited(query)} is named twice, with two grades"
        raise file_error(path, None, cause)
    return replace(key, table=table)


def _matches(values: list[str], names: Mapping[str, str]) -> dict[str, list[str]]:
    """The ids that each value is the name of: exactly, or else loosely."""
    loosely = defaultdict(list)
    for id_, name in names.items():
        loosely[_folded(name)].append(id_)
    close = {value: loosely[_folded(value)] for value in values if _folded(value) in loosely}
    return {v: [id_ for id_ in ids if names[id_] == v] or ids for v, ids in close.items()}


def _meant_as_names(
    values: list[str], ids: Collection[str], matches: Mapping[str, list[str]], path: Path
) -> list[str]:
    """The film 300 is not document 300. The rest of the key shows which a value means."""
    names = [value for value in matches if value not in ids]
    both = [value for value, found in matches.items() if value in ids and value not in found]
    if not (names and both):
        return names
    if any(value in ids and value not in matches for value in values):
        cause = f"is an id and also names {matches[both[0]][0]}, in a key that mixes ids and names"
        raise _error(path, both[0], f"{cause}; use ids throughout")
    return names + both


def _folded(text: str) -> str:
    return " ".join(normalize("NFKC", text).casefold().replace("’", "'").split())


def _error(path: Path, value: str, cause: str) -> HarnessError:
    """On the first line that holds the value, whole if there is one."""
    try:
        lines = [(line, text) for line, text in read_lines(path) if value in text]
    except HarnessError:  # Parquet has no lines.
        lines = []
    whole = [line for line in lines if f'"{value}"' in line[1]]
    return file_error(path, next((n for n, _ in whole or lines), None), f"{cited(value)} {cause}")
