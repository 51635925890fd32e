"""The order of tied scores moves a figure enough to change a conclusion.

Like trec_eval, harness compares scores as 32-bit floats and puts tied documents in descending order
of id. Another tool, or other ids, would give another figure. The message gives the range from the
worst order of the ties to the best.

A figure is qualified when that range is 0.02 or more. A range from 0.001 up also counts, if it is
at least half of the figure's standard error over queries. JSON gives every range, however small, as
`tie_range`. A verdict or a gate must hold under every order.

Write scores that fall strictly in the order that the system returns, with enough digits to differ.
Runs that harness writes itself hold no ties.

Effect on a figure: qualified.
"""

from collections.abc import Iterator

import numpy as np

from harness.assess.checks.remedies import command
from harness.assess.checks.ties import tie_ranges
from harness.core.figure import Finding, Status
from harness.core.words import listed
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import Score

CODE = "tie-order"
ON_DIFFERENCE = "range"
QUOTES_VALUES = True
NEVER_BELOW, ALWAYS_FROM = 0.001, 0.02


def check(scored: ScoredRun) -> Iterator[Finding]:
    scores = scored.scores.by_measure
    ranges = tie_ranges(scored)
    wide = {name: r for name, r in ranges.items() if _matters(r.high - r.low, scores[name])}
    if wide:
        spans = (f"{name} could be {r.low:.4f} to {r.high:.4f}" for name, r in wide.items())
        message = f"scores tie, so {listed(spans)}."
        remedy = f"Write scores that do not tie: {command('explain', CODE)}"
        effects: dict[str, Status] = dict.fromkeys(wide, "qualified")
        widest = max(r.high - r.low for r in wide.values())
        yield Finding(CODE, scored.system, message, remedy, effects, size=widest)


def _matters(width: float, score: Score) -> bool:
    values = list((score.per_query or {}).values())
    error = np.std(values, ddof=1) / len(values) ** 0.5 if len(values) > 1 else np.inf
    scale = max(1, score.value)  # A count, or DCG, is not bounded by 1.
    return bool(round(width, 12) >= np.clip(error / 2, NEVER_BELOW * scale, ALWAYS_FROM * scale))
