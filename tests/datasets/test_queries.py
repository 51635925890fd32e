import pytest

from harness.core.errors import HarnessError
from tests.corpora import opened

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
