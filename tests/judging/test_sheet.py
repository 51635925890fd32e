import csv
from pathlib import Path

import pytest
from openpyxl import load_workbook

from tests.built import built_once
from tests.judging.shop import done, grades, log, open_shop

IDS = ["010", "10", "1e3", "3-4", "=A1", "é"]
TEXTS = ['=HYPERLINK("x")', "+1", " -2", "@sum", 'two\nlines, "quoted"', "x" * 40_000]


def rows():
    with Path("s.csv").open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def save(table, above="", **dialect):
    with Path("s.csv").open("w", encoding="utf-8-sig", newline="") as stream:
        stream.write(above)
        writer = csv.DictWriter(stream, list(table[0]), **dialect)
        writer.writeheader()
        writer.writerows(table)


@built_once
def export(workspace):
    documents = [{"id": i, "description": text} for i, text in zip(IDS, TEXTS, strict=True)]
    open_shop(workspace, documents)
    workspace.write("a.trec", "".join(f"q1 Q0 {i} {n} {-n} a\n" for n, i in enumerate(IDS, 1)))
    done(workspace, "pool", "a.trec", "--dataset", "a.yaml", "-o", "k.qrels")
    done(workspace, "judge", "k.qrels", "--export", "s.csv")


@pytest.fixture
def exported(workspace):
    export(workspace)
    return workspace


def test_no_cell_is_a_formula_or_too_long_and_ranks_are_hidden(exported):
    cells = [cell for row in rows() for cell in row.values()]
    assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]
    assert "'+1" in cells and max(map(len, cells)) < 32_767
    order = [row["doc_id"].lstrip("'") for row in rows()]
    assert order != IDS and sorted(order) == sorted(IDS)


@pytest.mark.parametrize(
    ("spelling", "dialect"),
    [
        ("{}", {}),
        ("{}E+00", {}),
        ("{},00E+00", {"delimiter": ";"}),
        ("{},0", {"delimiter": ";"}),
        ("{}.0", {"delimiter": "\t", "above": "Mine\n\n"}),
    ],
)
def test_grades_reach_their_pairs_however_the_spreadsheet_rewrote_ids(exported, spelling, dialect):
    table = sorted(rows(), key=lambda row: IDS.index(row["doc_id"].lstrip("'")))
    for grade, row in enumerate(table):
        row.update(grade=spelling.format(grade), doc_id="04-Mar")
    save(table, **dialect)
    done(exported, "judge", "k.qrels", "--import", "s.csv", "--name", "ana")
    assert grades() == {("q1", doc): grade for grade, doc in enumerate(IDS)}
    assert {(entry["kind"], entry["judge"]) for entry in log()} == {("person", "ana")}


def test_blank_grades_stay_open_and_a_second_import_logs_only_changes(exported):
    table = rows()
    for grade in "112":
        table[0]["grade"] = grade
        save(table)
        done(exported, "judge", "k.qrels", "--import", "s.csv")
    assert [entry["grade"] for entry in log()] == [1, 2]
    done(exported, "judge", "k.qrels", "--export", "s.csv")
    assert len(rows()) == 5


def test_a_sheet_is_held_to_the_keys_scale(exported):
    options = ["--max-grade", 1, "--name", "ana"]
    said = done(exported, "judge", "k.qrels", "--export", "s.csv", *options).out
    assert "with 0 to 1, then: harness judge k.qrels --import s.csv --name ana" in said
    save([row | {"grade": "2"} for row in rows()])
    assert "from 0 to 1" in exported("judge", "k.qrels", "--import", "s.csv").err and not log()


def test_an_export_never_overwrites_grades_that_were_not_imported(exported):
    save([row | {"grade": "1"} for row in rows()])
    output = exported("judge", "k.qrels", "--export", "s.csv")
    assert output.status == 2 and "--import it first" in output.err
    assert rows()[0]["grade"] == "1"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"grade": "maybe"}, "not a whole number"),
        ({"grade": "0.5"}, "not a whole number"),
        ({"grade": "5E-01"}, "not a whole number"),
        ({"grade": "nan"}, "not a whole number"),
        ({"grade": "1,000"}, "not a whole number"),
        ({"grade": "2"}, "two grades"),
        ({"pair": "pair-0"}, "another key"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(exported, change, cause):
    first = rows()[0] | {"grade": "1"}
    save([first, first | change])
    output = exported("judge", "k.qrels", "--import", "s.csv")
    assert output.status == 2 and output.err.startswith("s.csv:3: ") and cause in output.err
    assert not log()


def test_a_workbook_goes_out_with_text_cells_and_comes_back_graded(exported):
    done(exported, "judge", "k.qrels", "--export", "s.xlsx")
    sheet = (book := load_workbook("s.xlsx")).active
    assert sorted(cell.value for cell in sheet["F"][1:]) == sorted(IDS)
    assert {cell.data_type for cell in sheet["D"]} == {"s"}
    for row in sheet.iter_rows(min_row=2):
        row[0].value = IDS.index(row[5].value) % 2
    book.save("s.xlsx")
    assert "Read 6 new grades" in exported("judge", "k.qrels", "--import", "s.xlsx").out
    assert Path("k.qrels").read_text().count(" 1\n") == 3


def test_a_sheet_saved_as_unicode_text_needs_only_its_encoding(exported):
    save([row | {"grade": 1} for row in rows()], delimiter="\t")
    Path("s.txt").write_bytes(Path("s.csv").read_text("utf-8-sig").encode("utf-16"))
    assert "--encoding utf-16" in exported("judge", "k.qrels", "--import", "s.txt").err
    output = exported("judge", "k.qrels", "--import", "s.txt", "--encoding", "utf-16")
    assert "Read 6 new grades" in output.out


def test_an_export_does_not_overwrite_the_key(exported):
    save([row | {"grade": 1} for row in rows()])
    done(exported, "judge", "k.qrels", "--import", "s.csv")
    for name in ("k.qrels", "k.qrels.log.jsonl"):
        assert exported("judge", "k.qrels", "--export", name).err.startswith(f"{name}: is ")
