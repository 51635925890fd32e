import json

import pytest

from harness.core.digests import digest_of, digest_of_source
from tests.judging.shop import DATASET, done, grades, log

JUDGE = """
def grade(query, document, query_id, query_fields):
    from rules import helper
    print(query_id, file=open("asked", "a"))
    return helper.GRADE + int(open("bonus.txt").read()) + len(query_fields.get("tenant", ""))
"""


@pytest.fixture
def evaluate(shop):
    """The grades that the key then holds, and how many pairs the judge was asked about."""
    for name, text in {"mine.py": JUDGE, "rules/helper.py": "GRADE = 1", "bonus.txt": "0"}.items():
        shop.write(name, text)
    recipe = "{path: k.qrels, pool: {depth: 2}, judge: {type: python, function: 'mine:grade'}}"
    system = "{type: run, path: a.trec}"
    shop.write("my.yaml", f"{DATASET}system: {system}\nqrels: {recipe}\nmeasures: [P@1]\n")

    def run():
        asked = shop.write("asked", "")
        done(shop, "eval", "my.yaml")
        return set(grades().values()), len(asked.read_text().split())

    return run


@pytest.mark.parametrize(("name", "edited"), [("rules/helper.py", "GRADE = 2"), ("bonus.txt", "1")])
def test_editing_a_file_that_the_judge_read_regrades_on_any_machine(
    shop, evaluate, monkeypatch, tmp_path, name, edited
):
    original = (shop.path / name).read_text()
    assert (evaluate(), evaluate()) == (({1}, 4), ({1}, 0))
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "a colleague's"))
    shop.write(name, edited)
    assert (evaluate(), evaluate()) == (({2}, 4), ({2}, 0))
    shop.write(name, original)
    assert evaluate() == ({1}, 0)


def test_an_edited_private_file_regrades_here_and_costs_a_colleague_nothing(
    shop, evaluate, monkeypatch, tmp_path
):
    shop.write("mine.py", JUDGE.replace("bonus.txt", "answer_key.txt"))
    shop.write("answer_key.txt", "0")
    assert evaluate() == ({1}, 4)
    shop.write("answer_key.txt", "1")
    assert (evaluate(), evaluate()) == (({2}, 4), ({2}, 0))
    assert "answer_key" not in (shop.path / "k.qrels.judge-files.log.jsonl").read_text()
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "a colleague's"))
    shop.write("answer_key.txt", "5")
    assert evaluate() == ({2}, 0)


def test_grades_from_before_files_were_noted_are_reused_until_a_module_is_edited(shop, evaluate):
    evaluate()
    released = digest_of(["mine:grade", digest_of_source(shop.path / "mine.py")])[:12]
    assert {entry["edition"] for entry in log()} == {released}
    (shop.path / "k.qrels.judge-files.log.jsonl").unlink()
    assert evaluate() == ({1}, 0)
    shop.write("rules/helper.py", "GRADE = 2")
    assert evaluate() == ({2}, 4)


def test_a_judge_gets_the_fields_of_its_query(shop, evaluate):
    shop.write("queries.csv", "id,query,tenant\nq1,red shoes,x\nq2,blue hats,yy\n")
    assert evaluate() == ({2, 3}, 4)


def test_a_judge_that_ends_its_process_is_named_and_a_lone_file_needs_no_note(pooled):
    pooled.write("mine.py", "import os\ngrade = lambda q, d: os._exit(0) if d.id == 'd01' else 1")
    pooled.write("judge.yaml", json.dumps({"type": "python", "function": "mine:grade"}))
    output = pooled("judge", "k.qrels", "--judge", "judge.yaml")
    assert (output.status, grades()) == (2, {("q1", "d00"): 1})
    assert "'d01', the judge mine:grade failed: exited with status 0" in output.err
    assert not list(pooled.path.glob("*judge-files*"))
