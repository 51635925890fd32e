"""How far two keys agree: on the grades that they share, and on what they say of systems."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import comb, sqrt
from os import PathLike, fspath
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from harness.assess.all_verdicts import BareVerdict, all_verdicts
from harness.assess.comparisons import every_pair, testable
from harness.assess.loose import score_files
from harness.assess.loose_runs import HeldRuns
from harness.assess.report import ComparisonOptions, Report
from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.data.datasets.keys import open_key
from harness.formats.named_runs import run_names
from harness.formats.objects import key_from, run_from
from harness.formats.reading import Reading
from harness.judging.assessor_agreement import cohen_kappa
from harness.scoring.measures import parse_measures
from harness.scoring.measures.subtopics import reads_subtopics


@frozen
class GradeAgreement:
    pairs: int
    """How many pairs both keys grade."""
    only_first: int
    only_second: int
    confusion: Mapping[tuple[int, int], int]
    """How many pairs have each grade of the first key with each of the second."""
    kappa: float | None
    binary_kappa: float | None


@frozen
class MeasureAgreement:
    measure: str
    systems: int
    """How many systems have a figure that neither key withholds."""
    shift: float | None
    """The second key's figure less the first's, as a mean over those systems."""
    tau: float | None
    """Kendall's tau-b between the two orders of systems."""
    verdicts: int
    """How many pairs of systems are tested on both keys."""
    untested: int
    """The other pairs. Each report's notes say why."""
    changed: Sequence[tuple[BareVerdict, BareVerdict]]
    """The pairs of systems whose verdict differs, under each key."""

    @property
    def reversed(self) -> int:
        return sum("inconclusive" not in (a.verdict, b.verdict) for a, b in self.changed)


@frozen
class KeyAgreement:
    names: Sequence[str]
    relevance_level: int
    grades: GradeAgreement
    queries: int
    """How many queries both keys have."""
    reports: Sequence[Report] = ()
    """The runs on those queries of each key; none without runs."""
    verdicts: Sequence[Sequence[BareVerdict]] = ()
    """On each key, for every pair of runs that can be tested."""

    @cached_property
    def measures(self) -> dict[str, MeasureAgreement]:
        found = _measure_agreements(self.reports, self.verdicts) if self.reports else ()
        return {agreement.measure: agreement for agreement in found}


def key_agreement(
    keys: tuple[Any, Any],
    runs: Mapping[str, Any],
    measures: Sequence[str],
    relevance_level: int | None,
    readings: tuple[Reading, Reading],
    options: ComparisonOptions,
) -> KeyAgreement:
    """A key is a file, a dataset's id or an object in memory, and so is a run but for the id."""
    paths = [Path(key) for key in keys if isinstance(key, str | PathLike)]
    if Path("-") in (*paths, *(run for run in runs.values() if isinstance(run, Path))):
        raise HarnessError("agree reads its files twice, so none can be standard input")
    diverse = reads_subtopics(parse_measures(measures))
    readings = replace(readings[0], subtopics=diverse), readings[1]
    # What is in memory is read once, since it may be an iterator.
    given = [k if isinstance(k, str | PathLike) else key_from(k, readings[0]) for k in keys]
    runs = {n: r if isinstance(r, Path) else run_from(r, n, readings[1]) for n, r in runs.items()}
    opened = [(k, None) if isinstance(k, Key) else open_key(fspath(k), readings[0]) for k in given]
    first, second = (key for key, _ in opened)
    if not (queries := set(first.queries) & set(second.queries)):
        raise HarnessError(
            f"the keys have no query in common: their ids look like {first.queries[0]!r} "
            f"and {second.queries[0]!r}"
        )
    levels = (dataset.conventions.relevance_level for _, dataset in opened if dataset)
    level, reports, verdicts = relevance_level or next(levels, 1), [], []
    held = HeldRuns({*first.queries, *second.queries})
    for key in given if runs else ():
        report = score_files(key, runs, measures, level, *readings, held=held)
        if report.results[0].queries.scored != len(queries):
            report = replace(report, results=tuple(r.on_queries(queries) for r in report.results))
        pairs, notes = testable(report, every_pair(report))
        reports.append(replace(report, notes=(*report.notes, *notes)))
        verdicts.append(list(all_verdicts(pairs, options.test, options.seed)))
    names = run_names(paths) if len(paths) == 2 else ("first", "second")
    grades = _grade_agreement(first, second, level)
    return KeyAgreement(names, level, grades, len(queries), reports, verdicts)


def _grade_agreement(first: Key, second: Key, relevance_level: int) -> GradeAgreement:
    # A negative grade means unjudged.
    ours, theirs = (key.table.filter(pl.col("grade") >= 0) for key in (first, second))
    shared = ours.join(theirs, on=["query", "doc"])
    a, b = shared["grade"].to_list(), shared["grade_right"].to_list()
    return GradeAgreement(
        pairs=len(a),
        only_first=ours.height - len(a),
        only_second=theirs.height - len(a),
        confusion=dict(sorted(Counter(zip(a, b, strict=True)).items())),
        kappa=cohen_kappa(a, b),
        binary_kappa=cohen_kappa(*([g >= relevance_level for g in grades] for grades in (a, b))),
    )


def _measure_agreements(
    reports: Sequence[Report], verdicts: Sequence[Sequence[BareVerdict]]
) -> Iterator[MeasureAgreement]:
    """For the same runs on each of two keys."""
    rows, theirs = reports[0].results, {found[:3]: found for found in verdicts[1]}
    for measure in rows[0].figures:
        values = ([row.figures[measure].value for row in r.results] for r in reports)
        known = [(a, b) for a, b in zip(*values, strict=True) if a is not None and b is not None]
        both = [(v, theirs[v[:3]]) for v in verdicts[0] if v.measure == measure and v[:3] in theirs]
        yield MeasureAgreement(
            measure=measure,
            systems=len(known),
            shift=fmean(b - a for a, b in known) if known else None,
            tau=kendall_tau(known),
            verdicts=len(both),
            untested=comb(len(rows), 2) - len(both),
            changed=[(a, b) for a, b in both if a.verdict != b.verdict],
        )


def kendall_tau(figures: Sequence[tuple[float, float]]) -> float | None:
    """Tau-b between two orders of systems, from each system's two figures."""
    # Not scipy's, whose import takes longer than scoring a track. The figures are rounded, so
    # that equal means tie whatever the order of their sums.
    first, second = (np.sign(x[:, None] - x) for x in np.round(figures, 10).reshape(-1, 2).T)
    untied = np.count_nonzero(first) * np.count_nonzero(second)
    return float((first * second).sum() / sqrt(untied)) if untied else None
