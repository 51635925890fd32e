"""Vectors that were made elsewhere, in .npy or Parquet files of any size."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import polars as pl
from pydantic import PlainSerializer, PlainValidator, ValidationInfo, model_validator

from harness.core.digests import digest_of
from harness.core.errors import Unavailable, display_path, file_error
from harness.core.frozen import frozen
from harness.core.spec import Context, Spec, config_error
from harness.core.words import count, listed
from harness.formats.columns import DOCUMENT_ID, QUERY_ID, Column, quoted
from harness.formats.text import read_text
from harness.systems.dense.encoders import Vectors
from harness.systems.usercode.files import remembered_digest

ROWS_AT_ONCE = 32_768
_ID = Column("id", [*DOCUMENT_ID.names, *QUERY_ID.names])
_VECTOR = Column("vector", [("vector", "embedding", "embeddings", "emb")])


@frozen
class Place:
    """A file that may be absent. A record holds it as written, and so verifies without it."""

    written: str
    path: Path


def _place(name: Any, info: ValidationInfo) -> Place:
    if isinstance(name, Place):
        return name
    if not isinstance(name, str | Path):
        raise config_error("expected a file's name")
    context, written = Context.of(info), str(name)
    absent = context.workspace.root / written.replace("{dataset}", context.dataset)
    return Place(written, context.find(written) or absent)


_File = Annotated[Place, PlainValidator(_place), PlainSerializer(lambda place: place.written)]


class VectorFiles(Spec):
    documents: _File
    document_ids: _File | None = None
    queries: _File | None = None
    query_ids: _File | None = None

    @model_validator(mode="after")
    def _known_formats(self) -> Self:
        for name, ids in ("documents", "document_ids"), ("queries", "query_ids"):
            suffix = (place := getattr(self, name)) and place.path.suffix.lower()
            if suffix not in (None, ".npy", ".parquet"):
                raise config_error("vectors are in a .npy or a .parquet file", name)
            if getattr(self, ids) and suffix != ".npy":
                raise config_error(f"`{ids}` goes with a .npy file in `{name}`", ids)
        return self

    @property
    def paths(self) -> list[Path]:
        return [place.path for _, place in self if place]

    def digest(self) -> str | None:
        """A digest of the files' content; None where one is absent."""
        present = all(map(Path.is_file, self.paths))
        return digest_of(list(map(remembered_digest, self.paths))) if present else None


class Matrix(ABC):
    path: Path
    rows: int
    ids: pl.Series | None
    """None where the rows are in the dataset's order."""

    @abstractmethod
    def blocks(self) -> Iterator[Vectors]: ...


def is_parquet(place: Place) -> bool:
    return place.path.suffix.lower() == ".parquet"


def open_matrix(vectors: Place, ids: Place | None) -> Matrix:
    for place in filter(None, (vectors, ids)):
        if not place.path.is_file():
            raise Unavailable(f"no file '{place.written}' beside the config or in the workspace")
    id_file = ids.path if ids else None
    matrix = _Parquet(vectors.path) if is_parquet(vectors) else _Npy(vectors.path, id_file)
    if not matrix.rows:
        raise file_error(matrix.path, None, "holds no vectors")
    if matrix.ids is not None and matrix.ids.n_unique() < matrix.rows:
        repeated = matrix.ids.filter(matrix.ids.is_duplicated()).unique(maintain_order=True)
        cause = f"more than one vector for {count(len(repeated), 'id')}: {listed(repeated)}"
        raise file_error((ids or vectors).path, None, cause)
    return matrix


class _Npy(Matrix):
    def __init__(self, path: Path, ids: Path | None) -> None:
        array = _mapped(path)
        if array.ndim != 2 or array.dtype.kind != "f":
            found = f"holds {array.dtype.name} in the shape {array.shape}"
            raise file_error(path, None, f"{found}; expected a row of floats for each vector")
        self.path, self.rows, self.ids = path, len(array), _ids_in(ids) if ids else None
        if ids and self.ids is not None and len(self.ids) != self.rows:
            vectors = f"{count(self.rows, 'vector')} in {display_path(path)}"
            raise file_error(ids, None, f"{count(len(self.ids), 'id')} for {vectors}")

    def blocks(self) -> Iterator[Vectors]:
        # Mapped anew for each, so that what was read does not stay in the process's memory.
        for start in range(0, self.rows, ROWS_AT_ONCE):
            yield _mapped(self.path)[start : start + ROWS_AT_ONCE]


class _Parquet(Matrix):
    def __init__(self, path: Path) -> None:
        self.path, self._file = path, pl.scan_parquet(path, glob=False, low_memory=True)
        with _reading(path):
            schema = self._file.collect_schema()
            lists = [n for n, kind in schema.items() if getattr(kind, "inner", pl.Null).is_float()]
            if not lists:
                raise file_error(path, None, f"no column of {quoted(schema)} holds lists of floats")
            self._column = lists[0] if len(lists) == 1 else self._find(_VECTOR, lists)
            ids = self._file.select(self._find(_ID, list(schema))).collect().to_series()
        if ids.null_count() or ids.dtype.is_float():
            raise file_error(path, None, f"'{ids.name}' must hold a text or a whole number a row")
        self.ids, self.rows = ids.cast(pl.String), len(ids)

    def blocks(self) -> Iterator[Vectors]:
        vectors = self._file.select(self._column)
        with _reading(self.path):
            size = len(vectors.head(1).collect().item())
            rows = vectors.cast(pl.Array(pl.Float32, size))
            for block in rows.collect_batches(chunk_size=ROWS_AT_ONCE):
                yield block.to_series().to_numpy()

    def _find(self, column: Column, names: list[str]) -> str:
        if len(found := column.candidates(names)) != 1:
            cause = f"which of {quoted(found or names)} is the {column.what}?"
            raise file_error(self.path, None, f"{cause} Name that column '{column.what}'")
        return found[0]


def _mapped(path: Path) -> Any:
    with _reading(path):
        return np.asarray(np.lib.format.open_memmap(path, "r"))


def _ids_in(path: Path) -> pl.Series:
    if path.suffix.lower() == ".npy":
        return pl.Series(_mapped(path).astype(str).ravel())
    return pl.Series(read_text(path).rstrip().split("\n")).str.strip_chars()


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, OSError, TypeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise file_error(path, None, f"cannot be read as vectors and ids: {cause}") from error
