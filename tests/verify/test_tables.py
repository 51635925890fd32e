import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from harness.verify import markers
from tests.built import built_once


@pytest.fixture
def lab(quick_lab):
    return quick_lab


@built_once
def write_page(lab):
    path = lab.write("page.md", "# Results\n\nBefore.\n")
    assert lab.run("eval", "fused", "--into", "page.md").status == 0
    path.write_text(path.read_text() + "\nAfter.\n")


@pytest.fixture
def page(lab):
    write_page(lab)
    return lab.path / "page.md"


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
        (" ▲ |", " |", "was edited"),
    ],
)
def test_an_edited_table_fails_with_its_line_and_the_command(lab, page, old, new, said):
    lab.edit("page.md", old, new)
    output = lab.run("verify", "page.md")
    assert (output.status, said in output.out) == (1, True)
    assert "page.md:5" in output.out
    assert "harness eval page.md\n" in output.out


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
    lab.config("mine", "{type: python, function: 'mine:search'}")
    lab.run("eval", "fused", "--into", "page.md")
    text = page.read_text()
    monkeypatch.setenv("LAB_MODE", "swap")
    assert lab.run("eval", "fused", "--into", "page.md").status == 1
    assert page.read_text() == text


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("<!-- harness end", "<!-- end", "page.md:5: this table marker has no partner"),
        ('"configs"', "configs", "page.md:5: this table's markers are damaged"),
        ('"format": 2', '"format": 3', "from a newer harness"),
        ("<!-- harness", "<!--", "page.md: no table here"),
    ],
)
def test_a_document_that_cannot_be_checked_never_passes(lab, page, old, new, said):
    lab.edit("page.md", old, new)
    output = lab.run("verify", "page.md")
    assert (output.status, said in output.err) == (2, True)


def as_if_written(page, old, new, format):
    """The page as a harness that wrote `new` in place of `old` would have left it."""
    text = page.read_text()
    (table,) = markers.tables_in(page, text)
    assert old in table.body
    body = table.body.replace(old, new, 1)
    other = replace(table, body=body, format=format, seal=markers._seal(body, format))
    page.write_text(text.replace(table.text, other.text))


@pytest.mark.parametrize("format", [1, 2])
@pytest.mark.parametrize(("old", "new"), [("queries scored", "topics"), (" ▲ |", " |")])
def test_other_wording_or_more_caution_passes_quietly(lab, page, old, new, format):
    as_if_written(page, old, new, format)
    assert lab.run("verify", "page.md", "--strict").out == "re-scored  page.md:5\n\n1 re-scored.\n"


@pytest.mark.parametrize(("format", "status"), [(1, 0), (2, 1)])
def test_a_verdict_that_is_no_longer_given_fails_unless_the_rules_have_changed(
    lab, page, format, status
):
    as_if_written(page, "| 0.4000 |", "| 0.4000 ▲ |", format)
    output = lab.run("verify", "page.md", "--strict")
    assert "it has 0.4000 ▲ where the records give 0.4000\n" in output.out
    assert (output.status, "To write it again" in output.out) == (status, True)


@pytest.mark.parametrize("format", [1, 2])
def test_a_wrong_figure_fails_under_a_seal_that_fits_it(lab, page, format):
    as_if_written(page, "0.4000", "0.4100", format)
    output = lab.run("verify", "page.md")
    assert (output.status, "out of date: it has 0.4100 where" in output.out) == (1, True)


def test_a_link_to_a_document_stays_a_link(lab, page):
    (link := lab.path / "link.md").symlink_to(page)
    assert lab.run("eval", "mine", "--into", "link.md").status == 0
    assert link.is_symlink() and lab.run("verify", "page.md").out.endswith("\n2 re-scored.\n")


def test_a_table_that_could_not_be_rescored_does_not_pass(workspace, pytestconfig, tmp_path):
    empty = {name: str(tmp_path / name) for name in ("IR_DATASETS_HOME", "HARNESS_CACHE")}
    command = [sys.executable, "-m", "harness", "verify", "docs/configs.md"]
    done = subprocess.run(
        command, cwd=pytestconfig.rootpath, env=os.environ | empty, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout[:9]) == (1, "unchecked")
    assert "To re-score it: harness verify docs/configs.md --download\n" in done.stdout
