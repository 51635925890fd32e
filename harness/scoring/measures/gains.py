"""Measures that add up what each document is worth, discounted by its rank."""

import re
from dataclasses import replace
from math import fsum, inf, log2
from typing import ClassVar

from harness.core.frozen import frozen
from harness.scoring.graded_rankings import GradedRanking, Grading
from harness.scoring.measures.base import (
    Measure,
    Reader,
    TrecMeasure,
    WeightedSum,
    flag,
    persistence,
    whole,
)

MAX_GAIN = 1_000_000
"""trec_eval allocates a counter for every gain up to the highest."""
_EXPONENTIAL = tuple((grade, 2**grade - 1) for grade in range(1, MAX_GAIN.bit_length()))


class Gains(tuple[tuple[int, int], ...]):
    """The grades whose gain is not the grade itself, each with that gain."""

    @classmethod
    def read(cls, text: str) -> "Gains":
        pairs = [(int(a), int(b)) for a, b in re.findall(r"([0-9]{1,9}):([0-9]{1,9})", text)]
        gains, written = dict(pairs), ",".join(f"{grade}:{gain}" for grade, gain in pairs)
        if text != f"{{{written}}}" or len(gains) < len(pairs):
            raise ValueError("grades, each once, with whole gains, as in gains={1:1,2:3,3:7}")
        if gains.get(0) or max(gains.values(), default=0) > MAX_GAIN:
            raise ValueError(f"0 for grade 0, and up to {MAX_GAIN:,} for the others")
        return cls(sorted((grade, gain) for grade, gain in pairs if grade != gain))

    def __repr__(self) -> str:
        return f"{{{','.join(f'{grade}:{gain}' for grade, gain in self)}}}"


def _formula(text: str) -> str:
    # A shell takes the quotes away, so they are optional.
    if (name := text.strip("'\"")) not in ("log2", "exp-log2"):
        raise ValueError("'log2' or 'exp-log2'")
    return name


@frozen
class _CumulativeGain(Measure):
    parameters: ClassVar[dict[str, Reader]] = {
        "dcg": _formula,
        "gains": Gains.read,
        "judged_only": flag,
    }
    graded = True

    dcg: str = "log2"
    gains: tuple[tuple[int, int], ...] = ()

    def __post_init__(self) -> None:
        if self.gains and self.dcg != "log2":
            raise ValueError("dcg='exp-log2' sets the gains; give it or gains, not both")

    @property
    def highest_grade(self) -> int:
        return MAX_GAIN if self.dcg == "log2" else len(_EXPONENTIAL)

    def grading(self, relevance_level: int) -> Grading:
        gains = self.gains if self.dcg == "log2" else _EXPONENTIAL
        return replace(super().grading(relevance_level), gains=gains)


class NormalisedDCG(_CumulativeGain, TrecMeasure):
    family = "nDCG"
    aliases = ("ndcg_cut",)
    definition = "grades discounted by log2(rank + 1), over those of the ideal ranking"
    in_plain_words = "How near the order of {top} is to the best possible order; 1 is perfect."
    in_trec_eval = "ndcg_cut_{k}"
    needs = "ideal"


class DCG(_CumulativeGain, WeightedSum):
    family = "DCG"
    definition = "gains discounted by log2(rank + 1), summed"
    highest = inf

    def weight(self, rank: int) -> float:
        return 1 / log2(rank + 1)


@frozen
class RankBiasedPrecision(WeightedSum):
    family = "RBP"
    parameters: ClassVar[dict[str, Reader]] = {
        "p": persistence,
        "rel": whole,
        "max_rel": whole,
        "judged_only": flag,
    }

    p: float = 0.8
    max_rel: int | None = None
    """The top of the scale. With it, a document is worth its grade over this."""

    def __post_init__(self) -> None:
        if self.rel and self.max_rel:
            raise ValueError("rel makes it binary and max_rel graded; give one of them")

    @property
    def definition(self) -> str:
        worth = "times grade / max_rel" if self.graded else "over relevant documents"
        return f"(1 - p) times the sum of p^(rank - 1) {worth}"

    @property
    def graded(self) -> bool:
        return self.max_rel is not None

    @property
    def highest_grade(self) -> int | None:
        return self.max_rel

    def weight(self, rank: int) -> float:
        return (1 - self.p) * self.p ** (rank - 1) / (self.max_rel or 1)

    def value(self, ranking: GradedRanking) -> float:
        # The constant stays outside the sum, so that recorded figures keep their last bit.
        return self.weight(1) * fsum(self.p ** (slot - 1) * gain for slot, gain in ranking.hits)


@frozen
class ExpectedReciprocalRank(Measure):
    family = "ERR"
    definition = "expected 1 / rank of stopping, with chance (2^grade - 1) / 2^max_rel at each rank"
    parameters: ClassVar[dict[str, Reader]] = {"max_rel": whole, "judged_only": flag}
    needs = "returned"
    graded = True

    max_rel: int = 4
    """gdeval's, which scored the TREC Web track."""

    @property
    def highest_grade(self) -> int:
        return self.max_rel

    def value(self, ranking: GradedRanking) -> float:
        expected, reading = 0.0, 1.0
        for slot, grade in ranking.hits:
            stops = 2.0 ** (grade - self.max_rel) - 2.0**-self.max_rel
            expected += reading * stops / slot
            reading *= 1 - stops
        return expected
