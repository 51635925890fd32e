"""A figure from a sample has a 95% interval more than 0.2 wide, which is too wide to act on.

The width comes mostly from the tail of the corpus, where one judged document stands for many. It is
worst where relevant documents are few, since a single one there then changes the total.

The finding says roughly how many more judgments would bring the width to 0.1. Run `harness sample`
again with that budget and the same runs, seed and key: it only adds pairs, and keeps every
judgment. For a system that did not shape the sample, `harness pool` into the same key narrows the
interval too. A system that is scored on a recipe's key needs a larger `budget` in the recipe.
"""

from collections.abc import Iterator

from harness.core.figure import Finding, Status
from harness.core.words import count
from harness.scoring.estimates import judgments_needed
from harness.scoring.scored_run import ScoredRun

CODE = "wide-interval"
QUOTES_VALUES = True
WIDEST = 0.2
TARGET = 0.1


def check(scored: ScoredRun) -> Iterator[Finding]:
    sample = scored.key.sample
    if sample is None:
        return
    intervals = {m.name: scored.scores.by_measure[m.name].interval for m in scored.measures}
    wide = {name: i[1] - i[0] for name, i in intervals.items() if i and i[1] - i[0] > WIDEST}
    if wide:
        width = max(wide.values())
        budget = judgments_needed(scored.key, width, TARGET)
        more = int(float(f"{budget * sample['query'].n_unique() - sample.height:.2g}"))
        message = (
            f"the 95% interval is {width:.2f} wide; roughly {count(more, 'more judgment')}"
            f" would narrow it to {TARGET}."
        )
        remedy = (
            f"Draw the sample again into the same key, with the same seed and --budget {budget}"
        )
        effects: dict[str, Status] = dict.fromkeys(wide, "qualified")
        yield Finding(CODE, scored.system, message, remedy, effects)
