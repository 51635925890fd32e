"""Completed keys, scored on arrays, against the usual scorer on each key by itself."""

import random

import numpy as np
import polars as pl
import pytest

from harness.core.key import Key
from harness.core.run import Run
from harness.scoring.completed import Completions
from harness.scoring.imputed_grades import ImputedGrades
from harness.scoring.measures import parse_measure
from harness.scoring.result_pool import ResultPool
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scorer import score

DOCS = [f"d{n}" for n in range(30)]


def world(measure, seed):
    """Query 0 has nothing relevant, and each run lacks a query and has one that the key lacks."""
    rng = random.Random(seed)
    grades = {
        f"q{q}": {doc: rng.choice([-1, 0, 0, 1, 2, 3]) * bool(q) for doc in rng.sample(DOCS, 12)}
        for q in range(8)
    }
    key = Key.of(grades)

    def run():
        queries = rng.sample(sorted(grades), 7)
        return Run.of({q: [(d, 0.0) for d in rng.sample(DOCS, 15)] for q in [*queries, "other"]})

    return key, [ScoredRun(name, run(), key, (measure,)) for name in "abc"]


@pytest.mark.parametrize(
    "name",
    [
        *("P@5", "P(rel=2)@20", "R@10", "Success(rel=3)@2", "RR", "RR(rel=2)@3", "AP", "AP@7"),
        *("nDCG", "nDCG@5", "nDCG(dcg=exp-log2)@10", "nDCG(gains={1:5,3:0})@10", "Bpref"),
    ],
)
def test_each_draw_scores_as_its_completed_key_does(name):
    measure = parse_measure(name)
    key, runs = world(measure, seed=name)
    pool = ResultPool(runs, key, None)
    grades = ImputedGrades(pool, runs[:2], measure.depth or pool.deepest, measure.lowest_grade(1))
    completions = Completions(grades, measure)
    tops = (run.run.top(grades.depth).table.filter(pl.col("query") != "other") for run in runs[:2])
    unjudged = pl.concat(tops).join(pool.judged, ["query", "doc"], "anti")["query", "doc"]
    unjudged = unjudged.unique().sort("query", "doc")
    assert completions.unjudged["query", "doc"].equals(unjudged)
    assert len(np.unique(grades.draws, axis=0)) > 1
    for draw in (0, 5):
        given = pl.Series(grades.scale[grades.draws[draw]], dtype=pl.Int32)
        imputed = pool.pairs.ids[grades.unjudged.pair].with_columns(grade=given)
        whole = Key(pl.concat([pool.judged, imputed]))
        for run in runs[:2]:
            expected = score(run.run, whole, [measure]).by_measure[measure.name].per_query
            found = dict(zip(key.queries, completions.at_best[run][draw], strict=True))
            assert found == pytest.approx(expected, abs=1e-14)


def test_pairs_whose_hashes_collide_stay_apart(monkeypatch):
    key, runs = world(parse_measure("AP"), seed=0)
    hash_rows = pl.DataFrame.hash_rows
    monkeypatch.setattr(
        pl.DataFrame, "hash_rows", lambda rows, seed: hash_rows(rows, seed) % (7 << 40 * seed)
    )
    pool = ResultPool(runs, key, None)
    for run in runs:
        returned = run.run.table.filter(pl.col("query") != "other")["query", "doc"]
        assert pool.pairs.ids[pool.slots[run].pair].equals(returned)
    assert pool.pairs.ids.is_unique().all()
