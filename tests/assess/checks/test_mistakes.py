"""A careless user's mistakes, each beside an honest twin, through the command line."""

import json
import re
import shlex
from pathlib import Path

import pytest

from tests.lab import Lab


def write_key(grades, name="key.qrels"):
    lines = (f"{q} 0 {doc} {grade}\n" for q, docs in grades.items() for doc, grade in docs.items())
    Path(name).write_text("".join(lines))


def write_run(rankings, name="run.trec", score=lambda rank: 100 - rank):
    ranked = ((q, doc, rank) for q, docs in rankings.items() for rank, doc in enumerate(docs, 1))
    Path(name).write_text("".join(f"{q} Q0 {doc} {n} {score(n)} t\n" for q, doc, n in ranked))


def write_lines(name, rows):
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))


class Report:
    def __init__(self, output):
        self.status, self.data = output.status, output.json
        self.found = {f["code"]: f for f in self.data["findings"]}
        self.figures = self.data["results"][-1]["figures"]

    def __getitem__(self, measure):
        value = self.figures[measure]["value"]
        return self.figures[measure]["status"], value and round(value, 4)


@pytest.fixture
def ask(workspace):
    return lambda words: Report(workspace(*shlex.split(words), "--format", "json"))


@pytest.mark.parametrize(
    ("judged", "returned"),
    [
        ("533", "00533"),
        ("123", "123.0"),
        ("1", "D001"),
        ("D1", "D001"),
        ("d533", "D533"),
        ("MED-10", "doc:MED-10"),
        ("intro", "pages/intro"),
        ("page7", "page7#2"),
        ("00533", "533"),
        ("http://shop.example/hat", "https://www.shop.example/hat/"),
        ("533", "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d"),
    ],
)
def test_ids_in_another_form_are_withheld_and_shown_side_by_side(ask, judged, returned):
    write_key({"1": {judged: 1}})
    write_run({"1": [returned]})
    report = ask("score key.qrels run.trec -m P@1")
    assert (report["P@1"], report.status) == (("withheld", None), 1)
    assert {repr(judged), repr(returned)} <= set(
        re.findall("'[^' ]+'", report.found["id-mismatch"]["message"])
    )


def test_an_accent_that_is_written_in_another_way_is_shown_by_its_code(ask):
    write_key({"1": {"caf\xe9": 1}})
    write_run({"1": ["cafe\u0301"]})
    report = ask("score key.qrels run.trec -m P@1")
    assert report["P@1"] == ("withheld", None)
    assert r"'cafe\u0301' where the key has 'caf\xe9'" in report.found["id-mismatch"]["message"]


def test_figures_are_qualified_when_only_some_ids_are_in_another_form(ask):
    write_key({"1": {"00533": 1}, "2": {"12345": 1}})
    write_run({"1": ["533"], "2": ["12345"]})
    report = ask("score key.qrels run.trec -m P@1")
    assert report["P@1"] == ("qualified", 0.5)
    assert "'533' where the key has '00533'" in report.found["id-mismatch"]["message"]


@pytest.mark.parametrize(
    ("grades", "returned"),
    [({"533": 1}, "534"), ({"007": 1, "7": 0}, "7"), ({"D1": 1, "P7": 0}, "P1")],
)
def test_a_run_that_is_simply_wrong_scores_a_plain_zero(ask, grades, returned):
    write_key({"1": grades})
    write_run({"1": [returned]})
    report = ask("score key.qrels run.trec -m R@1")
    assert (report["R@1"], report.found) == (("reported", 0), {})


@pytest.mark.parametrize("corpus", ["533", "00533"])
def test_ids_in_another_form_are_withheld_whichever_side_has_the_corpus_form(
    ask, workspace, corpus
):
    write_lines("docs.jsonl", [{"id": corpus, "text": "a"}, {"id": "12345", "text": "b"}])
    write_key({"1": {"533": 1, "12345": 0}})
    write_run({"1": ["00533", "12345"]})
    config = "dataset: {documents: docs.jsonl}\nqrels: key.qrels\n"
    workspace.write("mine.yaml", config + "system: {type: run, path: run.trec}")
    report = ask("eval mine.yaml -m P@1")
    assert report["P@1"] == ("withheld", None)
    assert any("'00533' where the key has '533'" in f["message"] for f in report.found.values())


@pytest.mark.parametrize(
    ("cell", "status"), [("28, 35", "qualified"), ("28;35", "qualified"), ("28 Days", "reported")]
)
def test_several_ids_in_one_cell_are_not_a_plain_miss(ask, cell, status):
    Path("key.csv").write_text(f'query,doc_id\n1,"{cell}"\n2,7\n')
    write_run({"1": ["35"], "2": ["7"]})
    assert ask("score key.csv run.trec -m P@1")["P@1"] == (status, 0.5)


@pytest.mark.parametrize(("asked", "status"), [("Q02?", "qualified"), ("q20", "reported")])
def test_one_query_in_another_spelling_is_not_a_plain_zero(ask, asked, status):
    write_key({"q1": {"a": 1}, "q2": {"b": 1}})
    write_run({"q1": ["a"], asked: ["b"]})
    report = ask("score key.qrels run.trec -m P@1")
    assert report["P@1"] == (status, 0.5)
    assert ("'Q02?' where the key has 'q2'" in str(report.found)) == (status == "qualified")


@pytest.mark.parametrize(("lacking", "status"), [(5, "qualified"), (2, "reported")])
def test_a_key_whose_relevant_documents_the_corpus_often_lacks_is_qualified(
    ask, workspace, lacking, status
):
    write_lines("docs.jsonl", [{"id": f"d{n}", "text": "a"} for n in range(10)])
    write_key({q: {f"d{q + 90 * (q < lacking)}": 1} for q in range(10)})
    write_run({q: [f"d{q}"] for q in range(10)})
    config = "dataset: {documents: docs.jsonl}\nqrels: key.qrels\n"
    workspace.write("mine.yaml", config + "system: {type: run, path: run.trec}")
    report = ask("eval mine.yaml -m P@1")
    assert report["P@1"] == (status, 1 - lacking / 10)
    assert "nearest" not in report.found["key-mismatch"]["message"]


def test_a_key_with_nothing_relevant_at_the_level_is_withheld(ask):
    write_key({"1": {"a": 1, "b": 0}})
    write_run({"1": ["a", "b"]})
    report = ask("score key.qrels run.trec -m P@1 -m nDCG@2 -m 'P(rel=1)@1' --relevance-level 2")
    assert report["P@1"] == ("withheld", None)
    assert report["nDCG@2"] == report["P(rel=1)@1"] == ("reported", 1)
    assert "highest grade is 1" in report.found["nothing-relevant"]["message"]


def test_negative_grades_qualify_the_measures_that_they_change(ask):
    write_key({"1": {"a": 1, "b": -1, "c": 0}})
    write_run({"1": ["b", "a", "c"]})
    report = ask("score key.qrels run.trec -m Bpref -m AP")
    assert (report["Bpref"], report["AP"]) == (("qualified", 1), ("reported", 0.5))
    assert "Bpref is 0.0000" in report.found["negative-grades"]["message"]
    write_run({"1": ["a", "b", "c"]})
    assert ask("score key.qrels run.trec -m Bpref").found == {}


def test_ranks_that_contradict_the_scores_give_the_figure_under_the_other_reading(ask):
    write_key({q: {"a": 1} for q in "123"})
    write_run({q: ["a", "b", "c", "d"] for q in "123"}, score=lambda rank: rank / 10)
    report = ask("score key.qrels run.trec -m RR -m P@4")
    assert (report["RR"], report["P@4"]) == (("qualified", 0.25), ("reported", 0.25))
    assert "By the ranks, RR is 1.0000." in report.found["rank-order"]["message"]


def test_ndcg_is_given_no_bounds_that_a_judgment_could_break(ask):
    write_key({"1": {"a": 1, "b": 0, "c": 0}})
    write_run({"1": ["a", "u", "b", "c", "v"]})
    report = ask("score key.qrels run.trec -m nDCG@5 -m P@5 -m nDCG -m nDCG@1000")
    said = report.found["unjudged-results"]["message"]
    assert "P@5 could be 0.2000 to 0.6000" in said
    assert "nDCG@5 may move (to 0.9469 if all of those are relevant)" in said
    assert report["nDCG"] == report["nDCG@1000"] == ("qualified", 1)


def test_runs_that_need_the_same_remedy_get_one_command_and_one_key(ask, workspace):
    write_key({"1": {"a": 1, "b": 0}})
    names = [f"run{n}.trec" for n in range(2, 7)]
    for size, name in enumerate(names, 2):
        write_run({"1": ["a", *(f"{name[3]}u{n}" for n in range(size))]}, name)
    findings = ask(f"score key.qrels {' '.join(names)} -m P@10").data["findings"]
    (remedy,) = {finding["remedy"] for finding in findings}
    assert len(findings) == 5
    assert "20 judgments needed" in workspace(*shlex.split(remedy.partition("harness ")[2])).out
    brief, full = (
        workspace("score", "key.qrels", *names, "-m", "P@10", *flag).out
        for flag in ([], ["--verbose"])
    )
    assert "qualified for 5 runs (unjudged-results): run6.trec: 86%" in brief
    assert [(text.count("is unjudged"), text.count("harness pool")) for text in (brief, full)] == [
        (3, 1),
        (5, 1),
    ]


def forty_three_queries():
    write_key({f"q{n}": {"a": 1, f"far{n}": 1} for n in range(43)})
    write_run({f"q{n}": ["a", "b"] for n in range(43)})


def test_a_run_that_was_cut_off_is_qualified_and_is_not_beaten_for_that(ask):
    forty_three_queries()
    write_run({f"q{n}": ["a", "b"] for n in range(2)}, "cut.trec")
    report = ask("compare key.qrels cut.trec run.trec -m P@1 --gate 'P@1 >= baseline + 0.01'")
    assert report.data["results"][0]["figures"]["P@1"]["status"] == "qualified"
    assert "on the others, P@1 is 1.0000" in report.found["missing-queries"]["message"]
    assert ([c["verdict"] for c in report.data["comparisons"]], report.status) == (
        ["inconclusive"],
        1,
    )


def test_a_verdict_that_rests_on_a_few_missing_queries_says_so(ask):
    forty_three_queries()
    write_run({f"q{n}": ["a", "b"] for n in range(39)}, "short.trec")
    write_run({f"q{n}": ["b", "a"] for n in range(39)}, "poor.trec")
    short, poor = (ask(f"compare key.qrels {n}.trec run.trec -m P@1") for n in ("short", "poor"))
    verdicts = [(c["verdict"], c["caveat"]) for r in (short, poor) for c in r.data["comparisons"]]
    lacks = "short.trec lacks 4 of the key's 43 queries, which could change it"
    assert verdicts == [("inconclusive", lacks), ("better", None)]
    assert short.found == {}


def test_a_verdict_that_another_tie_order_would_reverse_says_so(ask, workspace):
    forty_three_queries()
    write_run({f"q{n}": ["a", "b"] for n in range(43)}, "tied.trec", score=lambda rank: 1)
    report = ask("compare key.qrels run.trec tied.trec -m RR")
    assert report.figures["RR"]["tie_range"] == [0.5, 1]
    table = workspace("compare", "key.qrels", "run.trec", "tied.trec", "-m", "RR").out
    assert "inconclusive" in table and "the order of tied scores could change it" in table
    write_run({f"q{n}": ["c", "a", "b"] for n in range(43)}, "low.trec", lambda n: int(n == 1))
    (sure,) = ask("compare key.qrels run.trec low.trec -m RR").data["comparisons"]
    assert (sure["verdict"], sure["caveat"]) == ("worse", None)


@pytest.mark.parametrize("grade", [lambda rank: rank, lambda rank: 100 - rank, lambda rank: 1])
def test_a_key_that_is_a_copy_of_the_run_is_a_finding(ask, grade):
    rankings = {f"q{q}": [f"d{q}-{n}" for n in range(5)] for q in range(6)}
    write_key({q: {d: grade(n) for n, d in enumerate(docs, 1)} for q, docs in rankings.items()})
    write_run(rankings)
    report = ask("score key.qrels run.trec -m P@5")
    assert (report["P@5"], list(report.found)) == (("qualified", 1), ["key-leak"])
    write_run({query: [*docs, "other"] for query, docs in rankings.items()})
    assert ask("score key.qrels run.trec -m P@5")["P@5"] == ("reported", 1)


def test_a_file_that_is_scored_against_itself_is_withheld(ask):
    Path("run.json").write_text('{"1": {"a": 2, "b": 1}}')
    report = ask("score run.json run.json -m nDCG@2")
    assert (report["nDCG@2"], list(report.found)) == (("withheld", None), ["key-leak"])


@pytest.fixture
def lab(workspace):
    return Lab(workspace)


def test_a_function_that_reads_the_key_is_a_finding_that_its_record_keeps(ask, lab):
    assert ask("eval mine").found == {}
    lab.write(
        "mine.py",
        """
        def search(query, k):
            rows = [line.split() for line in open("key.qrels")]
            return [doc for name, _, doc, _ in rows if name == "q" + query.split()[-1]]
        """,
    )
    for report in (ask("eval mine"), ask("eval mine --rescore")):
        assert report["nDCG@10"] == ("qualified", 1)
        assert "reads key.qrels" in report.found["key-leak"]["message"]


def test_a_system_whose_settings_name_the_key_is_a_finding(ask, lab):
    lab.config("mine", "{type: python, function: 'mine:search', depends_on: [key.qrels]}")
    assert list(ask("eval mine").found) == ["key-leak"]


def test_queries_that_were_never_asked_are_told_apart_and_can_be_left_out(ask, lab):
    write_lines("queries.jsonl", ({"id": f"q{n}", "text": f"query {n}"} for n in range(4)))
    report = ask("eval mine")
    counts = report.data["results"][0]["queries"]
    assert (counts["not_asked"], counts["missing_from_run"]) == (4, 0)
    assert report["P@5"] == ("qualified", 0.2)
    assert "P@5 is 0.4000" in report.found["unasked-queries"]["message"]
    lab.edit("configs/mine.yaml", "key.qrels", "{path: key.qrels, only_asked: true}")
    report = ask("eval mine")
    assert (report["P@5"], report.found) == (("reported", 0.4), {})
    Path("configs/mine.yaml").unlink()
    assert lab.run("verify").status == 0


def test_a_system_that_finds_nothing_for_half_of_what_it_was_asked_is_plainly_scored(ask, lab):
    lab.edit("mine.py", "    mode =", "    if n % 2:\n        return []\n    mode =")
    report = ask("eval mine")
    assert (report["P@5"], report.found) == (("reported", 0.2), {})
    assert report.data["results"][0]["queries"]["missing_from_run"] == 4


def chunks(size):
    words = [f"w{n}" for n in range(2000)]
    return [" ".join(words[n * size : (n + 1) * size]) for n in range(23)]


def write_documents(texts):
    write_lines("docs.jsonl", ({"id": f"d{n}", "text": text} for n, text in enumerate(texts)))


@pytest.mark.parametrize(("words", "found"), [(40, ["copied-queries"]), (4, [])])
def test_queries_that_are_copies_of_their_documents_are_a_finding(ask, lab, words, found):
    texts = [f"{text} {n}" for n, text in enumerate(chunks(39))]
    write_documents(texts)
    ends = (" ".join(text.split()[-words:]) for text in texts[:8])
    write_lines("queries.jsonl", ({"id": f"q{n}", "text": end} for n, end in enumerate(ends)))
    assert list(ask("eval mine").found) == found


def test_judged_ids_that_now_hold_other_text_are_named_until_the_user_vouches(ask, lab):
    write_documents(chunks(40))
    assert ask("eval mine").found == {}
    write_documents(f"Title. {text.upper()} and more" for text in chunks(40))
    assert ask("eval mine").found == {}
    write_documents(chunks(60))
    report = ask("eval mine --baseline previous")
    assert report["P@5"] == ("qualified", 0.4)
    assert (
        "17 of the 18 ids judged relevant now hold other" in report.found["changed-text"]["message"]
    )
    assert report.data["comparisons"] == []
    assert list(ask("eval other").found) == ["changed-text"]
    lab.edit("key.qrels", "q0 0 d0 1\n", "q0 0 d0 1\nq0 0 d12 1\n")
    Path(ask("eval mine").found["changed-text"]["remedy"].split()[-1]).unlink()
    assert ask("eval mine").found == {}


def test_a_functions_unsorted_pairs_give_the_figure_under_the_other_reading(ask, lab):
    lab.edit("mine.py", "(doc, 10.0 - i)", "(doc, 7.0 * i % 10)")
    report = ask("eval mine")
    assert report["P@5"] == ("qualified", 0.4)
    assert "By the scores, P@5 is 0.0000" in report.found["rank-order"]["message"]


def test_a_config_declares_given_candidates(ask, lab):
    lab.edit("configs/mine.yaml", "key.qrels", "{path: key.qrels, lineage: candidates}")
    report = ask("eval mine")
    assert (report["P@5"], list(report.found)) == (("reported", 0.4), ["candidate-key"])
