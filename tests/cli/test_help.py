import re
import shlex
import subprocess
import sys
from argparse import SUPPRESS

import pytest

from harness.cli.main import COMMANDS, Command


def flags_in(text):
    """The flags that start an entry of a help page, in order."""
    entries = re.findall(r"^  (-\S.*?)(?:  |$)", text, re.M)
    return [flag for entry in entries for flag in re.findall(r"(?:^|, )(--?[\w-]+)", entry)]


@pytest.mark.parametrize("command", COMMANDS)
def test_every_help_has_examples_that_parse(workspace, command):
    examples = re.search(r"^examples:\n((?:  .*\n)+)", workspace(command, "--help").out, re.M)[1]
    for example in examples.splitlines():
        program, name, *arguments = shlex.split(example.partition(" > ")[0])
        assert (program, name) == ("harness", command)
        assert Command(command).parse_args(arguments).run


@pytest.mark.parametrize("command", COMMANDS)
def test_help_gives_a_short_usage_and_a_few_flags_first_and_every_flag_once(
    workspace, monkeypatch, command
):
    monkeypatch.setenv("COLUMNS", "100")
    text = workspace(command, "--help").out
    actions = [action for action in Command(command)._actions[1:] if action.help != SUPPRESS]
    assert all(action.help for action in actions)
    assert sorted(flags_in(text)) == sorted(f for action in actions for f in action.option_strings)
    usage, first = text.partition("\n\n")[0], flags_in(text.partition("\nexamples:")[0])
    assert len(usage) <= 80 and usage.startswith(f"usage: harness {command}")
    assert sum(flag.startswith("--") for flag in first) <= 7
    assert all(a.option_strings[0] in usage for a in actions if a.required and a.option_strings)


def test_the_usual_flags_come_before_the_examples_and_the_rest_under_headings(workspace):
    first, _, rest = workspace("compare", "--help").out.partition("\nexamples:")
    assert {"--measure", "--gate", "--format"} <= set(flags_in(first))
    headings = ["what is measured", "output", "verdicts and gates", "reading unusual files"]
    assert re.findall(r"^(\S.*):$", rest, re.M) == headings


def test_help_lists_each_command_once_under_its_job_with_the_everyday_ones_first(workspace):
    text = workspace("--help").out
    jobs = re.findall(r"^([a-z ]+):\n((?:  [a-z].*\n)+)", text.partition("\nexample:")[0], re.M)
    listed = [line.split()[0] for _, lines in jobs for line in lines.splitlines()]
    assert sorted(listed) == sorted(COMMANDS) and listed[:2] == ["init", "eval"]
    assert jobs[0][0] == "every day" and len(jobs) > 3


def test_no_command_lists_them_and_a_misspelt_one_gets_the_nearest(workspace):
    bare, misspelt = workspace(), workspace("scroe", "qrels.txt")
    assert (bare.status, bare.out, bare.err) == (2, "", workspace("-h").out)
    assert misspelt.status == 2 and "no command 'scroe'; did you mean 'score'?" in misspelt.err


def test_an_unknown_flag_is_answered_with_its_commands_usage(workspace):
    assert workspace("score", "qrels.txt", "run.trec", "--nope").err == (
        "usage: harness score [options] QRELS RUN [RUN ...]\n"
        "harness score: error: unrecognized arguments: --nope\n"
    )


def test_help_imports_no_library():
    ran = [sys.executable, "-X", "importtime", "-m", "harness", "--help"]
    loaded = set(subprocess.run(ran, capture_output=True, text=True, check=True).stderr.split())
    assert "harness.cli.main" in loaded and not {"polars", "numpy", "pydantic", "shtab"} & loaded
