"""Which system leads on a dataset, and whether its lead over the runner-up is more than chance."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from harness.assess.comparisons import no_verdict, with_comparisons
from harness.assess.fairness import reasons, unfair
from harness.assess.report import Comparison, Report
from harness.assess.result import Result
from harness.core.figure import Figure
from harness.core.frozen import frozen
from harness.core.words import listed
from harness.scoring.measures import parse_measure


@frozen
class Standing:
    measure: str
    ranked: Sequence[Result]
    """The most rows that have this figure and may be set against each other, best first."""
    clear: bool = False
    """Whether the best beats the runner-up on the measure, by a test."""
    caveats: Sequence[str] = ()
    """All that speaks against choosing the best, each as a clause."""
    untested: str | None = None
    """Why the first two could not be tested, if so."""
    doubt: str | None = None
    """What keeps the lead from being clear, other than chance."""


def standing(report: Report) -> Standing | None:
    """One dataset's standing, by the first measure that ranks the most rows, if any ranks one."""
    rows = report.results
    names = dict.fromkeys(measure for row in rows for measure in row.figures)
    rankings = {name: _ranked(rows, name) for name in names if parse_measure(name).rates_quality}
    if not any(rankings.values()):
        return None
    measure, ranked = max(rankings.items(), key=lambda item: len(item[1]))
    # Grades for a sample of the unjudged results can show that a lower figure is the better system.
    between = (
        c
        for c in report.comparisons
        if c.measure == measure and ranked[0].system in (c.system, c.baseline)
    )
    stronger = {
        name for c in between for name in (c.system, c.baseline) if _won_by(name, c) == [measure]
    }
    ranked = sorted(ranked, key=lambda row: row is ranked[0] or row.system not in stronger)
    best, faults = ranked[0], _faults(report, ranked[0], measure)
    if len(ranked) == 1 or (untested := no_verdict(best, ranked[1], measure)):
        starred = reasons("caveat", ranked[:2], measure)
        return Standing(measure, ranked, False, starred + faults, untested if ranked[1:] else None)
    verdicts = _against_the_rest(report, ranked)
    lead = next(c for c in verdicts[ranked[1].system] if c.measure == measure)
    losses = _losses(verdicts)
    if _won_by(best.system, lead) != [measure]:
        return Standing(measure, ranked, False, losses + faults, doubt=lead.caveat)
    return Standing(measure, ranked, True, [*filter(None, [lead.caveat]), *losses, *faults])


def _losses(verdicts: Mapping[str, Sequence[Comparison]]) -> list[str]:
    """Where rivals beat the best system. Those that win on the same things share a clause."""
    winners = defaultdict(list)
    for rival, each in verdicts.items():
        if won := tuple(what for c in each for what in _won_by(rival, c)):
            winners[won].append(rival)
    return [
        f"{listed(rivals)} {'are' if rivals[1:] else 'is'} better on {listed(won)}"
        for won, rivals in winners.items()
    ]


def _faults(report: Report, best: Result, measure: str) -> list[str]:
    """What the best system failed, and the systems that had no chance to beat it."""
    failed = listed(dict.fromkeys(finding.code for finding in best.findings if finding.fails))
    absent = listed(failure.system for failure in report.failures)
    hidden = (
        r for r in report.results if r.figures.get(measure, Figure("reported")).status == "withheld"
    )
    clauses = {
        f"{best.system} fails a check ({failed})": failed,
        f"{absent} could not run": absent,
        f"{measure} is withheld for {(withheld := listed(row.system for row in hidden))}": withheld,
    }
    return [clause for clause, subject in clauses.items() if subject]


def _won_by(system: str, c: Comparison) -> list[str]:
    """The measure if the system wins on it, or else each slice on which it does."""
    verdict = "better" if c.system == system else "worse"
    if c.verdict == verdict:
        return [c.measure]
    return [f"{c.measure} for {s}" for s, part in c.slices.items() if part.verdict == verdict]


def _ranked(rows: Sequence[Result], measure: str) -> list[Result]:
    known = [r for r in rows if measure in r.figures and r.figures[measure].value is not None]
    groups = ([row for row in known if not unfair(first, row)] for first in known)
    comparable = next(groups, [])
    if len(comparable) < len(known):
        comparable = max([comparable, *groups], key=len) or known[:1]
    return sorted(comparable, key=lambda row: -(row.figures[measure].value or 0))


def _against_the_rest(report: Report, ranked: Sequence[Result]) -> dict[str, list[Comparison]]:
    """The verdicts between the best and each rival: the report's own, so that none contradicts it.

    Where it has none, the best is tested against all the rest as one family, since the figures
    chose it.
    """
    best, *rivals = (row.system for row in ranked)

    def by_rival(made: Sequence[Comparison]) -> dict[str, list[Comparison]]:
        ours = [c for c in made if best in (c.system, c.baseline)]
        return {rival: [c for c in ours if rival in (c.system, c.baseline)] for rival in rivals}

    if all((own := by_rival(report.comparisons)).values()):
        return own
    options = replace(report.options, baseline=None, all_pairs=False, detect=None, equivalent=None)
    rows = Report(tuple(ranked), imputed=report.imputed)
    fresh = by_rival(with_comparisons(rows, options).comparisons)
    return {rival: own[rival] or fresh[rival] for rival in rivals}
