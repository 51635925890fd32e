"""Runs and keys in Parquet."""

from collections.abc import Callable, Mapping
from pathlib import Path

import polars as pl

from harness.core.errors import file_error
from harness.formats import limits
from harness.formats.typed_rows import IDS

_LEAST_ROW_BYTES = 40


def is_parquet(head: bytes) -> bool:
    # An id can start with the magic word too. Here Thrift's mark of a first field follows it.
    return head.startswith(b"PAR1\x15")


def read_parquet(
    content: bytes, path: Path, choose: Callable[[list[str]], Mapping[str, str]]
) -> pl.DataFrame:
    """The columns that `choose` names, with each row's number as its place."""
    try:
        file = pl.scan_parquet(content)
        schema = file.collect_schema()
        columns = choose(schema.names())
        for ours, name in columns.items():
            if not _holds(schema[name], ours):
                wanted = "text or whole numbers" if ours in IDS else "numbers"
                raise file_error(path, None, f"column '{name}' holds {schema[name]}, not {wanted}")
        if limits.unpacks_too_far(
            len(content), file.select(pl.len()).collect().item() * _LEAST_ROW_BYTES
        ):
            raise file_error(path, None, limits.TOO_PACKED)
        table = file.select(**{ours: pl.col(name) for ours, name in columns.items()}).collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = f"the Parquet data is damaged or cut off ({str(error).partition(chr(10))[0]})"
        raise file_error(path, None, cause) from error
    return table.cast(dict.fromkeys(IDS, pl.String)).with_row_index("place", 1)


def _holds(dtype: pl.DataType, column: str) -> bool:
    if column in IDS:
        return dtype.is_integer() or dtype in (pl.String, pl.Categorical, pl.Enum)
    return dtype.is_numeric() or dtype == pl.String
