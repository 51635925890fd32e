"""A key that is extended, judged, settled or merged keeps all that it held."""

import json
from math import log2
from pathlib import Path

import pytest

from harness.core.key import EXCLUDED
from harness.judging.store import stored
from tests.corpora import registered
from tests.judging.shop import done, grades, lineage, scored, write_run

DIVERSE = ["q1 1 d00 0", "q1 2 d00 2", "q1 1 d07 1", "q1 2 d07 1"]
AGREED = ["q1 2 d00 2", "q1 1 d07 1", "q1 2 d07 1"]


def lines(name="k.qrels"):
    return Path(name).read_text().splitlines()


@pytest.mark.parametrize(
    ("name", "rows", "flags"),
    [
        ("old.csv", ["query subtopic doc grade", *DIVERSE], []),
        ("old.csv", ["qid intent docid rating", *DIVERSE], ["--combine", "highest"]),
        ("old.txt", DIVERSE, ["--combine", "highest"]),
    ],
)
def test_an_extended_key_keeps_its_subtopics(shop, name, rows, flags):
    shop.write(name, "\n".join(rows).replace(" ", "," if "csv" in name else " "))
    done(shop, "pool", "a.trec", "--depth", 2, "--extend", name, *flags, "-o", "k.qrels")
    done(shop, "pool", "a.trec", "--depth", 2, "--extend", "k.qrels", "-o", "again.qrels")
    assert lines() == lines("again.qrels") == DIVERSE
    ideal = 2 + 0.5 / log2(3)  # d07 covers both subtopics, and then d00 repeats one.
    figures, _ = scored(shop, "a.trec", "alpha_nDCG@2")
    assert figures["alpha_nDCG@2"]["value"] == pytest.approx(1 / ideal)
    assert scored(shop, "a.trec", "P(rel=2)@1")[0]["P(rel=2)@1"]["value"] == 1


def test_a_collections_subtopics_are_kept_too(shop, monkeypatch):
    rows = [("q1", "d00", 1, "big cat"), ("q1", "d00", 0, "car"), ("q1", "d01", 1, "car")]
    registered(monkeypatch, "diverse", {"d00": "x", "d01": "y"}, {"q1": "z"}, rows)
    done(shop, "pool", "a.trec", "--extend", "diverse", "-o", "k.qrels")
    assert lines() == ["q1 big␣cat d00 1", "q1 car d00 0", "q1 car d01 1"]


def test_an_extended_collection_is_scored_at_its_own_relevance_level(shop, collection):
    shop.write("new.trec", "19335 Q0 new 1 1 r\n")
    shop.write("new.qrels", "19335 0 new 1\n")
    track = collection("msmarco-passage/trec-dl-2019")
    done(shop, "pool", "new.trec", "--extend", track, "-o", "k.qrels")
    said = done(shop, "judge", "k.qrels", "--from-qrels", "new.qrels").out
    assert said.endswith("harness score k.qrels new.trec --relevance-level 2\n")


def test_raters_whose_median_was_asked_for_become_one_line(shop):
    shop.write("old.txt", "q1 ana d00 0\nq1 bo d00 1\nq1 cy d00 3\n")
    done(shop, "pool", "a.trec", "--extend", "old.txt", "--combine", "median", "-o", "k.qrels")
    assert lines() == ["q1 0 d00 1"]


@pytest.mark.parametrize("grow", [["pool", "--depth", 6], ["sample", "--budget", 40]])
def test_a_key_that_grows_in_place_keeps_its_subtopics_and_comments(shop, grow):
    shop.write("k.qrels", "\n".join(["#by ana", *AGREED, "#tag 1 d00 1"]))
    done(shop, *grow, "a.yaml", "-o", "k.qrels")
    done(shop, "judge", "k.qrels", "--from-qrels", "truth.qrels")
    assert lines()[0] == "#by ana" and lines().count("#tag 1 d00 1") == 1
    assert {*AGREED, "q1 ? d01 0", "q1 ? d05 1"} < set(lines())


def test_a_comment_is_kept_after_a_byte_order_mark_or_an_indent(shop):
    Path("k.qrels").write_bytes(b"\xef\xbb\xbf# licence\r\nq1 0 d00 2\r\n  # unsure\r\n")
    done(shop, "pool", "a.trec", "--depth", 2, "-o", "k.qrels")
    done(shop, "judge", "k.qrels", "--from-qrels", "truth.qrels")
    assert lines()[:3] == ["# licence", "  # unsure", "q1 0 d00 2"]


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("\n".join(DIVERSE).encode(), ["--combine", "highest"]),
        ("q1 0 café 1\n".encode("latin-1"), ["--encoding", "latin-1"]),
    ],
)
def test_a_key_that_needs_flags_is_left_as_it_is_and_can_be_extended(shop, content, flags):
    Path("k.qrels").write_bytes(content)
    for command in ("pool", "a.trec", "-o"), ("judge", "--from-qrels", "truth.qrels"):
        refused = shop(*command, "k.qrels", *flags)
        assert refused.status == 2 and refused.err.endswith("--extend k.qrels -o NEW.qrels\n")
    done(shop, "pool", "a.trec", *flags, "--extend", "k.qrels", "-o", "NEW.qrels")
    assert Path("k.qrels").read_bytes() == content


def test_diversity_waits_for_the_subtopics_of_new_grades_and_keeps_those_that_are_typed(shop):
    shop.write("k.qrels", "\n".join(AGREED))
    write_run(shop, "c.trec", [5, 1, 0], ["q1"])
    for depth in (1, 2):
        done(shop, "pool", "c.trec", "--depth", depth, "-o", "k.qrels")
        done(shop, "judge", "k.qrels", "--from-qrels", "truth.qrels")
        if depth == 1:
            refused = shop("score", "k.qrels", "c.trec", "-m", "StRecall@1")
            assert refused.status == 2 and "no subtopic for 1 relevant document" in refused.err
            shop.write("k.qrels", Path("k.qrels").read_text().replace("?", "3"))
    figures, findings = scored(shop, "c.trec", "StRecall@1")
    assert figures["StRecall@1"]["value"] == pytest.approx(1 / 3)
    assert "edited-key" not in findings


def test_a_pair_that_is_graded_again_keeps_its_subtopics(shop):
    shop.write("old.txt", "\n".join([*DIVERSE, "q1 1 d05 0"]))
    write_run(shop, "c.trec", [0], ["q1"])
    done(shop, "pool", "c.trec", "--extend", "old.txt", "--combine", "highest", "-o", "k.qrels")
    done(shop, "judge", "k.qrels", "--from-qrels", "truth.qrels", "--again")
    assert lines() == ["q1 1 d00 0", "q1 2 d00 1", "q1 ? d05 1", "q1 1 d07 0", "q1 2 d07 0"]


def test_a_merge_keeps_the_subtopics_of_both_branches(shop):
    shop.write("k.qrels", "\n".join(AGREED))
    done(shop, "pool", "a.trec", "--depth", 1, "-o", "k.qrels")
    sides = ["<<<<<<< ours", "q1 3 d00 1", "=======", "q1 4 d07 1", ">>>>>>> theirs"]
    shop.write("k.qrels", "\n".join([*AGREED, *sides]))
    done(shop, "judge", "k.qrels", "--merge")
    assert set(lines()) == {*AGREED, "q1 3 d00 1", "q1 4 d07 1"}


def test_a_settled_key_keeps_its_subtopics(shop):
    shop.write("old.txt", "\n".join([*AGREED, "q1 1 d01 0", "q2 1 d01 1", "q2 1 d00 0"]))
    gate = "--gate", "P@5 >= 0.3", "--from-qrels", "truth.qrels"
    shop("settle", "old.txt", "a.trec", *gate, "-o", "k.qrels")
    assert {*AGREED, "q1 ? d02 0"} < set(lines())


def test_a_settled_copy_is_offered_with_the_relevance_level_that_it_was_settled_on(shop):
    shop.write("old.txt", "q1 0 d00 2\nq1 0 d01 0\nq2 0 d01 2\nq2 0 d00 0\n")
    gate = "--gate", "P@5 >= 0.3", "--from-qrels", "truth.qrels", "--relevance-level", 2
    notes = shop("settle", "old.txt", "a.trec", *gate, "--format", "json").json["notes"]
    assert notes[-1].endswith("in place of old.txt, with --relevance-level 2.")


def test_a_key_of_passages_is_never_rewritten_as_one_of_documents(shop):
    key = shop.write("k.qrels", "q1 0 d00#char=0,9 1\n")
    refused = shop("pool", "a.trec", "-o", "k.qrels")
    assert refused.status == 2 and "--extend k.qrels" in refused.err
    extended = done(shop, "pool", "a.trec", "--extend", "k.qrels", "-o", "new.qrels")
    assert "The passages stay in k.qrels" in extended.err
    assert (key.read_text(), lines("new.qrels")) == ("q1 0 d00#char=0,9 1\n", ["q1 0 d00 1"])


def test_a_key_with_a_declared_lineage_is_extended_as_the_flags_read_it(shop):
    shop.write("old.csv", "query,doc,verdict\nq1,d00,splendid\n")
    shop.write("old.csv.lineage.json", '{"origin": "independent"}')
    flags = "--columns", "grade=verdict", "--grades", "splendid=3"
    done(shop, "pool", "a.trec", "--extend", "old.csv", *flags, "-o", "k.qrels")
    assert lines() == ["q1 0 d00 3"]


@pytest.fixture(params=["excluded_ids", "drop_own_document"])
def twin(shop, request):
    """In c.yaml the query d00 may not have the document d00, which c.trec puts first."""
    query, setting = {"id": "d00", "query": "shoes", "gold_ids": ["d01"]}, ""
    if request.param == "excluded_ids":
        query["excluded_ids"] = ["d00"]
    else:
        setting = ", drop_own_document: true"
    shop.write("asked.jsonl", json.dumps(query))
    dataset = f"dataset: {{documents: shop.json, queries: asked.jsonl{setting}}}"
    shop.write("c.yaml", f"{dataset}\nsystem: {{type: run, path: c.trec}}\n")
    shop.write("all.qrels", "d00 0 d00 1\nd00 0 d01 1\n")
    write_run(shop, "c.trec", [0, 1, 2], ["d00"])
    return shop


def test_a_new_pool_of_loose_runs_leaves_out_what_the_dataset_excludes(twin):
    output = done(twin, "pool", "c.trec", "--depth", 1, "--dataset", "c.yaml", "-o", "k.qrels")
    assert "0 pairs judged, 1 judgment needed" in output.out
    assert stored(Path("k.qrels")).open_pairs() == [("d00", "d01")]
    assert "is judged yet" in twin("score", "k.qrels", "c.trec").err
    done(twin, "judge", "k.qrels", "--from-qrels", "all.qrels", "--again")
    assert grades() == {("d00", "d00"): EXCLUDED, ("d00", "d01"): 1}
    assert scored(twin, "c.trec", "P@1")[0]["P@1"]["value"] == 1


def test_a_key_keeps_an_exclusion_that_its_own_runs_had_already_lost(twin):
    write_run(twin, "without.trec", [1, 2], ["d00"])
    done(twin, "pool", "without.trec", "--depth", 1, "--dataset", "c.yaml", "-o", "k.qrels")
    done(twin, "judge", "k.qrels", "--from-qrels", "all.qrels")
    assert scored(twin, "c.trec", "P@1")[0]["P@1"]["value"] == 1


def test_exclusions_hold_for_a_dataset_outside_the_workspace_and_credit_no_judge(twin, monkeypatch):
    (twin.path / "below").mkdir()
    monkeypatch.chdir("below")
    done(twin, "pool", "../c.trec", "--depth", 1, "--dataset", "../c.yaml", "-o", "k.qrels")
    done(twin, "judge", "k.qrels", "--from-qrels", "../all.qrels", "--model", "llm")
    assert grades() == {("d00", "d00"): EXCLUDED, ("d00", "d01"): 1}
    assert lineage()["assessors"] == [{"kind": "model", "name": "llm"}]


@pytest.mark.parametrize("recipe", [False, True])
def test_a_sample_does_not_count_an_excluded_document_as_missed(twin, recipe):
    if recipe:
        qrels = "qrels: {sample: {budget: 40}, judge: {type: qrels, key: all.qrels}, path: k.qrels}"
        twin.write("c.yaml", f"{Path('c.yaml').read_text()}{qrels}\nmeasures: MicroR@1\n")
        done(twin, "eval", "c.yaml")
    else:
        done(twin, "sample", "c.trec", "--budget", 40, "--dataset", "c.yaml", "-o", "k.qrels")
        done(twin, "judge", "k.qrels", "--from-qrels", "all.qrels")
    assert scored(twin, "c.trec", "MicroR@1")[0]["MicroR@1"]["value"] == 1
