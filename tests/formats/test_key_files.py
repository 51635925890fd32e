import gzip
import json

import pytest

from harness.core.errors import HarnessError
from harness.core.key import Key
from harness.formats.keys import read_judgments

GRADES = {"010": {"NA": 2, "1e3": 0, "d#2": -1}, "no": {"é": 1, "010": 1}}
ROWS = [(q, d, g) for q, docs in GRADES.items() for d, g in docs.items()]


def lines(form, rows=ROWS):
    return "".join(form.format(q=q, d=d, g=g) for q, d, g in rows)


@pytest.fixture
def read(workspace):
    def read(content):
        file = workspace.path / "key"
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_judgments(file)

    return read


CLEAN, CSV = lines("{q} 0 {d} {g}\n"), lines("{q},{d},{g}\n")
FORMS = {
    "clean": CLEAN,
    "windows with a mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(" ", "\t"),
    "padded, reversed": lines(" {q:5}\tQ0  {d:6} {g} \n\n", ROWS[::-1]),
    "comments": "# 0 d 1\n#query iteration doc grade\n" + CLEAN + "# end",
    "decimal grades": lines("{q} 0 {d} {g}.0\n"),
    "repeated": CLEAN + CLEAN,
    "three columns": lines("{q} {d} {g}\n"),
    "beir": "query-id\tcorpus-id\tscore\n" + lines("{q}\t{d}\t{g}\n"),
    "quepid": "query,docid,rating\n" + CSV + "no,unrated,\nnothing found,,\n",
    "title": 'Ratings, May 2024\n\n,,\n"Query","Doc ID","RATING"\n' + CSV + ",,\n# a, b, c\n",
    "title like a judgment": "Round 0 ratings 2024\nquery,docid,rating\n" + CSV,
    "title of figures": "Rows,5\nExported,2024-05-01,draft\nquery,docid,rating\n" + CSV,
    "semicolons": "sep=;\r\nQID;Product_ID;Label;\r\n" + lines('{q}; "{d}";{g},0;\r\n'),
    "id and text": ",grade,query,query_id,id,doc_id\n" + lines('1,{g},"a, b",{q},2,{d}\n'),
    "joined exports": ("query,docid,rating\n" + CSV) * 2,
    "json": json.dumps(GRADES, indent=1),
    "json with a repeat": json.dumps(GRADES).replace('"NA": 2', '"NA": 2, "NA": 2.0'),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzipped"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_digest(read, form, pack):
    assert read(pack(FORMS[form].encode())).digest == Key.of(GRADES).digest


@pytest.mark.parametrize(
    "content",
    [
        "big␣bear 0 The␣Edge 1\n7 0 1e3 1\n",
        "big bear\tThe Edge\t1\n7\t1e3\t1\n",
        "7\t0\t1e3\t1\nbig bear\t0\tThe Edge\t1\n",
        '{"big bear": ["The Edge"], "7": [1e3]}',
        '{"test_cases": [{"query": "big bear", "relevant_docs": ["The Edge"]},'
        '{"id": 7, "query": "other", "relevant_docs": ["1e3"]}]}',
    ],
)
def test_ids_keep_their_spaces_and_their_spelling(read, content):
    assert read(content).table.sort("query").rows() == [
        ("7", "1e3", 1),
        ("big bear", "The Edge", 1),
    ]


FAULTS = [
    (CLEAN + "no 0 7", "6: .*3 fields.*cut off"),
    ("no 0 7\n" + CLEAN, "1: .*3 fields.*cut off"),
    ("big bear\ta\t1\nbig bear\t7\n", "2: .*cut off"),
    (CLEAN + "no 0 é 2\n", "6: document 'é' of query 'no' has two grades, 2 here and 1 on line 4"),
    (CLEAN + "no 0 x 0.5\n", "6: the grade 0.5 is not a whole number$"),
    (CLEAN + "no 0 x high\n", "6: the grade 'high'"),
    (CLEAN + "no 0 x 3000000000\n", "6: .*beyond the limit"),
    (CLEAN.encode("cp1252"), "4: not UTF-8"),
    ("", "1: the key is empty"),
    ("query,docid,rating\n", "1: the key is empty"),
    ("q Q0 a 1 2.5 t\n", "1: .*swapped"),
    ("".join(f"q\td{n}\t{n}\n" for n in range(1, 11)), "1: .*swapped"),
    ('{"q": {"a": 0.9, "b": 0.8, "c": 0.7}}', "1: .*swapped"),
    (CSV, "1: .*header"),
    ("a,d1,1\nquery,docid,rating\nz,d2,0\n", "1: this looks like data.*header is on line 2"),
    ("Title\na\td\tgood\nquery\tdocid\trating\nz\te\tbad\n", "2: this looks like data"),
    ("q1 0 d1 1\nquery_id\tdoc_id\trelevance\nq2\td1\t1\n", "1: the line has 4 fields"),
    ("query,docid,rating\nq,a,1\nq,b\n", "3: .*cut off"),
    ("query,docid,rating\nq,a,1\nq, r,b,1\n", "3: .*quotes"),
    ('query,docid,rating\n"q,a,1\nq,b,1\n', "2: a quoted cell is not closed"),
    ("query,docid,rating\nq,a,1\n,b,1\n", "3: the query id is blank"),
    ("query,docid,rating,score\nq,a,1,2\n", "1: 'rating' and 'score' could each be the grade"),
    ("Title\nquery,docid,stars\nq,a,1\n", "2: no grade column among .*'stars'"),
    ('{"q": {"a": 1},\n"q": {\n"a": 2}}', "3: .*two grades, 2 here and 1 on line 1"),
    ('{"q": {"a": 1},\n"p": 3}', "2: query 'p' should hold documents"),
    ('{"test_cases": [\n{"query": "q", "relevant_docs": []},\n{"query": "p"}]}', "3: a test case"),
    ('{"test_cases": [{"query": "q",\n"query": "p"}]}', "2: 'query' is given twice"),
]


@pytest.mark.parametrize(("content", "message"), FAULTS, ids=[fault[1] for fault in FAULTS])
def test_a_fault_names_the_file_the_line_and_the_cause(read, content, message):
    with pytest.raises(HarnessError, match=f"^key:{message}"):
        read(content)


def test_score_exits_2_when_the_key_and_the_run_are_swapped(workspace):
    workspace.write("key", "q 0 a 1\n")
    workspace.write("run", "q Q0 a 1 2.5 t\n")
    output = workspace("score", "run", "key")
    assert output.status == 2
    assert output.err.startswith("run:1: ")
    assert "swapped" in output.err
