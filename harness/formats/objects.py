"""Keys, runs, queries and documents that are given in memory, as rows for the same readers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from functools import partial
from io import IOBase
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from harness.core.errors import HarnessError
from harness.core.key import Key
from harness.core.run import Run
from harness.formats.containers.json_text import Steps
from harness.formats.keys import key_of, read_judgments
from harness.formats.pairs.ordering import Only
from harness.formats.pairs.tables import pairs_of
from harness.formats.reading import USUAL, Reading
from harness.formats.rows import DOCUMENTS, KEY, QUERIES, RUN, Places, Rows, Wanted
from harness.formats.runs import read_run, run_of

_TUPLES = {
    KEY.name: ("query", "doc", "grade"),
    RUN.name: ("query", "doc", "score"),
    QUERIES.name: ("id", "text"),
    DOCUMENTS.name: ("id", "text"),
}
_DICTS = {KEY.name: "{query: {doc: grade}}", RUN.name: "{query: {doc: score}} or {query: [doc]}"}


def by_name(given: Any) -> Any:
    """A path, or one of ir_datasets' datasets, as a user would type it. Anything else as it is."""
    if hasattr(type(given), "irds_ref"):  # PyTerrier's wrapper around one.
        given = given.irds_ref()
    if type(given).__module__.startswith("ir_datasets.") and hasattr(given, "dataset_id"):
        return given.dataset_id()
    return fspath(given) if isinstance(given, PathLike) else given


def key_from(given: object, reading: Reading = USUAL) -> Key:
    """A key from a path, a dict, a data frame, records, or ranx's Qrels."""
    if isinstance(given, Key):
        return given
    if isinstance(given, str | PathLike):
        return read_judgments(Path(given), reading)
    return key_of(rows_from(given, KEY.with_names(**reading.columns), "qrels"), reading)


def run_from(given: object, name: str = "run", reading: Reading = USUAL, only: Only = None) -> Run:
    """A run from a path, a dict, a data frame, records, or ranx's Run. Errors call it `name`."""
    if isinstance(given, Run):
        return given
    if isinstance(given, str | PathLike):
        return read_run(Path(given), reading, only)
    rows = rows_from(given, RUN.with_names(**reading.columns), name)
    return run_of(pairs_of(rows, RUN, reading.columns), only)


def rows_from(given: Any, wanted: Wanted, name: str) -> Rows:
    from harness.formats.nested import unnested

    return unnested(_rows(given, wanted, name), wanted)


def _rows(given: Any, wanted: Wanted, name: str) -> Rows:
    from harness.formats.containers.json_rows import rows_of

    if isinstance(given, pl.LazyFrame):
        given = given.collect()
    if isinstance(given, pl.DataFrame) or (hasattr(given, "iloc") and hasattr(given, "columns")):
        return _frame_rows(given, name)
    if not isinstance(given, Mapping) and hasattr(given, "to_dict"):  # ranx, or a pandas Series.
        given = given.to_dict()
    if isinstance(given, Mapping):
        return rows_of(given, name, wanted, partial(_subscripts, given))
    if isinstance(given, str | bytes | IOBase) or not isinstance(given, Iterable):
        raise _wrong_type(name, given, wanted)
    records = (_record(item, f"{name}[{at}]", wanted) for at, item in enumerate(given))
    return rows_of(records, name, wanted, partial(_subscripts, None))


def _record(item: Any, name: str, wanted: Wanted) -> Any:
    if isinstance(item, Mapping) or (isinstance(item, str) and not wanted.pairs):
        return item
    if hasattr(item, "_asdict"):
        return item._asdict()
    if is_dataclass(item):
        return {field.name: getattr(item, field.name) for field in fields(item)}
    if isinstance(item, tuple | list) and len(item) == len(_TUPLES[wanted.name]):
        return dict(zip(_TUPLES[wanted.name], item, strict=True))
    raise _wrong_type(name, item, wanted)


def _wrong_type(name: str, given: object, wanted: Wanted) -> HarnessError:
    taken = (
        f"a path, a dict {_DICTS.get(wanted.name, '{id: text}')}, a pandas or polars frame, "
        f"{'one of ranx’s objects, ' if wanted.pairs else ''}or an iterable of records: "
        f"dicts, named tuples or ({', '.join(_TUPLES[wanted.name])})"
    )
    return HarnessError(
        f"{name}: cannot read {type(given).__name__} as the {wanted.name}; give {taken}"
    )


def _subscripts(value: Any, steps: Steps) -> str:
    """The way to a value as Python would write it: `['q1']['d7']`."""
    written = ""
    for step in steps:
        if isinstance(value, Mapping):
            step = list(value)[step] if isinstance(step, int) else step
            value = value.get(step)
        else:
            value = value[step] if isinstance(value, Sequence) and isinstance(step, int) else None
        written += f"[{step.item() if isinstance(step, np.generic) else step!r}]"
    return written


def _frame_rows(frame: Any, name: str) -> Rows:
    places = Places(name, lambda place, *_: f", row {place - 1}")
    if isinstance(frame, pl.DataFrame):
        records = enumerate(frame.fill_nan(None).iter_rows(named=True), 1)
        return Rows("data frame", places, records, frame.columns, select=lambda n: list(frame[n]))
    if any(level and level not in frame.columns for level in frame.index.names):
        frame = frame.reset_index()
    frame = frame.rename(columns=str)
    if not frame.columns.is_unique:
        raise places.error(None, "two columns have one name")
    return Rows(
        "data frame",
        places,
        enumerate(_pandas_records(frame), 1),
        list(frame.columns),
        select=lambda names: [_series(frame[name]) for name in names],
    )


def _pandas_records(frame: Any, step: int = 10_000) -> Iterator[dict[str, Any]]:
    for start in range(0, len(frame), step):
        piece = frame.iloc[start : start + step]
        for row in piece.astype(object).where(piece.notna(), None).to_dict("records"):
            yield {k: v.tolist() if isinstance(v, np.ndarray) else v for k, v in row.items()}


def _series(column: Any) -> pl.Series:
    """A pandas column as polars', whose own conversion needs pyarrow for text."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    values = column.astype(object).where(column.notna(), None).tolist()
    if {type(value) for value in values} <= {str, int, type(None)}:
        return pl.Series(
            [None if value is None else str(value) for value in values], dtype=pl.String
        )
    try:
        return pl.Series(values)
    except (TypeError, ValueError, pl.exceptions.PolarsError):
        return pl.Series(values, dtype=pl.Object)
