"""A table of many loose runs: one that is malformed, the leaderboard, and groups."""

import re
from itertools import combinations

import pytest

import harness
from tests.reports import write_files

BROKEN = """
    q1 Q0 a 1 3 r
    q1 Q0 b 2 nan r
    q1 Q0 a 3 1 r
    q1 Q0 c 4
    q2 Q0 a first 3 r
    q2 Q0 b 2 inf r
    q2 Q0 c 3 1 other
"""


@pytest.fixture
def files(workspace):
    write_files(workspace)
    workspace.write("bad.trec", BROKEN)
    return workspace


def test_a_malformed_run_fails_alone_with_every_fault_named(files):
    output = files("score", "qrels.txt", "old.trec", "bad.trec", "new.trec", "--format", "json")
    alone = files("score", "qrels.txt", "old.trec", "new.trec", "--format", "json")
    assert (output.status, output.json["results"]) == (2, alone.json["results"])
    faults = dict(re.findall(r"^bad\.trec:(\d): (.*)", output.err, re.M))
    assert faults == {
        "4": "the line has 4 fields, not the 6 of 'query Q0 doc rank score tag'; is it cut off?",
        "2": "the score 'nan' is not a finite number",
        "3": "document 'a' is twice in the ranking of query 'q1', first on line 1",
        "5": "the rank 'first' is not a finite number",
        "7": "the run's tag changes to 'other'",
    }
    assert "the same on line 6" in output.err
    assert output.err.endswith("bad.trec was not scored\n")


def test_a_fault_is_named_once_though_it_starts_in_a_query_that_the_key_lacks(files):
    files.write("bad.trec", "other Q0 a 1 1 r\nq1 Q0 a 1 1 r\n" * 2)
    assert files("score", "qrels.txt", "bad.trec").err == (
        "bad.trec:4: document 'a' is twice in the ranking of query 'q1', first on line 2\n"
        "  the same on line 3\n"
    )


def test_the_rest_are_compared_unless_it_is_the_baseline(files):
    report = harness.compare("qrels.txt", "old.trec", ["bad.trec", "absent.trec", "new.trec"])
    assert [failure.system for failure in report.failures] == ["bad.trec", "absent.trec"]
    assert {(c.baseline, c.system) for c in report.comparisons} == {("old.trec", "new.trec")}
    with pytest.raises(harness.HarnessError, match=r"bad\.trec:4"):
        harness.compare("qrels.txt", "bad.trec", ["old.trec", "new.trec"])


def test_a_lone_malformed_run_is_an_error(files):
    with pytest.raises(harness.HarnessError, match=r"bad\.trec:3"):
        harness.score("qrels.txt", "bad.trec")


def test_sorting_puts_the_best_first_and_keeps_the_baseline(files):
    def data(*flags):
        return files(
            "compare", "qrels.txt", "old.trec", "new.trec", "--format", "json", *flags
        ).json

    assert data("--sort")["results"] == data()["results"][::-1]
    assert data("--sort")["comparisons"] == data()["comparisons"]


@pytest.fixture(scope="module")
def leaderboard(dl21):
    runs = sorted(dl21.glob("runs/*"))[::2]
    return harness.compare(dl21 / "qrels.txt", runs, measures="nDCG@10", all_pairs=True, sort=True)


def test_many_runs_stand_in_the_longest_groups_that_have_no_verdict(leaderboard):
    rows = re.findall(r"^(\S+) +(0\.\d+) *\*?([a-z])(?:-([a-z]))?$", repr(leaderboard), re.M)
    assert len(rows) == 32
    assert [row[1] for row in rows] == sorted((row[1] for row in rows), reverse=True)
    names = [row[0] for row in rows]
    decided = (c for c in leaderboard.comparisons if c.verdict != "inconclusive")
    differ = {frozenset((c.baseline, c.system)) for c in decided}

    def alike(start, end):
        return differ.isdisjoint(map(frozenset, combinations(names[start:end], 2)))

    longest = [
        names[start:end]
        for start, end in combinations(range(33), 2)
        if alike(start, end)
        and not (start and alike(start - 1, end))
        and not (end < 32 and alike(start, end + 1))
    ]
    letters = map(chr, range(ord("a"), ord(rows[-1][3] or rows[-1][2]) + 1))
    printed = [[name for name, _, a, z in rows if a <= letter <= (z or a)] for letter in letters]
    assert printed == longest
    assert len(longest) > 3


@pytest.mark.parametrize("format", ["table", "markdown", "latex"])
def test_each_format_explains_the_groups(leaderboard, format):
    text = " ".join(harness.render(leaderboard, format).split())
    assert "share a letter cannot be told apart" in text
    assert "that a figure beats" not in text


@pytest.mark.parametrize("layout", ["{} Q0 d 1 1 {}\n", "{}\tQ0 d 1 1 {} a remark\n"])
@pytest.mark.parametrize(("second", "codes"), [("old", []), ("new", ["mixed-tags"])])
def test_mixed_run_tags_are_pointed_out(workspace, layout, second, codes):
    workspace.write("run.trec", layout.format("q1", "old") + layout.format("q2", second))
    report = harness.score({"q1": {"d": 1}, "q2": {"e": 1}}, "run.trec", measures="P@1")
    assert [finding.code for finding in report.findings] == codes
    assert all("'new' and 'old'" in finding.message for finding in report.findings)
    assert (report.exit_status, report.results[0].figures["P@1"].status) == (0, "reported")
