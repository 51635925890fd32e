"""Runs, and the self-built and honest keys that could be made for them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from random import Random
from typing import Literal

import polars as pl

from benchmarks.inputs import kept_run, unpacked
from harness.core.key import Key, Lineage
from harness.core.run import Run
from harness.data.datasets.base import Dataset
from harness.data.keys.candidates import PAIR
from harness.formats.keys import read_judgments
from harness.formats.runs import read_run

DEPTHS = (5, 10, 20)
FEW_QUERIES = 50
ADDED_SHARE = 5 / 300
GIVEN = 20
SYSTEMS = {
    "bm25": {"type": "bm25"},
    "ql": {"type": "ql"},
    "rm3": {"type": "bm25", "rm3": True},
    "dense": {"type": "dense"},
    "older bm25": {"type": "bm25", "k1": 1.2, "b": 0.75},
    "older ql": {"type": "ql", "mu": 750},
    "older rm3": {"type": "bm25", "rm3": {"query_weight": 0.6}},
    "older dense": {"type": "dense", "query_prefix": "query: "},
}
FUSIONS = {"rrf": ("bm25", "dense"), "older rrf": ("older bm25", "older dense")}
SCORED = ("bm25", "ql", "rm3", "dense", "rrf")
POOLS = (
    ("bm25", "dense"),
    ("ql", "dense"),
    ("rm3", "dense"),
    ("bm25", "dense", "rrf"),
    ("bm25", "ql", "rm3", "dense"),
)


@dataclass(frozen=True)
class Case:
    kind: str
    truth: Literal["self-built", "edited", "honest", "undecidable"]
    run: Run
    key: Key


def runs_on(dataset: Dataset, folder: Path) -> dict[str, Run]:
    """Each system's run, made once and kept in the folder."""
    runs: dict[str, Run] = {}
    for name in (*SYSTEMS, *FUSIONS):
        parts = FUSIONS.get(name, ())
        system = SYSTEMS.get(name) or {"type": "rrf", "of": [SYSTEMS[part] for part in parts]}
        runs[name] = kept_run(folder / f"{name}.trec", system, dataset, *map(runs.get, parts))
    return runs


def collection_cases(runs: Mapping[str, Run], truth: Key) -> Iterator[Case]:
    """For harness's own systems."""
    for name in SCORED:
        run = runs[name]
        yield from _own_cases(run, truth)
        for depth in DEPTHS:
            for form, key in _judged([runs[f"older {name}"]], depth, truth):
                yield Case(f"older own top, {form}", "self-built", run, key)
        yield from _pool_cases(run, [[runs[member] for member in pool] for pool in POOLS], truth)
        yield from _candidate_cases(run, runs["older ql"], truth)
        for top in map(run.top, (10, 20, 100, 1000)):
            yield Case("published", "honest", top, Key(truth.table))
            for seed in range(5):
                chosen = Random(seed).sample(truth.queries, FEW_QUERIES)
                key = Key(truth.table.filter(pl.col("query").is_in(chosen)))
                yield Case(f"published, {FEW_QUERIES} queries", "honest", top, key)


def read_track(track: Path) -> tuple[list[Run], Key]:
    """The official runs and key of a TREC track."""
    with unpacked(track) as folder:
        runs = [read_run(path) for path in sorted((folder / "runs").iterdir())]
        return runs, read_judgments(folder / "qrels.txt")


def track_cases(runs: Sequence[Run], official: Key) -> Iterator[Case]:
    truth = binary(official)
    for run, first_stage in zip(runs, [*runs[1:], runs[0]], strict=True):
        yield from _own_cases(run, truth)
        yield from _candidate_cases(run, first_stage, truth)
        yield Case("published", "honest", run, official)


def track_pools(runs: Sequence[Run], official: Key, draw: int) -> Iterator[Case]:
    """Each run on its pool with two others, drawn at random."""
    for seed, run in enumerate(runs, draw * len(runs)):
        others = Random(seed).sample([other for other in runs if other is not run], 2)
        yield from _pool_cases(run, [[run, *others]], binary(official))


def binary(official: Key) -> Key:
    return Key(official.table.with_columns(grade=(pl.col("grade") >= 2).cast(pl.Int32)))


def attribute_cases(shops: Iterable[tuple[int, int, int]]) -> Iterator[Case]:
    """Made-up shops of so many types, colours and products of each. A query names one of both."""
    for shop, uneven in product(shops, (False, True)):
        types, colours, each = shop
        random = Random(f"{shop}")
        queries = list(product(range(types), range(colours)))
        goods = [random.choice(queries) if uneven else query for query in queries * each]
        matches = {
            f"{t}-{c}": {f"p{n}": (t == good[0]) + (c == good[1]) for n, good in enumerate(goods)}
            for t, c in random.sample(queries, min(len(queries), FEW_QUERIES))
        }
        rows = Key.of(matches).table
        sharing = rows.filter(pl.col("grade") > 0)
        for noise in (0.01, 0.25):
            points = [grade + random.gauss(0, noise) for grade in rows["grade"]]
            run = Run.by_score(rows.with_columns(score=pl.Series(points)))
            for grade in (pl.col("grade"), pl.col("grade") - 1, pl.col("grade").clip(0, 1)):
                yield Case("attributes", "honest", run, Key(sharing.with_columns(grade)))


def _own_cases(run: Run, truth: Key) -> Iterator[Case]:
    for depth in DEPTHS:
        for form, key in _judged([run], depth, truth):
            yield Case(f"own top, {form}", "self-built", run, key)
            missed = truth.table.filter(pl.col("grade") > 0).join(key.table, PAIR, how="anti")
            size = min(round(ADDED_SHARE * key.table.height), missed.height)
            added = missed.sort(PAIR).sample(size, seed=depth)
            yield Case(
                f"own top and a few more, {form}", "edited", run, Key(pl.concat([key.table, added]))
            )


def _pool_cases(run: Run, pools: Sequence[Sequence[Run]], truth: Key) -> Iterator[Case]:
    for depth, pool in product(DEPTHS, pools):
        for form, key in _judged(pool, depth, truth):
            yield Case(f"pool, {form}", "honest", run, key)


def _candidate_cases(run: Run, first_stage: Run, truth: Key) -> Iterator[Case]:
    """The run puts another system's top in its own order, as on a reranking benchmark."""
    (_, key), _ = _judged([first_stage], GIVEN, truth)
    ranks = key.table.join(run.table, on=PAIR, how="left").sort("rank", "doc", nulls_last=True)
    reranked = Run.in_order(ranks.with_columns(score=-pl.int_range(pl.len()).cast(pl.Float64)))
    declared = Key(key.table, Lineage("candidates", declared=True))
    yield Case("given candidates, declared", "honest", reranked, declared)
    yield Case("given candidates, not declared", "undecidable", reranked, key)


def _judged(runs: Sequence[Run], depth: int, truth: Key) -> Iterator[tuple[str, Key]]:
    """The runs' top results with the collection's grades, with and without the non-relevant."""
    pairs = pl.concat(run.top(depth).table.select(PAIR) for run in runs).unique()
    graded = pairs.join(truth.table, on=PAIR, how="left")
    full = graded.with_columns(pl.col("grade").fill_null(0).clip(lower_bound=0))
    yield "all grades", Key(full)
    yield "relevant only", Key(full.filter(pl.col("grade") > 0))
