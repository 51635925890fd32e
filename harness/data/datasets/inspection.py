"""What a file is read as, for a person to check."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from itertools import islice
from pathlib import Path

import polars as pl

from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.key import EXCLUDED
from harness.core.words import count
from harness.data.datasets.documents import DocumentFiles
from harness.data.datasets.queries import QueryFile
from harness.formats import columns
from harness.formats.containers.fields import LINES_OF_FIELDS
from harness.formats.containers.json_rows import LLAMAINDEX
from harness.formats.containers.text_layouts import PLAIN_LINES
from harness.formats.keys import judgments_in, key_rows
from harness.formats.pairs.quotations import of_passages, stated_passages
from harness.formats.pairs.tables import Pairs, pairs_of
from harness.formats.reading import Reading
from harness.formats.rows import BY_QUERY, RUN, SEE_INSPECT, Rows
from harness.formats.runs import run_of, run_rows

FIRST_ROWS = 5
_NAMED = {
    "key": "qrel|judg|rating|label|key|truth",
    "run": "run|result|ranking",
    "queries": "quer|topic|question|qry",
    "documents": "corpus|doc|collection",
}


@frozen
class Inspection:
    kind: str
    form: str
    columns: Mapping[str, str]
    """The file's name for each column that is used."""
    counts: Mapping[str, int]
    first_rows: Sequence[Mapping[str, object]]
    notes: Sequence[str] = ()
    grades: Mapping[int, int] = field(default_factory=dict)
    """How many judgments have each grade."""
    plain: bool = True
    """The file shows that it is of this kind. Nearly any text could be queries."""


def inspect(
    path: Path, reading: Reading, kind: str | None = None
) -> tuple[list[Inspection], dict[str, str]]:
    """Each way in which the file can be read, the likeliest first, and why not as other kinds."""
    found, refused = list[Inspection](), dict[str, str]()
    for name in [kind] if kind else KINDS:
        if found and found[0].form in LINES_OF_FIELDS and name not in ("key", "run"):
            break
        try:
            found.append(KINDS[name](path, reading))
        except HarnessError as error:
            refused[name] = str(error).partition(SEE_INSPECT)[0]
    found.sort(key=lambda each: (not each.plain, not is_named(path, each.kind)))
    return found, refused


def is_named(path: Path, kind: str) -> bool:
    return bool(re.search(_NAMED[kind], path.name, re.IGNORECASE))


def _key(path: Path, reading: Reading) -> Inspection:
    rows, holds_passages = of_passages(key_rows(path, reading), reading)
    if holds_passages:
        return _passages(rows, reading)
    stated, pairs = judgments_in(rows, reading)
    table, notes = stated.filter(pl.col("grade") != EXCLUDED), list(pairs.notes)
    if excluded := len(stated) - len(table):
        notes.append(f"it excludes {count(excluded, 'document')} from their queries' rankings")
    counts = {
        "query": table["query"].n_unique(),
        "document": table["doc"].n_unique(),
        "judgment": len(table),
    }
    grades = dict(table["grade"].value_counts().sort("grade", descending=True).iter_rows())
    first = stated.select("query", "doc", "grade").head(FIRST_ROWS).to_dicts()
    return Inspection("key", pairs.form, _used(pairs), counts, first, notes, grades)


def _passages(rows: Rows, reading: Reading) -> Inspection:
    stated = stated_passages(rows, reading)
    counts = {"query": len({passage.query for passage in stated}), "passage": len(stated)}
    first = [
        {"query": p.query, "doc": p.span.id if p.span else p.doc, "quotation": p.quotation}
        for p in stated[:FIRST_ROWS]
    ]
    return Inspection("key", rows.form, {}, counts, first)


def _run(path: Path, reading: Reading) -> Inspection:
    pairs = pairs_of(run_rows(path, reading), RUN, reading.columns)
    table = run_of(pairs).table
    counts = {"query": table.filter(pl.col("rank") == 1).height, "hit": len(table)}
    first = table.select("query", "rank", "doc", "score").head(FIRST_ROWS).to_dicts()
    return Inspection("run", pairs.form, _used(pairs), counts, first, list(pairs.notes))


def _used(pairs: Pairs) -> dict[str, str]:
    if pairs.form in (BY_QUERY, LLAMAINDEX):
        return {}
    return {ours: name for ours, name in pairs.columns.items() if ours not in ("text", "subtopic")}


def _queries(path: Path, reading: Reading) -> Inspection:
    file = QueryFile(path, reading=reading)
    queries, form = file.queries.values(), file.table.form
    used = {"id": file.id_column or file.text_column, "text": file.text_column}
    if fields := sorted({name for query in queries for name in query.fields}):
        used["fields"] = ", ".join(fields)
    first = [{"id": query.id, "text": query.text} for query in islice(queries, FIRST_ROWS)]
    plain = bool(columns.QUERY.candidates(file.table.columns)) and form != PLAIN_LINES
    plain |= is_named(path, "queries") or "narrative" in fields
    return Inspection(
        "queries", form, used, {"query": len(queries)}, first, file.notes(), plain=plain
    )


def _documents(path: Path, reading: Reading) -> Inspection:
    files = DocumentFiles(path, encoding=reading.encoding)
    documents = files.documents()
    first = [{"id": doc.id, "text": doc.text} for doc in islice(documents, FIRST_ROWS)]
    counts = {"document": len(first) + sum(1 for _ in documents)}
    used = {"id": files.id_column, "text": ", ".join(files.searched)}
    if others := sorted(set(files.table.columns) - {files.id_column, *files.searched}):
        used["not searched"] = ", ".join(others)
    plain = bool(columns.BODY.candidates(files.searched) or columns.TITLE.all_in(files.searched))
    table = files.table
    return Inspection("documents", table.form, used, counts, first, table.notes, plain=plain)


KINDS: Mapping[str, Callable[[Path, Reading], Inspection]] = {
    "key": _key,
    "run": _run,
    "queries": _queries,
    "documents": _documents,
}
