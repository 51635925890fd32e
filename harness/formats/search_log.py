"""A search log as batches of one table, whether it lists searches, impressions, counts or events.

A row of that table is a search, or a result of one. Who searched is kept only as a hash.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import polars as pl

from harness.core.errors import HarnessError, nearest
from harness.core.parallel import batches
from harness.formats import columns
from harness.formats.columns import Column, called, quoted, spelled
from harness.formats.reader import read_rows
from harness.formats.rows import Places, Record, Wanted
from harness.formats.typed_rows import cited, column_of, first_where, kind_of

BATCH_ROWS = 50_000


COLUMNS = {
    "query": called(
        "query",
        "user_query",  # User Behavior Insights keeps the request's body in `query` beside it.
        "query query_text search_query search_term",
        "question keyword keywords search_terms top_queries term search q",
    ),
    "search": called("search's id", "search_id", "request_id serp_id"),
    "doc": called(
        "document",
        "doc_id document_id docno product_id item_id object_id result_id",
        "clicked_doc_id clicked_doc clicked_id clicked_url click_url",
        "doc document sku",
        "product item url page",
    ),
    "position": Column("position", [*columns.RANK.names, ["avg_position", "item_rank", "ordinal"]]),
    "clicked": called("click", "clicked click is_clicked is_click was_clicked"),
    "clicks": called("number of clicks", "clicks click_count num_clicks n_clicks"),
    "impressions": called("number of impressions", "impressions impression_count", "views shown"),
    "count": called("number of searches", "searches search_count", "count frequency freq volume"),
    "action": called("kind of event", "action_name", "action event_type event"),
    "user": called("user", "user_id user anon_id visitor_id customer_id"),
}
"""What `--columns` can name."""
_ALSO_A_PERSON = called("", "client_id", "ip ip_address client_ip", "session_id session")
_WANTED = Wanted("log", list(COLUMNS.values()), ("searches", "clicks"))

_BULK_ACTIONS = ({"index"}, {"create"})
_HITS = "query_response_hit_ids"
_CLICKS, _IMPRESSIONS = ["click", "click_through", "item_click"], ["impression"]
_YES, _NO = ["1", "1.0", "true", "t", "yes", "y"], ["0", "0.0", "false", "f", "no", "n"]
_WHOLE, _DECIMAL = r"^[0-9]{1,12}(\.0{1,2})?$", r"^[0-9]{1,6}([.,][0-9]+)?$"


class SearchLog:
    """Its batches have these columns.

    `search`, `person`: hashes, if the log says. `query`: the text, unless another row of the
    search has it. `doc`, `position`, `impressions`, `clicks`: of a result. `searches`: how many a
    row without a document stands for. `is_hit`: the server returned it, and it may not have shown.
    """

    def __init__(
        self, paths: Sequence[Path], named: Mapping[str, str], encoding: str | None = None
    ) -> None:
        for name in named.keys() - COLUMNS.keys():
            raise HarnessError(f"no column '{name}' to name; {nearest(name, COLUMNS)}")
        # A file that is named twice would make each query that was searched once look public.
        self._paths = [*{path.resolve(): path for path in paths}.values()]
        self._named, self._encoding = named, encoding
        self.notes: list[str] = []
        self.other_actions: Counter[str] = Counter()

    def batches(self) -> Iterator[pl.DataFrame]:
        for path in self._paths:
            rows = read_rows(path, _WANTED.with_names(*self._named.values()), self._encoding)
            records = rows.records if rows.header else _flattened(rows.records)
            names, chosen = dict.fromkeys(rows.names), dict[str, str]()
            for batch in batches(records, BATCH_ROWS):
                if not rows.header:
                    names |= dict.fromkeys(chain.from_iterable(row for _, row in batch))
                if not (chosen and rows.header):
                    chosen = self._chosen(list(names), rows.places, rows.header or batch[0][0])
                yield self._tidy(_cells(batch, chosen, rows.places), set(chosen), rows.places)
            if not chosen:
                raise rows.places.error(rows.header, "the log has no rows")
            self.notes += [note.removesuffix(" is left out") for note in rows.notes]
            if "doc" not in chosen and chosen.keys() & {"clicked", "clicks"}:
                self.notes.append("the clicks (name their documents with --columns doc=NAME)")

    def _chosen(self, names: list[str], places: Places, line: int) -> dict[str, str]:
        """The file's name for each column that it has."""
        chosen = {}
        for role, name in self._named.items():
            if found := spelled(name, names):
                chosen[role] = found
            elif len(self._paths) == 1:
                raise places.error(line, f"no column '{name}'; {nearest(name, names)}")
        for role, column in COLUMNS.items():
            found_all = column.candidates(name for name in names if name not in chosen.values())
            if role not in chosen and len(found_all) > 1:
                doubt = f"{quoted(found_all)} could each be the {column.what}"
                raise places.error(line, f"{doubt}; say which with --columns {role}=NAME")
            if found_all:
                chosen.setdefault(role, found_all[0])
        # In User Behavior Insights a `query_id` is one search. Elsewhere it may be all for a text.
        is_ubi = spelled("user_query", names) or spelled("action_name", names)
        if is_ubi and (found := spelled("query_id", names)):
            chosen.setdefault("search", found)
        others = (Column("", [group]).candidates(names) for group in _ALSO_A_PERSON.names)
        chosen |= {f"user {n}": found[0] for n, found in enumerate(others) if found}
        if not ("query" in chosen or {"search", "action"} <= chosen.keys()):
            doubt = f"none of {quoted(names)} is plainly the query"
            raise places.error(line, f"{doubt}; say which with --columns query=NAME")
        if "doc" not in chosen and {"clicked", "position"} <= chosen.keys():
            doubt = f"none of {quoted(names)} is plainly the document's id"
            raise places.error(line, f"{doubt}; say which with --columns doc=NAME")
        return chosen | ({"is_hit": "is_hit"} if "is_hit" in names else {})

    def _tidy(self, cells: pl.DataFrame, has: set[str], places: Places) -> pl.DataFrame:
        def refuse(fault: pl.Expr, cause: str) -> None:
            if row := first_where(cells, fault):
                raise places.error(row["place"], cause.format(**{k: cited(row[k]) for k in row}))

        col, is_hit = pl.col, pl.col("is_hit").is_not_null()
        numbers = [name for name in ("clicks", "impressions", "count") if name in has]
        for name in numbers:
            cause = f"the {COLUMNS[name].what}, {{{name}}}, is not a whole number of 0 or more"
            refuse(~col(name).str.contains(_WHOLE), f"{cause}; write it without separators")
        refuse(~col("position").str.contains(_DECIMAL), "the position {position} is not a number")
        flag, action = col("clicked").str.to_lowercase(), col("action").str.to_lowercase()
        refuse(~flag.is_in([*_YES, *_NO]), "{clicked} is neither a click (1) nor none (0)")
        clicks, shown, times = (col(n).cast(pl.Float64) for n in ("clicks", "impressions", "count"))
        is_result, one = col("doc").is_not_null(), pl.lit(1.0)
        if "doc" not in has:
            clicks, shown, times = one * 0, one * 0, pl.coalesce(times, shown)
        elif "impressions" in has:
            refuse(is_result & shown.is_null(), "the number of impressions is blank")
            clicks = pl.coalesce(clicks, flag.is_in(_YES).cast(pl.Float64), 0)
            refuse(
                clicks > shown, "there are more clicks, {clicks}, than impressions, {impressions}"
            )
        elif "clicked" in has or {"clicks", "search"} <= has:
            clicks, shown = (flag.is_in(_YES) | (clicks > 0)).fill_null(False), one
        elif "action" in has or "is_hit" in has:
            clicks = action.is_in(_CLICKS).fill_null(False)
            shown = action.is_in(_IMPRESSIONS).fill_null(False) | is_hit
            others = cells.filter(is_result, ~clicks, ~shown)["action"].fill_null("(none)")
            self.other_actions.update(others.to_list())
            # An event that is no search and no result of one, such as a login, is not traffic.
            is_search = col("action").is_null() | col("search").is_not_null() | (action == "search")
            cells, is_result = cells.filter(is_search | clicks | shown), clicks | shown
        else:
            clicks, shown = clicks.fill_null(0) if "clicks" in has else times.fill_null(1), one * 0
        if has & {"clicked", "impressions"} and "doc" in has:
            lacks = col("doc").is_null() & (col("position").is_not_null() | (clicks > 0))
            refuse(lacks, "the document's id is blank")
        is_result &= col("doc").is_not_null()
        people = sorted(name for name in cells.columns if name.startswith("user"))
        return cells.select(
            search=_hashed(col("search")),
            person=_hashed(pl.coalesce(people)),
            query=col("query").str.normalize("NFC").str.replace_all(r"\s+", " "),
            doc=pl.when(is_result).then("doc"),
            position=col("position").str.replace(",", ".").cast(pl.Float32),
            impressions=pl.when(is_result).then(shown.cast(pl.Float64)).otherwise(0.0),
            clicks=pl.when(is_result).then(clicks.cast(pl.Float64)).otherwise(0.0),
            searches=pl.when(is_result).then(0.0).otherwise(times.fill_null(1)),
            is_hit=is_hit,
        )


def _hashed(text: pl.Expr) -> pl.Expr:
    return pl.when(text.is_not_null()).then(text.hash())


def _cells(batch: list[Record], chosen: Mapping[str, str], places: Places) -> pl.DataFrame:
    """The chosen columns as text, where a blank is null. Those that the file lacks are null."""

    def refuse(at: int, cause: str) -> HarnessError:
        return places.error(batch[at][0], cause)

    series = [pl.Series("place", [place for place, _ in batch], pl.Int64)]
    for role, name in chosen.items():
        values = [row.get(name) for _, row in batch]
        if role in ("query", "search") and {dict, list} & set(map(type, values)):
            at = next(n for n, value in enumerate(values) if isinstance(value, dict | list))
            raise refuse(at, f"the {COLUMNS[role].what} should be text, not {kind_of(values[at])}")
        series.append(column_of("doc" if role == "doc" else "", values, refuse).alias(role))
    absent = {role: pl.lit(None, pl.String) for role in (*COLUMNS, "is_hit") if role not in chosen}
    texts = pl.col(pl.String).str.strip_chars().replace("", None)
    return pl.DataFrame(series).with_columns(texts).with_columns(**absent)


def _flattened(records: Iterator[Record]) -> Iterator[Record]:
    """JSON rows with User Behavior Insights' nesting undone, and a row for each hit of a query."""
    for place, row in records:
        if len(row) == 1 and set(row) in _BULK_ACTIONS:
            continue
        row = _member(row, "_source") or row
        if attributes := _member(row, "event_attributes"):
            position = attributes.get("position", attributes.get("rank"))
            if isinstance(position, Mapping):
                position = position.get("ordinal")
            doc = _member(attributes, "object").get("object_id")
            row = {**row, "object_id": doc, "position": position}
        yield place, row
        if isinstance(hits := row.get(_HITS), list):
            search = {name: row.get(name) for name in ("query_id", "user_query")}
            for position, hit in enumerate(hits, 1):
                yield place, search | {"object_id": hit, "position": position, "is_hit": "1"}


def _member(row: Mapping[str, Any], name: str) -> Mapping[str, Any]:
    return value if isinstance(value := row.get(name), Mapping) else {}
