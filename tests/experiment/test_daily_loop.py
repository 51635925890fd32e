import pytest

from tests.lab import QUERIES, values


def notes(output):
    return " ".join(output.json["results"][-1]["notes"])


def test_an_edit_is_recorded_with_what_changed_and_going_back_meets_the_old_record(lab):
    lab.eval("fused")
    lab.edit("configs/fused.yaml", "k: 60", "k: 10")
    output = lab.eval("fused")
    assert (output.json["results"][-1]["reproduction"], output.status) == ("recorded", 0)
    assert "k: 60 → 10" in notes(output)
    lab.edit("configs/fused.yaml", "k: 10", "k: 60")
    assert lab.state("fused") == ("identical", 0)
    assert len(lab.records("fused")) == 2


def test_writing_out_a_default_or_a_comment_is_no_edit(lab):
    lab.eval("fused")
    lab.edit("configs/fused.yaml", "k: 60, ", "depth: 1000, ")
    lab.edit("configs/fused.yaml", "measures", "# fused\nmeasures")
    assert lab.state("fused") == ("identical", 0)


WAIVED = "{type: python, function: 'mine:search', second_run: false}"


def test_an_edited_key_needs_no_retrieval_and_shows_how_the_figures_moved(lab):
    lab.config("mine", WAIVED)
    lab.eval("mine")
    lab.calls()
    lab.edit("key.qrels", "q0 0 d0 1\n", "q0 0 d0 1\nq0 0 d1 1\nq0 0 d3 1\nq0 0 d4 1\n")
    output = lab.eval("mine")
    assert lab.calls() == 0
    assert "key: 3 judgments added; P@5 0.4000 → 0.4750" in notes(output)
    assert (len(lab.records("mine")), len(lab.stored("mine"))) == (2, 1)


def test_another_measure_in_the_config_needs_no_retrieval_and_joins_the_record(lab):
    lab.config("mine", WAIVED)
    lab.eval("mine")
    lab.calls()
    lab.edit("configs/mine.yaml", "P@5,", "P@5, R@10,")
    assert values(lab.eval("mine"))["R@10"] == pytest.approx(2 / 3)
    assert lab.calls() == 0
    (record,) = lab.records("mine")
    assert "R@10" in record.read_text()
    assert lab.state("mine") == ("identical", 0)


@pytest.mark.parametrize(
    ("file", "old", "new", "named"),
    [
        ("mine.py", "i * 1", "i * 3", "source mine.py: edited"),
        ("weights.txt", "1", "2", "source weights.txt: edited"),
        ("configs/mine.yaml", "version: 1.10", "version: 1.1", "version: 1.10 → 1.1"),
        ("docs.jsonl", "text 22", "words", "corpus: edited, still 23 documents"),
        ("queries.jsonl", "query 7", "query 8", "queries: edited, still 8 queries"),
    ],
)
def test_each_declared_thing_makes_a_new_experiment(lab, file, old, new, named):
    lab.write("weights.txt", "1")
    lab.config(
        "mine", "{type: python, function: 'mine:search', depends_on: [weights.txt], version: 1.10}"
    )
    lab.eval("mine")
    lab.edit(file, old, new)
    stale = lab.run("verify")
    assert (stale.status, named in stale.out) == (1, True)
    lab.calls()
    assert named in notes(lab.eval("mine"))
    assert lab.calls() == 2 * QUERIES
    assert lab.run("verify").status == 0


def test_history_lists_records_and_prunes_only_superseded_ones(lab):
    lab.eval("mine")
    lab.edit("mine.py", "i * 1", "i * 3")
    lab.eval("mine")
    lab.edit("mine.py", "i * 3", "i * 1")
    lab.eval("mine")
    records = lab.run("history", "configs/mine.yaml", "--format", "json").json["records"]
    assert [(r["number"], r["current"], r["changes"]) for r in records] == [
        (1, True, []),
        (2, False, ["source mine.py: edited"]),
    ]
    assert "P@5 0.4000" in lab.run("history", "mine", "--prune").out
    assert (len(lab.records("mine")), len(lab.stored("mine"))) == (1, 1)
    assert lab.state("mine") == ("identical", 0)


def test_previous_is_the_last_other_run_on_todays_key_however_often_it_is_asked(lab):
    lab.eval("mine")
    lab.edit("mine.py", "i * 1", "i * 3")
    lab.edit("key.qrels", "q0 0 d0 1\n", "q0 0 d0 1\nq0 0 d1 1\n")
    for _ in range(2):
        output = lab.eval("mine", "--baseline", "previous", "--gate", "P@5 >= baseline - 0.01")
        assert [row["system"] for row in output.json["results"]] == ["previous", "mine"]
        assert values(output, 0)["P@5"] == pytest.approx(0.425)
        assert output.json["comparisons"][0]["verdict"] == "worse"
        assert output.status == 1


@pytest.mark.parametrize(
    ("gate", "status"), [("P@5 >= 0.4", 0), ("P@5 >= 0.41", 1), ("RR >= 1", 0)]
)
def test_a_gate_in_the_config_sets_the_exit_status(lab, gate, status):
    lab.config("mine", "{type: python, function: 'mine:search'}", f"gates: ['{gate}']\n")
    assert lab.eval("mine").status == status


def test_the_first_config_is_the_baseline_unless_one_is_named(lab):
    for flags, baseline in (((), "fused"), (("--baseline", "other"), "other")):
        comparisons = lab.eval("fused", "mine", *flags).json["comparisons"]
        assert {c["baseline"] for c in comparisons} == {baseline}
    lab.calls()
    output = lab.eval("fused", "--baseline", "mien")
    assert (output.status, lab.calls()) == (2, 0)
    assert "did you mean 'mine'" in output.err


@pytest.mark.parametrize(("value", "status"), [(0.4, 0), (0.3, 1), (0.5, 1)])
def test_a_published_figure_is_flagged_when_missed_in_either_direction(lab, value, status):
    published = f"published: {{measure: P@5, value: {value}, source: a paper}}\n"
    lab.config("mine", "{type: python, function: 'mine:search'}", published)
    output = lab.eval("mine")
    assert output.status == status
    assert [f["code"] for f in output.json["findings"]] == ["published-mismatch"] * status
