"""What every measure is, and how the values in its name are read."""

import re
from collections.abc import Callable, Mapping
from dataclasses import field
from functools import cached_property
from math import fsum, isfinite
from typing import Any, ClassVar, Literal

from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.scoring.graded_rankings import GradedRanking, Grading
from harness.scoring.judged_run import JudgedRun, Needs
from harness.scoring.scores import Score

Weights = Mapping[str, float] | None
Reader = Callable[[str], Any]
"""Reads a value in a measure's name. Its `ValueError` says what the value must be."""

MAX_CUTOFF = 10**9


def whole(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,10}", text) and 1 <= int(text) <= MAX_CUTOFF):
        raise ValueError(f"a whole number from 1 to {MAX_CUTOFF:,}")
    return int(text)


def flag(text: str) -> bool:
    if text not in ("true", "false"):
        raise ValueError("True or False")
    return text == "true"


def persistence(text: str) -> float:
    if not (re.fullmatch(r"[0-9]*\.?[0-9]+(e-[0-9]+)?", text) and 0 < float(text) < 1):
        raise ValueError("a number between 0 and 1, as in RBP(p=0.95)")
    return float(text)


def recall_level(text: str) -> float:
    # trec_eval names its results by two decimals, so finer levels could not be told apart.
    if not re.fullmatch(r"0|0?\.[0-9]{1,2}|1(\.00?)?", text):
        raise ValueError("from 0 to 1, with two decimals at most, as in IPrec@0.5")
    return float(text)


@frozen
class Measure:
    """A subclass sets `family` and `definition`, says what it `needs`, and has a `value`.

    One that reads more than grades overrides `per_query` instead. Its fields are its parameters.
    """

    family: ClassVar[str]
    """The measure's name without parameters or a cutoff."""
    aliases: ClassVar[tuple[str, ...]] = ()
    in_plain_words: ClassVar[str] = ""
    """The measure explained to a lay reader, with `{top}` for the results that it reads."""
    parameters: ClassVar[Mapping[str, Reader]] = {"rel": whole, "judged_only": flag}
    """The fields that a name may state, in the order that it states them."""
    takes_cutoff: ClassVar[Literal["optional", "required", "never"]] = "optional"
    needs: ClassVar[Needs] = "relevant"
    """What the key must give: the returned documents' grades, an ideal ranking, or all relevant."""
    sees_order: ClassVar[bool] = True
    """Whether the order within its cutoff can change it."""
    stops_at_first: ClassVar[bool] = False
    """Whether nothing below the first relevant document can change it."""
    counts_returned: ClassVar[bool] = False
    """Whether it reads the length of the ranking."""
    reads_passages: ClassVar[bool] = False
    """Whether it counts characters, so that what is known of documents says nothing about it."""
    rates_quality: ClassVar[bool] = True
    """Whether a higher figure means a better run."""
    highest: ClassVar[float] = 1.0
    """The measure's best possible figure."""
    is_mean: ClassVar[bool] = True
    """Whether its figure is the arithmetic mean of its queries, as a paired test assumes."""

    cutoff: int | None = None
    rel: int | None = field(default=None, kw_only=True)
    """The lowest relevant grade, where the name states one."""
    judged_only: bool = field(default=False, kw_only=True)
    """Whether unjudged documents are taken out of the ranking before it is cut."""

    @cached_property
    def name(self) -> str:
        # rel=1 is kept: it overrides a collection whose own level is 2.
        stated = ",".join(
            f"{name}={getattr(self, name)!r}"
            for name in self.parameters
            if getattr(self, name) != self.__dataclass_fields__[name].default
        )
        return self.family + (f"({stated})" if stated else "") + self.suffix

    @property
    def suffix(self) -> str:
        return f"@{self.cutoff}" if self.cutoff else ""

    @classmethod
    def read_suffix(cls, text: str | None) -> dict[str, Any]:
        """The fields that the text after `@` stands for."""
        if text is None and cls.takes_cutoff == "required":
            raise ValueError(f"it needs a cutoff, as in {cls.family}@10")
        if text is not None and cls.takes_cutoff == "never":
            raise ValueError(f"{cls.family} takes no cutoff; P@k, R@k and F1@k do")
        return {} if text is None else {"cutoff": read(whole, text, "the cutoff")}

    @property
    def definition(self) -> str:
        """Records keep this text: change it when, and only when, the figures change."""
        return f"as computed by {type(self).__module__}"

    @property
    def graded(self) -> bool:
        """Whether it reads each grade, and not only whether the grade is relevant."""
        return False

    @property
    def sees_nonrelevant(self) -> bool:
        """Whether it tells a document judged not relevant from one that the key lacks."""
        return self.judged_only

    @property
    def depth(self) -> int | None:
        """The last rank of a run that can change it, if there is one."""
        return None if self.judged_only else self.cutoff

    @property
    def highest_grade(self) -> int | None:
        """A key with a higher grade is refused."""
        return None

    @property
    def trec_name(self) -> str | None:
        """What pytrec_eval computes for it."""
        return None

    def lowest_grade(self, relevance_level: int) -> int:
        """The lowest grade that adds to it, on a collection with this relevance level."""
        return 1 if self.graded else self.rel or relevance_level

    def grading(self, relevance_level: int) -> Grading:
        return Grading(self.lowest_grade(relevance_level), self.graded, self.sees_nonrelevant)

    def value(self, ranking: GradedRanking) -> float:
        """One query's value. The ranking is already cut, and may be empty."""
        raise NotImplementedError(f"{type(self).__name__} has no value")

    def per_query(self, judged: JudgedRun) -> Mapping[str, float]:
        """A value for every query of the key."""
        return judged.graded(self).each(self.value)

    def mean(self, values: Mapping[str, float], weights: Weights = None) -> float:
        """The figure for these queries."""
        size = len(values) if weights is None else fsum(weights[query] for query in values)
        return total(values, weights) / (size or 1)

    def score(self, judged: JudgedRun, weights: Weights = None) -> Score:
        values = self.per_query(judged)
        if not isfinite(figure := self.mean(values, weights)):
            raise HarnessError(f"{self.name} came out as {figure}, which is a fault of the measure")
        return Score(figure, values)


class TrecMeasure(Measure):
    """A measure that pytrec_eval computes."""

    in_trec_eval: ClassVar[str]
    """The measure's name in trec_eval, with `{k}` for a cutoff."""

    @property
    def trec_name(self) -> str:
        return self.in_trec_eval.format(k=self.cutoff or MAX_CUTOFF)

    def per_query(self, judged: JudgedRun) -> Mapping[str, float]:
        return judged.graded(self).by_trec_eval(self.trec_name)


class WeightedSum(Measure):
    """A measure that, unless `judged_only`, sums each rank's weight times its grade's gain."""

    needs = "returned"

    def weight(self, rank: int) -> float:
        """The weight of a rank from 1 to the cutoff."""
        raise NotImplementedError

    def value(self, ranking: GradedRanking) -> float:
        return fsum(self.weight(slot) * gain for slot, gain in ranking.hits)


class OfTotals(Measure):
    """A measure that follows from counts over all queries, which a sampled key can estimate."""

    def of_totals(self, found: Any, missed: Any, queries: int) -> Any:
        """The figure, from counts (or arrays of them) of the relevant in and below the top k."""
        raise NotImplementedError


def total(values: Mapping[str, float], weights: Weights) -> float:
    """fsum is exact, so the result does not depend on the order of the queries."""
    if weights is None:
        return fsum(values.values())
    return fsum(value * weights[query] for query, value in values.items())


def read(reader: Reader, text: str, what: str) -> Any:
    try:
        return reader(text)
    except ValueError as error:
        raise ValueError(f"{what} must be {error}") from None
