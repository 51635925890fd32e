from collections import Counter

import numpy as np
import polars as pl
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from harness.stats import sampling
from harness.stats.sampling import MIN_BUDGET, allocate, draw

IDS = [f"d{n}" for n in range(200)]


def ranked(queries, docs=IDS[:50]):
    rows = [(query, doc, rank) for query in queries for rank, doc in enumerate(docs, 1)]
    return pl.DataFrame(rows, ["query", "doc", "rank"], orient="row")


def test_the_order_and_batching_of_documents_change_nothing_and_the_seed_does(monkeypatch):
    first = draw(ranked("ab"), ["a", "b"], IDS, 20, seed=1)
    monkeypatch.setattr(sampling, "_CELLS", 1)
    assert draw(ranked("ab"), ["b", "a"], reversed(IDS), 20, seed=1).equals(first)
    assert not draw(ranked("ab"), ["a", "b"], IDS, 20, seed=2).equals(first)


def test_strata_cover_the_corpus_exactly_even_for_unknown_documents_and_unanswered_queries():
    drawn = draw(ranked("a", ["gone", *IDS[:49]]), ["a", "b"], IDS, 20, seed=0)
    sizes = {(query, stratum): size for query, _, stratum, size in drawn.iter_rows()}
    assert sizes == {
        ("a", "ranks 1-10"): 9,
        ("a", "ranks 11-30"): 20,
        ("a", "ranks 31-100"): 20,
        ("a", "tail"): 151,
        ("b", "tail"): 200,
    }
    assert Counter(drawn["query"]) == {"a": 20, "b": 20}


def test_every_document_is_drawn_as_often_as_its_stated_chance():
    queries = [f"q{n}" for n in range(1000)]
    drawn = draw(ranked(queries), queries, IDS, 20, seed=0)
    for _, stratum in drawn.group_by("stratum"):
        times = Counter(stratum["doc"])
        assert len(times) == stratum["size"][0]
        assert chisquare(list(times.values())).pvalue > 0.001


def test_a_larger_budget_only_adds_pairs():
    small, large = (set(draw(ranked("a"), ["a"], IDS, n, seed=0)["doc"]) for n in (17, 60))
    assert small < large


@given(st.lists(st.integers(0, 60), min_size=6, max_size=6), st.integers(MIN_BUDGET, 100))
def test_the_budget_is_spent_and_no_stratum_is_left_out(sizes, budget):
    draws = allocate(np.array([sizes]), budget)[0]
    assert draws.sum() == min(budget, sum(sizes))
    assert all(min(size, 1) <= n <= size for n, size in zip(draws, sizes, strict=True))
