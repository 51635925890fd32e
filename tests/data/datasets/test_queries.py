import json

import pytest

from harness.core.errors import HarnessError
from tests.corpora import judgments, opened

CLASSIC = """
<top>
<num> Number: 051
<title> Topic: Airbus
  Subsidies
<desc> Description:
Is aid < 5% or > 9%?
<narr> Narrative:
Any aid.
</top>

<top>
<num> Number: 302 </num>
<title>R&amp;D</title>
<desc>Who pays?</desc>
</top>
"""
XML = """<?xml version="1.0"?>
<topics task="x">
  <topic number="1" type="faceted"><query>virus origin</query><question>Where?</question></topic>
</topics>
"""


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("q.csv", "Query ID,Query\n01,red shoes\n", {"01": "red shoes"}),
        ("q.csv", 'query\n"red, blue"\ngreen\n', {"red, blue": "red, blue", "green": "green"}),
        ("q.tsv", "1048\twhat is a query\n", {"1048": "what is a query"}),
        ("q.tsv", '1\t"red hat"\t\n2\ttan, or not\t\n', {"1": '"red hat"', "2": "tan, or not"}),
        ("q.tsv", '"1"\t"a ""red"" hat"\n"2"\t"tan"\n', {"1": 'a "red" hat', "2": "tan"}),
        ("q.txt", "red, blue\n\ngreen\n", {"red, blue": "red, blue", "green": "green"}),
        ("q.jsonl", '{"_id": 3, "text": "a", "metadata": {}}', {"3": "a"}),
        ("q.json", '{"q1": "a", "q2": "b"}', {"q1": "a", "q2": "b"}),
        ("q.json", '{"queries": ["a b"]}', {"a b": "a b"}),
        ("j.csv", "query,id,grade\nred,p1,1\nred,p2,0\ntan,p1,1\n", {"red": "red", "tan": "tan"}),
        ("j.csv", "qid,query,doc_id,grade\n1,red,p1,1\n1,red,p2,0\n", {"1": "red"}),
        (
            "golden.json",
            '{"test_cases": [{"query": "a", "relevant_docs": []},'
            '{"id": 7, "query": "b", "relevant_docs": ["x"]}]}',
            {"a": "a", "7": "b"},
        ),
        ("topics.txt", CLASSIC, {"51": "Airbus Subsidies", "302": "R&D"}),
        ("topics.xml", XML, {"1": "virus origin"}),
    ],
)
def test_queries_are_read_from_each_kind_of_file(workspace, name, content, expected):
    workspace.write(name, content)
    assert opened(queries=name).query_texts() == expected


@pytest.mark.parametrize(("second", "ids"), [("sport", ["1", "2"]), ("news", ["news", "sport"])])
def test_a_topic_that_queries_share_is_a_field_beside_their_id(workspace, second, ids):
    workspace.write("q.csv", f"id,query,topic\n1,tennis,sport\n2,golf,{second}\n")
    assert sorted(opened(queries="q.csv").query_texts()) == ids


def test_another_part_of_a_topic_can_be_the_query(workspace):
    workspace.write("topics", CLASSIC)
    queries = opened(queries="topics", query_field="description").query_texts()
    assert queries == {"51": "Is aid < 5% or > 9%?", "302": "Who pays?"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("q.csv", "id,query\n1,a\n2,b\n1,c\n", "q.csv:4: .* 'c' here and 'a' on line 2"),
        ("q.csv", "id,query\n1,a\n2,\n", "q.csv:3: 'query' is blank"),
        ("q.csv", "id,question,text\n1,a,b\n", "`query_field`"),
        ("q.csv", "qid,topic_id,query\n1,2,b\n", "`query_id_field`"),
        ("q.csv", "query_id,doc_id,grade\n1,2,1\n", "plainly the query"),
        ("topics", CLASSIC[:-8], "topics:11: this topic has no </top>"),
    ],
)
def test_a_doubt_or_a_fault_is_named_with_its_place(workspace, name, content, message):
    workspace.write(name, content)
    with pytest.raises(HarnessError, match=message):
        opened(queries=name).query_texts()


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1:red shoes\n2:ratio 1:2\n", {"1": "red shoes", "2": "ratio 1:2"}),
        ("20001:1:red shoes\n", {"20001": "red shoes"}),
        ("1:red shoes\n2:24 hour gym\n", {"1": "red shoes", "2": "24 hour gym"}),
        ("1:red shoes\n2:3:10 to yuma\n", {"1": "red shoes", "2": "3:10 to yuma"}),
        ("<b>a</b> in html\n", {"<b>a</b> in html": "<b>a</b> in html"}),
        ("10:30 train\n", {"10:30 train": "10:30 train"}),
        (
            ".I 001\n.W\nred\nshoes\n.N\n1. Ann\n.I 2\n.W\nhat\n\n.I 0\n",
            {"1": "red shoes", "2": "hat"},
        ),
        ("<DOC>\n<DOCNO> 1 </DOCNO>\nred\nshoes\n</DOC>\n", {"1": "red shoes"}),
        ("<top>\n<num> Number: MB001 </num>\n<title> BBC </title>\n</top>", {"1": "BBC"}),
        ("id,query\n1,red shoes\n", {"1": "red shoes"}),
        ("red shoes\nred\xa0shoes\n", {"red shoes": "red shoes"}),
        ("# qid:1: rambo\n4 qid:1 # 7555 Rambo\n", {"1": "rambo"}),
    ],
    ids=range(12),
)
def test_a_text_file_is_read_by_its_layout(workspace, content, expected):
    workspace.write("q.txt", content)
    assert opened(queries="q.txt").query_texts() == expected


def test_many_texts_by_id_stay_so_when_one_id_is_a_columns_name(workspace):
    texts = {name: f"what is {name}" for name in ["query", *(f"term{n}" for n in range(40))]}
    workspace.write("q.json", json.dumps(texts))
    assert opened(queries="q.json").query_texts() == texts


def test_other_markup_is_not_read_as_a_query_a_line(workspace):
    workspace.write("q.txt", "<query>\n<number>1</number>\n</query>\n")
    with pytest.raises(HarnessError, match=r"q.txt:2: this is markup"):
        opened(queries="q.txt").queries()


@pytest.mark.parametrize(
    ("queries", "judged", "expected"),
    [
        ("MB001\ta\nMB010\tb\n", ["1", "10"], ["MB001", "MB010"]),
        ("1\ta\n10\tb\n", ["MB001", "MB010"], ["1", "10"]),
        (".I 001\n.W\na\n.I 003\n.W\nb\n.I 008\n.W\nc\n", ["1", "2", "3"], ["1", "3", "8"]),
        ("train1\ta\n", ["test1"], ["test1"]),
        ("1\ta\n02\tb\n", ["1", "2"], ["1", "2"]),
    ],
)
def test_a_key_that_numbers_its_queries_in_another_way_is_matched_and_says_so(
    workspace, queries, judged, expected
):
    workspace.write("q.txt", queries)
    path = workspace.write("key", "".join(f"{q} 0 d{n} 1\n" for n, q in enumerate(judged)))
    key = opened(queries="q.txt").read_key(path)
    assert key.table["query"].to_list() == expected
    assert bool(key.notes) == (expected != judged)


@pytest.mark.parametrize("ran", [(1, 2, 3), (1, 3, 8)])
def test_a_run_file_may_be_numbered_as_the_key_or_as_the_queries(workspace, ran):
    workspace.write("q.txt", ".I 001\n.W\na\n.I 003\n.W\nb\n.I 008\n.W\nc\n")
    workspace.write("key", "1 0 d0 1\n2 0 d1 1\n3 0 d2 1\n")
    workspace.write("run", "".join(f"{q} Q0 d{n} 1 1 t\n" for n, q in enumerate(ran)))
    config = "dataset: {queries: q.txt}\nqrels: key\nsystem: {type: run, path: run}\n"
    workspace.write("mine.yaml", config)
    [result] = workspace("eval", "mine.yaml", "-m", "P@1", "--format", "json").json["results"]
    assert result["figures"]["P@1"]["value"] == 1


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("q.csv", "id,query,kind\n1,a,short\n"),
        (
            "q.csv",
            "qid,query,kind,doc_id,title,rater,grade\n1,a,short,d,T,ann,1\n1,a,short,e,U,bo,0\n",
        ),
        (
            "q.json",
            '{"test_cases": [{"id": 1, "query": "a", "kind": "short", "relevant_docs": []}]}',
        ),
    ],
)
def test_other_columns_are_fields_and_judgments_are_not(workspace, name, content):
    workspace.write(name, content)
    assert opened(queries=name).queries()["1"].fields == {"kind": "short"}


TENANTS = [("shoes", "acme", "a"), ("shoes", "bolt", "b"), ("hat", "acme", "c")]
CASES = [{"query": query, "shop": shop, "relevant_docs": [doc]} for query, shop, doc in TENANTS]
TABLE = "".join(f"{','.join(row)},1\n" for row in TENANTS)


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("q.csv", f"query,tenant,doc,grade\n{TABLE}", {}),
        ("q.csv", f"query,shop,doc,grade\n{TABLE}", {"columns": {"tenant": "shop"}}),
        ("q.json", json.dumps({"test_cases": CASES}), {}),
    ],
)
def test_one_text_under_two_tenants_is_two_queries(workspace, name, content, settings):
    workspace.write(name, content)
    dataset = opened(queries=name, **settings)
    asked = {id_: (query.text, *query.fields.values()) for id_, query in dataset.queries().items()}
    assert asked == {
        "shoes [acme]": ("shoes", "acme"),
        "shoes [bolt]": ("shoes", "bolt"),
        "hat": ("hat", "acme"),
    }
    assert judgments(dataset.key()) == [
        ("hat", "c", 1),
        ("shoes [acme]", "a", 1),
        ("shoes [bolt]", "b", 1),
    ]
    assert dataset.notes() == ["2 queries share 1 text, and have ids like 'shoes [acme]'"]
    merged = opened(queries=name, query_id_field="query")
    assert merged.key().queries == sorted(merged.queries()) == ["hat", "shoes"]


def test_a_key_that_names_a_text_of_two_tenants_is_asked_which(workspace):
    workspace.write("q.csv", "query,tenant\nshoes,acme\nshoes,bolt\n")
    path = workspace.write("key.csv", "query,doc\nshoes,a\n")
    with pytest.raises(HarnessError, match=r"key.csv:2: 'shoes' matches several .*shoes \[bolt\]"):
        opened(queries="q.csv").read_key(path)


@pytest.mark.parametrize(
    ("name", "content", "settings"),
    [
        ("q.csv", "question,filename\nred shoes,a.md\n", {}),
        ("q.jsonl", '{"question": "red shoes", "expected_ids": ["a.md"]}', {}),
        (
            "q.csv",
            "Frage;Seite;Note\nred shoes;a.md;gut\n",
            {"columns": {"query": "Frage", "doc": "Seite", "grade": "Note"}, "grades": {"gut": 1}},
        ),
        (
            "q.json",
            '{"requests": [{"id": "red shoes", "ratings": [{"_id": "a.md", "rating": 1}],'
            '"request": {"query": {"bool": {"must": '
            '[{"match": {"t": {"query": "red shoes"}}}]}}}}]}',
            {},
        ),
    ],
)
def test_a_file_of_judgments_gives_its_queries_too(workspace, name, content, settings):
    workspace.write(name, content)
    dataset = opened(queries=name, **settings)
    assert dataset.query_texts() == {"red shoes": "red shoes"}
    assert judgments(dataset.key()) == [("red shoes", "a.md", 1)]


def test_llamaindexs_one_file_is_documents_queries_and_key(workspace):
    parts = {"queries": {"q": "fur"}, "corpus": {"n": "bear"}, "relevant_docs": {"q": ["n"]}}
    workspace.write("qa.json", json.dumps(parts | {"mode": "text"}))
    dataset = opened("qa.json")
    assert [(doc.id, doc.text) for doc in dataset.documents()] == [("n", "bear")]
    assert (dataset.query_texts(), judgments(dataset.key())) == ({"q": "fur"}, [("q", "n", 1)])


def test_judgments_with_an_unknown_document_column_are_not_split_into_queries(workspace):
    workspace.write("q.csv", "query,page,grade\nhat,a,1\nhat,b,0\n")
    dataset = opened(queries="q.csv")
    assert dataset.query_texts() == {"hat": "hat"}
    with pytest.raises(HarnessError, match="no document column"):
        dataset.key()
