"""Verdicts on a key that was pooled without one of the runs, on TREC DL 2021's passage task.

    make bench-unjudged

NIST's grades give the truth, and stand in for the person.
"""

from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

from benchmarks.inputs import add_track_option, unpacked
from harness.assess.assessment import assess
from harness.assess.comparisons import with_comparisons
from harness.assess.report import Comparison, ComparisonOptions, Report
from harness.core.key import Assessor, Key, Lineage
from harness.core.run import Run
from harness.data.keys.candidates import PAIR
from harness.data.keys.draws import Draw, numbers, with_draws
from harness.data.keys.judgment_log import Entry
from harness.experiment.settling import Settling
from harness.formats.keys import read_judgments
from harness.formats.runs import read_run
from harness.judging.store import record
from harness.scoring.measures import parse_measures
from harness.scoring.scored_run import ScoredRun
from harness.stats.priority import Round

DEPTH, MEASURE = 10, "nDCG@10"
POOLS, BUDGET, CHECK = (2, 3, 10, 30), 50, 300
PERSON, MODEL = Assessor("person", "nist"), Assessor("model", "model")
CONVENTIONAL = ComparisonOptions(unjudged="zero")


@dataclass(frozen=True)
class Track:
    runs: dict[str, Run]
    nist: Key
    models: dict[str, Key]

    @classmethod
    def read(cls, folder: Path) -> "Track":
        runs = {file.stem: read_run(file) for file in sorted((folder / "runs").iterdir())}
        models = {f.stem: read_judgments(f) for f in sorted((folder / "models").glob("*.qrels"))}
        return cls(runs, read_judgments(folder / "qrels.txt"), models)

    def pool(self, names: Sequence[str]) -> pl.DataFrame:
        """The top tens, with NIST's grades. The few pairs that it lacks are not relevant."""
        pairs = pl.concat(self.runs[name].top(DEPTH).table[PAIR] for name in names).unique()
        return pairs.join(self.nist.table, PAIR, "left").fill_null(0).sort(PAIR)

    def scored(self, names: Sequence[str], key: Key, measure: str = MEASURE) -> list[ScoredRun]:
        measures = parse_measures([measure])
        return [ScoredRun(name, self.runs[name], key, measures, 2) for name in names]

    def trials(self, size: int, count: int) -> Iterator[tuple[list[str], pl.DataFrame, Comparison]]:
        """One of a pool's runs and an outsider, the pool, and the verdict with no grade missing."""
        for seed in range(count):
            outsider, *pooled = Random(f"{size} {seed}").sample(list(self.runs), size + 1)
            pair, whole = [pooled[0], outsider], Key(self.pool([*pooled, outsider]))
            yield pair, self.pool(pooled), verdict(assess(self.scored(pair, whole)), CONVENTIONAL)


def verdict(report: Report, options: ComparisonOptions | None = None) -> Comparison:
    return with_comparisons(report, options).comparisons[0]


def tally(found: Sequence[Comparison], truths: Sequence[Comparison]) -> tuple[int, int, float]:
    """The verdicts given, those that point the wrong way, and the share of true ones reached."""
    given = [(c, t) for c, t in zip(found, truths, strict=True) if c.verdict != "inconclusive"]
    wrong = sum(c.difference * truth.difference <= 0 for c, truth in given)
    true = sum(truth.verdict != "inconclusive" for truth in truths)
    return len(given), wrong, sum(c.verdict == truth.verdict for c, truth in given) / true


def on_pools(track: Track, size: int, count: int) -> list[tuple[int, int, float]]:
    """The tallies with unjudged results as zero, by default, and with no zeros in the key."""
    rows = []
    for pair, pool, truth in track.trials(size, count):
        listed, hidden = (
            assess(track.scored(pair, Key(t))) for t in (pool, pool.filter(pl.col("grade") > 0))
        )
        rows.append((verdict(listed, CONVENTIONAL), verdict(listed), verdict(hidden), truth))
    *ways, truths = zip(*rows, strict=True)
    return [tally(found, truths) for found in ways]


def kept_on_whole_key(track: Track, measure: str, count: int) -> tuple[float, float]:
    """The share of the conventional verdicts that stay: among all pairs, and two runs at a time."""
    report = assess(track.scored(list(track.runs), track.nist, measure))
    twos = [Report((*Random(seed).sample(report.results, 2),)) for seed in range(count)]
    every = [
        with_comparisons(report, replace(options, all_pairs=True)).comparisons
        for options in (CONVENTIONAL, ComparisonOptions())
    ]
    each = [(verdict(two, CONVENTIONAL), verdict(two)) for two in twos]
    return tuple(
        fmean(a.verdict == b.verdict for a, b in pairs if a.verdict != "inconclusive")
        for pairs in (zip(*every, strict=True), each)
    )


def settled(track: Track, count: int) -> tuple[tuple[int, int, float], float, float]:
    """The tally after `settle --budget 50`, how often its interval held, and its mean grades."""
    nist, rows = {(q, d): grade for q, d, grade in track.nist.table.iter_rows()}, []
    for pair, pool, truth in track.trials(3, count):
        with TemporaryDirectory() as folder, chdir(folder):
            report, grades = with_comparisons(assess(track.scored(pair, Key(pool)))), 0
            settling = Settling(report, Path("k.qrels"), [MEASURE], budget=BUDGET, seed=len(rows))
            if settling.open_questions():
                settling.begin()
                while pairs := settling.next_batch().pairs:
                    grades += len(
                        record(settling.path, (Entry(*p, nist.get(p, 0), PERSON) for p in pairs))
                    )
        rows.append((settling.report.comparisons[0], truth, grades))
    found, truths, grades = zip(*rows, strict=True)
    held = (
        c.interval[0] <= t.difference <= c.interval[1] for c, t in zip(found, truths, strict=True)
    )
    return tally(found, truths), fmean(held), fmean(grades)


def checked(track: Track, model: str, count: int, measure: str = MEASURE) -> list[float]:
    """On pools of two runs: the model's inflation, then the bias, coverage and width of a check."""
    by_model, rows = {(q, d): grade for q, d, grade in track.models[model].table.iter_rows()}, []
    for seed in range(count):
        names = Random(f"{model} {seed}").sample(list(track.runs), 2)
        pool = track.pool(names)
        truth = {(query, doc): grade for query, doc, grade in pool.iter_rows()}
        pairs, nothing = list(truth), np.zeros(len(truth), dtype=bool)
        drawn = Round.adding(
            CHECK, nothing, seed, numbers(pairs, seed, "queries"), np.ones(len(pairs))
        )
        draw = Draw(
            seed, drawn.threshold, (model,), {p: (by_model.get(p), 1) for p in pairs}, "queries"
        )
        labels = {pair: Entry(*pair, by_model[pair], MODEL) for pair in pairs if pair in by_model}
        verdicts = labels | {
            pairs[i]: Entry(*pairs[i], truth[pairs[i]], PERSON) for i in drawn.order(nothing)
        }
        raw, mixed = (
            Key(
                pool.with_columns(
                    grade=pl.Series(
                        [each[p].grade if p in each else 0 for p in pairs], dtype=pl.Int32
                    )
                ),
                Lineage("pool", assessors=(MODEL,)),
            )
            for each in (labels, verdicts)
        )
        keys = Key(pool), raw, with_draws(mixed, [draw], pool[PAIR], verdicts)
        for runs in zip(*(track.scored(names, key, measure) for key in keys), strict=True):
            true, own, found = (run.scores.by_measure[measure] for run in runs)
            low, high = found.interval
            rows.append(
                (
                    own.value - true.value,
                    found.value - true.value,
                    low <= true.value <= high,
                    high - low,
                )
            )
    return np.mean(rows, axis=0).tolist()


def print_pools(track: Track, count: int) -> None:
    print("| runs pooled | `unjudged: zero` | by default | true ones given | zeros left out |")
    print("|--:|--:|--:|--:|--:|")
    for size in POOLS:
        zero, usual, hidden = on_pools(track, size, count)
        cells = (f"{given}, {wrong} wrong" for given, wrong, _ in (zero, usual, hidden))
        print(
            f"| {size} | {next(cells)} | {next(cells)} | {usual[2]:.0%} | {next(cells)} |",
            flush=True,
        )


def print_whole_key(track: Track, count: int) -> None:
    for measure in (MEASURE, "AP"):
        every, twos = kept_on_whole_key(track, measure, count)
        print(
            f"{measure} on NIST's key keeps {every:.1%} of all pairs, {twos:.1%} two at a time.",
            flush=True,
        )


def print_settled(track: Track, count: int) -> None:
    (given, wrong, reached), held, grades = settled(track, count)
    print(f"settle: {given} verdicts, {wrong} wrong, {reached:.1%} of the true ones;")
    print(f"the interval holds in {held:.1%}, after {grades:.0f} grades on average.", flush=True)


def print_checks(track: Track, count: int) -> None:
    print("| model | inflation | bias | interval holds | width |\n|---|--:|--:|--:|--:|")
    for model in track.models:
        inflation, bias, held, width = checked(track, model, 2 * count)
        print(
            f"| {model} | {inflation:+.3f} | {bias:+z.3f} | {held:.1%} | {width:.3f} |", flush=True
        )


PARTS = {
    "pools": print_pools,
    "whole-key": print_whole_key,
    "settle": print_settled,
    "checks": print_checks,
}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_track_option(parser)
    parser.add_argument("--trials", type=int, default=300)
    parser.add_argument("--only", choices=PARTS)
    args = parser.parse_args()
    with unpacked(args.track) as folder:
        track = Track.read(folder)
    for name, part in PARTS.items():
        if args.only in (None, name):
            part(track, args.trials)
            print()


if __name__ == "__main__":
    main()
