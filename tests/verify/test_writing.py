"""A table that keeps itself: `eval DOCUMENT`, a second `--into`, and the author's caption."""

import shlex
import shutil
import subprocess

import pytest

from harness.assess.report import Report
from harness.report.render import render
from tests.built import built_once
from tests.reports import row

PAPER = r"""\documentclass{article}
\usepackage{booktabs}
\begin{document}
Text.
\end{document}
"""
FLAGS = "--all-pairs", "--digits", "3", "--label", "tab:a", "--caption", "First words."
CAPTION = "\\caption[Short]{Ours wins ($p<0.05$), by 0.123 on\n  \\emph{all of \\cite{a_b}} \\}.}"


@pytest.fixture
def lab(quick_lab):
    return quick_lab


@built_once
def write_paper(lab):
    lab.write("paper.tex", PAPER)
    assert lab.run("eval", "fused", *FLAGS, "--into", "paper.tex").status == 0


@pytest.fixture
def paper(lab):
    write_paper(lab)
    return lab.path / "paper.tex"


def test_the_remedy_refreshes_each_table_as_its_marker_says(lab, paper):
    lab.run("eval", "mine", "-m", "RR", "--into", "paper.tex")
    text = paper.read_text()
    lab.edit("paper.tex", "0.400", "0.900")
    lab.edit("paper.tex", "1.0000", "0.5000")
    checks = lab.run("verify", "paper.tex", "--format", "json").json["results"]
    assert [check["status"] for check in checks] == ["failed", "failed"]
    (remedy,) = {check["remedy"].partition("harness ")[2] for check in checks}
    assert lab.run(*shlex.split(remedy)).status == 0
    assert (remedy, paper.read_text()) == ("eval paper.tex", text)


def test_a_refresh_runs_and_records_a_changed_system(lab, paper):
    lab.config("mine", "{type: run, path: mine.trec, depth: 1}")
    assert lab.run("verify", "paper.tex").status == 1
    output = lab.run("eval", "paper.tex")
    assert (output.status, "paper.tex:6: written anew" in output.err) == (0, True)
    assert "(a) mine & 0.200" in paper.read_text()
    assert lab.run("verify", "paper.tex").status == 0
    written = paper.stat().st_mtime_ns
    assert "up to date" in lab.run("eval", "paper.tex").err
    assert paper.stat().st_mtime_ns == written


def test_a_table_whose_system_does_not_reproduce_is_kept_and_the_others_are_refreshed(
    lab, paper, monkeypatch
):
    lab.config("mine", "{type: python, function: 'mine:search'}")
    lab.run("eval", "paper.tex")
    lab.run("eval", "other", "-m", "RR", "--into", "paper.tex")
    text = paper.read_text()
    lab.edit("paper.tex", "1.0000", "0.5000")
    monkeypatch.setenv("LAB_MODE", "swap")
    assert lab.run("eval", "paper.tex").status == 1
    assert paper.read_text() == text


@pytest.mark.parametrize("flags", [(), ("--label", "tab:a")])
def test_a_second_into_keeps_the_caption_digits_and_all_pairs(lab, paper, flags):
    text = paper.read_text()
    output = lab.run("eval", "fused", *flags, "--into", "paper.tex")
    assert "keeps --digits 3 and --all-pairs" in output.err and "(c) fused" in output.out
    assert paper.read_text() == text


def test_what_a_second_into_does_say_replaces_what_the_table_had(lab, paper):
    flags = "--digits", "4", "--caption", "Others.", "--baseline", "other", "--label", "tab:a"
    lab.run("eval", "fused", *flags, "--into", "paper.tex")
    text = paper.read_text()
    assert text.count(r"\caption{") == text.count(r"\caption{Others.}") == 1
    assert "\nmine & 0.4000" in text


@pytest.mark.parametrize("again", [("paper.tex",), ("fused", "--into", "paper.tex")])
def test_an_edited_caption_fails_nothing_and_is_kept(lab, paper, again):
    lab.edit("paper.tex", r"\caption{First words.}", CAPTION)
    text = paper.read_text()
    assert lab.run("verify", "paper.tex").status == 0
    lab.edit("paper.tex", "0.400", "0.900")
    assert lab.run("verify", "paper.tex").status == 1
    lab.run("eval", *again)
    assert paper.read_text() == text


def test_a_caption_can_be_added_to_a_table_that_had_none(lab):
    paper = lab.write("paper.tex", PAPER)
    lab.run("eval", "mine", "--into", "paper.tex")
    lab.edit("paper.tex", "\\centering\n", f"\\centering\n{CAPTION}\n")
    text = paper.read_text()
    assert lab.run("verify", "paper.tex").status == lab.run("eval", "paper.tex").status == 0
    assert paper.read_text() == text


def test_a_refresh_takes_nothing_that_a_marker_decides(lab, paper):
    for arguments, said in (
        ("paper.tex -m AP", "its markers say"),
        ("paper.tex --into other.md", "its markers say"),
        ("paper.tex mine", "documents or configs"),
        ("absent.tex", "absent.tex"),
    ):
        output = lab.run("eval", *arguments.split())
        assert (output.status, said in output.err) == (2, True), output.err


CAPTIONS = {
    r"At $p<0.05$, as in~\cite[p.~2]{a_b}.": r"At $p<0.05$, as in~\cite[p.~2]{a_b}.",
    r"\emph{All of \ref{a_b}}, ``so''---5\%": r"\emph{All of \ref{a_b}}, ``so''---5\%",
    "50% & #1 of a_b, for $5": r"50\% \& \#1 of a\_b, for \$5",
    r"λ and $λ_1$ at \emph{50%}": r"$\lambda$ and $\ensuremath{\lambda}_1$ at \emph{50\%}",
    "one } too many {": r"one \} too many \{",
    "ends in \\": r"ends in \textbackslash{}",
}


def table_with(caption):
    return render(Report((row("a", [0.5]),)), "latex", caption=caption)


@pytest.mark.parametrize(("typed", "written"), CAPTIONS.items())
def test_a_caption_is_latex_and_what_could_only_be_an_error_is_text(typed, written):
    assert f"\\caption{{{written}}}\n" in table_with(typed)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_such_caption_compiles(workspace):
    workspace.write("paper.tex", PAPER.replace("Text.", "".join(map(table_with, CAPTIONS))))
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "paper.tex"]
    subprocess.run(command, check=True, capture_output=True)
    assert (workspace.path / "paper.pdf").stat().st_size


def test_a_renamed_config_is_reported_with_its_tables_line_and_the_edit_that_mends_it(lab):
    lab.run("eval", "mine", "--into", "results.md")
    (lab.path / "configs/mine.yaml").rename(lab.path / "configs/ours.yaml")
    for command in ("verify", "eval"):
        output = lab.run(command, "results.md")
        said = output.out + output.err
        assert output.status and "results.md:1" in said and "table's first comment" in said
    lab.edit("results.md", "configs/mine.yaml", "configs/ours.yaml")
    assert [lab.run(command, "results.md").status for command in ("eval", "verify")] == [0, 0]


def test_a_document_that_gets_other_figures_than_the_screen_is_pointed_out(lab, monkeypatch):
    lab.config("mine", "{type: python, function: 'mine:search', tolerance: 0.2}", "measures: P@5")
    assert "recorded figures" not in lab.run("eval", "mine", "--into", "results.md").err
    monkeypatch.setenv("LAB_MODE", "swap")
    output = lab.run("eval", "results.md")
    assert "0.3500" in output.out and "gets the recorded figures" in output.err
    assert "0.4000" in (lab.path / "results.md").read_text()
    assert "recorded figures" not in lab.run("eval", "results.md", "--accept").err
    assert "0.3500" in (lab.path / "results.md").read_text()
