"""How well a few of a person's grades correct a model's, on the passage task of TREC DL 2021.

    python -m benchmarks.corrected

Each trial pools the top 10 of some runs, chosen at random, and gives the pool one model's grades.
The first two are A and B. NIST's grades stand in for the person, and give the true P(rel=2)@10.
"""

from argparse import ArgumentParser
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from pathlib import Path
from statistics import fmean, median

import numpy as np

from benchmarks.inputs import add_track_option, unpacked
from harness.formats.keys import read_judgments
from harness.formats.runs import read_run
from harness.judging.checking import USUAL_MEASURES
from harness.scoring.corrected_sums import rank_weights
from harness.scoring.measures import parse_measures
from harness.stats import paired
from harness.stats.claims import Claim, conclude
from harness.stats.estimate import Estimate
from harness.stats.priority import Round, as_far_as_graded, random_numbers, sizes_for
from harness.stats.regression import Gains

DEPTH, RELEVANT, GRADES = 10, 2, 150
LARGE_POOL = 10
STEP = 10
"""Grades between two looks for a verdict."""
FAILED = -1
WAYS = {
    "`--check N --for A B`": ("verdict", True),
    "`--check N`": ("usual", True),
    "uniform draw": ("uniform", True),
    "no model, drawn as `--for A B`": ("verdict", False),
    "no model, uniform draw": ("uniform", False),
}


@dataclass(frozen=True)
class Track:
    tops: dict[str, dict[tuple[str, str], int]]
    nist: dict[tuple[str, str], int]
    models: dict[str, dict[tuple[str, str], int]]

    @classmethod
    def read(cls, folder: Path) -> "Track":
        def by_pair(table, column):
            return {(q, d): value for q, d, value in table["query", "doc", column].iter_rows()}

        runs, models = (sorted((folder / name).iterdir()) for name in ("runs", "models"))
        return cls(
            {file.name: by_pair(read_run(file).top(DEPTH).table, "rank") for file in runs},
            by_pair(read_judgments(folder / "qrels.txt").table, "grade"),
            {file.stem: by_pair(read_judgments(file).table, "grade") for file in models},
        )

    def trials(self, model: str, count: int, seed: int, pooled: int = 2) -> Iterator["Trial"]:
        random = np.random.default_rng([seed, pooled, list(self.models).index(model)])
        queries = sorted({query for query, _ in self.nist})
        for _ in range(count):
            names = random.choice(list(self.tops), pooled, replace=False)
            tops = [self.tops[name] for name in names]
            pairs = sorted(set(chain(*tops)))
            yield Trial(
                np.searchsorted(queries, [query for query, _ in pairs]),
                np.array([[top.get(pair, 0) for pair in pairs] for top in tops]),
                np.array([self.models[model].get(pair, FAILED) for pair in pairs]),
                np.array([self.nist.get(pair, 0) >= RELEVANT for pair in pairs], dtype=float),
                random_numbers(pairs, int(random.integers(1 << 31))),
            )


@dataclass(frozen=True)
class Trial:
    """Each array has a column for each pooled pair."""

    queries: np.ndarray
    ranks: np.ndarray
    model: np.ndarray
    truth: np.ndarray
    numbers: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        return (self.ranks > 0) / DEPTH / (self.queries.max() + 1)

    def sizes(self, way: str) -> np.ndarray:
        if way == "uniform":
            return np.ones(len(self.truth))
        ranks = self.ranks[:2] if way == "verdict" else self.ranks
        weights = [rank_weights(m, ranks) for m in parse_measures(USUAL_MEASURES)]
        return sizes_for(weights, self.model == 0, way == "verdict")

    def checked(self, grades: int, sizes: np.ndarray) -> Gains:
        nothing = np.zeros(len(sizes), dtype=bool)
        draw = Round.adding(grades, nothing, 0, self.numbers, sizes)
        drawn, chances = as_far_as_graded([draw], ~nothing)
        gains = np.where(drawn, self.truth, np.nan)
        return Gains.estimated(self.model - FAILED, self.queries, chances, drawn, gains, 1)

    def differences(self, gains: np.ndarray) -> np.ndarray:
        first, second = self.ranks[:2] > 0
        return np.bincount(self.queries, gains * second - gains * first) / DEPTH

    def verdict(self, gains: Gains | np.ndarray) -> int:
        """1 if the second run is better, -1 if it is worse, and 0 if that is open."""
        d = self.differences(gains.values if isinstance(gains, Gains) else gains)
        doubts = (
            (gains.doubt(self.weights[1] - self.weights[0]),) if isinstance(gains, Gains) else ()
        )
        (found,) = conclude([Claim(Estimate(d.mean(), doubts, (paired.Sample(d),)))])
        return {"holds": 1, "fails": -1, "undecided": 0}[found.outcome]

    def is_wrong(self, verdict: int) -> bool:
        """A verdict between two runs that NIST's grades tie is wrong too."""
        return bool(verdict) and verdict * self.differences(self.truth).mean() < paired.TOLERANCE

    def grades_for_verdict(self, way: str, with_model: bool) -> int:
        """The first number of grades that gives NIST's verdict, and still does at the next look."""
        trial = self if with_model else replace(self, model=np.full_like(self.model, FAILED))
        sizes, right, before = trial.sizes(way), self.verdict(self.truth), False
        for grades in range(STEP, len(sizes), STEP):
            if (now := trial.verdict(trial.checked(grades, sizes)) == right) and before:
                return grades - STEP
            before = now
        return len(sizes)


@dataclass(frozen=True)
class Accuracy:
    inflation: float
    bias: float
    held: float
    width: float
    verdicts: float
    wrong: float

    @classmethod
    def of(cls, trials: list[Trial], way: str = "usual", first: int = 0) -> "Accuracy":
        """Of two runs' figures, from the `first` on, and of the verdict between A and B."""
        figures, verdicts = [], []
        for trial in trials:
            gains, raw = trial.checked(GRADES, trial.sizes(way)), trial.model >= RELEVANT
            for w in trial.weights[first : first + 2]:
                value, truth = w @ gains.values, w @ trial.truth
                low, high = np.clip(Estimate(value, (gains.doubt(w),)).interval, 0, 1)
                figures.append((w @ raw - truth, value - truth, low <= truth <= high, high - low))
            found = trial.verdict(gains)
            verdicts.append((found != 0, trial.is_wrong(found)))
        return cls(*np.mean(figures, axis=0), *np.mean(verdicts, axis=0))

    @property
    def of_figures(self) -> str:
        return f"{self.bias:+z.3f} | {self.held:.1%} | {self.width:.3f}"


def print_accuracy(trials: dict[str, list[Trial]]) -> None:
    print("| model | inflation | bias | interval holds | width | verdicts | of them wrong |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for model, each in {**trials, "all": [*chain(*trials.values())]}.items():
        found = Accuracy.of(each)
        verdicts = f"{found.verdicts:.0%} | {found.wrong / found.verdicts:.1%}"
        print(f"| {model} | {found.inflation:+.3f} | {found.of_figures} | {verdicts} |", flush=True)


def print_aim(trials: list[Trial]) -> None:
    print("\n| draw | figures of | bias | interval holds | width |\n|---|---|--:|--:|--:|")
    for draw, runs, how in (
        ("`--check 150`", "any run", ("usual", 0)),
        ("`--check 150 --for A B`", "A and B", ("verdict", 0)),
        ("`--check 150 --for A B`", "the other runs", ("verdict", 2)),
    ):
        print(f"| {draw} | {runs} | {Accuracy.of(trials, *how).of_figures} |", flush=True)


def print_effort(trials: list[Trial]) -> None:
    settled = [trial for trial in trials if trial.verdict(trial.truth)]
    pairs = fmean(len(trial.truth) for trial in settled)
    print(f"\nNIST's grades give a verdict in {len(settled):,} of {len(trials):,} trials,", end=" ")
    print(f"whose pools hold {len(trials[0].ranks)} runs and {pairs:,.0f} pairs on average.\n")
    print(f"| draw | median grades | mean grades | verdict within {GRADES} |\n|---|--:|--:|--:|")
    for name, way in WAYS.items():
        grades = [trial.grades_for_verdict(*way) for trial in settled]
        within = fmean(n <= GRADES for n in grades)
        print(f"| {name} | {median(grades):.0f} | {fmean(grades):.0f} | {within:.0%} |", flush=True)


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    add_track_option(parser)
    parser.add_argument("--trials", type=int, default=1000, help="for each model")
    parser.add_argument("--seed", type=int, default=2021)
    args = parser.parse_args()
    with unpacked(args.track) as folder:
        track = Track.read(folder)
    trials = {model: list(track.trials(model, args.trials, args.seed)) for model in track.models}
    print_accuracy(trials)
    fewer = max(args.trials // 5, 1)
    large = [t for model in track.models for t in track.trials(model, fewer, args.seed, LARGE_POOL)]
    print_aim(large)
    print_effort([trial for each in trials.values() for trial in each[:fewer]])
    print_effort(large)


if __name__ == "__main__":
    main()
