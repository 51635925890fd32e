"""An estimate's 95% interval is over 0.2 wide, too wide to act on.

On a sampled key, the width comes mostly from the tail of the corpus, where one judged document
stands for many. It is worst where relevant documents are few, since a single one there then changes
the total.

The finding says roughly how many more judgments would bring the width to 0.1. Run `harness sample`
again with that budget and the same runs, seed and key: it only adds pairs, and keeps every
judgment. For a system that did not shape the sample, `harness pool` into the same key narrows the
interval too. A system that is scored on a recipe's key needs a larger `budget` in the recipe.

On a model's key, the width comes from the size of the person's check, from pairs that they skipped,
and from pairs that the key gained after the draw. The finding gives the `harness judge --check`
that narrows it. For DCG, 0.2 is a fifth of the best possible figure. Results that are not in the
key count as not relevant; they raise the top of the interval, and a note says so.

Effect on a figure: qualified.
"""

from collections.abc import Iterator, Sequence

from harness.assess.checks.remedies import check_command, larger_sample, top_up_command
from harness.core.figure import Finding, Status
from harness.core.words import count, listed
from harness.scoring.corrections import next_check, shares_of
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun

CODE = "wide-interval"
ON_DIFFERENCE = "range"
QUOTES_VALUES = True
WIDEST = 0.2
TARGET = 0.1
ENOUGH = 0.15
"""The target of a check, where each grade is a person's time."""


def check(scored: ScoredRun) -> Iterator[Finding]:
    intervals = {m: scored.scores.by_measure[m.name].interval for m in scored.measures}
    widths = {m: interval[1] - interval[0] for m, interval in intervals.items() if interval}
    best = {m: scored.corrected[m.name].best if m.name in scored.corrected else 1 for m in widths}
    if wide := {m: width / best[m] for m, width in widths.items() if width > WIDEST * best[m]}:
        worst = max(wide, key=wide.__getitem__)
        narrow = _of_check if scored.corrected else _of_sample
        why, remedy = narrow(scored, worst, widths[worst])
        message = f"the 95% interval of {worst.name} is {widths[worst]:.2f} wide{why}."
        effects: dict[str, Status] = {measure.name: "qualified" for measure in wide}
        yield Finding(CODE, scored.system, message, remedy, effects, size=wide[worst])
    elif scored.corrected:
        yield from _beyond_key(scored)


def _of_check(scored: ScoredRun, measure: Measure, width: float) -> tuple[str, str]:
    """The end of the message, and the step that narrows the interval most."""
    total, shares = scored.corrected[measure.name], shares_of(scored.key.queries, scored.weights)
    grades, outside = total.doubt(shares), total.beyond_key(shares)
    if outside.width > grades.width:
        return ", mostly for results that are not in the key", _top_up(scored, [measure])
    if size := next_check(scored.key):
        way = check_command([scored], size)
        return ", and the check is unfinished", f"To go on with it: {way}"
    target = min(ENOUGH * total.best, 0.75 * grades.width)
    more = total.grades_needed((target / grades.width) ** 2, shares)
    way = check_command([scored], total.check.asked + more, measure.name)
    then = min(target + outside.width, width)
    why = f"; roughly {count(more, 'more grade')} would narrow it to {then:.2f}"
    return why, f"To draw them: {way}"


def _of_sample(scored: ScoredRun, _: Measure, width: float) -> tuple[str, str]:
    more, remedy = larger_sample(scored.key, TARGET / width)
    return f"; roughly {count(more, 'more judgment')} would narrow it to {TARGET}", remedy


def _beyond_key(scored: ScoredRun) -> Iterator[Finding]:
    sums = {m: scored.corrected[m.name] for m in scored.measures if m.name in scored.corrected}
    shares = shares_of(scored.key.queries, scored.weights)
    rises = {m: total.beyond_key(shares) for m, total in sums.items()}
    if raised := [m for m, rise in rises.items() if rise.above >= 0.01 * sums[m].best]:
        message = (
            "results outside the key count as not relevant, and raise the top of the interval"
            f" by {listed(f'{rises[m].above:.2f} for {m.name}' for m in raised)}."
        )
        yield Finding(CODE, scored.system, message, _top_up(scored, raised))


def _top_up(scored: ScoredRun, measures: Sequence[Measure]) -> str:
    way = top_up_command([scored], max(measure.cutoff or 30 for measure in measures))
    return f"To have them judged: {way}" if way else ""
