"""Each form that people publish gives the figures of its TREC twin."""

import bz2
import gzip
import io
import json
import lzma
from pathlib import Path

import polars as pl
import pytest
from backports import zstd
from openpyxl import Workbook

from harness.core.errors import HarnessError
from harness.core.key import Key
from harness.formats.keys import read_judgments
from harness.formats.reading import Reading
from harness.formats.runs import read_run

GRADES = {"1": {"28": 2, "35": 1, "7": 0}, "2": {"28": 0, "9": 2}}
ROWS = [(q, d, g) for q, docs in GRADES.items() for d, g in docs.items()]
RELEVANT = {q: [d for d, g in docs.items() if g] for q, docs in GRADES.items()}
PAIRS = [(q, d, 1) for q, docs in RELEVANT.items() for d in docs]
BINARY = [(q, d, min(g, 1)) for q, d, g in ROWS]
RANKINGS = {"1": ["7", "35", "4"], "2": ["9", "28"]}
HITS = [(q, d, r, 9.5 - r) for q, docs in RANKINGS.items() for r, d in enumerate(docs, 1)]


def lines(form, rows=ROWS, words=None):
    return "".join(form.format(q, d, words[g] if words else g, *more) for q, d, g, *more in rows)


def records(names, rows=ROWS):
    return [dict(zip(names.split(), row, strict=True)) for row in rows]


def json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def workbook(**sheets):
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(rows):
    pl.DataFrame(rows).write_parquet(file := io.BytesIO())
    return file.getvalue()


def as_bytes(content):
    content = json.dumps(content, indent=1) if isinstance(content, dict | list) else content
    return content if isinstance(content, bytes) else content.encode()


def saved(content, name="f"):
    Path(name).write_bytes(as_bytes(content))
    return Path(name)


def cells(spell):
    return "query,relevant_docs\n" + "".join(f"{q},{spell(docs)}\n" for q, docs in RELEVANT.items())


TREC, TREC_RUN = lines("{} 0 {} {}\n"), lines("{} Q0 {} {} {} t\n", HITS)
LISTS = records("query relevant_docs", RELEVANT.items())
NUMERIC = [[int(q), float(d), g] for q, d, g in ROWS]
KEYS = {
    "json records": (records("query_id doc_id relevance"), ROWS),
    "wrapped records": ({"version": 2, "judgments": records("qid docno label")}, ROWS),
    "json lines": (json_lines(records("query-id corpus-id score")), ROWS),
    "workbook": (
        workbook(
            About=[["Ratings of May"]], May=[["All"], [], ["Query", "Doc", "Grade"], *NUMERIC]
        ),
        ROWS,
    ),
    "the sheet named key": (
        workbook(old=[["query", "doc"], [5, 5]], key=[["query", "doc", "grade"], *NUMERIC]),
        ROWS,
    ),
    "bz2": (bz2.compress(TREC[:12].encode()) + bz2.compress(TREC[12:].encode()), ROWS),
    "xz": (lzma.compress(TREC.encode()), ROWS),
    "zstd": (zstd.compress(TREC[:12].encode()) + zstd.compress(TREC[12:].encode()), ROWS),
    "pzstd": (b"\x50\x2a\x4d\x18\4\0\0\0size" + zstd.compress(TREC.encode()), ROWS),
    "question,document": ("question,course,document\n" + lines("{},ml,{}\n", PAIRS), PAIRS),
    "question,filename": ("question,filename\n" + lines("{},{}\n", PAIRS), PAIRS),
    "two columns": (lines("{}\t{}\n", PAIRS), PAIRS),
    "lists": (LISTS, PAIRS),
    "lists in json lines": (json_lines(LISTS), PAIRS),
    "lists in parquet": (parquet(LISTS), PAIRS),
    "json in a cell": (cells(lambda docs: '"' + json.dumps(docs).replace('"', '""') + '"'), PAIRS),
    "python in a cell": (cells(lambda docs: f'"{docs}"'), PAIRS),
    "separators in a cell": (cells("|".join), PAIRS),
    "lists side by side": (
        [{"qid": q, "doc_ids": [*d], "grades": [*d.values()]} for q, d in GRADES.items()],
        ROWS,
    ),
    "llamaindex": (
        {"queries": {"1": "a", "2": "b"}, "corpus": {"7": "x"}, "relevant_docs": RELEVANT},
        PAIRS,
    ),
    "opensearch": (
        {
            "name": "Imported",
            "type": "IMPORT_JUDGMENT",
            "judgmentRatings": [
                {"query": q, "ratings": [{"docId": d, "rating": f"{g}.000"} for d, g in r.items()]}
                for q, r in GRADES.items()
            ],
        },
        ROWS,
    ),
    "rank_eval": (
        "GET /films/_rank_eval\n"
        + json.dumps(
            {
                "requests": [
                    {
                        "id": q,
                        "request": {"query": {"match": {"text": "bear"}}},
                        "ratings": [{"_index": "i", "_id": d, "rating": g} for d, g in r.items()],
                    }
                    for q, r in GRADES.items()
                ],
                "metric": {"dcg": {"k": 5}},
            }
        ),
        ROWS,
    ),
    "ranklib": ("# qid:1: rambo\n#\n" + lines("{2}\tqid:{0} # {1}\tFirst Blood, II\n"), ROWS),
    "letor": (lines("{2} qid:{0} 1:0.5 2:1 #docid = {1} inc = 1\n"), ROWS),
    "smart": (lines("     {}    {}\t0\t0.000000\n", PAIRS), PAIRS),
    "smart with zeros": (lines("0{} 00{}  0 0\n", PAIRS), PAIRS),
    "yes and no": ("query,doc,relevant\n" + lines("{},{},{}\n", BINARY, ["No", "yes"]), BINARY),
    "booleans": (records("query doc relevant", [(q, d, g > 0) for q, d, g in ROWS]), BINARY),
    "booleans in a workbook": (
        workbook(a=[["query", "doc", "relevant"], *([q, d, g > 0] for q, d, g in ROWS)]),
        BINARY,
    ),
    "wands": (
        "id\tquery_id\tproduct_id\tlabel\n"
        + lines("0\t{}\t{}\t{}\n", words=["Irrelevant", "Partial", "Exact"]),
        ROWS,
    ),
    "esci": (
        parquet(records("query_id product_id esci_label", [(q, d, "ICS"[g]) for q, d, g in ROWS])),
        ROWS,
    ),
    "an excerpt for the judge": ("query,doc,rating,excerpt\n" + lines("{},{},{},a…\n"), ROWS),
    "no quotes": ("query,doc,grade,quote\n" + lines("{},{},{},\n"), ROWS),
    "rated quotes": ("query,doc,rating,quote\n" + lines("{},{},{},a\n"), ROWS),
    "ntcir": (lines("{} {} L{}\n"), ROWS),
    "a row of totals": ("query,doc,grade\n" + lines("{},{},{}\n") + "Total,,5\n", ROWS),
}
RUNS = {
    "json records": records("qid docno rank score", HITS[::-1]),
    "json lines": json_lines(records("query_id doc_id rank score", HITS)),
    "a ranking a line": json_lines(records("qid retrieved_ids", RANKINGS.items())),
    "hits as objects": {
        q: [{"_id": d, "_score": s} for p, d, _, s in HITS[::-1] if p == q] for q in RANKINGS
    },
    "colbert": lines("{}\t{}\t{}\t{}\n", HITS),
    "quepid": "Snapshot Name,Query Text,Doc ID,Doc Position,title\n"
    + lines("May,{},{},{},x\n", HITS[::-1]),
    "quepid's import": "Query Text,Doc ID,Doc Position\n" + lines("{},{},{}\n", HITS),
    "the rank last": "query doc score rank\n" + lines("{0} {1} {3} {2}\n", HITS),
    "workbook": workbook(a=[["query", "doc", "rank", "score"], *HITS]),
    "zstd": zstd.compress(TREC_RUN.encode()),
}


def figures(workspace, key, run, *flags):
    arguments = (saved(key, "key"), saved(run, "run"), "-m", "nDCG@3", "-m", "AP", "-m", "Bpref")
    [result] = workspace("score", *arguments, "--format", "json", *flags).json["results"]
    return {name: figure["value"] for name, figure in result["figures"].items()}


@pytest.mark.parametrize("form", KEYS)
def test_a_key_gives_the_figures_of_its_trec_twin(workspace, form):
    content, rows = KEYS[form]
    assert sorted(read_judgments(saved(content)).table.rows()) == sorted(rows)
    twin = figures(workspace, lines("{} 0 {} {}\n", rows), TREC_RUN)
    assert figures(workspace, content, TREC_RUN) == twin
    assert 0 < twin["AP"] < 1


@pytest.mark.parametrize("form", RUNS)
def test_a_run_gives_the_figures_of_its_trec_twin(workspace, form):
    run = read_run(saved(RUNS[form]))
    assert {query: run.ranking(query) for query in run.queries} == RANKINGS
    assert figures(workspace, TREC, RUNS[form]) == figures(workspace, TREC, TREC_RUN)


@pytest.mark.parametrize(
    ("words", "note"),
    [
        (
            "Irrelevant Exact Partial",
            "Exact = 2, Partial = 1, Irrelevant = 0, in the order of WANDS",
        ),
        ("C S E I", "E = 3, S = 2, C = 1, I = 0, in the order of ESCI"),
        ("L4 L0", "L4 = 4, L0 = 0, in the order of NTCIR"),
        ("FALSE TRUE", "TRUE = 1, FALSE = 0"),
    ],
)
def test_the_order_of_grade_words_is_stated(workspace, words, note):
    key = saved("".join(f"q d{n} {word}\n" for n, word in enumerate(words.split())))
    assert read_judgments(key).notes == (f"grades are read as {note}",)


@pytest.mark.parametrize(
    ("words", "grades"),
    [
        (["Bad", "so so", "GOOD"], {"bad": 0, "So so": 1, "good": 2}),
        (["0.0", "0.50", "1"], {"0": 0, "0.5": 1, "1": 2}),
        (["0.12", "0.3", "0.85"], {"0+": 0, "0.3+": 1, "0.7+": 2}),
    ],
)
def test_grades_map_other_words_and_fractions(workspace, words, grades):
    key = saved("query,doc,rating\n" + lines("{},{},{}\n", words=words))
    with pytest.raises(HarnessError, match=r"^f:\d: the grade .*`--grades .*`grades: "):
        read_judgments(key)
    assert read_judgments(key, Reading(grades=grades)).digest == Key.of(GRADES).digest
    with pytest.raises(HarnessError, match=r"^f:4: the grade .* is not among your `grades`"):
        read_judgments(key, Reading(grades=dict(list(grades.items())[1:])))


@pytest.mark.parametrize("encoding", ["utf-16", "windows-1252"])
def test_another_encoding_is_asked_for_and_not_guessed(workspace, encoding):
    text = "query\tdoc\tgrade\r\ncafé\t€\t1\r\n"
    with pytest.raises(HarnessError, match=f"not UTF-8.*`--encoding {encoding}`"):
        read_judgments(saved(text.encode(encoding)))
    for content in (text.encode(encoding), gzip.compress(text.encode(encoding)), text):
        assert read_judgments(saved(content), Reading(encoding)).table.rows() == [("café", "€", 1)]


def test_any_columns_can_be_named(workspace):
    key = saved("Mai 2024\n\nFrage;Seite;Note\n" + lines("{};{};{},0\n"))
    with pytest.raises(HarnessError, match=r"^f:3: no document .*'seite'.*`--columns doc=NAME`"):
        read_judgments(key)
    named = {"query": "Frage", "doc": "Seite", "grade": "Note"}
    assert read_judgments(key, Reading(columns=named)).digest == Key.of(GRADES).digest
    with pytest.raises(HarnessError, match="no column 'Noten'; did you mean 'note'"):
        read_judgments(key, Reading(columns=named | {"grade": "Noten"}))


def test_row_numbers_are_not_taken_for_documents(workspace):
    key = read_judgments(saved("id,query,title,grade\n1,bear,Alaska,1\n2,shark,Jaws,2\n"))
    assert key.table["doc"].to_list() == ["Alaska", "Jaws"]
    assert key.notes == ("'id' numbers the rows, so 'title' is the document",)
    twin = read_judgments(saved("id,query,title,grade\n7,bear,Alaska,1\n2,shark,Jaws,2\n"))
    assert (twin.table["doc"].to_list(), twin.notes) == (["7", "2"], ())


def test_row_numbers_with_deleted_rows_are_not_taken_for_documents_unseen(workspace):
    rows = "id,query,title,grade\n1,bear,Alaska,1\n2,bear,Jaws,0\n4,shark,{},2\n"
    key = read_judgments(saved(rows.format("Jaws")))
    assert key.table["doc"].to_list() == ["Alaska", "Jaws", "Jaws"]
    unproven = read_judgments(saved(rows.format("Orca")))
    assert unproven.table["doc"].to_list() == ["1", "2", "4"]
    assert "`--columns doc=title`" in unproven.notes[0]


def test_the_flag_that_is_offered_for_fractions_reads_them(workspace):
    key = "query,doc,rating\n" + lines("{},{},{}\n", words=["0", "0.5", "0.9"])
    flag = workspace("score", saved(key), saved(TREC_RUN, "run")).err.split("`")[1].split()
    twin = figures(workspace, lines("{} 0 {} {}\n", BINARY), TREC_RUN)
    assert figures(workspace, key, TREC_RUN, *flag) == twin


def test_columns_that_look_like_a_passages_can_be_set_aside(workspace):
    key = "query,doc,grade,start,end\n" + lines("{},{},{},2020,2020\n")
    flag = workspace("score", saved(key), saved(TREC_RUN, "run")).err.split("`")[1].split()
    assert figures(workspace, key, TREC_RUN, *flag) == figures(workspace, TREC, TREC_RUN)


def test_an_id_in_brackets_is_no_list(workspace):
    key = read_judgments(saved("query,doc,grade\nq,{3F25-04E0},1\nq,[draft],0\n"))
    assert key.table["doc"].to_list() == ["{3F25-04E0}", "[draft]"]


def test_document_0_of_a_trec_key_is_not_taken_for_smart(workspace):
    assert read_judgments(saved("1 0 0 0\n2 0 0 0\n")).table.rows() == [
        ("1", "0", 0),
        ("2", "0", 0),
    ]


def test_a_query_typed_once_with_a_no_break_space_is_one_query(workspace):
    key = saved("query,doc,grade\nred shoes,a,1\nred\xa0shoes,b,1\nblue\xa0hat,a,1\n")
    assert read_judgments(key).queries == ["blue\xa0hat", "red shoes"]
    assert read_run(saved("query,doc,rank\na b,x,1\na\xa0b,y,2\n")).queries == ["a b"]
    assert len(read_run(saved("query,doc,rank\na b,x,1\na\xa0b,y,1\n")).queries) == 2


def test_a_query_that_starts_with_a_hash_is_kept_among_word_grades(workspace):
    key = saved("query,doc,relevant\nq,a,no\n#tbt,a,yes\n# a, b, c\n")
    assert read_judgments(key).queries == ["#tbt", "q"]


REFUSALS = [
    (read_judgments, "how do i log in now,d1\nwhat is the fee for it,d2\n", "1: no document col"),
    (read_judgments, "Frage\tSeite\tNote\nwas\td1\t1\n", "1: no document column"),
    (read_judgments, "query,doc,verdict\nq,a,good\nq,b,bad\n", "1: .*grade=verdict.*grade=none"),
    (read_judgments, "question,topic,doc\na,law,1\nb,law,2\n", "1: 'topic' and 'question' could"),
    (read_judgments, "id,query,page,grade\n1,a,x,1\n2,a,y,1\n3,b,x,0\n", "1: 'id' seems to number"),
    (read_judgments, "1 1 d 1\n1 2 d 0\n", "2: .*two grades.*subtopics"),
    (read_judgments, b"\x04\x22\x4d\x18\x64\x40\xa7", " this is compressed with lz4"),
    (read_judgments, b"\xd0\xcf\x11\xe0\xa1\xb1", " this is an .xls"),
    (read_judgments, '["q", "d", 1]\n["q", "e", 1]\n', "1: expected an object, not a list"),
    (read_judgments, '{"query": "q", "docs": ["a"]}\n{"query": "p"}\n', "2: query 'p' should hold"),
    (
        read_judgments,
        '[{"query": "q",\n"docs": ["a",\ntrue]}]',
        "3: a document's id should be text",
    ),
    (read_judgments, '[{"query": "q", "docs": [{"id": "a", "stars": 0}]}]', "1: no grade among"),
    (read_judgments, "query,relevant_docs\nq,['a' 'b']\n", "2: .* is not plainly a list"),
    (read_judgments, 'query,relevant_docs\nq,"I, The Jury"\n', "2: .* is not plainly a list"),
    (read_judgments, "4 qid:1 # 7\n3 qid:1 1:0.5\n", "2: expected 'GRADE qid:QUERY # DOCUMENT'"),
    (read_judgments, workbook(a=[["query", "doc"]], b=[["qid", "doc"]]), " the sheets 'a' and 'b'"),
    (
        read_judgments,
        workbook(a=[["query", "doc", "grade"], [], ["q", None, 1]]),
        "3: the document",
    ),
    (read_judgments, lzma.compress(TREC.encode())[:-20], " the compressed data is damaged or cut"),
    (read_judgments, bz2.compress(b"q 0 a 1\n") + b"BZh9 damaged", " the compressed data is dam"),
    (read_judgments, lzma.compress(b"q 0 a 1\n") + b"damaged" * 9, " the compressed data is dam"),
    (read_judgments, '[{"query": "q", "docs": [{"id": "a", "ok": false}]}]', "1: no grade among"),
    (read_judgments, '[{"query": "q", "docs": ["a", "b"], "gains": [1, 0]}]', "1: .*grade=gains"),
    (read_judgments, "query,doc,says\nq,a,good\np,b,bad\n", "1: .*grade=says"),
    (read_judgments, "query,doc,ann\nq,a,Not relevant to the query\n", "1: .*grade=ann"),
    (read_judgments, "query,doc,bo\n" + "q,a,0\n" * 9 + "p,b,?\n", "1: .*grade=bo"),
    (read_judgments, "1,28,1\n1,35,0\n", "1: this row is data; put a header"),
    (read_run, "q Q0 d 1 1.5\nq Q0 e 2 1.4\n", "1: the lines have 5 fields, but a run has"),
    (read_run, "q a 0.9 1\nq b 0.8 2\n", "1: the rank seems to follow the score"),
    (read_run, "q a 2 1\nq b 1 2\n", "1: the rank seems to follow the score"),
    (read_run, "q Q0 d 1.5\n", "1: the lines have 4 fields, but a run has"),
    (
        read_run,
        "query,doc,place\nq,a,1\n",
        "1: .*rank=NAME.* if 1 is best, or score=NAME if higher",
    ),
]


@pytest.mark.parametrize(("read", "content", "message"), REFUSALS, ids=[r[2] for r in REFUSALS])
def test_a_refusal_gives_the_real_cause(workspace, read, content, message):
    with pytest.raises(HarnessError, match=f"^f:{message}") as caught:
        read(saved(content))
    assert not any(word in str(caught.value) for word in ("swapped", "UTF-8", "not valid JSON"))


@pytest.mark.parametrize(
    ("read", "content"),
    [
        (read_run, KEYS["smart"][0]),
        (read_run, KEYS["ranklib"][0]),
        (read_run, KEYS["opensearch"][0]),
        (read_run, LISTS),
        (read_judgments, RUNS["colbert"]),
        (read_judgments, RUNS["quepid"]),
    ],
    ids=range(6),
)
def test_a_swap_is_named_in_these_forms_too(workspace, read, content):
    with pytest.raises(HarnessError, match="swapped"):
        read(saved(content))


def test_a_number_in_a_column_named_like_a_list_is_no_document(workspace):
    key = read_judgments(saved("query,url,ratings,grade\nq,a,31,1\n"))
    assert key.table.rows() == [("q", "a", 1)]
    assert read_run(saved("query,title,ranking,score\nq,a,1,3.5\n")).ranking("q") == ["a"]


def test_a_column_that_may_be_a_tenant_is_pointed_out(workspace):
    key = saved("query,doc,grade,locale\nq,a,1,en\nq,b,1,de\n")
    [note] = read_judgments(key).notes
    assert "`--columns tenant=locale`" in note
    apart = read_judgments(key, Reading(columns={"tenant": "locale"}))
    assert (apart.queries, apart.notes) == (["q [de]", "q [en]"], ())


def test_a_sheet_that_was_sorted_with_its_header_is_refused(workspace):
    rows = [["bear", "d1", 1], ["query", "doc", "grade"], ["shark", "d2", 0]]
    with pytest.raises(HarnessError, match=":1: this looks like data, but the header is on row 2"):
        read_judgments(saved(workbook(key=rows)))
