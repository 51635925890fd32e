"""The output of `harness agree`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from typing import Any

from harness.assess.all_verdicts import BareVerdict
from harness.assess.key_agreement import GradeAgreement, KeyAgreement, MeasureAgreement
from harness.assess.report import Report
from harness.core.words import count
from harness.report import sentences
from harness.report.blocks import Block, Column, Table, Text
from harness.report.comparisons import signed
from harness.report.json import as_data as report_data
from harness.report.render import Printable

_CHANGES_SHOWN = 10


class PrintableAgreement(Printable, KeyAgreement):
    """What `harness.agree` returns."""

    def _blocks(self) -> Iterator[Block]:
        return _layout(self)

    def _data(self) -> dict[str, Any]:
        return _as_data(self)


def _layout(agreement: KeyAgreement) -> Iterator[Block]:
    (first, second), grades, level = agreement.names, agreement.grades, agreement.relevance_level
    measures = list(agreement.measures.values())
    lines = [
        f"{count(grades.pairs, 'pair')} graded by both; {grades.only_first:,} only by {first}, "
        f"and {grades.only_second:,} only by {second}."
    ]
    if grades.pairs:
        yield _confusion(grades, first, second)
        same = sum(n for (a, b), n in grades.confusion.items() if a == b) / grades.pairs
        lines.append(
            f"{same:.0%} have the same grade. Cohen's κ is {decimal(grades.kappa)}, and "
            f"{decimal(grades.binary_kappa)} on whether a pair has grade {level} or more."
        )
    yield Text(lines)
    if measures:
        yield _shifts(measures)
        yield Text(
            [
                f"shift: the mean over systems of {second}'s figure less {first}'s.",
                "τ: Kendall's, between the two orders of systems. Verdicts: of every pair, as by "
                "compare --all-pairs.",
            ]
        )
        yield from _changes(measures, agreement.names, agreement.reports[0].verbose)
        yield Text([f"Scored on the {count(agreement.queries, 'query')} that both keys have."])
        yield from _remarks(agreement)


def _remarks(agreement: KeyAgreement) -> Iterator[Block]:
    """The notes and findings: first those that both keys share, and then each key's own."""
    said: list[list[Block]] = [
        [*(Text([note]) for note in sentences.notes(report)), *sentences.notices(report)]
        for report in agreement.reports
    ]
    shared = [block for block in said[0] if block in said[1]]
    own = ([block for block in blocks if block not in shared] for blocks in said)
    for name, blocks in zip(("both keys", *agreement.names), (shared, *own), strict=True):
        if blocks:
            notes = (line for block in blocks if isinstance(block, Text) for line in block.lines)
            yield Text([f"On {name}:", *notes])
            yield from (block for block in blocks if not isinstance(block, Text))


def _as_data(agreement: KeyAgreement) -> dict[str, Any]:
    grades, reports = agreement.grades, list(zip(agreement.names, agreement.reports, strict=False))
    rows = (replace(row, dataset=name) for name, report in reports for row in report.results)
    cells = [{"first": a, "second": b, "pairs": n} for (a, b), n in grades.confusion.items()]
    return {
        "schema": 1,
        **asdict(grades),
        "confusion": cells,
        "measures": {name: _measure_data(m) for name, m in agreement.measures.items()},
        "findings": report_data(Report(tuple(rows)))["findings"],
        "notes": {name: sentences.notes(report) for name, report in reports},
    }


def _measure_data(agreement: MeasureAgreement) -> dict[str, Any]:
    names = "systems", "shift", "tau", "verdicts", "untested", "reversed"
    changed = [
        {"baseline": a.baseline, "system": a.system, "first": a.verdict, "second": b.verdict}
        for a, b in agreement.changed
    ]
    return {name: getattr(agreement, name) for name in names} | {"changed": changed}


def _confusion(grades: GradeAgreement, first: str, second: str) -> Table:
    down, across = (sorted(set(side)) for side in zip(*grades.confusion, strict=True))
    counts = (
        Column.of(str(b), [f"{grades.confusion.get((a, b), 0):,}" for a in down], group=second)
        for b in across
    )
    return Table([Column.of(first, list(map(str, down))), *counts], splits=True)


def _shifts(measures: Sequence[MeasureAgreement]) -> Table:
    return Table(
        [
            Column.of("measure", [m.measure for m in measures], numeric=False),
            Column.of("systems", [f"{m.systems:,}" for m in measures]),
            Column.of(
                "shift", ["withheld" if m.shift is None else signed(m.shift, 3) for m in measures]
            ),
            Column.of("τ", [decimal(m.tau) for m in measures]),
            Column.of("verdicts", [*map(_tested, measures)]),
            Column.of("changed", [f"{len(m.changed):,}" for m in measures]),
            Column.of("reversed", [f"{m.reversed:,}" for m in measures]),
        ]
    )


def _tested(agreement: MeasureAgreement) -> str:
    tested, untested = agreement.verdicts, agreement.untested
    return f"{tested:,} of {tested + untested:,}" if untested else f"{tested:,}"


def _changes(
    measures: Sequence[MeasureAgreement], names: Sequence[str], every: bool
) -> Iterator[Block]:
    changes = sorted((pair for m in measures for pair in m.changed), key=_gravity, reverse=True)
    if shown := changes if every else changes[:_CHANGES_SHOWN]:
        first, second = zip(*shown, strict=True)
        columns = [
            ("system", [c.system for c in first]),
            ("against", [c.baseline for c in first]),
            ("measure", [c.measure for c in first]),
            (names[0], [*map(_verdict, first)]),
            (names[1], [*map(_verdict, second)]),
        ]
        yield Table([Column.of(name, texts, numeric=False) for name, texts in columns])
    if len(shown) < len(changes):
        yield Text([f"The {len(shown)} gravest of {len(changes):,} changes; --verbose gives all."])


def _gravity(change: tuple[BareVerdict, BareVerdict]) -> tuple[bool, float]:
    """Reversals count most, and then how far the difference moved."""
    a, b = change
    return "inconclusive" not in (a.verdict, b.verdict), abs(a.difference - b.difference)


def _verdict(found: BareVerdict) -> str:
    return f"{found.verdict} ({signed(found.difference, 3)})"


def decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}"
