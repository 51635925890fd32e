"""Runs of our own systems on real collections, and the keys that could be made from them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random

import polars as pl
from pydantic import TypeAdapter

from harness.core.key import Key
from harness.core.run import Run
from harness.datasets.base import Dataset
from harness.formats.runs import read_run, write_run
from harness.systems.base import AnySystem, retrieve

DEPTHS = (5, 10, 20)
FEW_QUERIES = 50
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
    circular: bool
    label: str
    run: Run
    key: Key


def runs_on(dataset: Dataset, folder: Path) -> dict[str, Run]:
    """Each system's run, made once and kept in the folder."""
    runs: dict[str, Run] = {}
    for name in (*SYSTEMS, *FUSIONS):
        path = folder / f"{name}.trec"
        if not path.exists():
            parts = FUSIONS.get(name, ())
            spec = SYSTEMS.get(name) or {"type": "rrf", "of": [SYSTEMS[part] for part in parts]}
            system = TypeAdapter(AnySystem).validate_python(spec)
            write_run(retrieve(system, dataset, tuple(runs[p] for p in parts)).run, path, "run")
        runs[name] = read_run(path)
    return runs


def cases(runs: Mapping[str, Run], truth: Key) -> Iterator[Case]:
    """Every key is bare: it has no lineage."""
    for name in SCORED:
        run = runs[name]
        for depth in DEPTHS:
            for prefix, source in (("", name), ("older ", f"older {name}")):
                for form, key in _judged([runs[source]], depth, truth):
                    yield Case(f"{prefix}own top, {form}", True, f"{name} {depth}", run, key)
            for pool in POOLS:
                for form, key in _judged([runs[member] for member in pool], depth, truth):
                    yield Case(f"pool, {form}", False, f"{name} {depth} {pool}", run, key)
        for depth in (10, 20, 100, 1000):
            top = run.top(depth)
            yield Case("published", False, f"{name} to {depth}", top, Key(truth.table))
            for seed in range(5):
                chosen = Random(seed).sample(truth.queries, FEW_QUERIES)
                key = Key(truth.table.filter(pl.col("query").is_in(chosen)))
                yield Case(
                    f"published, {FEW_QUERIES} queries", False, f"{name} to {depth}", top, key
                )


def _judged(runs: Sequence[Run], depth: int, truth: Key) -> Iterator[tuple[str, Key]]:
    """The runs' top results with the collection's grades, with and without the non-relevant."""
    pairs = pl.concat(run.top(depth).table.select("query", "doc") for run in runs).unique()
    graded = pairs.join(truth.table, on=["query", "doc"], how="left")
    full = graded.with_columns(pl.col("grade").fill_null(0).clip(lower_bound=0))
    yield "all grades", Key(full)
    yield "relevant only", Key(full.filter(pl.col("grade") > 0))
