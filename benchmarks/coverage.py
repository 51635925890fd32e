"""How often a sampled key's 95% interval holds the true MicroR@20.

    python -m benchmarks.coverage

BM25 alone shapes each sample, and the collection's real judgments are the judge.
"""

from argparse import ArgumentParser
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import polars as pl

from benchmarks.inputs import kept_run
from harness.core.key import Key, Lineage
from harness.core.run import Run
from harness.data.datasets.base import Dataset
from harness.data.datasets.spec import DatasetSpec
from harness.judging.contribution import Contribution
from harness.judging.selection import fused_ranks
from harness.scoring.measures import parse_measure
from harness.scoring.sampled import estimate
from harness.scoring.scorer import score
from harness.stats.sampling import draw

COLLECTIONS = ("vaswani", "cranfield", "beir/scifact/test")
CONTRIBUTOR = "bm25"
MEASURE = parse_measure("MicroR@20")


@dataclass(frozen=True)
class Coverage:
    truth: float
    bias: float
    covered: float
    width: float


def judged_samples(dataset: Dataset, run: Run, budget: int, seeds: int) -> Iterator[Key]:
    ranked = fused_ranks([Contribution(CONTRIBUTOR, run)])
    queries, ids, truth = sorted(dataset.query_texts()), sorted(dataset.ids), dataset.key().table
    for seed in range(seeds):
        sample = draw(ranked, queries, ids, budget, seed)
        graded = sample.join(truth, on=["query", "doc"], how="left")
        table = graded.select("query", "doc", pl.col("grade").fill_null(0))
        yield Key(table, Lineage("sample"), sample)


def coverage(
    dataset: Dataset, runs: Mapping[str, Run], budget: int, seeds: int
) -> dict[str, Coverage]:
    tops = {name: run.top(20) for name, run in runs.items()}
    estimates = {name: [] for name in runs}
    for key in judged_samples(dataset, runs[CONTRIBUTOR], budget, seeds):
        for name, run in tops.items():
            estimates[name].append(estimate(run, key, [MEASURE]).by_measure[MEASURE.name])
    found = {}
    for name, scores in estimates.items():
        truth = score(tops[name], dataset.key(), [MEASURE]).by_measure[MEASURE.name].value
        found[name] = Coverage(
            truth,
            bias=fmean(s.value for s in scores) - truth,
            covered=fmean(s.interval[0] <= truth <= s.interval[1] for s in scores),
            width=fmean(s.interval[1] - s.interval[0] for s in scores),
        )
    return found


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("collections", nargs="*", default=COLLECTIONS)
    parser.add_argument("--others", nargs="*", default=["ql", "dense"], help="system types")
    parser.add_argument("--budget", type=int, default=300)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--runs", type=Path, default=Path("build/runs"), help="where runs are kept")
    args = parser.parse_args()
    print("| collection | system | shaped the sample | true | bias | covered | mean width |")
    print("|---|---|---|---|---|---|---|")
    for name in args.collections:
        spec = DatasetSpec.model_validate(name)
        dataset = spec.open()
        folder, systems = args.runs / spec.slug, (CONTRIBUTOR, *args.others)
        runs = {s: kept_run(folder / f"{s}.trec", {"type": s}, dataset) for s in systems}
        for system, c in coverage(dataset, runs, args.budget, args.seeds).items():
            shaped = "yes" if system == CONTRIBUTOR else "no"
            figures = f"{c.truth:.3f} | {c.bias:+.3f} | {c.covered:.1%} | {c.width:.3f}"
            print(f"| {name} | {system} | {shaped} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
