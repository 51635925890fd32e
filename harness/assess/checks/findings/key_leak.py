"""The system had the key's answers, or the key was made from its run.

A figure then measures a copy, and not a search. These are the signs:

- The run and the key are the same file. The figures are withheld.
- The run holds exactly the key's pairs, at least 25, and its scores or ranks equal the grades.
- A key of unknown origin lists exactly the run's top k, and calls all of it relevant.
- A function was seen to read the key's file or a copy of it, or the system's settings name one.

The last three qualify the figures. harness cannot see what a `command` or a service reads.

Score the run on judgments that were made apart from it. If your code reads the key only for its
queries, keep those in a file of their own.

Effect on a figure: withheld, or qualified.
"""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from harness.assess.checks.inference.cliff import FEWEST_JUDGED, is_a_chosen_depth
from harness.assess.checks.judged import depth_of, is_published
from harness.assess.checks.remedies import command
from harness.core.figure import Finding, Status, effects_on
from harness.scoring.scored_run import ScoredRun

CODE = "key-leak"
ON_DIFFERENCE = "no verdict: {system} had the key's answers"
REMEDY = f"Score it on judgments that were made apart from it: {command('explain', CODE)}"


def check(scored: ScoredRun) -> Iterator[Finding]:
    run = scored.run
    if run.other_queries or not scored.hits.height == len(run.table) == len(scored.key.table):
        return
    status: Status = "qualified"
    if _is_one_file(scored.argument, scored.key_argument):
        message, status = "the run and the key are one file, so it is scored on itself.", "withheld"
    elif how := _likeness(scored):
        message = f"the run holds exactly the key's {scored.hits.height:,} pairs, {how}."
    else:
        return
    yield Finding(CODE, scored.system, message, REMEDY, effects_on(scored.measures, status))


def _is_one_file(*names: str) -> bool:
    first, second = map(Path, names)
    return first.is_file() and second.is_file() and first.samefile(second)


def _likeness(scored: ScoredRun) -> str | None:
    key, grades = scored.key, scored.hits["grade"]
    if len(grades) < FEWEST_JUDGED or is_published(key) or key.passages:
        return None
    if scored.run.table.select(((pl.col("score") - grades).abs() < 0.01).all()).item():
        return "with their grades as its scores"
    if (scored.hits["rank"] == grades).all():
        return "with their grades as its ranks"
    depth = depth_of(scored.run)
    fixed = is_a_chosen_depth(depth) and len(grades) == depth * len(key.queries)
    if fixed and (grades > 0).all() and key.lineage.origin == "unknown":
        return "and all of them are relevant"
    return None
