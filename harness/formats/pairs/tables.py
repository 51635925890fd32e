"""What runs and keys share: rows as tables of query, document and number."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import field, replace

import polars as pl

from harness.core.frozen import frozen
from harness.core.parallel import peeked
from harness.formats.reading import NONE
from harness.formats.rows import Places, Rows, Wanted


@frozen
class Pairs:
    form: str
    tables: Iterator[pl.DataFrame]
    """Consecutive pieces, none empty, with `place`, `query`, `doc` and the numbers as given."""
    places: Places
    columns: Mapping[str, str] = field(default_factory=dict)
    """The file's name for each column that is used."""
    notes: Iterable[str] = ()
    """What harness chose in reading. They are complete once the tables have been read."""
    tags: Iterable[str] = ()
    """The tags on a TREC run's lines, likewise."""

    @property
    def is_typed(self) -> bool:
        """Only lines of fields have no names, and their reader has checked ids and scores."""
        return not self.columns

    @property
    def bare(self) -> bool:
        """Three unnamed columns, which a run and a key can both be."""
        return self.form == "three columns"


def pairs_of(rows: Rows, wanted: Wanted, named: Mapping[str, str]) -> Pairs:
    """A key's or a run's rows as tables. `named` has the user's names for columns."""
    if rows.tables:
        unused = [name for name in ("score", "rank") if named.get(name) == NONE][:1]
        spare = unused and {"score", "rank"} <= {*rows.names}
        fields = (table.drop(unused) if spare else table for table in rows.tables)
        pairs = Pairs(rows.form, fields, rows.places, tags=rows.tags)
    else:
        from harness.formats.pairs.from_records import by_their_columns

        pairs = Pairs(rows.form, *by_their_columns(rows, wanted, named))
    first, tables = peeked((table for table in pairs.tables if len(table)), 1)
    if not first:
        raise empty(rows.places, wanted)
    return replace(pairs, tables=tables)


def empty(places: Places, wanted: Wanted) -> Exception:
    return places.whole_error(f"the {wanted.name} is empty")
