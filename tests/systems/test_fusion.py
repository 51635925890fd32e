import random
from collections import defaultdict
from fractions import Fraction
from itertools import permutations
from statistics import fmean, pstdev

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import TypeAdapter, ValidationError

from harness.core.errors import HarnessError
from harness.core.run import Run
from harness.systems import fusion_sums
from harness.systems.base import AnySystem, Task

scores = st.integers(-40, 40).map(lambda n: n / 4)
ranking = st.dictionaries(st.sampled_from([*"abcdeB", "é", "10", "9"]), scores, min_size=1).map(
    lambda hits: sorted(hits.items(), key=lambda hit: -hit[1])
)
inputs = st.lists(st.dictionaries(st.sampled_from("pqr"), ranking), min_size=1, max_size=4)
weight = st.sampled_from(["0.1", "0.2", "0.3", "1", "7"])


def system(method, size=2, **options):
    settings = {"type": method, "of": [{"type": "bm25"}] * size, **options}
    return TypeAdapter(AnySystem).validate_python(settings)


def fuse(method, rankings, depth=1000, **options):
    task = Task(None, depth, tuple(map(Run.of, rankings)))
    return system(method, len(rankings), **options).search(task).run


def placed(size, **ranks):
    names = {rank: doc for doc, rank in ranks.items()}
    return {"q": [(names.get(rank, f"-{rank}"), 0.0) for rank in range(1, size + 1)]}


def exact_rrf(rankings, weights, k, depth):
    sums = defaultdict(lambda: defaultdict(Fraction))
    for run, factor in zip(rankings, weights, strict=True):
        for query, hits in run.items():
            for rank, (doc, _) in enumerate(hits, 1):
                sums[query][doc] += Fraction(factor) / (k + rank)
    rows = []
    for query in sorted(sums):
        best = sorted(((total, doc) for doc, total in sums[query].items()), reverse=True)[:depth]
        rows += [(query, doc, float(total), rank) for rank, (total, doc) in enumerate(best, 1)]
    return rows


def normalised(values, norm):
    if min(values) == max(values):
        return [1.0 if norm == "min-max" else 0.0] * len(values)
    if norm == "min-max":
        return [(value - min(values)) / (max(values) - min(values)) for value in values]
    return [(value - fmean(values)) / pstdev(values) for value in values]


@given(inputs, st.sampled_from([0, 1, 60]), st.integers(1, 10), st.data())
def test_rrf_equals_exact_fractions_in_scores_and_order(rankings, k, depth, data):
    weights = [data.draw(weight) for _ in rankings]
    fused = fuse("rrf", rankings, depth, k=k, weights=weights)
    assert fused.table.rows() == exact_rrf(rankings, weights, k, depth)


def test_rrf_defaults_to_k_60_and_equal_weights_across_batches(monkeypatch):
    monkeypatch.setattr(fusion_sums, "BATCH_ROWS", 500)
    draw, ids = random.Random(0), list(map(str, range(150)))
    rankings = [
        {f"q{n}": [(doc, 0.0) for doc in draw.sample(ids, 100)] for n in draw.sample(range(20), 15)}
        for _ in range(3)
    ]
    assert fuse("rrf", rankings).table.rows() == exact_rrf(rankings, [1, 1, 1], 60, 1000)


@pytest.mark.parametrize("norm", ["min-max", "z-score"])
@pytest.mark.parametrize("method", ["combsum", "combmnz", "wsum"])
@settings(max_examples=30)
@given(rankings=inputs, data=st.data())
def test_score_fusion_equals_its_definition(method, norm, rankings, data):
    weights = [float(data.draw(weight)) if method == "wsum" else 1 for _ in rankings]
    terms = defaultdict(list)
    for run, factor in zip(rankings, weights, strict=True):
        for query, hits in run.items():
            for (doc, _), value in zip(hits, normalised([s for _, s in hits], norm), strict=True):
                terms[query, doc].append(factor * value)
    sums = {pair: sum(t) * (len(t) if method == "combmnz" else 1) for pair, t in terms.items()}
    fused = fuse(method, rankings, norm=norm, **({"weights": weights} if method == "wsum" else {}))
    assert {(q, doc): value for q, doc, value, _ in fused.table.rows()} == pytest.approx(sums)
    for (query,), rows in fused.table.group_by("query"):
        best_first = sorted(rows.select("score", "doc").rows(), reverse=True)
        assert fused.ranking(query) == [doc for _, doc in best_first]


@pytest.mark.parametrize("method", ["rrf", "combsum", "combmnz"])
def test_the_order_of_inputs_changes_no_bit(method):
    draw, ids = random.Random(1), list(map(str, range(60)))
    falling = [sorted((draw.random() for _ in range(50)), reverse=True) for _ in range(3)]
    rankings = [{"q": list(zip(draw.sample(ids, 50), s, strict=True))} for s in falling]
    assert len({tuple(fuse(method, order).table.rows()) for order in permutations(rankings)}) == 1


@pytest.mark.parametrize(("a", "b"), [((1, 2, 7), (7, 1, 2)), ((6, 39), (12, 28))])
def test_equal_rrf_sums_tie_where_adding_floats_would_part_them(a, b):
    assert sum(1 / (60 + rank) for rank in a) != sum(1 / (60 + rank) for rank in b)
    fused = fuse("rrf", [placed(40, a=x, b=y) for x, y in zip(a, b, strict=True)])
    (first, high), (second, low) = [row[1:3] for row in fused.table.rows() if row[1] in "ab"]
    assert (first, second, high) == ("b", "a", low)


@pytest.mark.parametrize("norm", ["min-max", "z-score"])
@pytest.mark.parametrize("scale", [1e308, 1e-300])
def test_scores_of_any_size_are_normalised(norm, scale):
    fused = fuse("combsum", [{"q": [("a", scale), ("b", 0.0), ("c", -scale)]}], norm=norm)
    assert fused.table["score"].to_list() == pytest.approx(normalised([1, 0, -1], norm))


def test_an_infinite_score_cannot_be_normalised():
    with pytest.raises(HarnessError, match="input 2 has the score inf for query 'q'"):
        fuse("combsum", [{"q": [("a", 1.0)]}, {"q": [("a", float("inf")), ("b", 1.0)]}])


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("rrf", {"norm": "min-max"}, "'norm' does not apply to rrf, only to combsum, combmnz and"),
        ("combsum", {"k": 60}, "'k' does not apply to combsum, only to rrf"),
        ("combmnz", {"weights": [1, 2]}, "'weights' does not apply to combmnz"),
        ("rrf", {"wieghts": [1, 2]}, "did you mean 'weights'"),
        ("rrf", {"weights": [1]}, "1 weight for 2 inputs"),
        ("wsum", {"weights": [1, 2, 3]}, "3 weights for 2 inputs"),
        ("wsum", {"weights": [0, 0]}, "at least one weight must be above 0"),
        ("wsum", {"weights": [1, -1]}, "greater than or equal to 0"),
        ("wsum", {}, "required"),
        ("rrf", {"of": []}, "at least 1 item"),
    ],
)
def test_a_wrong_option_is_refused(method, options, message):
    with pytest.raises(ValidationError, match=message):
        system(method, **options)


@pytest.mark.parametrize("method", ["rrf", "combsum", "combmnz"])
def test_a_fusion_needs_only_its_inputs_and_its_record_reads_back(method):
    fusion = system(method)
    assert len(fusion.inputs) == 2 and not (fusion.reads_queries or fusion.reads_corpus)
    assert TypeAdapter(AnySystem).validate_python(fusion.model_dump(mode="json")) == fusion
