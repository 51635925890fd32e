"""The bare verdict on every pair of rows, as `agree` needs many thousands of them.

They are those of `compare --all-pairs --unjudged zero`. Where queries and ties are a pair's only
doubts, its p is worked out on arrays, with all the others like it.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from harness.assess.clusters import clusters
from harness.assess.comparisons import Testable
from harness.assess.quantity import Quantity
from harness.assess.report import ComparisonOptions, Verdict
from harness.assess.result import Result
from harness.core.arrays import Floats
from harness.stats import paired
from harness.stats.claims import Claim, safe_p, safe_p_of_rows
from harness.stats.paired import differences

_CELLS_AT_ONCE = 1 << 18


class BareVerdict(NamedTuple):
    baseline: str
    system: str
    measure: str
    difference: float
    verdict: Verdict


def all_verdicts(pairs: Sequence[Testable], test: str, seed: int) -> Iterator[BareVerdict]:
    """For pairs on one dataset. Each measure's are a family."""
    options = ComparisonOptions(test=test, seed=seed, unjudged="zero")
    families = defaultdict(list)
    for pair in pairs:
        families[pair.measure].append(pair)
    for measure, family in families.items():
        found = np.full((2, len(family)), np.nan)
        if test == "t":
            found = _on_arrays(family, measure)
        rest = np.flatnonzero(np.isnan(found[1]))
        each = (Quantity(family[n].row, measure, family[n].baseline, options) for n in rest)
        claims = [Claim(quantity.estimate) for quantity in each]
        found[:, rest] = [claim.lead for claim in claims], safe_p(claims, test, seed)
        leads, p = found.tolist()
        for (baseline, row, _), lead, adjusted in zip(family, leads, paired.holm(p), strict=True):
            verdict: Verdict = "better" if lead > 0 else "worse"
            verdict = verdict if adjusted < paired.ALPHA else "inconclusive"
            yield BareVerdict(baseline.system, row.system, measure, lead, verdict)


def _on_arrays(family: Sequence[Testable], measure: str) -> Floats:
    """A row of the differences, and one of their p. That is NaN where a pair has other doubts."""
    rows = {id(row): row for pair in family for row in pair[:2]}
    queries = sorted(family[0].row.figures[measure].per_query or ())
    ends = np.array([_ends(row, measure, queries) for row in rows.values()]).swapaxes(0, 1)
    places = {row: place for place, row in enumerate(rows)}
    sides = np.array([(places[id(baseline)], places[id(row)]) for baseline, row, _ in family])
    found = []
    for some in np.array_split(sides, 1 + len(sides) * len(queries) // _CELLS_AT_ONCE):
        theirs, ours = ends[:, some[:, 0]], ends[:, some[:, 1]]
        values = differences(ours[1], theirs[1])
        # Two runs that tie in the same way would have their ties broken in the same way.
        alike = (values == 0) & (ours[::2] == theirs[::2]).all(axis=0)
        offsets = (ours[::2] - ours[1] - (theirs[::-2] - theirs[1])) * ~alike
        p = np.where(np.isnan(offsets).any(axis=(0, 2)), np.nan, safe_p_of_rows(values, offsets))
        found.append([values.mean(axis=1), p])
    return np.hstack(found)


def _ends(row: Result, measure: str, queries: Sequence[str]) -> Floats:
    """Each query's value with the ties at worst, as scored and at best. NaN with other doubts."""
    figure, scored = row.figures[measure], row.scored
    values, ties = figure.per_query or {}, figure.tie_range
    if (
        not scored
        or scored.key.check
        or figure.interval
        or scored.repeats
        or row.weights
        or row.queries.missing_from_run
        or clusters(scored, None)
        or (ties and not ties.per_query)
        or sorted(values) != queries
    ):
        return np.full((3, len(queries)), np.nan)
    moved = ties.per_query if ties else {}
    low, high = zip(*(moved.get(query) or (values[query],) * 2 for query in queries), strict=True)
    return np.array([low, [values[query] for query in queries], high], np.float64)
