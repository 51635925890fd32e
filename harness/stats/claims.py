"""The one decision: whether an estimate lies above a threshold, below it, or cannot be told."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Literal

import numpy as np

from harness.core.arrays import Floats
from harness.core.frozen import frozen
from harness.stats import paired
from harness.stats.estimate import Estimate, Source, critical
from harness.stats.paired import ALPHA, POWER

# A mean of exactly 0.7 can come out as 0.6999999999999998.
ROUNDING = 1e-9
KEPT = np.linspace(0.999, 0, 1000)


@frozen(eq=False)
class Claim:
    """That an estimate is above a threshold. With the queries as given, reaching it is enough."""

    estimate: Estimate
    threshold: float = 0
    family: Hashable = None
    """The claims of one family share one 5% chance of a false conclusion, by Holm's method."""
    exact_if_few: bool = False
    """Whether the exact test must agree where few queries differ, as the t-test errs on slices."""

    @property
    def lead(self) -> float:
        return self.estimate.value - self.threshold + (0 if self.estimate.samples else ROUNDING)

    def at(self, side: int) -> "Claim":
        end = self.estimate.at(side)
        return self if end is self.estimate else replace(self, estimate=end)

    @property
    def terms(self) -> Floats:
        """Each query's part in the lead, for a sign-flip test."""
        samples = self.estimate.samples
        level = self.threshold / len(samples)
        return np.concatenate([paired.differences(s.values, level) * s.shares for s in samples])


@frozen(eq=False)
class Conclusion:
    claim: Claim
    outcome: Literal["holds", "fails", "undecided"]
    p: float
    """With the ranges as they were scored."""
    p_adjusted: float
    """For its family, and at the end of the ranges that favours the outcome least."""
    alpha: float
    """Holm's strictest level, which is the one that a lone real difference has to pass."""
    doubt: Source | None = None
    """For an undecided claim: the largest doubt among those that keep it so."""

    @cached_property
    def chances(self) -> Floats:
        """The chance that more grades decide the claim, at each share of their variance in `KEPT`.

        The value moves as grades come in, so today's lead alone would promise too much.
        """
        from scipy.special import ndtr

        estimate = self.claim.estimate
        grades = [doubt for doubt in estimate.doubts if doubt.source == "grades"]
        rest = replace(estimate, doubts=tuple(d for d in estimate.doubts if d not in grades))
        variance = sum(doubt.variance for doubt in grades) or ROUNDING**2
        errors = np.sqrt(np.maximum(estimate.standard_error**2 - variance * (1 - KEPT), 0))
        margins, chances = critical(estimate.freedom, self.alpha) * errors, np.zeros(len(KEPT))
        for side in (-1, 1):
            lead = side * (rest.at(-side).value - self.claim.threshold)
            ranges = sum(d.below if side > 0 else d.above for d in grades) * np.sqrt(KEPT)
            chances += ndtr((lead - ranges - margins) / np.sqrt(variance * (1 - KEPT)))
        return chances

    def variance_to_keep(self) -> float | None:
        """The share of the grades' variance at which four draws in five would decide the claim.

        None if all the grades together would more likely than not leave it undecided.
        """
        if (best := self.chances[-1]) < 0.5:
            return None
        return float(KEPT[np.argmax(self.chances >= min(POWER, 0.9 * best))])


def conclude(claims: Sequence[Claim], test: str = "t", seed: int = 0) -> list[Conclusion]:
    """A claim is decided only if it is so as scored and at the worse end of its ranges too."""
    sizes = Counter(claim.family for claim in claims)
    plain, safe = _plain_and_safe_p(claims, test, seed)
    adjusted, at_best = _adjusted(claims, safe), _adjusted(claims, [*map(_best_p, claims)])
    found = []
    for i, claim in enumerate(claims):
        outcome: Literal["holds", "fails"] = "holds" if claim.lead > 0 else "fails"
        done = Conclusion(claim, outcome, plain[i], adjusted[i], ALPHA / sizes[claim.family])
        if adjusted[i] >= ALPHA:
            done = replace(done, outcome="undecided", doubt=_largest(done, at_best[i] < ALPHA))
        found.append(done)
    return found


def equivalence(
    claims: Sequence[Claim], margin: float, test: str = "t", seed: int = 0
) -> list[float]:
    """The adjusted p that each estimate is within `margin` of its threshold.

    By two one-sided tests: the estimate is above the lower bound, and below the upper one. Unlike
    a difference, a likeness is not safe just because two runs' unjudged results cancel out.
    """
    sides = [
        replace(
            c,
            estimate=Estimate.total([(sign, c.estimate.with_whole_ranges())]),
            threshold=sign * c.threshold - margin,
        )
        for c in claims
        for sign in (1, -1)
    ]
    plain, safe = _plain_and_safe_p(sides, test, seed)
    p = [safe[i] / 2 if side.lead > 0 else 1 - plain[i] / 2 for i, side in enumerate(sides)]
    adjusted = _adjusted(claims, [*map(max, p[::2], p[1::2])])
    return [adjusted[i] for i in range(len(claims))]


def safe_p(claims: Sequence[Claim], test: str = "t", seed: int = 0) -> list[float]:
    """The p that `conclude` adjusts: two-sided, and allowing for the worse end of the ranges."""
    return _plain_and_safe_p(claims, test, seed)[1]


def safe_p_of_rows(values: Floats, offsets: Floats) -> Floats:
    """`safe_p` by the t-test, for many claims at once that a plain `Sample`'s mean is above zero.

    Each has a row of `values`, and one in each of the two `offsets`. NaN where t has no value.
    """
    lead = values.mean(axis=1)
    worst = paired.differences(values, -np.where(lead[:, None] > 0, offsets[0], offsets[1]))
    p = np.maximum(paired.t_test_of_rows(values), paired.t_test_of_rows(worst))
    return np.where(lead * worst.mean(axis=1) > 0, p, 1.0)


def _plain_and_safe_p(
    claims: Sequence[Claim], test: str, seed: int
) -> tuple[list[float], list[float]]:
    """Each claim's two-sided p as it was scored, and allowing for the worse end of its ranges."""
    finest = ALPHA / max(Counter(claim.family for claim in claims).values(), default=1)
    scored = [claim.at(0) for claim in claims]
    worst = [claim.at(-1 if claim.lead > 0 else 1) for claim in claims]
    tested = list(dict.fromkeys([*scored, *worst]))
    p = dict(zip(tested, _p_values(tested, test, seed, finest), strict=True))
    return [p[own] for own in scored], [
        max(p[own], p[end], _exact_p(own), _exact_p(end)) if own.lead * end.lead > 0 else 1.0
        for own, end in zip(scored, worst, strict=True)
    ]


def _p_values(claims: Sequence[Claim], test: str, seed: int, finest: float) -> list[float]:
    p = {claim: _t_test(claim) for claim in claims}
    flipped = [claim for claim in claims if test != "t" and claim.estimate.samples]
    by_signs = paired.randomisation_test([claim.terms for claim in flipped], seed, finest)
    # Flipping signs sees only those errors of grading that happened to be drawn.
    for claim, found in zip(flipped, by_signs.tolist(), strict=True):
        p[claim] = max(found, p[claim]) if claim.estimate.doubts else found
    return list(p.values())


def _t_test(claim: Claim) -> float:
    estimate = claim.estimate
    if estimate.standard_error or estimate.freedom < 1:
        return estimate.p(claim.threshold)
    if not estimate.samples:
        return 0.0
    # With no variance t is infinite, and two queries would prove anything. Count signs instead.
    if len(estimate.samples) > 1:
        return float(paired.randomisation_test([claim.terms])[0])
    return min(2.0 ** (1 - int(np.count_nonzero(claim.terms))), 1)


def _exact_p(claim: Claim) -> float:
    is_few = claim.exact_if_few and np.count_nonzero(claim.terms) <= paired.EXACT_UP_TO
    return float(paired.randomisation_test([claim.terms])[0]) if is_few else 0.0


def _best_p(claim: Claim) -> float:
    """The least p that the claim could have if only its queries were in doubt."""
    if not claim.estimate.doubts:
        return 1.0
    ends = (claim.at(side) for side in (-1, 0, 1))
    alone = (
        replace(end, estimate=replace(end.estimate, doubts=())) if end.estimate.doubts else end
        for end in ends
    )
    return min(max(_t_test(end), _exact_p(end)) for end in alone)


def _adjusted(claims: Sequence[Claim], p: Sequence[float]) -> dict[int, float]:
    families = defaultdict(list)
    for i, claim in enumerate(claims):
        families[claim.family].append(i)
    return {
        i: adjusted
        for members in families.values()
        for i, adjusted in zip(members, paired.holm([p[i] for i in members]), strict=True)
    }


def _largest(conclusion: Conclusion, queries_suffice: bool) -> Source:
    estimate = conclusion.claim.estimate
    others = [doubt for doubt in estimate.doubts if doubt.width]
    if others and queries_suffice:
        return max(others, key=lambda doubt: doubt.width).source
    if any(doubt.source == "grades" for doubt in others) and conclusion.variance_to_keep():
        return "grades"
    every = [*estimate.variances, *others]
    return max(every, key=lambda doubt: doubt.width).source if every else "queries"
