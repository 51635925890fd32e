"""Seeded files to time on: `python -m benchmarks.speed.workloads KIND FOLDER SIZE`."""

import json
import sys
import tarfile
from itertools import groupby
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from benchmarks.speed import TRACK

DEPTH = 1000
JUDGED = 1250
MANY_RUNS = 20
COPIES = 9
"""The shared runs of TREC DL 2021 hold the 53 judged queries, of the 477 that were submitted."""


def large(folder: Path, queries: int) -> None:
    """Like MS MARCO's dev set: numeric ids, one relevant document a query, and two runs."""
    random = np.random.default_rng(1)
    names = random.choice(1_100_000, queries, replace=False)
    pools = np.stack([random.choice(8_841_823, 2 * DEPTH, replace=False) for _ in names])
    # Log-uniform over a pool whose order the runs follow loosely; some are never retrieved.
    relevant = (np.power(2 * DEPTH, random.random(queries)) - 1).astype(int)
    _write_key(folder, names, pools[np.arange(queries), relevant], np.ones(queries, dtype=int))
    for number in range(2):
        merit = -np.log1p(np.arange(2 * DEPTH)) + random.normal(0, 1.2, pools.shape)
        _write_run(folder, number, names, pools, merit)


def many(folder: Path, queries: int) -> None:
    """Like TREC Robust: long ids, deep graded judgments, and systems of slowly rising quality."""
    random = np.random.default_rng(2)
    names = np.arange(301, 301 + queries)
    pools = np.stack([random.choice(528_155, 3 * DEPTH, replace=False) for _ in names])
    judged = np.arange(3 * DEPTH) < JUDGED
    share = random.uniform(0.005, 0.1, (queries, 1))
    grades = judged * (random.random(pools.shape) < share) * random.integers(1, 3, pools.shape)
    key = names.repeat(JUDGED), pools[:, judged].ravel(), grades[:, judged].ravel()
    _write_key(folder, *key, prefix="FBIS3-")
    for number in range(MANY_RUNS):
        merit = 1.5 * judged + (0.6 + 0.005 * number) * grades + random.normal(size=pools.shape)
        _write_run(folder, number, names, pools, merit, prefix="FBIS3-")


def track(folder: Path, runs: int) -> None:
    """The runs of TREC DL 2021, each query followed by copies under ids that the key lacks."""
    with tarfile.open(TRACK) as archive:
        archive.extractall(folder, filter="data")
    key = next(folder.rglob("qrels.txt"))
    for run in sorted(key.parent.glob("runs/*"))[:runs]:
        hits = (line.split(maxsplit=1) for line in run.read_text().splitlines(keepends=True))
        with (folder / f"run-{run.name}").open("w") as file:
            for query, group in groupby(hits, lambda hit: int(hit[0])):
                rests = [rest for _, rest in group]
                for name in range(query, query + COPIES):
                    file.writelines(f"{name}\t{rest}" for rest in rests)
    key.rename(folder / "qrels")


def corpus(folder: Path, documents: int) -> None:
    """Documents of four made-up words, and 100 queries that each quote three words of one."""
    random = np.random.default_rng(3)
    syllables = [first + second for first in "bdfghklmnprstvw" for second in "aeiou"]
    words = np.array([first + second for first in syllables for second in syllables])
    texts = random.choice(words, (documents, 4)).tolist()
    sought = random.choice(documents, min(100, documents), replace=False)
    files = {
        "documents.jsonl": [{"id": f"d{n}", "text": " ".join(t)} for n, t in enumerate(texts)],
        "queries.jsonl": [{"id": f"q{n}", "text": " ".join(texts[n][:3])} for n in sought],
    }
    for name, rows in files.items():
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    (folder / "qrels").write_text("".join(f"q{n} 0 d{n} 1\n" for n in sought))
    for system in ("bm25", "dense"):
        config = {
            "dataset": {"documents": "documents.jsonl", "queries": "queries.jsonl"},
            "qrels": "qrels",
            "system": {"type": system},
            "measures": ["RR"],
        }
        (folder / f"{system}.yaml").write_text(json.dumps(config))


Integers = NDArray[np.int64]


def _write_key(
    folder: Path, queries: Integers, docs: Integers, grades: Integers, prefix: str = ""
) -> None:
    table = pl.DataFrame({"query": queries, "round": 0, "doc": docs, "grade": grades})
    _write(table, folder / "qrels", prefix)


def _write_run(
    folder: Path,
    number: int,
    queries: Integers,
    pools: Integers,
    merit: NDArray[np.float64],
    prefix: str = "",
) -> None:
    best = np.argsort(-merit, axis=1)[:, :DEPTH]
    columns = {
        "query": queries.repeat(DEPTH),
        "round": "Q0",
        "doc": np.take_along_axis(pools, best, axis=1).ravel(),
        "rank": np.tile(np.arange(1, DEPTH + 1), len(queries)),
        "score": 40 + 4 * np.take_along_axis(merit, best, axis=1).ravel(),
        "tag": f"run{number:02}",
    }
    _write(pl.DataFrame(columns), folder / f"run{number:02}.trec", prefix)


def _write(table: pl.DataFrame, path: Path, prefix: str) -> None:
    # Four decimals, as Lucene toolkits write, so most rankings hold ties in no set order.
    named = table.with_columns(doc=prefix + pl.col("doc").cast(pl.String))
    named.write_csv(path, separator=" ", include_header=False, float_precision=4)


if __name__ == "__main__":
    kind, folder, size = sys.argv[1:]
    {"large": large, "many": many, "track": track, "corpus": corpus}[kind](Path(folder), int(size))
