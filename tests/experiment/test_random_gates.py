"""The remedy of a gate that a random system's spread leaves undecided leads to an outcome."""

import re

import pytest

from tests.experiment.test_branches import commit, git
from tests.experiment.test_fresh_runs import COIN, FIRST, MINE


def declare(lab, repeats):
    lab.config("mine", f"{{{MINE}, repeats: {repeats}}}", FIRST)


def gate(lab, margin, baseline="previous", *flags):
    asked = "--baseline", baseline, "--gate", f"P@1 >= baseline - {margin}"
    (found,) = lab.eval("mine", *asked, *flags).json["gates"]
    return found["outcome"], found["remedy"]


@pytest.fixture
def unchanged(lab):
    lab.write("mine.py", COIN.replace("HITS", "(7, 8, 8)"))
    lab.write(".gitignore", "runs.log\n")
    declare(lab, 2)
    lab.eval("mine")
    return lab


def test_a_gate_with_no_margin_is_told_one_and_not_sent_after_ever_more_runs(unchanged):
    unchanged.write("runs.log", "." * 5)  # The next runs answer 8 and 7, where the first had 7, 8.
    outcome, remedy = gate(unchanged, 0)
    # One run of each varies by 1/128, and ten runs tell (2.262 + 0.883) * sqrt(2 / 128 / 10).
    assert outcome == "undecided" and "ask for 'P@1 >= baseline - 0.125'" in remedy
    assert "set `repeats: 10`, evaluate the baseline's system again" in remedy


@pytest.mark.extras
@pytest.mark.parametrize(("baseline", "margin"), [("previous", 0), ("git:main", 0.1)])
def test_an_unchanged_system_meets_the_gate_once_the_remedy_is_followed(
    unchanged, baseline, margin
):
    git("init -qb main")
    commit()
    outcome, remedy = gate(unchanged, margin, baseline)
    assert outcome == "undecided" and "the baseline's system" in remedy
    (margin,) = re.findall(r"baseline - ([\d.]+)'", remedy) or [margin]
    declare(unchanged, re.findall(r"repeats: (\d+)", remedy)[0])
    assert gate(unchanged, margin, baseline)[0] == "undecided"  # Only this side has more runs.
    commit()
    assert gate(unchanged, margin, baseline, *re.findall("--accept", remedy))[0] == "met"
