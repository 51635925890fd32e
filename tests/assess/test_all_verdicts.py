"""`agree`'s verdicts and its correlation, against the one way to a verdict and a count by hand."""

import random

import pytest

from harness.assess.all_verdicts import all_verdicts
from harness.assess.comparisons import every_pair
from harness.assess.comparisons import testable as pairs_to_test
from harness.assess.key_agreement import kendall_tau
from tests.reports import QUERIES, assessed, compared, complete_key, rankings


def tying(skill, digits):
    """Scores so coarse that many tie, in trec_eval's order."""
    coarse = {
        q: [(round(s, digits), doc) for doc, s in hits] for q, hits in rankings(skill).items()
    }
    return {q: [(doc, s) for s, doc in sorted(hits, reverse=True)] for q, hits in coarse.items()}


@pytest.mark.parametrize("test", ["t", "randomisation"])
def test_the_bare_verdicts_are_those_of_all_pairs(test):
    runs = [rankings(0.1), rankings(0.1), rankings(0.5), rankings(0.3, QUERIES[4:]), rankings(9)]
    runs += [tying(0.2, 1), tying(0.2, 1), tying(0.3, 0), tying(0.6, 0), tying(0.35, 1)]
    key = complete_key()
    rows = [assessed(f"run{n}", ranked, key) for n, ranked in enumerate(runs)]
    report = compared(*rows, all_pairs=True, unjudged="zero", test=test)
    expected = {(c.baseline, c.system, c.measure): c for c in report.comparisons}
    found = {v[:3]: v for v in all_verdicts(pairs_to_test(report, every_pair(report))[0], test, 0)}
    assert {k: v.verdict for k, v in found.items()} == {k: c.verdict for k, c in expected.items()}
    assert all(found[k].difference == pytest.approx(c.difference) for k, c in expected.items())
    assert {"ties", "missing", "queries"} <= {c.conclusion.doubt for c in expected.values()}


def test_kendalls_tau_is_tau_b():
    # Three pairs agree, one disagrees, and each order has one tie.
    assert kendall_tau([(1, 1), (2, 3), (2, 2), (3, 2)]) == pytest.approx((3 - 1) / 5)
    figures = [(x, x) for x in random.Random(0).sample(range(100), 20)]
    assert (kendall_tau(figures), kendall_tau([(a, -b) for a, b in figures])) == (1, -1)
    assert {kendall_tau(few) for few in ([], [(1, 2)], [(1, 2), (1, 3)])} == {None}
