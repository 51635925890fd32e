"""A search log's queries, drawn in proportion to traffic, and their clicks as a key."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from polars import col

from harness.core.digests import digest_of
from harness.core.errors import HarnessError, file_error
from harness.core.files import cache_folder, write_atomic
from harness.core.key import CLICKS, Contributor, Lineage
from harness.core.words import count, listed
from harness.core.workspace import Workspace
from harness.data.datasets.spec import DatasetSpec
from harness.data.keys.candidates import PAIR, candidates_of
from harness.data.keys.judgment_log import Entry
from harness.data.keys.key_files import KeyFiles
from harness.formats.search_log import SearchLog
from harness.judging.logs.click_model import Curve, examination, grades
from harness.judging.logs.totals import Totals
from harness.judging.selection import Selection
from harness.judging.store import editing, stored

QUERIES, KEY = "queries.csv", "clicks.qrels"
LOGGED = "the logged system"
BANDS = ("head", "torso", "tail")
FIRST_PAGE = 10
"""A result that was hardly seen is a candidate, for a person to judge, down to this position."""
MOST_CLICKS = 4
"""A log whose searches average more clicks than this lists what was shown, not what was clicked."""

_HEADER = b'"id","query","weight","band"\n'


@dataclass
class Imported:
    queries: pl.DataFrame
    """The sample: `id`, `query`, `weight` and `band`."""
    pairs: pl.DataFrame | None = None
    """If the log has clicks: `query`, `doc`, `rank` and `grade`, which is null if hardly seen."""
    notes: list[str] = field(default_factory=list)
    """What the log held, what was left out, and what was assumed."""


def imported(log: SearchLog, size: int, seed: int, keep_private: bool) -> Imported:
    with TemporaryDirectory(dir=cache_folder("logs")) as folder:
        totals = Totals(log.batches(), Path(folder))
        traffic = totals.traffic()
        notes = list(_about_the_log(log, totals, traffic, keep_private))
        sample = _drawn(traffic, size, seed, keep_private)
        if sample.is_empty():
            raise HarnessError("\n".join([*notes, "No query is left to write."]))
        sample = sample.join(totals.texts(sample["key"]), on="key")
        ids = pl.Series(f"q{digest_of(text.lower())[:12]}" for text in sample["query"])
        sample = sample.with_columns(id=ids).sort("searches", "id", descending=[True, False])
        results = totals.results(sample["key"]).join(sample["key", "id", "searches"], on="key")
    queries = sample.select("id", "query", col("weight").round(4), "band")
    if not results["clicks"].sum():
        return Imported(queries, None, notes)
    pairs, assumed = _graded(results.rename({"id": "query"}))
    return Imported(queries, pairs, [*notes, *assumed])


def _about_the_log(
    log: SearchLog, totals: Totals, traffic: pl.DataFrame, keep_private: bool
) -> Iterator[str]:
    searches, private = (
        int(traffic["searches"].sum()),
        traffic["searches"].filter(traffic["private"]),
    )
    found = f"{count(searches, 'search', 'searches')} for {count(traffic.height, 'query')}"
    yield f"Read {count(totals.rows, 'row')}: {found}."
    left_out = list(log.notes)
    if totals.without_query:
        left_out.append(f"{count(totals.without_query, 'row')} with no query")
    if others := log.other_actions:
        names = listed(repr(name[:30]) for name, _ in others.most_common())
        left_out.append(f"{count(others.total(), 'event')} besides impressions and clicks: {names}")
    if left_out:
        yield f"Left out: {'; '.join(left_out)}."
    if totals.counts_from_zero:
        yield "Its positions are taken to count from 0."
    if len(private):
        share = f"{int(private.sum()) / searches:.0%} of the searches"
        why = "typed by only one person" if totals.has_people else "searched for only once"
        fate = "kept" if keep_private else "left out, weights included; --keep-private keeps them"
        yield f"May be private: {count(len(private), 'query')} {why}, {share}. They are {fate}."
    if not (totals.has_people or keep_private):
        yield "The log names no users, so a query that one person repeated may be in the sample."


def _drawn(traffic: pl.DataFrame, size: int, seed: int, keep_private: bool) -> pl.DataFrame:
    """A systematic sample, whose weights add up to the traffic that it was drawn from.

    A query with more searches than one draw stands for is certain, and weighs its own searches.
    """
    bands = _bands(traffic["searches"])
    traffic = traffic if keep_private else traffic.filter(~col("private"))
    order = np.lexsort((traffic["key"].to_numpy(), traffic["searches"].to_numpy()))[::-1]
    searches = traffic["searches"].to_numpy()[order]
    rows, step = np.arange(min(size, len(searches))), 0.0
    if len(searches) > size:
        first, ends = searches[:size].copy(), searches.cumsum(out=searches)
        steps = (ends[-1] - ends[:size] + first) / (size - rows)
        certain = int(np.argmax(first < steps))
        step, start = steps[certain], ends[certain] - first[certain]
        points = start + step * (np.random.default_rng(seed).random() + rows[: size - certain])
        rows[certain:] = np.searchsorted(ends, points, side="right")
    drawn = traffic[order[rows]].with_columns(weight=col("searches").clip(step))
    return drawn.join(bands, on="searches")


def _bands(searches: pl.Series) -> pl.DataFrame:
    """The band for each number of searches: thirds of the traffic, with one-offs in the tail."""
    values, queries = np.unique(searches.to_numpy(), return_counts=True)
    totals = values * queries
    thirds = np.where(values > 1, (totals.sum() - totals.cumsum()) * 3 // totals.sum(), 2)
    return pl.DataFrame({"searches": values, "band": np.array(BANDS)[thirds.astype(int)]})


def _graded(results: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The pairs with their grades, and what had to be assumed."""
    assumed, has_positions = [], results["position"].count() > 0
    events = pl.max_horizontal("impressions", "clicks")
    mean = (col("position") * events).sum() / (col("position").is_not_null() * events).sum()
    results = results.filter(events > 0)
    if has_positions and (lacking := results.filter(col("position").is_null()).height):
        assumed.append(f"Assumed: the average position for {count(lacking, 'result')} with none.")
    usual = pl.coalesce(mean.over(PAIR).fill_nan(None), mean.fill_nan(None), 1)
    if results["impressions"].sum():
        cells = results.with_columns(col("position").fill_null(usual), impressions=events)
    else:
        cells = _shown_in_every_search(results.with_columns(position=usual))
        assumed.append(
            "Assumed, as the log has no impressions: each row with a document is a click, and that"
            " document was shown in every search for its query. What nobody clicked is unjudged."
        )
    cells = (
        cells.group_by(*PAIR, col("position").round().cast(pl.Int64))
        .agg(pl.sum("impressions", "clicks"))
        .sort(*PAIR, "position")
        .with_columns(pair=pl.struct(PAIR).rle_id())
    )
    curve = examination(cells)
    unplaced = "Assumed, as the log has no positions: every result was as likely to be looked at."
    assumed.append(_described(curve) if has_positions else unplaced)
    pairs = cells.group_by(PAIR, maintain_order=True).agg(
        pl.sum("clicks"),
        looks=(col("impressions") * col("position").replace_strict(curve.looks)).sum(),
        rank=col("position").get(col("impressions").arg_max()),
    )
    if not has_positions:
        order = pl.struct("looks", "clicks").rank("ordinal", descending=True)
        pairs = pairs.with_columns(rank=order.over("query"))
    pairs = pairs.with_columns(grade=grades(pairs["clicks"].to_numpy(), pairs["looks"].to_numpy()))
    candidates = pairs.filter(col("grade").is_not_null() | (col("rank") <= FIRST_PAGE))
    return candidates.select(*PAIR, "rank", "grade"), assumed


def _shown_in_every_search(results: pl.DataFrame) -> pl.DataFrame:
    searches = results.unique("query")["searches"].sum()
    if (each := float(results["clicks"].sum()) / float(searches)) > MOST_CLICKS:
        raise HarnessError(
            f"the log has {each:.0f} documents for each search, and no column that says which were"
            " clicked; name it with --columns clicked=NAME"
        )
    pairs = results.group_by(PAIR).agg(pl.first("position", "searches"), pl.sum("clicks"))
    return pairs.with_columns(impressions=pl.max_horizontal("searches", "clicks"))


def _described(curve: Curve) -> str:
    if curve.assumed is not None:
        power = "" if curve.assumed == 1 else f"^{curve.assumed:g}"
        return (
            "Assumed, as the order varied too little to tell position from relevance: the chance"
            f" of a look is 1 / position{power}."
        )
    known: list[int] = [p for p in (2, 5, 10) if p in curve.looks] or [max(curve.looks)]
    shares = listed(f"position {p} gets {curve.looks[p]:.0%}" for p in known)
    return f"Measured from results that moved: of the looks that position 1 gets, {shares}."


def require_replaceable(folder: Path) -> None:
    """Refuse a folder that holds more than an earlier import, such as a person's grades."""
    queries, key = folder / QUERIES, folder / KEY
    if queries.exists() and not queries.read_bytes().startswith(_HEADER):
        raise file_error(
            queries, None, "was edited, or is not from import-log; write to another folder"
        )
    if KeyFiles(key).all:
        store = stored(key)
        sources = set(store.selection.candidates["source"])
        judges = {entry.assessor for entry in (*store.log, *store.pending)}
        if store.draws or judges - {CLICKS} or sources - {LOGGED}:
            raise file_error(key, None, "holds more than clicks; write to another folder")


def write(found: Imported, folder: Path, documents: Path | None) -> None:
    # A spreadsheet runs text that starts like a formula. A tab stops that, and readers drop it.
    inert = col("query").str.replace(r"^[-=+@]", "\t$0")
    table = found.queries.with_columns(inert).write_csv(quote_style="non_numeric")
    for file in KeyFiles(folder / KEY).all:
        file.unlink()
    write_atomic(folder / QUERIES, table.encode())
    if (pairs := found.pairs) is None:
        return
    logged = Contributor(LOGGED, pairs.select(pl.max("rank")).item() or 1)
    unseen = tuple(sorted(set(found.queries["id"]) - set(pairs["query"])))
    candidates = candidates_of(pairs.select(*PAIR, "rank", source=pl.lit(LOGGED)))
    with editing(folder / KEY) as store:
        store.selection = Selection(candidates, Lineage("pool", (logged,), dropped_queries=unseen))
        graded = pairs.drop_nulls("grade").select(*PAIR, "grade")
        store.pending += [Entry(q, d, grade, CLICKS) for q, d, grade in graded.iter_rows()]
        if documents:
            spec = DatasetSpec(documents=documents.absolute(), queries=folder.absolute() / QUERIES)
            store.name_dataset(spec, Workspace())
