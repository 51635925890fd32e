"""Making a key: pooling a track's worth of runs, and saving a grade on the judging page."""

import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import TYPE_CHECKING, Any
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.speed.table import Row, require_agreement, within
from benchmarks.speed.timing import timed

if TYPE_CHECKING:
    from benchmarks.speed.parts import Bench

HARNESS = [sys.executable, "-m", "harness"]
QUERIES = 50
GRADES = 200
SLOWER = 1.5
"""How much longer a grade may take in ten times the key, for a noisy disk."""


def pool(bench: "Bench") -> Iterator[Row]:
    folder, rng, wanted = _folder(bench, "pool"), random.Random(0), set()
    runs = [folder / f"run{n}.trec" for n in range(bench.size(200))]
    for run in runs:
        rankings = [rng.sample(range(2000), 100) for _ in range(QUERIES)]
        wanted |= {(q, doc) for q, docs in enumerate(rankings) for doc in docs[:10]}
        _write_run(run, rankings)
    timing = timed([*HARNESS, "pool", *runs, "--depth", "10", "-o", folder / "k.qrels"])
    pooled = json.loads((folder / "k.qrels.lineage.json").read_text())["open_pairs"]
    require_agreement("construction", [pooled], [len(wanted)], 0)
    yield within(f"pool {len(runs)} runs of {QUERIES} queries to depth 10", timing, 10)


def grade(bench: "Bench") -> Iterator[Row]:
    depth = bench.size(100)
    small, big = (_seconds_a_grade(_folder(bench, f"grade-{n}"), n) for n in (depth, 10 * depth))
    work = f"save one grade, in a key of {depth * QUERIES:,} → {10 * depth * QUERIES:,} pairs"
    times = f"{small * 1000:.1f} ms → {big * 1000:.1f} ms"
    yield Row(work, times, "constant", f"{big / small:.1f}× time", big <= SLOWER * small)


def _seconds_a_grade(folder: Path, depth: int) -> float:
    """The median, from the page's request to the reply that holds the next pair."""
    _write_run(folder / "run.trec", [list(range(depth))] * QUERIES)
    documents = (json.dumps({"id": f"d{n}", "text": f"word{n} " * 100}) for n in range(depth))
    (folder / "documents.jsonl").write_text("\n".join(documents))
    (folder / "queries.tsv").write_text("".join(f"q{q}\tword{q}\n" for q in range(QUERIES)))
    dataset = "dataset: {documents: documents.jsonl, queries: queries.tsv}"
    (folder / "my.yaml").write_text(f"{dataset}\nsystem: {{type: run, path: run.trec}}")
    options = ["--depth", str(depth), "--dataset", "my.yaml", "-o", "k.qrels"]
    timed([*HARNESS, "pool", "run.trec", *options], folder=folder)
    command, seconds = [*HARNESS, "judge", "k.qrels"], []
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            (url,) = re.findall(r"http\S+token=\w+", server.stdout.readline())
            view = _ask(url, "view")
            for _ in range(GRADES):
                start = perf_counter()
                view = _ask(url, "act", {"do": "grade", "grade": 1, "pair": view["item"]["pair"]})
                seconds.append(perf_counter() - start)
        finally:
            server.kill()
    logged = (folder / "k.qrels.log.jsonl").read_text().count("\n")
    require_agreement("construction", [logged], [GRADES], 0)
    return median(seconds)


def _ask(url: str, path: str, action: object = None) -> Any:
    body = json.dumps(action).encode() if action else None
    origin, _, token = url.rpartition("/")
    with _DIRECT.open(Request(f"{origin}/{path}{token}", body, {"Origin": origin})) as reply:
        return json.load(reply)["view"]


_DIRECT = build_opener(ProxyHandler({}))


def _folder(bench: "Bench", name: str) -> Path:
    (bench.folder / name).mkdir()
    return bench.folder / name


def _write_run(path: Path, rankings: list[list[int]]) -> None:
    hits = ((q, doc, rank) for q, docs in enumerate(rankings) for rank, doc in enumerate(docs, 1))
    path.write_text("".join(f"q{q} Q0 d{doc} {rank} {-rank} run\n" for q, doc, rank in hits))
