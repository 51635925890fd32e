"""From a search log, in each of its forms, to queries and a key."""

import csv
import gzip
import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from harness.data.datasets.queries import QueryFile
from harness.formats import search_log
from harness.judging.logs import totals
from harness.judging.logs.click_model import examination, shrunk
from tests.judging.shop import done, grades, lineage, scored, snapshot

KEY = "out/clicks.qrels"
HEADER = "search_id,user_id,query,doc_id,position,clicked"
CLICKS = {"red shoes": {"a": 18, "b": 0, "c": 20}, "blue hat": {"d": 60, "e": 9, "f": 1}}
"""Of 100 searches each, in this order. With looks of 1 / position, `c` appeals as much as `d`."""
GRADES = {"a": 1, "b": 0, "c": 3, "d": 3, "e": 1, "f": 0}
IMPRESSIONS = [
    (f"{query[0]}{n}", f"person{n}", query, doc, position, int(n < clicks))
    for query, docs in CLICKS.items()
    for n in range(100)
    for position, (doc, clicks) in enumerate(docs.items(), 1)
]


def table(header, rows):
    return "".join(f"{line}\n" for line in [header, *(",".join(map(str, row)) for row in rows)])


def imported(workspace, text, *options, name="log.csv"):
    workspace.write(name, text)
    return " ".join(done(workspace, "import-log", name, "-o", "out", *options).out.split())


def queries():
    with Path("out/queries.csv").open(encoding="utf-8", newline="") as file:
        return {row["query"]: row for row in csv.DictReader(file)}


def weights():
    return {query: float(row["weight"]) for query, row in queries().items()}


def by_document():
    return {doc: grade for (_, doc), grade in grades(KEY).items()}


def ubi(hits=False, events=True, first=1, wrap="bulk"):
    """The records of searches, and those of events."""
    searches, actions = {}, []
    for search, user, query, doc, position, clicked in IMPRESSIONS:
        who = {"query_id": search, "client_id": user}
        record = searches.setdefault(search, who | {"user_query": query, "query": "{…}"})
        if hits:
            record.setdefault("query_response_hit_ids", []).append(doc)
        place = {"object": {"object_id": doc}, "position": {"ordinal": position - 1 + first}}
        names = ["impression"] * events + ["click", "click", "add_to_cart"] * clicked
        actions += [who | {"action_name": name, "event_attributes": place} for name in names]

    def lines(index, records):
        above = [{"index": {"_index": index}}] if wrap == "bulk" else []
        each = ([*above, record if above else {"_source": record}] for record in records)
        return "".join(json.dumps(line) + "\n" for group in each for line in group)

    return lines("ubi_queries", searches.values()), lines("ubi_events", actions)


COUNTS = [
    (query, doc, position, 100, clicks)
    for query, docs in CLICKS.items()
    for position, (doc, clicks) in enumerate(docs.items(), 1)
]
FORMS = {
    "impressions": table(HEADER, IMPRESSIONS),
    "shuffled": table(HEADER, sorted(IMPRESSIONS, key=lambda row: (row[3], row[1]))),
    "logged twice": table(HEADER, IMPRESSIONS * 2),
    "no search ids": table("query,doc_id,rank,click", (row[2:] for row in IMPRESSIONS)),
    "an id for each text": table(
        "query_id,query,doc_id,rank,click", ((row[2][0], *row[2:]) for row in IMPRESSIONS)
    ),
    "words, from 0": table(HEADER, ((*r[:4], r[4] - 1, "TRUE" * r[5]) for r in IMPRESSIONS)),
    "counts": table("Query,Product ID,Avg. position,Impressions,Clicks", COUNTS),
    "JSON lines": "".join(
        json.dumps(dict(zip(HEADER.split(","), (*row[:5], bool(row[5])), strict=True))) + "\n"
        for row in IMPRESSIONS
    ),
    "UBI in bulk": "".join(ubi()),
    "UBI, events first, from 0": "".join(ubi(hits=True, first=0)[::-1]),
    "UBI dumped, with hits for impressions": "".join(ubi(hits=True, events=False, wrap="dump")),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_one_log_gives_the_same_queries_and_key(workspace, monkeypatch, form):
    monkeypatch.setattr(search_log, "BATCH_ROWS", 170)
    monkeypatch.setattr(totals, "PART_ROWS", 400)
    out = imported(workspace, FORMS[form], name="log")
    assert weights() == {"red shoes": 100, "blue hat": 100} and by_document() == GRADES
    assert "200 searches for 2 queries" in out and "the chance of a look is 1 / position" in out


def test_a_log_may_be_several_files_packed_or_parquet(workspace, monkeypatch):
    monkeypatch.setattr("harness.formats.containers.parquet._SLICE_ROWS", 70)
    searches, events = ubi()
    Path("events.gz").write_bytes(gzip.compress(events.encode()))
    workspace.write("searches.ndjson", searches)
    out = done(workspace, "import-log", "events.gz", "searches.ndjson", "-o", "out").out
    assert by_document() == GRADES and "108 events besides impressions" in out
    pl.DataFrame(IMPRESSIONS, HEADER.split(","), orient="row").write_parquet("log.parquet")
    done(workspace, "import-log", "log.parquet", "-o", "out")
    assert by_document() == GRADES


def test_queries_that_differ_in_case_or_spacing_are_one_in_their_usual_spelling(workspace):
    texts = ["Café  Noir", "café noir", " CAFÉ NOIR", "cafe\u0301\u00a0noir", "cafe noir"]
    out = imported(workspace, table("query", ([text] for text in texts)), "--keep-private")
    assert weights() == {"café noir": 4, "cafe noir": 1}
    assert [row["band"] for row in queries().values()] == ["head", "tail"]
    assert "no key" in out and not Path(KEY).exists()


def test_a_query_of_one_person_is_counted_and_left_out_and_nobody_is_copied(workspace):
    own = [(f"x{n}", "person7", "my street 12", "a", 1, 1) for n in range(50)]
    out = imported(workspace, table(HEADER, IMPRESSIONS + own))
    assert "1 query typed by only one person, 20% of the searches" in out
    written = b"".join(content for content, _ in snapshot(Path("out")).values())
    assert b"street" not in written and b"person7" not in written and b"r17" not in written
    imported(workspace, table(HEADER, IMPRESSIONS + own), "--keep-private")
    assert weights()["my street 12"] == 50


def test_a_samples_weights_estimate_all_traffic(workspace):
    traffic = {f"text {n}": 2 + 3000 // n for n in range(1, 2001)}
    log, estimates = table("query,count", traffic.items()), []
    for seed in range(8):
        imported(workspace, log, "--size", 100, "--seed", seed)
        found = weights()
        assert len(found) == 100 and sum(found.values()) == pytest.approx(sum(traffic.values()))
        assert found["text 1"] == 3002
        estimates.append(sum(weight for text, weight in found.items() if traffic[text] < 10))
    assert np.mean(estimates) == pytest.approx(sum(n for n in traffic.values() if n < 10), rel=0.02)
    for band in ("head", "torso", "tail"):
        share = sum(float(row["weight"]) for row in queries().values() if row["band"] == band)
        assert share / sum(traffic.values()) == pytest.approx(1 / 3, abs=0.04)


def test_a_query_like_a_formula_is_inert_in_the_file_and_read_back_whole(workspace):
    imported(workspace, 'query,count\n=1+1,5\n"-used ""hat""",4\n')
    assert all(query.startswith("\t") for query in queries())
    read = QueryFile(Path("out/queries.csv")).queries.values()
    assert {query.text for query in read} == {"=1+1", '-used "hat"'}


def test_a_pair_that_was_hardly_seen_is_unjudged(workspace):
    rare = [("red shoes", "seen", 2, 4, 0), ("red shoes", "lucky", 1, 1, 1)]
    out = imported(workspace, table("query,doc_id,position,impressions,clicks", COUNTS + rare))
    assert by_document().keys() == GRADES.keys() and lineage(KEY)["open_pairs"] == 2
    assert "Seen too rarely to grade: 2 pairs" in out


def test_what_is_assumed_for_a_log_without_impressions_or_positions_is_said(workspace):
    clicks = [(*row[:4], row[4]) for row in IMPRESSIONS if row[5]]
    out = imported(workspace, table("search_id,user_id,query,doc_id,position", clicks))
    assert "as the log has no impressions" in out and "b" not in by_document()
    assert by_document()["c"] == 3 and by_document()["f"] == 0
    out = imported(
        workspace, table("query,doc,impressions,clicks", (r[:2] + r[3:] for r in COUNTS))
    )
    assert "as the log has no positions" in out and by_document()["c"] == 1


@pytest.mark.parametrize("curve", [np.arange(1, 11) ** -0.4, 0.7 ** np.arange(10)])
def test_results_that_moved_reveal_the_curve_though_the_best_stand_first(curve):
    random, rows = np.random.default_rng(1), []
    for pair in range(400):
        usual = pair % 9
        for place, shown in (usual, 3000), (usual + 1, 1000):
            clicks = random.binomial(shown, curve[place] * 0.8 / (1 + usual))
            rows.append((pair, place + 1, float(shown), float(clicks)))
    cells = pl.DataFrame(rows, ["pair", "position", "impressions", "clicks"], orient="row")
    found = examination(cells)
    assert found.assumed is None and list(found.looks.values()) == pytest.approx(curve, abs=0.05)


@pytest.mark.parametrize(("fall", "said"), [(0.5, "1 / position^0.5."), (2, "1 / position.")])
def test_for_a_fixed_order_no_steeper_curve_is_assumed_than_the_clicks_have(workspace, fall, said):
    rows = [(f"text {q}", p, p, 900, round(400 / p**fall)) for q in range(20) for p in range(1, 6)]
    assert said in imported(workspace, table("query,doc,position,impressions,clicks", rows))


def test_few_looks_are_drawn_towards_the_mean_and_many_are_not():
    clicks, looks = np.array([1.0, 0, 900, 100, 300]), np.array([1.0, 1, 1000, 1000, 1000])
    lucky, unlucky, good, poor, _ = shrunk(clicks, looks)
    assert poor < unlucky < lucky < good and (good, poor) == pytest.approx((0.9, 0.1), abs=0.005)


def test_the_key_withholds_recall_and_says_where_it_came_from(workspace):
    imported(workspace, FORMS["counts"])
    ids = {query: row["id"] for query, row in queries().items()}
    run = (f"{ids[query]} Q0 {doc} {rank} {-rank} x\n" for query, doc, rank, *_ in COUNTS)
    workspace.write("a.trec", "".join(run))
    figures, findings = scored(workspace, "a.trec", "R@3", "P@3", key=KEY)
    assert (figures["R@3"]["status"], figures["P@3"]["status"]) == ("withheld", "qualified")
    assert "the logged system's top 3" in findings["circular-key"]["message"]
    assert "grades come from clicks" in findings["model-labelled"]["message"]


def test_a_second_import_does_not_replace_a_persons_grades_or_another_file(workspace):
    imported(workspace, FORMS["counts"])
    workspace.write("mine.qrels", f"{queries()['blue hat']['id']} 0 d 0\n")
    done(workspace, "judge", KEY, "--check", 6, "--from-qrels", "mine.qrels")
    workspace.write("other/queries.csv", "id,query\n1,mine\n")
    before = snapshot(workspace.path / "out") | snapshot(workspace.path / "other")
    for folder in ("out", "other"):
        output = workspace("import-log", "log.csv", "-o", folder)
        assert output.status == 2 and "write to another folder" in output.err
    assert snapshot(workspace.path / "out") | snapshot(workspace.path / "other") == before


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{HEADER}\ns,u,q,a,1,0\ns,u,q,b,second,0\n", "3: the position 'second' is not a number"),
        (f"{HEADER}\ns,u,q,a,-1,0\n", "2: the position '-1'"),
        (f"{HEADER}\ns,u,q,a,1,{{maybe}}\n", "2: '{maybe}' is neither a click"),
        (f"{HEADER}\ns,u,q,a,1,0\ns,u,q,,2,1\n", "3: the document's id is blank"),
        (f"{HEADER}\ns,u,q,a,1,0\ns,u,q\n", "3: the row has 3 cells"),
        ("query,doc,impressions,clicks\nq,a,3,4\n", "2: there are more clicks, '4', than"),
        ("query,doc,impressions,clicks\nq,a,,4\n", "2: the number of impressions is blank"),
        ("query;count\nq;1.200\n", "2: the number of searches, '1.200', is not a whole number"),
        ("words,count\nq,2\n", "1: none of 'words' and 'count' is plainly the query"),
        ("query,thing,position,clicked\nq,a,1,1\n", "--columns doc=NAME"),
        ('{"query": "q"}\n{"query": ["q"]}\n', "2: the query should be text, not a list"),
        (f"{HEADER}\n", "1: the log has no rows"),
        (table("search_id,query,doc_id", ((n // 9, "q", n) for n in range(18))), "clicked=NAME"),
        ("query\nonce\n", "--keep-private"),
    ],
)
def test_a_bad_row_is_named_with_its_line_and_nothing_is_written(workspace, text, cause):
    workspace.write("log.csv", text)
    output = workspace("import-log", "log.csv", "-o", "out")
    assert output.status == 2 and cause in output.err and not Path("out").exists()


def test_columns_of_other_names_can_be_named(workspace):
    log = table("search_id,user_id,words,thing,position,opened", IMPRESSIONS)
    imported(workspace, log, "--columns", "query=words,doc=thing,clicked=opened")
    assert by_document() == GRADES


def test_a_log_that_is_named_twice_is_read_once(workspace):
    workspace.write("log.csv", "query\nhat\nhat\nmy own name\n")
    done(workspace, "import-log", "log.csv", "./log.csv", "-o", "out")
    assert weights() == {"hat": 2}
