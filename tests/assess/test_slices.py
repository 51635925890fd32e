"""Sliced and weighted figures, against ir_measures, numpy and scipy."""

import csv
import io
import json
import random
from dataclasses import replace

import ir_measures
import numpy as np
import pytest
from scipy import stats

import harness
from harness.assess.comparisons import with_comparisons
from harness.assess.report import Report
from harness.assess.slices import weight_of
from harness.core.figure import Figure, Finding
from harness.core.query import Query
from harness.scoring import query_fields
from harness.scoring.query_fields import Slice, Weighting
from tests import reports
from tests.pages import run_page
from tests.reports import QUERIES, RELEVANT, assessed, rankings

TENANTS = {query: "acme" if n < 20 else "globex" for n, query in enumerate(QUERIES)}
TRAFFIC = {query: random.Random(query).randint(1, 200) for query in QUERIES}
GROUPS = {name: [q for q in QUERIES if TENANTS[q] == name] for name in ("acme", "globex")}
FIELDS = ("--lineage", "independent", "--queries", "queries.csv", "--slice", "tenant")


@pytest.fixture
def compare(workspace):
    """The new run is far better for acme, and worse for globex."""
    reports.write_key(workspace, reports.complete_key())
    reports.write_run(workspace, "old.trec", rankings(0.25))
    new = rankings(0.9, GROUPS["acme"]) | rankings(-0.2, GROUPS["globex"])
    reports.write_run(workspace, "new.trec", new)
    rows = (f"{query},text of {query},{TENANTS[query]},{TRAFFIC[query]}\n" for query in QUERIES)
    workspace.write("queries.csv", "id,query,tenant,traffic\n" + "".join(rows))
    return lambda *flags: workspace("compare", "qrels.txt", "old.trec", "new.trec", *flags)


def oracle(run, measure, queries):
    files = ir_measures.read_trec_qrels("qrels.txt"), ir_measures.read_trec_run(run)
    found = ir_measures.iter_calc([ir_measures.parse_measure(measure)], *files)
    values = {metric.query_id: metric.value for metric in found}
    return np.array([values[query] for query in queries])


def test_sliced_figures_and_verdicts_equal_an_independent_computation(compare):
    data = compare(*FIELDS, "-m", "AP", "--format", "json").json
    tests = {}
    for name, queries in GROUPS.items():
        old, new = (oracle(run, "AP", queries) for run in ("old.trec", "new.trec"))
        part = data["results"][1]["slices"]["tenant"][name]
        assert part["figures"]["AP"] == {"status": "reported", "value": pytest.approx(new.mean())}
        assert part["queries"]["scored"] == len(queries)
        tests[name] = stats.ttest_rel(new, old)
    verdicts = data["comparisons"][0]["slices"]["tenant"]
    for name, test in tests.items():
        assert verdicts[name]["p"] == pytest.approx(test.pvalue, rel=1e-6)
        assert verdicts[name]["interval"] == pytest.approx(test.confidence_interval())
    # There are two slices, and all 20 of acme's queries gain, which gives the exact test's p.
    assert verdicts["acme"]["p_adjusted"] == pytest.approx(2 * max(2**-19, tests["acme"].pvalue))
    assert [verdict["verdict"] for verdict in verdicts.values()] == ["better", "worse"]
    (plain,) = compare("-m", "AP", "--format", "json").json["comparisons"]
    assert plain.items() <= data["comparisons"][0].items()


def test_weighted_figures_and_tests_equal_an_independent_computation(compare):
    data = compare(*FIELDS, "--weight", "traffic", "-m", "AP", "--format", "json").json
    result, verdict = data["results"][1], data["comparisons"][0]
    parts = [
        (result["slices"]["tenant"][n], verdict["slices"]["tenant"][n], GROUPS[n]) for n in GROUPS
    ]
    for row, comparison, queries in [(result, verdict, QUERIES), *parts]:
        w = np.array([TRAFFIC[query] for query in queries])
        old, new = (oracle(run, "AP", queries) for run in ("old.trec", "new.trec"))
        d, effective = new - old, w.sum() ** 2 / (w**2).sum()
        assert row["figures"]["AP"]["value"] == pytest.approx(np.average(new, weights=w))
        assert row["weight"] == {"field": "traffic", "effective_queries": pytest.approx(effective)}
        mean = np.average(d, weights=w)
        without = [np.average(np.delete(d, i), weights=np.delete(w, i)) for i in range(len(d))]
        jackknife = (len(d) - 1) * np.mean((without - mean) ** 2)
        t = stats.t(effective - 1, mean, max(np.cov(d, aweights=w) / effective, jackknife) ** 0.5)
        assert comparison["difference"] == pytest.approx(mean)
        assert comparison["interval"] == pytest.approx(t.interval(0.95))
        assert comparison["p"] == pytest.approx(2 * min(t.cdf(0), t.sf(0)), rel=1e-6)


def test_the_randomisation_test_flips_weighted_differences(compare):
    flags = "--weight", "traffic", "-m", "P@5", "--test", "randomisation", "--format", "json"
    verdict = compare(*FIELDS, *flags).json["comparisons"][0]["slices"]["tenant"]["globex"]
    old, new = (oracle(run, "P@5", GROUPS["globex"]) for run in ("old.trec", "new.trec"))
    weighted = (new - old) * [TRAFFIC[query] for query in GROUPS["globex"]]
    exact = stats.permutation_test([weighted], np.sum, permutation_type="samples")
    assert verdict["p"] == pytest.approx(exact.pvalue)


def test_equal_weights_change_nothing():
    def verdicts(**more):
        rows = (assessed(str(skill), rankings(skill), **more) for skill in (0.2, 0.25))
        return [(c.difference, *c.interval, c.p) for c in reports.compared(*rows).comparisons]

    even = Weighting("traffic", dict.fromkeys(QUERIES, 7.0))
    assert np.allclose(verdicts(weighting=even), verdicts())


def test_a_figure_that_is_no_mean_over_queries_is_sliced_and_weighted_too():
    ranked, slices = rankings(0.3), {Slice("tenant", name): GROUPS[name] for name in GROUPS}
    more = {"slices": slices, "weighting": Weighting("traffic", TRAFFIC)}
    row = assessed("one", ranked, measures=["MicroR@5"], **more)
    for slice_, queries in slices.items():
        found = [len(RELEVANT.intersection(dict(ranked[query][:5]))) for query in queries]
        expected = np.average(found, weights=[TRAFFIC[q] for q in queries]) / len(RELEVANT)
        assert row.slices[slice_].figures["MicroR@5"].value == pytest.approx(expected)


def test_a_query_or_a_slice_that_weighs_nothing_takes_no_part():
    weights = Weighting("traffic", TRAFFIC | dict.fromkeys(GROUPS["globex"], 0))
    more = {"weighting": weights, "slices": {Slice("t", name): GROUPS[name] for name in GROUPS}}
    report = reports.compared(*(assessed(str(s), rankings(s), **more) for s in (0.2, 0.3)))
    whole = report.comparisons[0]
    (part,) = whole.slices.values()
    assert (part.difference, part.interval, part.p) == (whole.difference, whole.interval, whole.p)
    assert whole.wins + whole.ties + whole.losses == len(GROUPS["acme"])
    assert report.results[0].slices[Slice("t", "globex")].figures == {}


def test_a_gain_that_hides_a_loss_is_pointed_out_and_an_even_gain_is_not(compare, workspace):
    output = compare(*FIELDS, "-m", "AP", "--format", "json")
    (finding,) = output.json["findings"]
    assert (output.status, finding["code"], finding["system"]) == (0, "hidden-loss", "new.trec")
    assert "is worse for tenant=globex (-0." in finding["message"]
    reports.write_run(workspace, "new.trec", rankings(0.9))
    assert compare(*FIELDS, "-m", "AP", "--format", "json").json["findings"] == []


def test_a_withheld_figure_is_withheld_in_each_slice():
    slices = {Slice("tenant", name): GROUPS[name] for name in GROUPS}
    key = reports.key_from("own", rankings(0.3))
    row = assessed("own", rankings(0.3), key, ["R@3", "P@5"], slices=slices)
    assert row.slices[Slice("tenant", "acme")].figures["P@5"].value is not None
    row = row.with_findings([Finding("not-reproduced", "own", "", effects={"P@5": "withheld"})])
    assert len(row.slices) == 2
    for part in row.slices.values():
        assert [(f.status, f.value) for f in part.figures.values()] == [("withheld", None)] * 2


@pytest.mark.parametrize(
    ("gate", "status", "said"),
    [
        ("AP >= baseline", 0, "met 'AP >= baseline'"),
        ("AP[tenant=acme] >= baseline + 0.1", 0, "met 'AP[tenant=acme] >= baseline + 0.1'"),
        (
            "AP[ tenant = globex ] >= baseline",
            1,
            "short of the gate 'AP[tenant=globex] >= baseline'",
        ),
        ("AP[tenant=acne] >= 0", 1, "no query has tenant=acne; did you mean 'acme'?"),
    ],
)
def test_a_gate_names_a_slice(compare, gate, status, said):
    output = compare("--queries", "queries.csv", "--gate", gate)
    assert output.status == status and said in " ".join(output.out.split())


def test_the_effective_number_is_the_same_to_the_last_bit_in_any_order():
    scored = assessed("run", rankings(0.3), weighting=Weighting("traffic", TRAFFIC)).scored
    orders = (random.Random(seed).sample(QUERIES, len(QUERIES)) for seed in range(20))
    assert len({weight_of(scored, order) for order in orders}) == 1


def test_every_format_shows_the_slices_and_the_effective_number(compare):
    flags = *FIELDS, "--weight", "traffic", "-m", "AP", "--format"
    part = compare(*flags, "json").json["results"][1]["slices"]["tenant"]["globex"]
    value, effective = part["figures"]["AP"]["value"], part["weight"]["effective_queries"]
    for format in ("table", "markdown", "latex", "html"):
        text = compare(*flags, format).out
        assert f"{value:.4f}" in text and f"10 ({effective:.1f})" in text and "hidden-loss" in text
    row = list(csv.DictReader(io.StringIO(compare(*flags, "csv").out)))[-1]
    assert (row["slice"], row["scored"], row["verdict"]) == ("tenant=globex", "10", "worse")
    assert (float(row["value"]), float(row["effective_queries"])) == (value, effective)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--slice", "tenant"], "give them with --queries FILE"),
        (["--queries", "queries.csv", "--slice", "tenent"], "did you mean 'tenant'?"),
        (["--queries", "queries.csv", "--weight", "tenant"], "0 or more, and 'q1' has acme,"),
        (["--queries", "others.jsonl", "--slice", "n"], "ids like 'x'; the key has 'q1'"),
        (["--queries", "zeros.jsonl", "--weight", "n"], "every weight is 0"),
    ],
)
def test_a_field_that_cannot_be_used_is_refused(compare, workspace, flags, said):
    for name, ids in (("others", "x"), ("zeros", QUERIES)):
        rows = (json.dumps({"id": id_, "text": id_, "n": 0}) for id_ in ids)
        workspace.write(f"{name}.jsonl", "\n".join(rows))
    output = compare(*flags)
    assert output.status == 2 and said in output.err


def test_lists_gaps_numbers_and_flags_make_slices():
    values = {"a": ["x", 10], "b": 9, "c": " ", "d": True, "unjudged": "y"}
    queries = {id_: Query(id_, "", {"Tag": value}) for id_, value in values.items()}
    found = query_fields.slices(queries, ["tag"], "abcde")
    assert [(slice_.value, sorted(ids)) for slice_, ids in found.items()] == [
        ("9", ["b"]),
        ("10", ["a"]),
        ("true", ["d"]),
        ("x", ["a"]),
        ("(none)", ["c", "e"]),
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.extras
def test_equal_systems_get_a_winner_on_some_slice_in_at_most_5_percent_of_trials(weighted):
    draw, trials = np.random.default_rng(0), 1000
    queries = [f"q{n}" for n in range(60)]
    groups = np.split(draw.permutation(queries), [5, 12, 20, 32, 45])
    zipf = Weighting("traffic", {query: 1 / rank for rank, query in enumerate(queries, 1)})
    slices = {Slice("group", str(n)): group.tolist() for n, group in enumerate(groups)}
    more = {"slices": slices, "weighting": zipf if weighted else None}
    like = assessed("", rankings(0, queries), measures=["P@10"], **more)

    def system(name):
        values = dict(zip(queries, (draw.integers(11, size=60) / 10).tolist(), strict=True))
        return replace(
            like, system=name, figures={"P@10": Figure("reported", 0.5, per_query=values)}
        )

    def has_winner():
        (whole,) = with_comparisons(Report((system("a"), system("b")))).comparisons
        assert len(whole.slices) == 6
        return any(part.verdict != "inconclusive" for part in whole.slices.values())

    winners = sum(has_winner() for _ in range(trials))
    assert winners <= 0.05 * trials


def test_the_python_api_slices_and_weights_as_the_command_does(compare):
    fields = {"queries": "queries.csv", "slices": ["tenant"], "weight": "traffic"}
    report = harness.compare("qrels.txt", "old.trec", "new.trec", measures=["AP"], **fields)
    (expected,) = compare(*FIELDS, "--weight", "traffic", "-m", "AP", "--format", "json").json[
        "comparisons"
    ]
    assert (
        report.comparisons[0].slices["tenant", "acme"].p
        == expected["slices"]["tenant"]["acme"]["p"]
    )


def test_the_page_on_slices_runs(workspace):
    workspace.write("qrels.txt", "".join(f"q{n} 0 d{n} 1\n" for n in range(1, 6)))
    hits = ["q1 d1 1", "q2 d2 1", "q3 d3 1", "q4 d3 1", "q4 d4 2", "q5 d4 1"]
    workspace.write("new.trec", "\n".join(hits) + "\n")
    outputs = run_page("slices.md", workspace)
    sliced, gated, weighted = (" ".join(output.out.split()) for output in outputs)
    assert "tenant system queries RR help new.trec 2 0.2500 shop new.trec 3 1.0000" in sliced
    assert "RR[tenant=help] is 0.2500, 0.25 short of the gate" in gated
    assert "new.trec 0.9533" in weighted
