"""The pieces of work, each of which gives rows of the table."""

import json
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.speed import HARNESS, TRACK
from benchmarks.speed.comparisons import slices, verdicts
from benchmarks.speed.keys import grade, pool
from benchmarks.speed.peers import MEASURES, TREC_NAMES
from benchmarks.speed.quotations import quotations
from benchmarks.speed.table import PEERS, Row, costs, faster, grows, require_agreement, within
from benchmarks.speed.timing import Command, Timing, in_turns, timed
from benchmarks.speed.vectors import vectors

AS_JSON = [*(word for name in MEASURES for word in ("-m", name)), "--format", "json"]
PEER_LIMIT = 600
TINY = 20

# trec_eval prints four decimals, and ranx orders tied scores in its own way.
TOLERANCES = {"trec_eval": 5.1e-5, "pytrec_eval": 1e-12, "ir_measures": 1e-12, "ranx": 5e-4}
# Two sets of 10,000 draws differ by up to 0.007 (one deviation). ranx also lets rounding decide
# whether a draw equals the observed difference, which P@10 often does.
P_TOLERANCE = 0.08


@dataclass
class Bench:
    folder: Path
    scale: float = 1
    warmed: set[str] = field(default_factory=set)

    def size(self, full: int) -> int:
        return max(TINY, round(full * self.scale))

    def workload(self, kind: str, size: int) -> Path:
        folder = self.folder / f"{kind}-{size}"
        if not folder.exists():
            folder.mkdir()
            timed([sys.executable, "-m", "benchmarks.speed.workloads", kind, folder, str(size)])
        return folder

    def files(self, kind: str, size: int, runs: int) -> list[Path]:
        """The key, then the runs."""
        folder = self.workload(kind, size)
        return [folder / "qrels", *sorted(folder.glob("run*.trec"))[:runs]]

    def track(self) -> list[Path]:
        """The key and the runs of TREC DL 2021. Without them it says so, and gives nothing."""
        if not TRACK.is_file():
            print(f"  skipped: the runs of TREC DL 2021 are not at {TRACK}", file=sys.stderr)
            return []
        return self.files("track", self.size(63), self.size(63))

    def peer(self, job: str, files: list[Path], tiny: list[Path]) -> Timing:
        """Timed once, after a tiny run that lets it compile and cache its code."""
        if job not in self.warmed:
            timed(_peer(job, tiny))
            self.warmed.add(job)
        return timed(_peer(job, files), PEER_LIMIT)


def large(bench: Bench) -> Iterator[Row]:
    size = bench.size(6980)
    files = bench.files("large", size, 1)
    work = f"score {size:,} queries × 1,000 hits ({files[1].stat().st_size / 1e6:.0f} MB)"
    timings = _score_beside_peers(bench, files, turns=7)
    yield faster(work, *timings, {"trec_eval": 4}, megabytes=600)


def many(bench: Bench) -> Iterator[Row]:
    size = bench.size(250)
    work = f"score 20 runs of {size} × 1,000, 1,250 judged a query"
    timings = _score_beside_peers(bench, bench.files("many", size, 20))
    yield faster(work, *timings, {"trec_eval": 1.5, "pytrec_eval": 1.5})


def track(bench: Bench) -> Iterator[Row]:
    if not (files := bench.track()):
        return
    runs = files[1:]
    megabytes = sum(run.stat().st_size for run in runs) / 1e6
    work = f"score {len(runs)} runs of TREC DL 2021, 477 queries each ({megabytes:.0f} MB)"
    timings = _score_beside_peers(bench, files, others=(), turns=7)
    yield faster(work, *timings, {"trec_eval": 1.5, "pytrec_eval": None})


def fuse(bench: Bench) -> Iterator[Row]:
    size, mine, other = bench.size(6980), bench.folder / "ours.trec", bench.folder / "ranx.trec"
    # The small size also warms ranx up, and is compared even if ranx is stopped on the large one.
    for queries, limit in (TINY, 3600), (size, PEER_LIMIT):
        runs = bench.files("large", queries, 2)[1:]
        ours = _repeated([HARNESS, "fuse", *runs, "--depth", "2000", "-o", mine])
        ranx = timed(_peer("ranx_fuse", [other, *runs]), limit)
        if not ranx.stopped:
            gap = json.loads(timed(_peer("fused_gap", [mine, other, *runs])).output)
            require_agreement("ranx (largest gap between fused scores)", gap, [0], 1e-5)
    work = f"RRF of two runs of {size:,} × 1,000, file to file"
    yield faster(work, ours, {"ranx": ranx}, {"ranx": 15})


def compare(bench: Bench) -> Iterator[Row]:
    files, tiny = bench.files("many", bench.size(250), 10), bench.files("many", TINY, 2)
    command: Command = [HARNESS, "compare", *files, "--test", "randomisation", *AS_JSON]
    # ranx takes the key as complete. By default harness also scores 8 completions of it.
    alike, default = in_turns([*command, "--unjudged", "zero"], command)
    ranx = {job: bench.peer(job, files, tiny) for job in ("ranx_compare", "ranx_baseline")}
    for ours, job, work, times in (
        (alike, "ranx_compare", "randomisation test, 10 runs, 10,000 draws, `--unjudged zero`", 15),
        (alike, "ranx_baseline", "the same, with ranx held to harness's 9 pairs", None),
        (default, "ranx_compare", "the first, with a range for unjudged results (the default)", 10),
    ):
        found = json.loads(ours.output)["comparisons"]
        tests = {(c["system"], c["measure"]): c["p"] for c in found}
        p_values = [tests.get((run.name, measure)) for run in files[2:] for measure in MEASURES]
        if not ranx[job].stopped:
            require_agreement(job, p_values, json.loads(ranx[job].output), P_TOLERANCE)
        yield faster(work, ours, {"ranx": ranx[job]}, {"ranx": times})


def start(bench: Bench) -> Iterator[Row]:
    yield within("`harness --help`", _repeated([HARNESS, "--help"], 11), 0.2)
    small = _repeated([HARNESS, "score", *bench.files("large", TINY, 1)], 11)
    yield within(f"score {TINY} queries × 1,000 hits", small, 0.6)
    if files := bench.track():
        score: Command = [HARNESS, "score", *files[:2], *AS_JSON]
        one, floor = in_turns(score, [sys.executable, "-c", "import polars, pytrec_eval"], turns=41)
        yield costs("score one of those runs", one, floor, "importing polars and pytrec_eval", 1.3)


def growth(bench: Bench) -> Iterator[Row]:
    sizes = bench.size(698), 10 * bench.size(698)
    timings = in_turns(*([HARNESS, "score", *bench.files("large", n, 1), *AS_JSON] for n in sizes))
    yield grows("score {:,} → {:,} queries".format(*sizes), *timings)


def search(bench: Bench) -> Iterator[Row]:
    for system, fewest in ("bm25", 10_000), ("dense", 2_000):
        sizes = bench.size(fewest), 10 * bench.size(fewest)
        _evaluate(bench, system, TINY // 2)  # Fetches the model, if need be, off the clock.
        timings = (_evaluate(bench, system, size) for size in sizes)
        yield grows("{}: index and search {:,} → {:,} documents".format(system, *sizes), *timings)


def _evaluate(bench: Bench, system: str, documents: int) -> Timing:
    folder = bench.workload("corpus", documents)
    command: Command = [HARNESS, "eval", f"{system}.yaml", "--format", "json"]
    timing = timed(command, folder=folder, environment={"HARNESS_CACHE": str(folder / "cache")})
    # A query quotes its document, so a search that works puts it near the top.
    require_agreement("construction", _figures(timing), [1], tolerance=0.5)
    return timing


def _score_beside_peers(
    bench: Bench, files: list[Path], others: Sequence[str] = PEERS[2:], turns: int = 3
) -> tuple[Timing, dict[str, Timing]]:
    ours, trec_eval, pytrec_eval = in_turns(
        [HARNESS, "score", *files, *AS_JSON],
        [sys.executable, "-m", "benchmarks.speed.trec_eval", *files],
        _peer("pytrec_eval", files),
        turns=turns,
    )
    peers = {"trec_eval": trec_eval, "pytrec_eval": pytrec_eval}
    peers |= {name: bench.peer(name, files, bench.files("large", TINY, 1)) for name in others}
    for name, timing in peers.items():
        if not timing.stopped:
            read = trec_eval_figures if name == "trec_eval" else json.loads
            require_agreement(name, _figures(ours), read(timing.output), TOLERANCES[name])
    return ours, peers


def _figures(timing: Timing) -> list[float | None]:
    results = json.loads(timing.output)["results"]
    return [figure["value"] for result in results for figure in result["figures"].values()]


def trec_eval_figures(output: str) -> list[float]:
    rows = [line.split() for line in output.splitlines()]
    columns = [[float(row[2]) for row in rows if row[0] == name] for name in TREC_NAMES]
    return [value for run in zip(*columns, strict=True) for value in run]


def _peer(job: str, files: list[Path]) -> Command:
    return [sys.executable, "-m", "benchmarks.speed.peers", job, *files]


def _repeated(command: Command, times: int = 3) -> Timing:
    return in_turns(command, turns=times)[0]


PARTS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    part.__name__: part
    for part in (
        track,
        start,
        verdicts,
        large,
        many,
        growth,
        slices,
        pool,
        grade,
        quotations,
        vectors,
        search,
        compare,
        fuse,
    )
}
