"""What verdicts cost beyond scoring: on a whole track, and on many slices of a checked key."""

import json
import random
import re
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from benchmarks.speed import HARNESS
from benchmarks.speed.table import Row, costs, require_agreement
from benchmarks.speed.timing import Command, Failed, Timing, in_turns, timed

if TYPE_CHECKING:
    from benchmarks.speed.parts import Bench

JSON = ["--format", "json"]
TURNS = 15
SLICE, DEPTH, CANDIDATES = 25, 10, 40
COVERED = 0.85
"""The least share of the slices' 95% intervals that must hold the true figure."""


def verdicts(bench: "Bench") -> Iterator[Row]:
    if not (files := bench.track()):
        return
    nist, *runs = files
    model = next(nist.parent.rglob("gpt-4o.qrels"))
    score, compare, agree, page = in_turns(
        [HARNESS, "score", nist, *runs, *JSON],
        [HARNESS, "compare", nist, *runs, *JSON],
        [HARNESS, "agree", nist, model, *runs, *JSON],
        [HARNESS, "compare", nist, *runs, "--format", "html"],
        turns=TURNS,
    )
    figures = _figures(json.loads(score.output))
    _check_differences(compare, figures)
    _check_agreement(agree, nist, model, runs)
    _check_page(page, figures)
    for work, timing, most in (
        (f"`compare` the {len(runs)} runs, three measures", compare, 2),
        ("`agree` on them: NIST's key against a model's", agree, 2),
        ("their comparison as HTML", page, 2.5),
    ):
        yield costs(work, timing, score, "`score`", most)


def slices(bench: "Bench") -> Iterator[Row]:
    sizes = bench.size(500), 10 * bench.size(500)
    (few, _), (many, truth) = (_checked_key(bench.folder / f"checked-{n}", n) for n in sizes)
    small, big = in_turns(few, many)
    found = json.loads(big.output)["results"][0]["slices"]["kind"]
    intervals = {name: part["figures"]["P@10"]["interval"] for name, part in found.items()}
    held = fmean(intervals[name][0] <= true <= intervals[name][1] for name, true in truth.items())
    require_agreement("construction (intervals that hold)", [held], [1], 1 - COVERED)
    work = f"`compare` on a checked key: {sizes[1]:,} queries in {len(truth)} slices"
    yield costs(work, big, small, "the CPU of a tenth of each", 10, clock="cpu")


def _figures(report: Any) -> dict[tuple[str, str], float]:
    rows = report["results"]
    return {(row["system"], m): f["value"] for row in rows for m, f in row["figures"].items()}


def _check_differences(compare: Timing, figures: dict[tuple[str, str], float]) -> None:
    found = json.loads(compare.output)["comparisons"]
    baseline = next(iter(figures))[0]
    moves = [v - figures[baseline, m] for (system, m), v in figures.items() if system != baseline]
    require_agreement("`score`", [c["difference"] for c in found], moves, 1e-9)


def _check_agreement(agree: Timing, nist: Path, model: Path, runs: list[Path]) -> None:
    """`agree` finds its verdicts on arrays, and `compare` one by one."""
    options = ["--all-pairs", "--unjudged", "zero", *JSON]
    first, second = (
        json.loads(timed([HARNESS, "compare", key, *runs, *options]).output)["comparisons"]
        for key in (nist, model)
    )
    expected = {
        (a["measure"], a["baseline"], a["system"], a["verdict"], b["verdict"])
        for a, b in zip(first, second, strict=True)
        if a["verdict"] != b["verdict"]
    }
    measures = json.loads(agree.output)["measures"]
    found = {(name, *change.values()) for name, m in measures.items() for change in m["changed"]}
    if found != expected or not found:
        raise Failed(f"`agree` and `compare` differ on {len(found ^ expected)} changed verdicts")


def _check_page(page: Timing, figures: dict[tuple[str, str], float]) -> None:
    (data,) = re.findall(r'<script type="application/json">(.*?)</script>', page.output, re.DOTALL)
    systems = json.loads(data)["systems"]
    means = [fmean(figure["values"]) for system in systems for figure in system["figures"]]
    require_agreement("`score`", means, list(figures.values()), 1e-9)


def _checked_key(folder: Path, queries: int) -> tuple[Command, dict[str, float]]:
    """A model's grades for a pool of three runs, of which a person checks 300.

    Returns the command that compares the runs, and the first one's true P@10 on each slice.
    """
    folder.mkdir()
    rng, key, runs = random.Random(0), folder / "k.qrels", [folder / f"{n}.trec" for n in "abc"]
    person = [[int(rng.random() < 0.3) for _ in range(CANDIDATES)] for _ in range(queries)]
    model = [[grade ^ (rng.random() < 0.15) for grade in grades] for grades in person]
    for name, grades in ("person", person), ("model", model):
        pairs = ((q, doc, grade) for q, each in enumerate(grades) for doc, grade in enumerate(each))
        (folder / name).write_text("".join(f"q{q} 0 d{q}-{doc} {g}\n" for q, doc, g in pairs))
    found: dict[str, list[int]] = {}
    for run, skill in zip(runs, (0.5, 0.7, 0.9), strict=True):
        with run.open("w") as file:
            for q, each in enumerate(person):
                hits = sorted((rng.gauss(-skill * g, 1), doc) for doc, g in enumerate(each))[:DEPTH]
                file.writelines(f"q{q} Q0 d{q}-{doc} 0 {-cost} run\n" for cost, doc in hits)
                if run == runs[0]:
                    found.setdefault(f"k{q // SLICE}", []).extend(each[doc] for _, doc in hits)
    fields = "".join(f"q{q},query {q},k{q // SLICE}\n" for q in range(queries))
    (folder / "queries.csv").write_text(f"id,query,kind\n{fields}")
    timed([HARNESS, "pool", *runs, "--depth", str(DEPTH), "-o", key])
    timed([HARNESS, "judge", key, "--from-qrels", folder / "model", "--model", "model"])
    timed([HARNESS, "judge", key, "--from-qrels", folder / "person", "--check", "300"])
    options: Command = ["--queries", folder / "queries.csv", "--slice", "kind", *JSON]
    command: Command = [HARNESS, "compare", key, *runs, "-m", "P@10", "-m", "nDCG@10", *options]
    return command, {name: fmean(grades) for name, grades in found.items()}
