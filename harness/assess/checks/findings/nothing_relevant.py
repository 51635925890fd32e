"""No grade in the key reaches the measure's relevance level.

Every system then scores zero, so the figure is withheld. The usual causes are a relevance level of
2 on a key whose grades are 0 and 1, and a grade column that was read from the wrong place.

Lower the level with `--relevance-level`, `relevance_level` in a config, or `rel=` in the measure's
name. If every grade is 0, correct the key or judge more documents.

Effect on a figure: withheld.
"""

from collections.abc import Iterator

from harness.assess.checks.judged import best_grade, reads_relevance
from harness.assess.checks.remedies import command
from harness.core.figure import Finding
from harness.scoring.scored_run import ScoredRun

CODE = "nothing-relevant"
ON_DIFFERENCE = "no verdict: the key has nothing relevant"


def check(scored: ScoredRun) -> Iterator[Finding]:
    best = best_grade(scored.key)
    measures = filter(reads_relevance, scored.measures)
    levels = {measure.name: measure.lowest_grade(scored.relevance_level) for measure in measures}
    if unmet := {name: level for name, level in levels.items() if level > best}:
        message = (
            f"the key's highest grade is {best} and relevance starts at {min(unmet.values())}, "
            "so every system would score zero."
        )
        way = f"Lower the relevance level to {best}" if best > 0 else "Correct the key's grades"
        remedy = f"{way}: {command('explain', CODE)}"
        yield Finding(CODE, None, message, remedy, dict.fromkeys(unmet, "withheld"))
