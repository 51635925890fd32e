"""A key that harness stored: its judgments, with its lineage, candidates, log and draws."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from harness.core.errors import file_error
from harness.core.key import BY_HAND, Key, Lineage
from harness.data.keys.candidates import (
    PAIR,
    candidates_of,
    read_candidates,
    sample_design,
)
from harness.data.keys.conflicts import require_no_markers
from harness.data.keys.draws import Draw, read_draws, with_draws
from harness.data.keys.judgment_log import read_log
from harness.data.keys.key_files import KeyFiles
from harness.data.keys.lineage_file import LineageFile, read_lineage_file
from harness.data.keys.state import KeyState, with_unknown_additions
from harness.data.keys.written import read_written, subtopics_of, with_subtopics
from harness.formats.keys import read_judgments
from harness.formats.reading import Reading


def read_stored(path: Path, files: KeyFiles, reading: Reading) -> Key:
    with files.locked():
        require_no_markers(files)
        about = read_lineage_file(files.current(files.lineage))
        key = read_written(files) if about.key_digest else read_judgments(path, reading)
        candidates = read_candidates_of(files, about)
        log = [] if about.log_entries is None or candidates.is_empty() else read_log(files.log)
        draws = read_draws(files.draws)
    subtopics = subtopics_of(key) if about.key_digest else pl.DataFrame()
    key = Key(key.table) if len(subtopics) else key
    if log:
        key = _as_logged(KeyState(about, candidates, log).reconciled(key), draws)
    else:
        edited = about.key_digest not in (None, key.digest)
        lineage = _after_an_edit(about.lineage, key, candidates) if edited else about.lineage
        sample = sample_design(candidates) if lineage.origin == "sample" else None
        key = replace(key, lineage=lineage, sample=sample)
    if reading.subtopics and len(subtopics):
        key = with_subtopics(key, subtopics)
    return key


def _as_logged(state: KeyState, draws: list[Draw]) -> Key:
    """A deleted line leaves no grade behind to show that the key was edited."""
    key = with_draws(state.key, draws, state.candidates, state.verdicts)
    if not any(edit.assessor == BY_HAND for edit in state.edits):
        return key
    assessors = tuple(dict.fromkeys((*key.lineage.assessors, BY_HAND)))
    return replace(key, lineage=replace(key.lineage, assessors=assessors))


def read_candidates_of(files: KeyFiles, about: LineageFile) -> pl.DataFrame:
    if about.log_entries is None and about.lineage.origin != "sample":
        return candidates_of()
    if files.current(files.candidates).exists():
        return read_candidates(files.current(files.candidates))
    if about.lineage.origin == "sample":
        raise file_error(files.candidates, None, "missing, and a sample means nothing without it")
    return candidates_of()


def _after_an_edit(lineage: Lineage, key: Key, candidates: pl.DataFrame) -> Lineage:
    """What is still true of an edited key that has no log."""
    if not key.table.join(candidates, on=PAIR, how="anti").is_empty():
        lineage = with_unknown_additions(lineage)
    dropped = tuple(sorted(set(lineage.dropped_queries) - set(key.queries)))
    wanted = candidates.filter(~pl.col("query").is_in(dropped)).select(PAIR).unique()
    return replace(
        lineage,
        assessors=tuple(dict.fromkeys((*lineage.assessors, BY_HAND))),
        open_pairs=wanted.join(key.table, on=PAIR, how="anti").height,
        dropped_queries=dropped,
    )
