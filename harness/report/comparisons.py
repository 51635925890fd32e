"""Verdicts in full, as a table, and in brief, as sentences; and the outcome of the gates."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from math import inf

from harness.assess.report import AVERAGE, Comparison, Report
from harness.core.words import count, listed
from harness.report.blocks import BETTER, QUALIFIED, WORSE, Column, Table
from harness.report.groups import is_grouped

_TEST_NAMES = {"t": "paired t-test", "randomisation": "randomisation test"}
MOST_CAVEATS = 5
NEEDS = "needs: how many queries in all would detect the difference that you named."


def verdict_table(comparisons: Sequence[Comparison]) -> Table:
    """The table of the comparisons on one dataset."""
    rows, baselines = comparisons, [c.baseline for c in comparisons]
    systems = [Column.of(f"against {baselines[0]}", [c.system for c in rows], numeric=False)]
    if len(set(baselines)) > 1:
        systems = [replace(systems[0], name="system"), Column.of("against", baselines, False)]
    return Table(
        [
            *systems,
            Column.of("measure", [c.measure for c in rows], numeric=False),
            Column.of("difference", [signed(c.difference) for c in rows]),
            Column.of("95% interval", [_interval(c) for c in rows]),
            Column.of("p", [_p(c.p_adjusted) for c in rows]),
            Column.of("W/T/L", [f"{'~' * c.predicted}{c.wins}/{c.ties}/{c.losses}" for c in rows]),
            Column.of("verdict", [_verdict(c) for c in rows], numeric=False),
        ]
    )


def needs_table(inconclusive: Sequence[Comparison], by_dataset: bool) -> Table:
    rows = inconclusive
    datasets = Column.of("dataset", [c.dataset for c in rows], numeric=False)
    return Table(
        [
            *([datasets] if by_dataset else ()),
            Column.of("inconclusive", [c.system for c in rows], numeric=False),
            Column.of("against", [c.baseline for c in rows], numeric=False),
            Column.of("measure", [c.measure for c in rows], numeric=False),
            Column.of("difference", [signed(c.difference) for c in rows]),
            Column.of("needs", [f"{c.queries_needed:,}" for c in rows]),
        ]
    )


def all_tie(comparisons: Sequence[Comparison]) -> str | None:
    """The sentence that stands for a table of verdicts in which no query moved."""
    if any(c.wins or c.losses or c.caveat for c in comparisons):
        return None
    systems = listed(dict.fromkeys(name for c in comparisons for name in (c.baseline, c.system)))
    return (
        f"{systems} tie on every query, by {listed(dict.fromkeys(c.measure for c in comparisons))}."
    )


def caveats(comparisons: Sequence[Comparison], remedies: bool = True) -> list[str]:
    """A line for each reason why verdicts are starred or inconclusive, with one remedy for each."""
    alike = defaultdict(list)
    for c in comparisons:
        if c.caveat or (c.remedy and remedies):
            alike[c.caveat, c.verdict == "inconclusive"].append(c)
    lines = []
    for (caveat, undecided), each in list(alike.items())[:MOST_CAVEATS]:
        if caveat:
            lead = "No winner for" if undecided else f"{QUALIFIED} Verdict on"
            lines.append(f"{lead} {_pairs(each)}: {caveat}.")
        cheapest = min(each, key=lambda c: c.grades_needed or inf)
        if remedies and cheapest.remedy:
            lines.append(cheapest.remedy if caveat else f"{_pairs([cheapest])}: {cheapest.remedy}")
    if (more := len(alike) - MOST_CAVEATS) > 0:
        lines.append(f"JSON and CSV give {count(more, 'more caveat')}.")
    return lines


def equivalences(report: Report) -> list[str]:
    """With `--equivalent`: which pairs are shown to be within the margin, and which are not."""
    alike = defaultdict(list)
    for c in (c for c in report.verdicts if c.equivalent is not None):
        where = f" on {c.dataset}" * (len(report.datasets) > 1)
        alike[c.equivalent, c.equivalent_caveat].append(replace(c, measure=c.measure + where))
    lines = []
    for (shown, caveat), each in sorted(alike.items(), key=lambda item: not item[0][0]):
        lead = f"{'Within' if shown else 'Not shown to be within'} {report.options.equivalent:g}"
        method = " (two one-sided tests, Holm-adjusted p < 0.05)" if shown else ""
        lines.append(f"{lead}{method}: {_pairs(each, 10)}{f'; but {caveat}' if caveat else ''}.")
    return lines


def _pairs(comparisons: Sequence[Comparison], most: int = 3) -> str:
    measures = defaultdict(list)
    for c in comparisons:
        measures[f"{c.system} against {c.baseline}"].append(c.measure)
    return listed(
        (f"{pair} ({', '.join(dict.fromkeys(on))})" for pair, on in measures.items()), most
    )


def verdict_legend(comparisons: Sequence[Comparison]) -> list[str]:
    test = _TEST_NAMES[comparisons[0].test]
    lines = [f"p: {test}, Holm-adjusted. Intervals are unadjusted. W/T/L: queries won, tied, lost."]
    if any(c.predicted for c in comparisons):
        lines.append("~: W/T/L is counted from estimates, as some grades are not known.")
    if any(c.detectable for c in comparisons):
        lines.append("±: the difference that these queries could detect, at 80% power.")
    if any(c.queries_needed for c in comparisons):
        lines.append(NEEDS)
    return [*lines, *caveats(comparisons)]


def gate_line(report: Report) -> list[str]:
    """The outcome of all the gates in one line, with the gravest first."""
    several = len({(gate.system, gate.dataset) for gate in report.gates}) > 1
    parts = []
    for outcome in ("missed", "undecided", "met"):
        named = (
            f"'{g.gate}'"
            + f" for {g.system}" * several
            + f" on {g.dataset}" * (len(report.datasets) > 1)
            + f" (but {g.caveat})" * (outcome == "met" and g.caveat is not None)
            for g in report.gates
            if g.outcome == outcome
        )
        if gates := listed(named, 3):
            parts.append(f"{outcome} {gates}")
    return [f"{'Gates' if len(report.gates) > 1 else 'Gate'}: {'; '.join(parts)}."] if parts else []


def marks_legend(comparisons: Sequence[Comparison], report: Report) -> str:
    baselines = list(dict.fromkeys(c.baseline for c in comparisons))
    baseline = baselines[0] if len(baselines) == 1 else "the baseline"
    test = _TEST_NAMES[comparisons[0].test]
    if report.all_pairs:
        method = f"{test} of all pairs, Holm-adjusted p < 0.05"
        if is_grouped(report):
            return (
                "Figures that share a letter cannot be told apart; c-e stands for c, d and e "
                f"({method})"
            )
        return f"Letters name the systems that a figure beats ({method})"
    return f"{BETTER} better, {WORSE} worse than {baseline} ({test}, Holm-adjusted p < 0.05)"


def verdict_sentences(comparisons: Sequence[Comparison], tallied: bool) -> list[str]:
    """A line a system. Over several datasets it is a tally, as the table's marks say where."""
    by_pair = defaultdict(list)
    for comparison in comparisons:
        where = " on average" * (comparison.dataset == AVERAGE)
        by_pair[comparison.system, comparison.baseline, where].append(comparison)
    lines = []
    for (system, baseline, where), each in by_pair.items():
        parts = []
        for verdict in ("better", "worse", "inconclusive"):
            if found := [c for c in each if c.verdict == verdict]:
                named = [f"{c.measure}{_star(c)} ({signed(c.difference)})" for c in found]
                what = (
                    count(len(found), "figure")
                    if tallied and not where
                    else listed(named, len(named))
                )
                parts.append(f"{verdict} on {what}")
        lines.append(f"{system} against {baseline}{where}: {'; '.join(parts)}.")
    return lines


def signed(value: float, places: int = 4) -> str:
    return f"{value:+z.{places}f}"


def _interval(comparison: Comparison) -> str:
    return f"[{', '.join(signed(end) for end in comparison.interval)}]"


def _p(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def _verdict(c: Comparison) -> str:
    if c.detectable:
        needed = f"; needs {count(c.queries_needed, 'query')}" if c.queries_needed else ""
        needed += f"; about {count(c.grades_needed, 'more grade')}" if c.grades_needed else ""
        return f"{c.verdict} (±{c.detectable:.3f}{needed})"
    return c.verdict + (_star(c) if c.wins or c.losses or c.caveat else " (all tied)")


def _star(c: Comparison) -> str:
    return QUALIFIED if c.caveat and c.verdict != "inconclusive" else ""
