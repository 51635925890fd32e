"""A lenient model's key, checked by a person, from the draw to the record."""

import csv
import json
import shlex
from pathlib import Path
from random import Random

import pytest

from harness.core.key import Assessor
from harness.data.datasets.keys import open_key
from harness.data.keys.judgment_log import Entry
from harness.data.keys.lineage import read_key
from harness.judging.checking import DrawnPairs
from harness.judging.page.session import JudgingSession
from harness.judging.store import record, refresh, stored
from tests.built import built_once
from tests.judging.pages import give
from tests.judging.shop import done, scored, snapshot
from tests.judging.test_merging import merge

KEY, ANA = Path("k.qrels"), Assessor("person", "ana")
QUERIES = [f"q{n}" for n in range(30)]
RUNS = {"a": range(10), "b": [0, 1, *range(10, 18)], "c": [0, *range(20, 29)]}
_random = Random(0)
TRUTH = {
    (query, f"d{n}"): int(_random.random() < (0.6 if 10 <= n < 20 else 0.4))
    for query in QUERIES
    for n in range(30)
}
MODEL = {
    (query, doc): grade or int(_random.random() < (0.9 if len(doc) == 2 else 0.1))
    for (query, doc), grade in TRUTH.items()
    if doc != "d5" or query > "q2"
}
"""It flatters a, the worse run, and fails on some of its results."""
DATASET = "dataset: {documents: docs.csv, queries: queries.csv}\n"


def qrels(grades):
    return "".join(f"{query} 0 {doc} {grade}\n" for (query, doc), grade in grades.items())


@built_once
def label_by_model(workspace):
    workspace.write("docs.csv", "id,text\n" + "".join(f"d{n},text {n}\n" for n in range(30)))
    rows = (f"{q},ask {q},{'rare' if n < 5 else 'usual'},{n + 1}\n" for n, q in enumerate(QUERIES))
    workspace.write("queries.csv", "id,query,kind,asked\n" + "".join(rows))
    workspace.write("truth.qrels", qrels(TRUTH))
    workspace.write("model.qrels", qrels(MODEL))
    for name, docs in RUNS.items():
        lines = (f"{q} Q0 d{n} {r} {-r} run\n" for q in QUERIES for r, n in enumerate(docs, 1))
        workspace.write(f"{name}.trec", "".join(lines))
        system = f"system: {{type: run, path: {name}.trec}}\n"
        workspace.write(f"{name}.yaml", f"{DATASET}qrels: k.qrels\n{system}measures: [P@10]\n")
    workspace.write("data.yaml", f"{DATASET}qrels: truth.qrels\n{system}")
    done(workspace, "pool", "a.trec", "b.trec", "--dataset", "data.yaml", "-o", KEY)
    done(workspace, "judge", KEY, "--from-qrels", "model.qrels", "--model", "llm")


@pytest.fixture
def labelled(workspace):
    label_by_model(workspace)
    return workspace


def check(workspace, size, *options):
    return done(workspace, "judge", KEY, "--check", size, "--from-qrels", "truth.qrels", *options)


def draw(workspace, size, *options):
    done(workspace, "judge", KEY, "--check", size, "--export", "sheet.csv", *options)
    return DrawnPairs(ANA).pairs(stored(KEY))


def grade(pairs):
    record(KEY, [Entry(*pair, TRUTH[pair], ANA) for pair in pairs])
    refresh(KEY)


def figure(workspace, run="a.trec", measure="P@10", key=KEY):
    return scored(workspace, run, measure, key=key)[0][measure]


def is_right(workspace, run="a.trec", measure="P@10"):
    low, high = figure(workspace, run, measure)["interval"]
    return low <= figure(workspace, run, measure, "truth.qrels")["value"] <= high


def width(found):
    return found["interval"][1] - found["interval"][0]


def compare(workspace, *options, key=KEY):
    return workspace("compare", key, "a.trec", "b.trec", "-m", "P@10", "--format", "json", *options)


def follow(workspace, remedy):
    words = shlex.split(remedy.partition("harness ")[2])
    return done(workspace, *words, "--from-qrels", "truth.qrels")


def test_a_models_grades_alone_are_qualified_and_one_command_corrects_them(labelled):
    figures, findings = scored(labelled, "a.trec", "P@10", "Judged@10")
    assert [f["status"] for f in figures.values()] == ["qualified", "qualified"]
    assert findings["model-labelled"]["effects"] == {"P@10": "qualified"}
    assert figures["P@10"]["value"] > 0.85 and "interval" not in figures["P@10"]
    follow(labelled, findings["model-labelled"]["remedy"])
    figures, findings = scored(labelled, "b.trec", "P@10")
    assert figures["P@10"]["status"] == "reported" and set(findings) == {"model-labelled"}
    assert (
        "150 random grades from a person. llm was lenient" in findings["model-labelled"]["message"]
    )
    assert all(is_right(labelled, measure=measure) for measure in ("P@10", "DCG@10", "RBP"))


def test_a_measure_that_is_no_sum_stays_qualified_until_whole_queries_are_checked(labelled):
    check(labelled, 150)
    report = labelled("score", KEY, "b.trec", "-m", "nDCG@10", "-m", "RR", "--format", "json").json
    assert {f["status"] for f in report["results"][0]["figures"].values()} == {"qualified"}
    (remedy,) = (f["remedy"] for f in report["findings"] if f["code"] == "model-labelled")
    follow(labelled, remedy)
    assert all(is_right(labelled, "b.trec", measure) for measure in ("RR", "P@10"))


def test_whole_queries_correct_any_mean_and_the_pairs_of_a_query_come_together(labelled):
    pairs = draw(labelled, 200, "-m", "nDCG@10")
    queries = [*dict.fromkeys(query for query, _ in pairs)]
    assert [query for query, _ in pairs] == [query for query in queries for _ in range(18)]
    assert len(queries) == 200 // 18
    grade(pairs[: 4 * 18 + 9])
    assert "interval" not in figure(labelled, measure="nDCG@10")
    grade(pairs[4 * 18 + 9 :])
    pooled = stored(KEY).selection.pairs.rows()
    labelled.write("truth.qrels", qrels({pair: TRUTH[pair] for pair in pooled}))
    assert all(is_right(labelled, measure=name) for name in ("nDCG@10", "AP", "RR", "P@10"))
    (ours,), (true,) = (
        labelled("compare", key, "a.trec", "b.trec", "-m", "nDCG@10", "--format", "json").json[
            "comparisons"
        ]
        for key in (KEY, "truth.qrels")
    )
    assert ours["interval"][0] < true["difference"] < ours["interval"][1]
    assert ours["verdict"] != "worse" and ours["predicted"]


@pytest.mark.extras
def test_settle_checks_a_models_key_until_the_verdict_is_the_persons(labelled):
    for measure in ("P@10", "nDCG@10"):
        options = "-m", measure, "--from-qrels", "truth.qrels", "--format", "json"
        (found,) = done(labelled, "settle", KEY, "a.trec", "b.trec", *options).json["comparisons"]
        assert (found["verdict"], found["caveat"]) == ("better", None)


def test_settle_passes_no_gate_on_the_models_grades_and_a_small_budget_adds_up(labelled):
    # The model gives a 0.9, and the person 0.7.
    asked = "a.trec", "--gate", "nDCG@10 >= 0.8", "--from-qrels", "truth.qrels", "--format", "json"
    for given in (7, 14):
        found = labelled("settle", KEY, *asked, "--budget", 7)
        assert (found.status, found.json["gates"][0]["outcome"]) == (1, "undecided")
        assert "The budget is spent" in found.json["notes"][-1]
        (finding,) = (f for f in found.json["findings"] if f["code"] == "gate-missed")
        assert "it could be 0.0000 to 1.0000, and too few of the model's" in finding["message"]
        assert sum(e.assessor.kind == "person" for e in stored(KEY).verdicts().values()) == given
    assert labelled("settle", KEY, *asked).json["gates"][0]["outcome"] == "missed"


@pytest.mark.parametrize("measure", ["P@10", "nDCG@10"])
def test_a_check_of_whole_queries_allows_for_results_outside_the_pool(labelled, measure):
    check(labelled, 200, "-m", "nDCG@10")
    found, true = (figure(labelled, "c.trec", measure, key) for key in (KEY, "truth.qrels"))
    assert found["value"] < 0.15 < true["value"] < found["interval"][1]


def test_the_grades_for_the_pairs_that_the_model_failed_on_all_count(labelled):
    labelled.write(
        "model.qrels", qrels({p: g for p, g in MODEL.items() if p[1] not in ("d2", "d3")})
    )
    for file in labelled.path.glob("k.qrels*"):
        file.unlink()
    done(labelled, "pool", "a.trec", "b.trec", "--dataset", "data.yaml", "-o", KEY)
    done(labelled, "judge", KEY, "--from-qrels", "model.qrels", "--model", "llm")
    check(labelled, 20)
    labelled.write("late.trec", "".join(f"{q} Q0 d{n} 1 {-n} r\n" for q in QUERIES for n in (2, 3)))
    assert width(figure(labelled, "late.trec", "P@2")) > 0.3
    grade(stored(KEY).open_pairs())
    found, true = (figure(labelled, "late.trec", "P@2", key) for key in (KEY, "truth.qrels"))
    assert found["interval"] == pytest.approx([true["value"]] * 2)


def test_further_grades_in_any_order_narrow_the_interval(labelled):
    drawn = draw(labelled, 60)
    grade(drawn)
    before, rest = (
        figure(labelled),
        [p for p in stored(KEY).selection.pairs.rows() if p not in drawn],
    )
    grade(Random(1).sample(rest, len(rest) * 2 // 3))
    assert width(figure(labelled)) < 0.5 * width(before) and is_right(labelled)


def test_pairs_that_the_model_failed_on_stay_open_and_are_drawn(labelled):
    failed = {pair for pair in TRUTH if pair not in MODEL}
    assert set(stored(KEY).open_pairs()) == failed
    assert failed & set(draw(labelled, 150))
    check(labelled, 150)
    assert stored(KEY).open_pairs() and "open-pairs" not in scored(labelled, "a.trec", "P@10")[1]


def test_asking_for_more_only_adds_pairs_and_asking_again_changes_nothing(labelled):
    first = draw(labelled, 40, "--seed", 3)
    before = Path("k.qrels.draws.log.jsonl").read_bytes()
    assert draw(labelled, 40, "--seed", 4) == draw(labelled, 20) == first
    assert Path("k.qrels.draws.log.jsonl").read_bytes() == before
    for size, options in ((60, []), (80, ["--seed", 5]), (100, ["--for", "a.trec", "b.trec"])):
        more = draw(labelled, size, *options)
        assert more[: len(first)] == first and len(set(more)) == len(more) == size
        first = more


def test_stopping_part_way_gives_the_figure_of_the_smaller_draw(labelled):
    grade(draw(labelled, 60))
    smaller = figure(labelled)
    draw(labelled, 200)
    assert figure(labelled) == smaller and smaller["status"] == "qualified"
    assert "--check 200" in scored(labelled, "a.trec", "P@10")[1]["wide-interval"]["remedy"]


def test_skipped_pairs_widen_the_interval_and_are_counted(labelled):
    pairs = draw(labelled, 150)
    skipped = [pair for pair in pairs[:100] if MODEL.get(pair) != TRUTH[pair]][:15]
    grade(pair for pair in pairs if pair not in skipped)
    with_skips, findings = figure(labelled), scored(labelled, "a.trec", "P@10")[1]
    assert "allow for 15 skipped pairs" in findings["model-labelled"]["message"]
    assert is_right(labelled)
    grade(skipped)
    assert width(with_skips) > width(figure(labelled)) + 0.1


def test_grades_that_a_person_chose_are_no_check_and_do_not_bias_one(labelled):
    wrong = [pair for pair in stored(KEY).selection.pairs.rows() if MODEL.get(pair) != TRUTH[pair]]
    grade(wrong[:50])
    assert figure(labelled)["status"] == "qualified" and "interval" not in figure(labelled)
    drawn = draw(labelled, 150)
    assert set(drawn).isdisjoint(wrong[:50])
    grade(drawn)
    before = figure(labelled)
    grade(pair for pair in wrong if pair not in drawn)
    assert figure(labelled)["interval"] == pytest.approx(before["interval"], abs=0.02)
    assert is_right(labelled)


def test_a_model_that_is_tuned_on_the_check_does_not_flatter_it(labelled):
    drawn = draw(labelled, 150)
    grade(drawn)
    before = figure(labelled)
    labelled.write("tuned.qrels", qrels(MODEL | {pair: TRUTH[pair] for pair in drawn}))
    done(labelled, "judge", KEY, "--from-qrels", "tuned.qrels", "--model", "llm", "--again")
    assert figure(labelled)["interval"] == pytest.approx(before["interval"])


def test_a_check_of_everything_gives_the_persons_own_figures(labelled):
    check(labelled, 10_000)
    assert figure(labelled) == figure(labelled, key="truth.qrels")


def test_a_run_outside_the_pool_and_then_in_it_gets_an_honest_interval_until_more_is_drawn(
    labelled,
):
    check(labelled, 150)
    before = figure(labelled)
    assert figure(labelled, "c.trec")["status"] == "qualified" and is_right(labelled, "c.trec")
    done(labelled, "pool", "c.trec", "-o", KEY)
    done(labelled, "judge", KEY, "--from-qrels", "model.qrels", "--model", "llm")
    assert figure(labelled)["interval"] == pytest.approx(before["interval"])
    figures, findings = scored(labelled, "c.trec", "P@10")
    assert width(figures["P@10"]) > 0.9 and figures["P@10"]["status"] == "qualified"
    follow(labelled, findings["wide-interval"]["remedy"])
    assert width(figure(labelled, "c.trec")) < 0.25 and is_right(labelled, "c.trec")


def test_a_key_that_was_not_pooled_is_checked_for_the_run_that_needs_it(labelled):
    labelled.write("model.qrels.lineage.json", '{"assessors": [{"kind": "model", "name": "llm"}]}')
    done(labelled, "judge", "model.qrels", "--check", 60, "--from-qrels", "truth.qrels")
    remedy = scored(labelled, "c.trec", "P@10", key="model.qrels")[1]["wide-interval"]["remedy"]
    assert "--for c.trec" in remedy
    # The key names no dataset, so a person would get a sheet. Here a file gives the grades.
    follow(labelled, remedy.replace(" --export model.qrels.csv", ""))
    assert width(figure(labelled, "c.trec", key="model.qrels")) == pytest.approx(0.15, abs=0.04)


def test_an_extended_key_keeps_its_check(labelled):
    check(labelled, 150)
    done(labelled, "pool", "c.trec", "--extend", KEY, "-o", "new.qrels")
    assert figure(labelled, key="new.qrels") == figure(labelled)


def test_a_wide_intervals_remedy_narrows_it_as_it_says(labelled):
    check(labelled, 50)
    finding = scored(labelled, "a.trec", "P@10")[1]["wide-interval"]
    follow(labelled, finding["remedy"])
    assert width(figure(labelled)) == pytest.approx(0.15, abs=0.03)


def test_the_verdict_that_the_model_got_backwards_is_opened_and_then_settled(labelled):
    assert compare(labelled).json["comparisons"][0]["verdict"] == "worse"
    check(labelled, 40)
    for test in ("t", "randomisation"):
        report = compare(labelled, "--test", test).json
        assert report["comparisons"][0]["verdict"] == "inconclusive"
    for _ in range(3):
        if (found := compare(labelled).json["comparisons"][0])["grades_needed"]:
            assert "--for a.trec b.trec -m P@10" in found["remedy"]
            follow(labelled, found["remedy"])
    ours, true = (compare(labelled, key=key).json["comparisons"][0] for key in (KEY, "truth.qrels"))
    assert ours["verdict"] == true["verdict"] == "better"
    assert ours["interval"][0] < true["difference"] < ours["interval"][1]


def test_a_gate_is_met_only_if_the_bottom_of_the_interval_meets_it(labelled):
    check(labelled, 150)
    found, lead = figure(labelled, "b.trec"), compare(labelled).json["comparisons"][0]["difference"]
    low, value = found["interval"][0], found["value"]
    gates = {low - 0.001: 0, low + 0.001: 1, value + 0.001: 1}
    gates |= {f"baseline + {lead - 0.01:.3f}": 1, "baseline - 0.1": 0}
    assert {g: compare(labelled, "--gate", f"P@10 >= {g}").status for g in gates} == gates
    findings = compare(labelled, "--gate", f"P@10 >= {low + 0.01}").json["findings"]
    (missed,) = (finding for finding in findings if finding["fails"])
    assert "more grades would settle it: harness judge k.qrels --check" in missed["remedy"]


@pytest.mark.extras
def test_the_grades_that_a_close_gate_asks_for_usually_settle_it(labelled):
    before, settled = snapshot(labelled.path), []
    for seed in range(6):
        for file in labelled.path.glob("k.qrels*"):
            file.write_bytes(before[file][0]) if file in before else file.unlink()
        check(labelled, 100, "--seed", seed)
        gate = "--gate", f"P@10 >= {figure(labelled, 'b.trec')['interval'][0] + 0.005:.4f}"
        (first,) = compare(labelled, *gate).json["gates"]
        assert first["outcome"] == "undecided"
        follow(labelled, first["remedy"])
        settled.append(compare(labelled, *gate).json["gates"][0]["outcome"] != "undecided")
    assert sum(settled) >= 4


def test_an_interval_that_is_wide_for_results_outside_the_key_says_so(labelled):
    check(labelled, 40)
    figures, findings = scored(labelled, "c.trec", "P@10")
    finding = findings["wide-interval"]
    assert f"is {width(figures['P@10']):.2f} wide, mostly for results" in finding["message"]
    assert "harness pool c.trec" in finding["remedy"]


def test_slices_and_weighted_means_have_intervals_of_their_own(labelled):
    check(labelled, 150)

    def row(key, *options):
        options = "--queries", "queries.csv", "--format", "json", *options
        return done(labelled, "score", key, "a.trec", "-m", "P@10", *options).json["results"][0]

    for options in (["--slice", "kind"], ["--slice", "kind", "--weight", "asked"]):
        ours, true = row(KEY, *options), row("truth.qrels", *options)
        rare, true_rare = (r["slices"]["kind"]["rare"] for r in (ours, true))
        for found, truth in ((ours, true), (rare, true_rare)):
            low, high = found["figures"]["P@10"]["interval"]
            assert low <= truth["figures"]["P@10"]["value"] <= high
        assert width(rare["figures"]["P@10"]) > 1.5 * width(ours["figures"]["P@10"])
    assert width(ours["figures"]["P@10"]) > width(figure(labelled))


def test_a_suites_average_and_its_verdict_carry_the_check(labelled):
    check(labelled, 40)
    labelled.write("other.csv", Path("docs.csv").read_text() + "d99,more\n")
    datasets = ", ".join(
        f"{{dataset: {{name: {name}, documents: {name}.csv, queries: queries.csv}}, qrels: {key}}}"
        for name, key in (("docs", "k.qrels"), ("other", "truth.qrels"))
    )
    systems = ", ".join(f"{{name: {n}, type: run, path: {n}.trec}}" for n in "ab")
    suite = f"datasets: [{datasets}]\nsystems: [{systems}]\nmeasures: [P@10]\nbaseline: a\n"
    labelled.write("suite.yaml", suite)
    report = done(labelled, "eval", "suite.yaml", "--format", "json").json
    assert width(report["averages"]["a"]["P@10"]) == pytest.approx(width(figure(labelled)) / 2)
    assert width(report["average_comparisons"][0]) > width(report["comparisons"][0]) / 2


def test_each_query_shows_a_possible_value_and_trec_eval_an_uncorrected_one(labelled):
    check(labelled, 30)
    (row, _) = compare(labelled, "--per-query").json["results"]
    assert all(0 <= value <= 1 for value in row["figures"]["P@10"]["per_query"].values())
    output = done(labelled, "trec_eval", "-m", "P.10", KEY, "a.trec")
    assert float(output.out.split()[-1]) > 0.8 and "use harness score" in output.err


def test_the_audit_leaves_a_systems_own_pairs_out_of_the_corrected_figure(labelled):
    check(labelled, 150)
    shared = figure(labelled, measure="P@2")["value"] / 5
    assert f"{figure(labelled)['value']:.4f} {shared:.4f}" in " ".join(
        labelled("audit", "a.yaml").out.split()
    )


def test_tied_scores_give_a_range_around_the_corrected_figure(labelled):
    check(labelled, 150)
    lines = (f"{q} Q0 d{n} 1 {int(n < 3)} run\n" for q in QUERIES for n in range(10))
    labelled.write("tied.trec", "".join(lines))
    found = figure(labelled, "tied.trec", "P@5")
    assert found["tie_range"][0] <= found["value"] <= found["tie_range"][1] < 0.7


def test_records_verify_before_and_after_a_check_and_a_changed_check_is_a_new_record(labelled):
    done(labelled, "eval", "a.yaml", "--into", "table.md")
    done(labelled, "verify", "table.md")
    agreed = [pair for pair in draw(labelled, 200) if MODEL.get(pair) == TRUTH[pair]]
    digest = read_key(KEY).digest
    grade(agreed)
    assert read_key(KEY).digest == digest and labelled("verify").status == 1
    assert "the check on the model: added" in done(labelled, "eval", "a.yaml").out
    check(labelled, 200)
    done(labelled, "eval", "a.yaml", "--into", "table.md")
    for command in (["verify"], ["verify", "table.md"], ["history", "a.yaml"]):
        assert "withheld" not in done(labelled, *command).out
    Path("k.qrels.draws.log.jsonl").unlink()
    assert labelled("verify").status == 1


def test_a_recipes_key_keeps_its_check_when_it_is_built_again(labelled):
    recipe = "{pool: {of: [b.yaml]}, judge: {type: qrels, key: model.qrels, model: llm}}"
    system = "system: {type: run, path: b.trec}\nmeasures: [P@10]\n"
    labelled.write("built.yaml", f"{DATASET}qrels: {recipe}\n{system}")
    findings = done(labelled, "eval", "built.yaml", "--format", "json").json["findings"]
    follow(labelled, next(f["remedy"] for f in findings if f["code"] == "model-labelled"))
    row = done(labelled, "eval", "built.yaml", "--format", "json").json["results"][-1]
    assert row["figures"]["P@10"]["status"] == "reported" and width(row["figures"]["P@10"]) > 0
    done(labelled, "verify")


def test_two_branches_checks_are_joined_by_a_merge(labelled):
    merge(lambda: check(labelled, 60, "--seed", 1), lambda: check(labelled, 60, "--seed", 2))
    assert "k.qrels.draws.log.jsonl" in done(labelled, "judge", KEY, "--merge").out
    joined = read_key(KEY).check
    assert 100 < joined.graded <= 120 and not joined.waiting and is_right(labelled)


def test_the_page_and_the_sheet_ask_for_the_drawn_pairs_and_hide_the_models_grades(labelled):
    drawn = draw(labelled, 12)
    with Path("sheet.csv").open(encoding="utf-8-sig") as sheet:
        rows = list(csv.DictReader(sheet))
    assert [(r["query_id"], r["doc_id"], r["grade"]) for r in rows] == [(*p, "") for p in drawn]
    sitting = JudgingSession(KEY, stored(KEY).dataset_spec().open(), DrawnPairs(ANA))
    assert sitting.view()["total"] == 12 and "llm" not in json.dumps(sitting.view())
    assert [give(sitting, 1) for _ in range(2)] == drawn[:2]
    labelled.write("sheet.csv", "pair,grade\n" + "".join(f"{r['pair']},0\n" for r in rows[2:]))
    out = done(labelled, "judge", KEY, "--import", "sheet.csv").out
    assert "12 of the check's 12 are graded" in out and "-m P@10" in out


def test_a_check_that_makes_no_sense_is_refused_and_changes_nothing(labelled):
    before = snapshot(labelled.path)
    for options, said in {
        "--model llm": "goes with --from-qrels",
        "--seed 1": "add --check N",
        "--check 9 --again": "a person's work",
        "--check 9 --for z.trec": "z.trec",
        "--check 9 -m MicroR@10": "cannot correct MicroR@10",
        "--check 9 --from-qrels k.qrels": "are by llm",
        "--check 9 --from-qrels films": "for other queries",
    }.items():
        output = labelled("judge", KEY, *options.split())
        assert output.status == 2 and said in output.err and snapshot(labelled.path) == before


def test_a_key_without_a_model_has_nothing_to_check(judged):
    output = judged("judge", KEY, "--check", 10)
    assert output.status == 2 and "--model NAME --again" in output.err


def test_damaged_draws_are_named_with_their_line(labelled):
    labelled.write("k.qrels.draws.log.jsonl", '{"schema": 1, "seed"\n')
    assert "k.qrels.draws.log.jsonl:1: damaged" in labelled("score", KEY, "a.trec").err


def test_films_keeps_its_clean_table_and_is_called_a_demonstration(workspace):
    workspace.write("one.json", json.dumps({q: {"x": 1} for q in open_key("films")[0].queries}))
    report = workspace("score", "films", "one.json", "--format", "json").json
    assert report["notes"] == ["The key is a model-labelled demonstration, not a benchmark."]
    assert "model-labelled" not in {finding["code"] for finding in report["findings"]}
