"""Finishing a git merge of two branches that each changed a key."""

import json
from dataclasses import fields, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from harness.core.files import write_atomic
from harness.core.key import Key, Lineage
from harness.core.subtopics import UNKNOWN
from harness.data.keys.candidates import candidates_of, read_candidates
from harness.data.keys.conflicts import both_sides, first_marker, sides
from harness.data.keys.families import with_families
from harness.data.keys.judgment_log import read_log
from harness.data.keys.key_files import KeyFiles
from harness.data.keys.lineage_file import LineageFile, lineage_bytes, read_lineage_file
from harness.data.keys.state import KeyState
from harness.data.keys.written import read_written, subtopics_of
from harness.judging.store import JudgmentStore, require_qrels, save

_MOST_CAUTIOUS_FIRST = ("sample", "pool", "unknown", "independent")


def finish_merge(path: Path) -> list[str]:
    """Keep both branches' grades, candidates and contributors. Says what could not be joined."""
    require_qrels(path)
    files = KeyFiles(path)
    with files.locked(), TemporaryDirectory() as folder:
        files.recover()
        branches = _branches(files, Path(folder))
        ours, theirs = map(_about, branches)
        about = _joined(ours, theirs)
        if about.log_entries is None:
            _keep_both(files.key)
            if files.lineage.exists() and first_marker(files.lineage):
                files.commit({}, lineage_bytes(about))
            return []
        _keep_both(files.log)
        _keep_both(files.draws)
        candidates = candidates_of(*(read_candidates(branch.candidates) for branch in branches))
        contributors = with_families(about.lineage.contributors, candidates)
        about = replace(about, lineage=replace(about.lineage, contributors=contributors))
        keys = [*map(read_written, branches)]
        found = Key(pl.concat(key.table for key in keys).unique(maintain_order=True))
        state = KeyState(about, candidates, read_log(files.log)).reconciled(found, merged=True)
        save(replace(JudgmentStore.of(files, state), subtopics=_joined_subtopics(keys)))
    notes = []
    if about.sample and not state.about.sample:
        notes.append(
            "Each branch drew its own sample, so together they are a pool."
            " `harness sample` draws anew, and reuses the grades."
        )
    if None not in (scales := {ours.max_grade, theirs.max_grade}) and len(scales) > 1:
        notes.append(
            f"One branch graded from 0 to {ours.max_grade} and the other from 0 to"
            f" {theirs.max_grade}. The grades are kept as given; --again grades them anew."
        )
    return notes


def _branches(files: KeyFiles, folder: Path) -> list[KeyFiles]:
    """Each side's copy of the files, free of markers."""
    branches = [KeyFiles(folder / side / files.key.name) for side in ("ours", "theirs")]
    for file in files.all:
        content = file.read_bytes()
        copies = sides(content) if first_marker(file) else (content, content)
        for branch, copy in zip(branches, copies, strict=True):
            write_atomic(branch.key.with_name(file.name), copy)
    return branches


def _keep_both(file: Path) -> None:
    if file.exists() and first_marker(file):
        write_atomic(file, both_sides(file.read_bytes()))


def _about(branch: KeyFiles) -> LineageFile:
    if not branch.lineage.exists():
        return LineageFile()
    about = read_lineage_file(branch.lineage)
    if about.log_entries is None or about.lineage.origin not in ("pool", "sample"):
        return about
    # Git merged some lines by itself, which breaks the seal and is nobody's declaration.
    declared = json.loads(branch.lineage.read_bytes()).get("declared", False)
    return replace(about, lineage=replace(about.lineage, declared=declared))


def _joined(ours: LineageFile, theirs: LineageFile) -> LineageFile:
    either = {f.name: getattr(ours, f.name) or getattr(theirs, f.name) for f in fields(ours)}
    samples = filter(None, (ours.sample, theirs.sample))
    return replace(
        LineageFile(**either),
        lineage=_joined_lineage(ours.lineage, theirs.lineage),
        sample=max(samples, key=lambda sample: sample["budget"], default=None),
        max_grade=max(ours.max_grade or 0, theirs.max_grade or 0) or None,
        run_files=tuple(sorted({*ours.run_files, *theirs.run_files})),
    )


def _joined_subtopics(keys: list[Key]) -> pl.DataFrame:
    """The subtopics that either branch names, each with its higher grade."""
    if not (stated := [lines for lines in map(subtopics_of, keys) if len(lines)]):
        return pl.DataFrame()
    lines = pl.concat(stated).filter(pl.col("subtopic") != UNKNOWN)
    return lines.group_by("query", "subtopic", "doc").max()


def _joined_lineage(ours: Lineage, theirs: Lineage) -> Lineage:
    contributors = {c.name: c for c in ours.contributors}
    for other in theirs.contributors:
        mine = contributors.get(other.name, other)
        contributors[other.name] = max(mine, other, key=lambda contributor: contributor.depth)
    return Lineage(
        origin=min(ours.origin, theirs.origin, key=_MOST_CAUTIOUS_FIRST.index),
        contributors=tuple(contributors.values()),
        extends="unknown" if theirs.extends == "unknown" else ours.extends or theirs.extends,
        assessors=tuple(dict.fromkeys((*ours.assessors, *theirs.assessors))),
        declared=ours.declared or theirs.declared,
        dropped_queries=tuple(sorted({*ours.dropped_queries, *theirs.dropped_queries})),
    )
