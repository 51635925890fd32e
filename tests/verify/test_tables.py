import re

import pytest


@pytest.fixture
def page(lab):
    path = lab.write("page.md", "# Results\n\nBefore.\n")
    assert lab.run("eval", "fused", "--into", "page.md").status == 0
    path.write_text(path.read_text() + "\nAfter.\n")
    return path


def test_a_table_is_replaced_in_place_and_another_request_adds_its_own(lab, page):
    text = page.read_text()
    lab.run("eval", "configs/fused.yaml", "--into", "page.md")
    assert page.read_text() == text
    lab.run("eval", "mine", "-m", "RR", "--into", "page.md")
    assert page.read_text().startswith(text)
    assert lab.run("verify", "page.md").out.endswith("\n2 re-scored.\n")
    assert lab.run("verify", "page.md", "--rerun").out.endswith("\n2 run again.\n")


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("0.4000", "0.4100", "it has 0.4100 where the records give 0.4000"),
        ("8 queries", "80 queries", "was edited"),
        ("| other", "| ours", "was edited"),
    ],
)
def test_an_edited_table_fails_with_its_line_and_the_command(lab, page, old, new, said):
    lab.edit("page.md", old, new)
    output = lab.run("verify", "page.md")
    assert (output.status, said in output.out) == (1, True)
    assert "page.md:5" in output.out
    assert "harness eval configs/fused.yaml --into page.md" in output.out


def test_realigning_a_table_is_no_edit(lab, page):
    page.write_text(re.sub(r" *\| *", "  |  ", page.read_text()).replace("\n  |", "\n|"))
    assert lab.run("verify", "page.md").status == 0


def test_a_table_fails_when_its_experiment_was_edited_or_its_run_changed(lab, page):
    lab.edit("configs/fused.yaml", "k: 60", "k: 1")
    assert "k: 60 → 1" in lab.run("verify", "page.md").out
    lab.eval("fused")
    assert "out of date" in lab.run("verify", "page.md").out
    lab.edit("configs/fused.yaml", "k: 1,", "k: 60,")
    assert lab.run("verify", "page.md").status == 0
    lab.edit_run("mine", b" d3 ", b" d4 ")
    assert lab.run("verify", "page.md").status == 1


def test_a_result_that_does_not_reproduce_leaves_the_document_alone(lab, page, monkeypatch):
    text = page.read_text()
    monkeypatch.setenv("LAB_MODE", "swap")
    assert lab.run("eval", "fused", "--into", "page.md").status == 1
    assert page.read_text() == text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("<!-- harness end", "<!-- end", "page.md:5: this table marker has no partner"),
        ('"configs"', "configs", "page.md:5: this table's markers are damaged"),
        ('"format": 1', '"format": 2', "from a newer harness"),
        ("<!-- harness", "<!--", "page.md: no table here"),
    ],
)
def test_a_document_that_cannot_be_checked_never_passes(lab, page, old, new, said):
    lab.edit("page.md", old, new)
    output = lab.run("verify", "page.md")
    assert (output.status, said in output.err) == (2, True)
