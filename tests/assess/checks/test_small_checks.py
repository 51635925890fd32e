from dataclasses import replace

import polars as pl
import pytest

from harness.core.key import Key, Lineage
from harness.core.run import Run
from harness.data.datasets.spec import DatasetSpec
from tests.assess.checks.scored_runs import (
    codes,
    finding,
    judged_top,
    pool_of,
    ranked,
    result,
    statuses,
)


def always_first(queries, lineage=None):
    return Key.of({f"q{q}": {f"q{q}-1": 1} for q in range(queries)}, lineage)


@pytest.fixture(scope="module")
def films():
    return DatasetSpec.model_validate("films").open()


def test_thirty_queries_without_a_miss_qualify_recall_on_a_key_of_unknown_origin():
    row = result(ranked(30), always_first(30), "R@5", "AP", "P@5")
    assert codes(row) == ["recall-at-ceiling"]
    assert statuses(row) == {"R@5": "qualified", "AP": "qualified", "P@5": "reported"}
    assert row.figures["R@5"].value == 1


def test_a_perfect_score_on_a_small_set_or_a_declared_key_is_simply_reported():
    assert codes(result(ranked(29), always_first(29))) == []
    assert codes(result(ranked(), always_first(40, Lineage("independent", declared=True)))) == []


def test_one_miss_lifts_the_suspicion():
    key = Key(pl.concat([always_first(40).table, Key.of({"q0": {"q0-60": 1}}).table]))
    assert codes(result(ranked(), key)) == []


def test_dropped_queries_are_counted_and_put_back_into_precision():
    key = always_first(3, pool_of("mine", dropped_queries=("q3",)))
    row = result(ranked(4), key, "P@1", "R@1")
    dropped = finding(row, "dropped-queries")
    assert "1 of 4 queries" in dropped.message
    assert dropped.message.endswith("P@1 is 0.7500.")
    assert (row.figures["P@1"].status, row.figures["P@1"].value) == ("qualified", 1)


@pytest.mark.parametrize("lineage", [None, pool_of("mine", declared=True)])
def test_a_circular_key_file_has_dropped_the_runs_other_queries(lineage):
    row = result(ranked(50), judged_top(queries=40, lineage=lineage))
    assert "10 of 50 queries" in finding(row, "dropped-queries").message


def test_no_zero_is_assumed_for_a_system_whose_results_were_never_judged():
    key = judged_top(lineage=pool_of("mine", dropped_queries=("q40",)))
    row = result(ranked(order=range(3, 50)), key, system="other")
    assert codes(row) == ["circular-key", "dropped-queries"]
    assert "P@5" not in finding(row, "dropped-queries").message


def test_an_honest_key_may_cover_only_some_of_the_runs_queries():
    assert codes(result(ranked(200), always_first(20))) == []


def test_recall_on_a_pool_is_labelled_as_relative_to_it():
    key = judged_top(lineage=pool_of("bm25", "dense"))
    row = result(ranked(), key)
    assert statuses(row) == {"P@5": "reported", "nDCG@5": "reported", "R@5": "qualified"}
    assert "relative to the pool of bm25's top 5 and dense's top 5" in row.findings[0].message
    assert codes(result(ranked(), key, "P@5")) == []


def test_a_rank_column_that_contradicts_the_scores_is_a_note():
    row = result(replace(ranked(3), rank_conflicts=2), always_first(3))
    assert "2 queries" in finding(row, "rank-order").message
    assert set(statuses(row).values()) == {"reported"}


def test_a_judged_title_that_the_corpus_lacks_is_named_with_its_nearest_match(films):
    key = Key.of({"q": {"f001": 1, "Padington": 1}})
    row = result(Run.of({"q": [("f001", 1.0)]}), key, dataset=films)
    assert codes(row) == ["key-mismatch"]
    assert "'Padington' (nearest: 'Paddington')" in row.findings[0].message
    assert set(statuses(row).values()) == {"reported"}


@pytest.mark.parametrize(("first", "status"), [("f001", "qualified"), ("0", "withheld")])
def test_unknown_ids_are_named(films, first, status):
    run, key = Run.of({"q": [(first, 2.0), ("1", 1.0)]}), Key.of({"q": {"f001": 1}})
    row = result(run, key, dataset=films)
    assert "'1'" in finding(row, "unknown-documents").message
    assert set(statuses(row).values()) == {status}
    assert codes(result(run, key)) == ([] if first == "f001" else ["id-mismatch"])


def test_no_shared_id_is_said_only_of_the_queries_that_were_read():
    run = replace(Run.of({"q": [("72", 1.0)]}), other_queries=frozenset(["unjudged"]))
    message = finding(result(run, Key.of({"q": {"f001": 1}})), "id-mismatch").message
    assert message.startswith("the run and the key share no document id in the key's queries: ")


def test_an_id_that_only_the_key_knows_is_not_the_systems_fault(films):
    row = result(Run.of({"q": [("gone", 1.0)]}), Key.of({"q": {"gone": 1}}), dataset=films)
    assert codes(row) == ["key-mismatch"]


def test_a_cutoff_as_deep_as_the_corpus_is_blamed_and_the_key_is_not():
    corpus = [(f"d{n}", -float(n)) for n in range(60)]
    run = Run.of({f"q{q}": corpus for q in range(40)})
    key = Key.of({f"q{q}": {f"d{q}": 1} for q in range(40)})
    row = result(run, key, "R@100", "R@10", "AP")
    assert statuses(row) == {"R@100": "qualified", "R@10": "reported", "AP": "reported"}
    assert [f.message.partition(",")[0] for f in row.findings] == [
        "the run and the key name only 60 documents"
    ]


@pytest.mark.parametrize("family", ["nDCG", "AP", "RR"])
@pytest.mark.parametrize(
    "key",
    [judged_top(), judged_top(lineage=Lineage("independent")), always_first(40)],
    ids=["circular", "shallow", "perfect"],
)
def test_a_cutoff_below_the_whole_run_does_not_change_a_status(family, key):
    assert len(set(statuses(result(ranked(), key, family, f"{family}@1000")).values())) == 1


def test_findings_are_still_made_when_every_figure_is_withheld():
    run = ranked(30)
    run = replace(run, rank_conflicts=30, stated_ranks=run.table.drop("score"))
    row = result(run, judged_top(lineage=pool_of("mine", dropped_queries=("q40",))), "R@5")
    assert set(codes(row)) == {"circular-key", "dropped-queries", "missing-queries", "rank-order"}
    assert not any("R@5" in found.message for found in row.findings)
