import re
from pathlib import Path

from harness.assess.checks import registry
from tests.pages import DOCS

PACKAGE = Path(registry.__file__).parent


def test_each_code_has_a_file_of_its_name_and_a_page_that_opens_with_a_summary():
    for code, page in registry.pages().items():
        assert (PACKAGE / "findings" / f"{code.replace('-', '_')}.py").is_file()
        assert re.match(r"[^\n]+\.\n\n\S", page), code


def test_the_docs_have_a_row_for_each_finding_as_its_page_sums_it_up():
    rows = []
    for code, page in registry.pages().items():
        summary, *_, last = page.splitlines()
        figure = re.fullmatch(r"Effect on a figure: (.+)\.", last)[1]
        rows.append(f"| `{code}` | {summary} | {figure} | {registry.on_difference(code).effect} |")
    lines = (DOCS / "findings.md").read_text(encoding="utf-8").splitlines()
    assert [line for line in lines if line.startswith("| `")] == rows


def test_explain_all_prints_every_page_with_its_effect_on_a_verdict(workspace):
    printed = workspace("explain", "--all").out
    assert all(f"## {code}\n\n{page}\n" in printed for code, page in registry.pages().items())
    assert "qualifies or withholds gets none.\n\n## not-run-twice" in printed


def test_explain_lists_the_codes_and_shows_a_page(workspace):
    listed = [line.split()[0] for line in workspace("explain").out.splitlines()]
    assert listed == list(registry.pages())
    assert registry.pages()["tie-order"] in workspace("explain", "tie-order").out


def test_a_misspelt_code_gets_the_nearest(workspace):
    output = workspace("explain", "circular")
    assert (output.status, output.out) == (2, "")
    assert "did you mean 'circular-key'?" in output.err
