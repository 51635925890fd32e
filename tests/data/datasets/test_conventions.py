import re

import pytest

from harness.data.datasets.base import Conventions
from harness.data.datasets.published import conventions_of
from harness.data.datasets.spec import DatasetSpec
from harness.scoring.measures import parse_measures
from harness.scoring.scorer import score
from tests.corpora import judgments, opened, registered, run_of
from tests.oracles import plain_pytrec_eval

# Every scale with more than the grades 0 and 1, read from `qrels_defs()`: the ids, the grades that
# occur, the lowest relevant one, and what a negative one means. The first row that matches counts.
REVIEWED = [
    ("antique", "1 2 3 4", 3, None),  # 2 does not answer the question.
    ("argsme/.*/uncorrected|beir/webis-touche2020$", "-2 1 2 3 4 5", 1, "not relevant"),  # Spam.
    ("argsme/.*/touche-202[01]", "-2 0 1 2", 1, "not relevant"),
    ("beir/msmarco/test|msmarco-passage|msmarco-document/trec-dl-hard", "0 1 2 3", 2, None),
    ("beir/trec-covid|cord19/(fulltext/)?trec-covid(/round5)?$", "-1 0 1 2", 1, "unjudged"),
    ("bright", "-100 1", 1, "excluded"),
    ("car", "-2 -1 0 1 2 3", 1, "not relevant"),  # Trash, and non-relevant.
    ("clinicaltrials/2021", "0 1 2", 2, None),  # 1 is a trial that excludes the patient.
    (r"clueweb(09/\w+|12)/trec-web-201", "-2 0 1 2 3 4", 1, "not relevant"),  # Junk.
    ("clueweb12/b13/ntcir|trec-cast/v1/2019", "0 1 2 3 4", 1, None),
    ("codec|kilt", "0 1 2 3", 2, None),  # 1 is not valuable.
    ("codesearchnet|csl|hc4|msmarco-document|neuclir|nfcorpus|tripclick", "0 1 2 3", 1, None),
    ("cranfield", "-1 1 2 3 4", 1, "not relevant"),  # Of no interest.
    ("dpr-w100", "-1 0 1 2", 1, "not relevant"),  # Negative samples.
    ("istella22", "1 2 3 4", 1, None),
    ("trec-cast/v1/2020", "0 1 2 3 4", 2, None),
    (r"wapo/v\d/trec-news", "0 2 4 8 16", 1, None),
    # On these, 1 is relevant in part and 2 in full.
    ("aquaint|argsme|beir|clinicaltrials|clueweb|cord19|disks45|gov2|highwire", "0 1 2", 1, None),
    ("medline|nyt|pmc|sara|trec-cast/v0|trec-robust04|tweets2013-ia|wapo|wiki", "0 1 2", 1, None),
]


@pytest.fixture(scope="module")
def catalogue():
    """Each judged collection, with the grades that ir_datasets counted in it."""
    import ir_datasets

    judged = [name for name in ir_datasets.registry if not name.startswith("test-")]
    judged = [name for name in judged if ir_datasets.load(name).has_qrels()]
    counted = {name: ir_datasets.load(name).qrels_metadata() for name in judged}
    return {
        name: set(map(int, counts["fields"]["relevance"]["counts_by_value"]))
        for name, counts in counted.items()
    }


def test_no_judged_collection_has_an_unreviewed_scale(catalogue):
    assert len(catalogue) > 500
    for name, grades in catalogue.items():
        rows = [row[1:] for row in REVIEWED if re.match(row[0], name) and grades - {0, 1}]
        reviewed, level, negative = rows[0] if rows else ("0 1", 1, None)
        assert grades <= set(map(int, reviewed.split())), name
        conventions = conventions_of(name)
        assert conventions.relevance_level == level, name
        assert conventions.negative_grades == (negative if min(grades) < 0 else "unjudged"), name


def test_without_their_fixes_conventions_are_the_first_releases(catalogue):
    for name in catalogue:
        today = conventions_of(name)
        released = Conventions(
            drop_own_document=bool(re.match("(nano-)?beir/(arguana|quora)", name)),
            relevance_level=1 + bool(re.match("msmarco-passage.*/trec-dl|beir/msmarco/test", name)),
        )
        assert conventions_of(name, [c.code for c in today.fixes]) == released, name
        assert len(today.described()) == len(released.described()) + len(today.fixes), name


@pytest.mark.parametrize(
    ("name", "language"),
    [
        ("miracl/de/dev", "de"),
        ("mmarco/v2/dt/dev", "nl"),
        ("neumarco/ru/dev", "ru"),
        ("istella22/test", "it"),
        ("clueweb12/b13/clef-ehealth/fr", "en"),
        ("aol-ia", "en"),
    ],
)
def test_the_language_is_that_of_the_documents(name, language):
    assert opened(name).conventions.language == language


def test_own_queries_keep_only_the_collections_language(workspace):
    workspace.write("queries.json", '{"1": "Haus"}')
    assert opened(id="miracl/de/dev", queries="queries.json").conventions.language == "de"
    assert opened(id="antique/test", queries="queries.json").conventions == Conventions()


def test_a_chosen_level_needs_no_fix():
    assert [c.changes_run for c in opened("antique/test").conventions.fixes] == [False]
    assert opened(id="antique/test", relevance_level=4).conventions == Conventions(
        relevance_level=4
    )


@pytest.mark.extras
def test_cranfields_negative_grades_are_judgments(collection):
    import ir_datasets

    spec = DatasetSpec(id=collection("cranfield"))
    run = run_of(spec.open(), type="bm25")

    def bpref(without=()):
        key = spec.open(without=without).key()
        return score(run, key, parse_measures(["Bpref"])).by_measure["Bpref"].value

    grades, scores = {}, {}
    for qrel in ir_datasets.load("cranfield").qrels_iter():
        grades.setdefault(qrel.query_id, {})[qrel.doc_id] = int(qrel.relevance > 0)
    for query, doc, _, rank in run.table.iter_rows():
        scores.setdefault(query, {})[doc] = -rank
    expected = plain_pytrec_eval(grades, scores, "bpref")
    assert bpref() == pytest.approx(sum(expected.values()) / len(expected))
    assert (round(bpref(), 2), round(bpref(["negative-judgments"]), 2)) == (0.27, 0.95)


@pytest.fixture
def bright(monkeypatch):
    documents = {"x": "bear bear bear", "y": "bear bear", "a": "bear den", "b": "bear on a hill"}
    grades = [("1", "x", -100), ("1", "y", -100), ("1", "a", 1), ("2", "x", 1)]
    registered(monkeypatch, "bright/aops", documents, {"1": "bear", "2": "bear"}, grades)
    return DatasetSpec(id="bright/aops")


def test_excluded_documents_leave_the_key_and_their_querys_ranking_at_full_depth(bright):
    run = run_of(bright.open(), type="bm25", depth=2)
    assert (run.ranking("1"), run.ranking("2")) == (["a", "b"], ["x", "y"])
    assert judgments(bright.open().key()) == [("1", "a", 1), ("2", "x", 1)]
    released = bright.open(without=["excluded-documents"])
    assert run_of(released, type="bm25", depth=2).ranking("1") == ["x", "y"]
    assert len(released.key().table) == 4


def test_score_drops_excluded_documents_as_eval_does(bright, workspace):
    workspace.write("a.trec", "1 Q0 x 1 3 t\n1 Q0 y 2 2 t\n1 Q0 a 3 1 t\n2 Q0 x 1 1 t\n")
    workspace.write("a.yaml", "dataset: bright/aops\nsystem: {type: run, path: a.trec}\n")
    for command in (["score", "bright/aops", "a.trec"], ["eval", "a.yaml"]):
        report = workspace(*command, "-m", "RR", "--format", "json").json
        assert report["results"][0]["figures"]["RR"]["value"] == 1
        assert any("excludes for a query are dropped" in note for note in report["notes"])


def test_stating_english_on_another_language_is_a_new_experiment(workspace, monkeypatch):
    documents = {"a": "Die Häuser", "b": "Haus am alten See", "c": "Baum"}
    grades = [("q", "a", 1), ("q", "b", 0), ("q", "c", 0)]
    registered(monkeypatch, "miracl/de/dev", documents, {"q": "Haus"}, grades, "de")
    for stated, rr in [("", 1), (", language: en", 0)]:
        workspace.write("a.yaml", f"dataset: miracl/de/dev\nsystem: {{type: bm25{stated}}}\n")
        row = workspace("eval", "a.yaml", "-m", "RR", "--format", "json").json["results"][0]
        assert (row["reproduction"], row["figures"]["RR"]["value"]) == ("recorded", rr)
