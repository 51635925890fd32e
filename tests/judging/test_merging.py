"""Two branches of a real git repository that each changed one key."""

import shutil
import subprocess
from itertools import product
from pathlib import Path

import pytest

from harness.core.errors import HarnessError
from harness.core.key import BY_HAND, Assessor
from harness.data.keys.judgment_log import Entry
from harness.data.keys.lineage import read_key
from harness.judging.store import record, refresh
from tests.judging.shop import done, grades, lineage, log, scored, write_run

KEY = Path("k.qrels")
FILES = [f"k.qrels{end}" for end in ("", ".lineage.json", ".candidates.tsv", ".log.jsonl")]
REMEDY = "harness judge k.qrels --merge"
ANA = {("q1", "d00"): 3, ("q1", "d02"): 1, ("q2", "d39"): 2}
BO = {("q1", "d01"): 2, ("q1", "d02"): 0, ("q2", "d04"): 1, ("q2", "d38"): 0}
"""Bo grades later, so that grade of d02 counts."""


def git(*arguments, check=True):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return subprocess.run(["git", *settings, *arguments], check=check, capture_output=True)


def commit():
    git("add", "-A")
    git("commit", "-m", "work")


def grade(name, given):
    record(KEY, [Entry(*pair, grade, Assessor("person", name)) for pair, grade in given.items()])
    refresh(KEY)


def merge(ana, bo, into="ana", attributes=True, style="merge"):
    git("init", "-b", "main")
    commit()
    for name, work in {"ana": ana, "bo": bo}.items():
        git("checkout", "-b", name, "main")
        work()
        if not attributes:
            Path(".gitattributes").unlink(missing_ok=True)
        commit()
    git("checkout", into)
    other = "bo" if into == "ana" else "ana"
    git("-c", f"merge.conflictStyle={style}", "merge", other, check=False)


def merge_grades(**how):
    merge(lambda: grade("ana", ANA), lambda: grade("bo", BO), **how)


def is_clean():
    key = read_key(KEY)
    return BY_HAND not in key.lineage.assessors and not key.lineage.declared


@pytest.mark.parametrize(
    ("into", "attributes", "style"),
    [
        ("ana", True, "merge"),
        ("bo", True, "diff3"),
        ("ana", False, "diff3"),
        ("bo", False, "merge"),
    ],
)
def test_branches_that_each_judged_merge_with_one_command(pooled, into, attributes, style):
    merge_grades(into=into, attributes=attributes, style=style)
    for command in (["score", KEY, "a.trec"], ["judge", KEY], ["pool", "a.trec", "-o", KEY]):
        output = pooled(*command)
        assert (output.status, output.out) == (2, "") and output.err.rstrip().endswith(REMEDY)
    done(pooled, *REMEDY.split()[1:])
    assert grades() == ANA | BO and is_clean()
    assert sorted(entry["judge"] for entry in log()) == ["ana"] * 3 + ["bo"] * 4
    assert len(KEY.read_text().splitlines()) == 6 and lineage()["open_pairs"] == 12


def test_no_choice_of_sides_takes_back_a_grade(pooled):
    def pool_and_grade():
        write_run(pooled, "c.trec", [10, 0])
        done(pooled, "pool", "c.trec", "-o", KEY)
        grade("bo", BO | {("q1", "d10"): 1})

    merge(lambda: grade("ana", ANA), pool_and_grade)
    merged_log = Path(FILES[3]).read_bytes()
    for branches in product(("ana", "bo"), repeat=3):
        Path(FILES[3]).write_bytes(merged_log)
        for file, branch in zip(FILES, branches, strict=False):
            git("checkout", branch, "--", file)
        assert grades() == ANA | BO | {("q1", "d10"): 1}, branches
        assert refresh(KEY).table.height == 7 and len(log()) == 8, branches


@pytest.mark.parametrize("side", ["ours", "theirs"])
def test_a_merge_that_prefers_one_side_keeps_every_grade(pooled, side):
    merge_grades()
    git("merge", "--abort")
    git("merge", "-X", side, "bo")
    assert grades() == ANA | BO and is_clean()


def test_a_rebase_is_finished_in_the_same_way(pooled):
    merge_grades()
    git("merge", "--abort")
    git("rebase", "bo", check=False)
    done(pooled, *REMEDY.split()[1:])
    assert grades() == ANA | BO and is_clean()


@pytest.mark.parametrize(("key", "about"), list(product(("ana", "bo"), repeat=2)))
def test_grades_that_only_the_key_file_kept_are_not_taken_back(pooled, key, about):
    merge_grades(attributes=False)
    for file, branch in zip(FILES, (key, about, key, "ana" if key == "bo" else "bo"), strict=True):
        git("checkout", branch, "--", file)
    assert grades().keys() == (ANA | BO).keys()
    done(pooled, *REMEDY.split()[1:])
    assert grades().keys() == (ANA | BO).keys()


def test_branches_that_each_pooled_and_judged_keep_both_systems(judged):
    def pool(name, numbers, depth):
        write_run(judged, name, numbers)
        done(judged, "pool", name, "--depth", depth, "-o", KEY)
        done(judged, "judge", KEY, "--from-qrels", "truth.qrels")

    def both():
        pool("c.trec", [10, 11, 12], 3)
        pool("d.trec", [10, 11, 12, 13], 4)

    shutil.copytree(judged.path, before := judged.path.with_name("before"))
    both()
    expected = {file: Path(file).read_text() for file in FILES[:3]}
    shutil.copytree(before, judged.path, dirs_exist_ok=True)
    merge(lambda: pool("c.trec", [10, 11, 12], 3), lambda: pool("d.trec", [10, 11, 12, 13], 4))
    done(judged, *REMEDY.split()[1:])
    assert [Path(file).read_text() for file in FILES[:3:2]] == list(expected.values())[::2]
    assert [c["copy_of"] for c in lineage()["contributors"]] == [None, None, None, "c.trec"]
    assert is_clean()


def test_branches_that_each_began_the_key_are_joined(shop):
    def begin(run):
        done(shop, "pool", run, "--depth", 5, "-o", KEY)
        done(shop, "judge", KEY, "--from-qrels", "truth.qrels")

    merge(lambda: begin("a.trec"), lambda: begin("b.trec"))
    done(shop, *REMEDY.split()[1:])
    assert len(grades()) == 18 and is_clean()
    assert scored(shop, "a.trec", "R@5")[0]["R@5"]["value"] == 0.75


@pytest.mark.parametrize(("seed", "budget", "origin"), [(0, 20, "sample"), (1, 12, "pool")])
def test_two_draws_are_a_sample_only_if_one_holds_the_other(shop, seed, budget, origin):
    def draw(*options):
        done(shop, "sample", "a.yaml", *options, "-o", KEY)
        done(shop, "judge", KEY, "--from-qrels", "truth.qrels")

    done(shop, "sample", "a.yaml", "--budget", 8, "-o", KEY)
    merge(lambda: draw("--budget", 12), lambda: draw("--budget", budget, "--seed", seed))
    said = done(shop, *REMEDY.split()[1:]).out
    assert read_key(KEY).lineage.origin == origin
    assert ("drew its own sample" in said) == (origin == "pool")
    assert grades().keys() == {(entry["query"], entry["doc"]) for entry in log()}


@pytest.mark.parametrize("file", FILES)
def test_markers_in_any_file_are_never_read_past(judged, file):
    before, (first, *rest) = grades(), Path(file).read_text().splitlines(keepends=True)
    Path(file).write_text(f"<<<<<<< HEAD\r\n{first}=======\r\n{first}>>>>>>> bo\r\n{''.join(rest)}")
    with pytest.raises(HarnessError, match=f"^{file}:1: .*{REMEDY}$"):
        read_key(KEY)
    done(judged, *REMEDY.split()[1:])
    assert grades() == before and is_clean()


def test_a_plain_key_that_both_branches_added_to_keeps_both_lines(shop):
    shop.write("k.qrels", "q1 0 d00 1\n")
    merge(*(lambda d=d: KEY.write_text(f"q1 0 d00 1\nq1 0 {d} 2\n") for d in ("d01", "d02")))
    assert REMEDY in shop("score", KEY, "a.trec").err
    done(shop, *REMEDY.split()[1:])
    assert grades() == {("q1", "d00"): 1, ("q1", "d01"): 2, ("q1", "d02"): 2}


def test_a_users_own_git_attributes_are_kept(pooled):
    git("init")
    pooled.write(".gitattributes", "*.png binary")
    for name in ("ana", "bo"):
        grade(name, ANA)
    assert Path(".gitattributes").read_text() == "*.png binary\n*.log.jsonl merge=union\n"


def test_a_grade_is_the_latest_even_if_a_colleagues_clock_is_ahead(pooled):
    record(KEY, [Entry("q1", "d00", 1, Assessor("person", "bo"), at="2999-01-01T00:00:00+00:00")])
    grade("ana", ANA)
    assert grades() == ANA
