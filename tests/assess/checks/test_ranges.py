"""The two checks that give a range: unjudged-results and tie-order."""

from itertools import permutations, product

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.assess.checks.ties import tie_ranges
from harness.core.key import Key, Lineage
from harness.core.run import Run
from harness.scoring.scorer import score
from tests.assess.checks.scored_runs import (
    codes,
    finding,
    judged_top,
    pool_of,
    ranked,
    result,
    statuses,
    subject,
)

PUBLISHED = Lineage("independent")
HALF_JUDGED = Key.of({"q0": {"q0-1": 1, "q0-2": 0, "elsewhere": 1}}, PUBLISHED)


def by_score(rankings):
    return Run.by_score(Run.of(rankings).table)


def test_unjudged_results_give_the_range_of_each_measure_that_they_could_change():
    row = result(ranked(1), HALF_JUDGED, "P@2", "P@4", "RR@4", "R@4", "Judged@4")
    assert finding(row, "unjudged-results").message == (
        "50% of the top 4 is unjudged, so P@4 could be 0.2500 to 0.7500."
    )
    assert [name for name, status in statuses(row).items() if status != "reported"] == ["P@4"]


def test_slots_out_of_scope_need_no_judgment():
    assert codes(result(ranked(1), HALF_JUDGED, "P@4", scope={"q0-1", "q0-2"})) == []


@pytest.mark.parametrize("other", [{}, {"q0-2": -1}])
def test_a_key_that_lists_only_relevant_documents_stays_quiet(other):
    assert codes(result(ranked(1), Key.of({"q0": {"q0-1": 1} | other}, PUBLISHED))) == []


def test_no_range_is_given_for_a_withheld_measure():
    tied = Run.by_score(ranked().table.with_columns(score=pl.col("score").clip(upper_bound=-4.0)))
    row = result(tied, judged_top(lineage=pool_of("mine")), "P@2", "R@2", "AP")
    message = finding(row, "tie-order").message
    assert "P@2 could be" in message
    assert "R@2" not in message
    assert "AP" not in message


def test_ties_qualify_the_measures_that_their_order_changes():
    run = by_score({"q": [("a", 1.0), ("b", 1.0), ("c", 0.5)]})
    key = Key.of({"q": {"a": 1}})
    row = result(run, key, "RR", "P@2", "MicroR@1")
    assert statuses(row) == {"RR": "qualified", "P@2": "reported", "MicroR@1": "qualified"}
    assert "RR could be 0.5000 to 1.0000" in finding(row, "tie-order").message


def test_scores_tie_as_float32_and_only_within_a_query():
    key = Key.of({"q": {"a": 1}, "r": {"a": 1}})
    close = by_score({"q": [("a", 1 + 1e-9), ("b", 1.0)], "r": [("a", 1.0)]})
    apart = by_score({"q": [("b", 2.0), ("a", 1.0)], "r": [("a", 1.0), ("b", 0.0)]})
    assert codes(result(close, key, "RR")) == ["tie-order"]
    assert codes(result(apart, key, "RR")) == []


def test_a_lone_hit_in_a_long_ranking_is_ranged_within_its_tie():
    tie = [(doc, 1 + n * 1e-9) for n, doc in enumerate("abcd")]
    run = by_score({"q": [("top", 2.0), *tie, *((f"d{n}", -n) for n in range(999))]})
    row = result(run, Key.of({"q": {"b": 1}}, PUBLISHED), "RR")
    assert "RR could be 0.2000 to 0.5000" in finding(row, "tie-order").message


def test_ties_are_ranged_within_a_scope():
    run = by_score({"q": [("x", 2.0), ("a", 1.0), ("b", 1.0)]})
    row = result(run, Key.of({"q": {"a": 1}}), "RR", scope={"a", "b"})
    assert "RR could be 0.5000 to 1.0000" in finding(row, "tie-order").message


hits = st.lists(
    st.tuples(st.integers(0, 2), st.sampled_from([None, 0, 1, 2])), min_size=1, max_size=4
)


@settings(max_examples=25)
@given(hits)
def test_the_range_is_that_of_every_order_of_the_ties(hits):
    docs = [(f"d{n}", float(points)) for n, (points, _) in enumerate(hits)]
    grades = {f"d{n}": grade for n, (_, grade) in enumerate(hits) if grade is not None}
    steady = {"r": [("x", 1.0)]}
    key = Key.of({"q": grades | {"missed": 1}, "r": {"x": 1}}, PUBLISHED)
    measures = ("nDCG@3", "AP", "P@2", "Bpref")
    scored = subject(by_score({"q": docs} | steady), key, *measures)
    ties = [permutations([doc for doc in docs if doc[1] == points]) for points in (2, 1, 0)]
    orders = [Run.of({"q": sum(order, ())} | steady) for order in product(*ties)]
    values = [score(order, key, scored.measures).by_measure for order in orders]
    row = result(scored.run, key, *measures)
    for measure, figure in row.figures.items():
        ends = [end(v[measure].value for v in values) for end in (min, max)]
        span = tie_ranges(scored).get(measure)
        assert ([span.low, span.high] if span else [figure.value] * 2) == pytest.approx(ends)
