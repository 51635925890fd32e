"""The output of `harness agree`."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from harness.core.words import count
from harness.report.blocks import Block, Column, Table, Text
from harness.report.comparisons import signed
from harness.results.key_agreement import GradeAgreement, MeasureAgreement

_CHANGES_SHOWN = 10


def layout(
    names: Sequence[str],
    grades: GradeAgreement,
    measures: Sequence[MeasureAgreement],
    level: int,
    verbose: bool,
) -> Iterator[Block]:
    first, second = names
    lines = [
        f"{count(grades.pairs, 'pair')} graded by both; {grades.only_first:,} only by {first}, "
        f"and {grades.only_second:,} only by {second}."
    ]
    if grades.pairs:
        yield _confusion(grades, first, second)
        same = sum(n for (a, b), n in grades.confusion.items() if a == b) / grades.pairs
        lines.append(
            f"{same:.0%} have the same grade. Cohen's κ is {_decimal(grades.kappa)}, and "
            f"{_decimal(grades.binary_kappa)} on whether a pair has grade {level} or more."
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
        yield from _changes(measures, names, verbose)


def as_data(grades: GradeAgreement, measures: Sequence[MeasureAgreement]) -> dict[str, Any]:
    cells = [{"first": a, "second": b, "pairs": n} for (a, b), n in grades.confusion.items()]
    return {
        "schema": 1,
        **asdict(grades),
        "confusion": cells,
        "measures": {
            m.measure: {
                **{
                    name: getattr(m, name)
                    for name in ("systems", "shift", "tau", "verdicts", "reversed")
                },
                "changed": [
                    {
                        "baseline": a.baseline,
                        "system": a.system,
                        "first": a.verdict,
                        "second": b.verdict,
                    }
                    for a, b in m.changed
                ],
            }
            for m in measures
        },
    }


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
            Column.of("τ", [_decimal(m.tau) for m in measures]),
            Column.of("verdicts", [f"{m.verdicts:,}" for m in measures]),
            Column.of("changed", [f"{len(m.changed):,}" for m in measures]),
            Column.of("reversed", [f"{m.reversed:,}" for m in measures]),
        ]
    )


def _changes(
    measures: Sequence[MeasureAgreement], names: Sequence[str], every: bool
) -> Iterator[Block]:
    changes = sorted(
        (pair for m in measures for pair in m.changed),
        key=lambda pair: (
            "inconclusive" in (c.verdict for c in pair),
            -abs(pair[0].difference - pair[1].difference),
        ),
    )
    if shown := changes if every else changes[:_CHANGES_SHOWN]:
        about = {"system": "system", "against": "baseline", "measure": "measure"}
        columns = {head: [getattr(a, field) for a, _ in shown] for head, field in about.items()}
        verdicts = (
            [f"{c.verdict} ({signed(c.difference, 3)})" for c in side]
            for side in zip(*shown, strict=True)
        )
        yield Table(
            [
                Column.of(n, texts, False)
                for n, texts in (*columns.items(), *zip(names, verdicts, strict=True))
            ]
        )
    if len(shown) < len(changes):
        yield Text([f"The {len(shown)} gravest of {len(changes):,} changes; --verbose gives all."])


def _decimal(value: float | None) -> str:
    return "–" if value is None else f"{value:.2f}"
