"""Exact search over given vectors, beside FAISS's flat index.

Each step is a process, `python -m benchmarks.speed.vectors STEP FOLDER`, with its own imports. Both
searches start from the same .npy files and end with the hits in a file.
"""

import json
import sys
from collections.abc import Iterator
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.speed.table import Ratio, Row, require_agreement
from benchmarks.speed.timing import Failed, Timing, timed, typical

if TYPE_CHECKING:
    from benchmarks.speed.parts import Bench

QUERIES, DIMENSIONS, DEPTH = 1000, 384, 1000
REPEATS = 3
MEGABYTES = 1000
TOLERANCE = 2e-6
"""harness rounds scores to six decimals, and FAISS sums in float32."""


def vectors(bench: "Bench") -> Iterator[Row]:
    if not find_spec("faiss"):
        raise Failed("needs faiss-cpu, which `make bench` installs")
    size, folder = bench.size(1_000_000), bench.folder / "vectors"

    def step(name: str, *arguments: str) -> Timing:
        return timed([sys.executable, "-m", __name__, name, folder, *arguments])

    folder.mkdir()
    step("generate", str(size))
    turns = [(step("with_harness"), step("with_faiss")) for _ in range(REPEATS)]
    ours, faiss = map(typical, zip(*turns, strict=True))
    require_agreement("FAISS (largest gap)", json.loads(step("largest_gap").output), [0], TOLERANCE)
    ratio = Ratio(faiss, ours)
    yield Row(
        f"exact top {DEPTH:,} of {size:,} × {DIMENSIONS} vectors, for {QUERIES:,} queries",
        str(ours),
        f"1× FAISS, in {MEGABYTES:,} MB",
        f"{ratio} FAISS {version('faiss-cpu')}'s flat index ({faiss})",
        met=ratio.median >= 1 and ours.megabytes <= MEGABYTES,
    )


def generate(folder: Path, size: str) -> None:
    import numpy as np

    random = np.random.default_rng(0)
    for name, rows in ("documents", int(size)), ("queries", QUERIES):
        np.save(folder / name, random.standard_normal((rows, DIMENSIONS), np.float32))
        (folder / f"{name}.txt").write_text("".join(f"{n}\n" for n in range(rows)))
    (folder / "queries.json").write_text(json.dumps(dict.fromkeys(range(QUERIES), "text")))


def with_harness(folder: Path) -> None:
    from harness.data.datasets.spec import DatasetSpec
    from harness.systems.base import retrieve
    from harness.systems.dense.system import Dense

    files = {
        "documents": folder / "documents.npy",
        "document_ids": folder / "documents.txt",
        "queries": folder / "queries.npy",
        "query_ids": folder / "queries.txt",
    }
    dense = Dense.model_validate({"type": "dense", "depth": DEPTH, "vectors": files})
    dataset = DatasetSpec.model_validate({"queries": str(folder / "queries.json")}).open()
    retrieve(dense, dataset).run.table.write_ipc(folder / "harness.arrow")


def with_faiss(folder: Path) -> None:
    import faiss
    import numpy as np

    documents, queries = np.load(folder / "documents.npy"), np.load(folder / "queries.npy")
    faiss.normalize_L2(documents)
    faiss.normalize_L2(queries)
    index = faiss.IndexFlatIP(DIMENSIONS)
    index.add(documents)
    scores, rows = index.search(queries, min(DEPTH, len(documents)))
    np.savez(folder / "faiss", scores=scores, rows=rows)


def largest_gap(folder: Path) -> None:
    """Between a hit's two scores. One that a tool lacks must tie with that query's last hit."""
    import numpy as np
    import polars as pl

    found = np.load(folder / "faiss.npz")
    queries = np.arange(QUERIES).repeat(found["rows"].shape[1])
    hits = {"query": queries, "doc": found["rows"].ravel(), "faiss": found["scores"].ravel()}
    ours = pl.read_ipc(folder / "harness.arrow").cast({"query": pl.Int64, "doc": pl.Int64})
    both = ours.join(pl.DataFrame(hits), on=["query", "doc"], how="full", coalesce=True)
    mine, theirs = (pl.col(c).fill_null(pl.col(c).min().over("query")) for c in ("score", "faiss"))
    print(json.dumps([both.select((mine - theirs).abs().fill_null(1).max()).item()]))


if __name__ == "__main__":
    steps = {step.__name__: step for step in (generate, with_harness, with_faiss, largest_gap)}
    steps[sys.argv[1]](Path(sys.argv[2]), *sys.argv[3:])
