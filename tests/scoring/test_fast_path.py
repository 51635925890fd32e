"""The scorer against plain pytrec_eval on whole dicts, and ours against their definitions."""

import random
from dataclasses import replace
from itertools import combinations
from math import log2, prod

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.core.key import Key
from harness.core.run import HITS, Run
from harness.scoring.array_measures import by_formula, formula_of
from harness.scoring.matching import judged_hits
from harness.scoring.measures import parse_measures
from harness.scoring.measures.names import FAMILIES
from harness.scoring.measures.subtopics import reads_subtopics
from harness.scoring.scorer import score
from tests.oracles import plain_pytrec_eval

TREC_NAMES = {
    "P": "P_{}",
    "R": "recall_{}",
    "Success": "success_{}",
    "RR": "recip_rank",
    "AP": "map",
    "GMAP": "map",
    "Rprec": "Rprec",
    "Bpref": "bpref",
    "infAP": "infAP",
    "SetP": "set_P",
    "SetR": "set_recall",
    "SetF": "set_F",
}

docs = st.sampled_from(["1", "01", "10", "2", "a", "B", "é", "d#2", "NA", "x", "y", "z"])
queries = st.sampled_from("pqrs")
scores = st.sampled_from([-1.0, -0.0, 0.0, 1.0, 1.0 + 1e-9, 1.5, 2.0, 3.0, 1e30])
runs = st.dictionaries(queries, st.dictionaries(docs, scores, min_size=1), min_size=1)
keys = st.dictionaries(queries, st.dictionaries(docs, st.integers(-2, 3), min_size=1), min_size=1)


def every_measure(cutoff, level):
    cutoffs = {"never": [None], "required": [cutoff], "optional": [None, cutoff]}
    plain_keys = (f for f in FAMILIES.values() if not (f.reads_passages or reads_subtopics([f()])))
    for family in plain_keys:
        for k in cutoffs[family.takes_cutoff]:
            plain = family(k, rel=level if "rel" in family.parameters else None)
            yield plain
            if "judged_only" in family.parameters:
                yield replace(plain, judged_only=True)
    yield from parse_measures(["IPrec@0.25", "IPrec@0.5"])


def run_of(scored):
    rows = [(query, *hit) for query, hits in scored.items() for hit in hits.items()]
    return Run.by_score(pl.DataFrame(rows, schema=HITS, orient="row"))


def expected(measure, grades, scored, level, scope=None):
    k, level = measure.cutoff, measure.rel or level
    # Only to cut: pytrec_eval still gets the raw scores, and orders them for itself.
    if measure.judged_only:
        scored = {
            q: {d: value for d, value in docs.items() if grades.get(q, {}).get(d, -1) >= 0}
            for q, docs in scored.items()
        }
    order = run_of(scored)
    kept = {q: [d for d in order.ranking(q)[:k] if scope is None or d in scope] for q in scored}
    cut = {query: {doc: scored[query][doc] for doc in kept[query]} for query in scored}

    def plain(name):
        return plain_pytrec_eval(grades, cut, name, level)

    def marks(query, lowest):
        return [grades[query].get(doc, -1) >= lowest for doc in kept.get(query, [])]

    def gains(query):
        return [max(grades[query].get(doc, 0), 0) for doc in kept.get(query, [])]

    def err(query):
        stops = [(2**gain - 1) / 16 for gain in gains(query)]
        return sum(p / (n + 1) * prod(1 - s for s in stops[:n]) for n, p in enumerate(stops))

    match measure.family:
        case "IPrec":
            return plain(f"iprec_at_recall_{measure.recall:.2f}")
        case "DCG":
            return {q: sum(g / log2(n + 2) for n, g in enumerate(gains(q))) for q in grades}
        case "ERR":
            return {q: err(q) for q in grades}
        case "NumQ":
            return dict.fromkeys(grades, 1)
        case "NumRel":
            return {q: sum(g >= level for g in grades[q].values()) for q in grades}
        case "NumRet" if not measure.rel:
            return {q: len(gains(q)) for q in grades}
        case "NumRet" | "NumRelRet":
            return {q: sum(marks(q, level)) for q in grades}
        case "nDCG":
            return plain(f"ndcg_cut_{k}" if k else "ndcg")
        case "F1":
            p, r = plain(f"P_{k}"), plain(f"recall_{k}")
            return {q: 2 * p[q] * r[q] / (p[q] + r[q]) if p[q] else 0.0 for q in grades}
        case "RBP":
            return {q: sum(0.2 * 0.8**n * m for n, m in enumerate(marks(q, level))) for q in grades}
        case "Judged":
            return {q: sum(marks(q, 0)) / max(1, len(marks(q, 0))) for q in grades}
        case "MicroR":
            relevant = sum(g >= level for judged in grades.values() for g in judged.values())
            return sum(sum(marks(q, level)) for q in grades) / max(1, relevant)
    return plain(TREC_NAMES[measure.family].format(k))


def check(measures, grades, scored, level, scope=None):
    found = score(run_of(scored), Key.of(grades), measures, level, scope).by_measure
    for measure in measures:
        ours, theirs = found[measure.name], expected(measure, grades, scored, level, scope)
        if measure.family == "MicroR":
            assert (ours.value, ours.per_query) == (theirs, None)
        elif measure.trec_name:
            assert ours.per_query == theirs, measure.name
        else:
            assert ours.per_query == pytest.approx(theirs, abs=1e-12), measure.name


@settings(max_examples=60)
@given(keys, runs, st.integers(1, 14), st.integers(1, 3), st.data())
def test_every_measure_equals_the_plain_way_query_by_query(grades, scored, k, level, data):
    scored.setdefault(min(grades), {"a": 1.0})
    measures = list(every_measure(k, data.draw(st.none() | st.integers(1, 3))))
    check(measures, grades, scored, level, data.draw(st.none() | st.frozensets(docs)))


@settings(max_examples=150)
@given(keys, runs, st.data())
def test_a_measure_does_not_depend_on_the_others_asked_for(grades, scored, data):
    scored.setdefault(min(grades), {"a": 1.0})
    offered = [m for k in (1, 3, 20) for level in (None, 2) for m in every_measure(k, level)]
    measures = data.draw(st.lists(st.sampled_from(offered), min_size=1, max_size=3, unique=True))
    check(measures, grades, scored, 1, data.draw(st.none() | st.frozensets(docs)))


def test_measures_that_share_a_call_to_pytrec_eval_keep_their_own_cutoffs_and_grades():
    grades = {"q": {"b": 1, "d": 2, "e": 0, "f": 1, "missed": 3}}
    scored = {"q": {doc: -float(rank) for rank, doc in enumerate("abcdefg")}}
    names = "P@1 P@4 R@3 Success@1 RR@1 RR AP@4 AP nDCG@3 nDCG SetP P(rel=2)@3 R(rel=2)@5"
    for pair in combinations(parse_measures(names.split()), 2):
        check(pair, grades, scored, 1)


def test_deep_rankings_that_take_several_calls_are_exact_too():
    draw = random.Random(0)
    ids = [f"d{n}" for n in range(1500)]
    grades = {
        f"q{n}": {doc: draw.choice([-1, 0, 0, 1, 2]) for doc in draw.sample(ids, 200)}
        for n in range(60)
    }
    scored = {
        q: {doc: float(draw.randrange(400)) for doc in draw.sample(ids, 1100)} for q in grades
    }
    measures = parse_measures(["AP", "nDCG", "infAP", "R@1000"])
    check(measures, grades, scored, 1)


def check_formulas(run, key, measures, level=1):
    expected = score(run, key, measures, level).by_measure
    assert by_formula(measures, key, judged_hits(run, key), level) == expected


@settings(max_examples=60)
@given(keys, runs, st.integers(1, 14), st.integers(1, 3), st.data())
def test_the_formulas_equal_pytrec_eval(grades, scored, k, level, data):
    scored.setdefault(min(grades), {"a": 1.0})
    offered = st.sampled_from([m for m in every_measure(k, None) if formula_of(m)])
    measures = data.draw(st.lists(offered, min_size=1, max_size=3, unique=True))
    check_formulas(run_of(scored), Key.of(grades), measures, level)


def test_the_formulas_equal_pytrec_eval_to_the_last_bit_on_deep_rankings():
    draw, ids = random.Random(1), [f"d{n}" for n in range(1500)]
    key = Key.of(
        {f"q{n}": {doc: draw.randint(-1, 3) for doc in draw.sample(ids, 4 * n)} for n in range(60)}
    )
    run = Run.of({q: [(doc, 0.0) for doc in draw.sample(ids, 1100)] for q in key.queries})
    names = "AP AP@50 AP(rel=2) nDCG nDCG@10 nDCG(dcg=exp-log2)@100 RR RR@5 P@7 R(rel=3)@1000"
    check_formulas(run, key, parse_measures(names.split()))


def test_a_measure_declares_truly_whether_it_sees_order():
    key = Key.of({"q": {"a": 1, "b": 0, "c": 0, "d": 1}})
    forward, backward = (Run.of({"q": [(doc, 0.0) for doc in ids]}) for ids in ("abc", "cba"))
    for measure in every_measure(3, None):
        moved = score(forward, key, [measure]) != score(backward, key, [measure])
        assert moved == measure.sees_order, measure.name
