"""Some systems return much more text than others, which recall at k rewards.

Three chunks of 4,000 characters hold more of any answer than three of 250, and cost a language
model sixteen times as much to read. `SpanR@k` is qualified when one system's top k is at least one
and a half times as long as another's. So are `SpanSuccess@k`, `SpanRR@k` and `SpanComplete@k`.

Compare them at equal length: `SpanR(chars=N)` reads the same number of characters down every
ranking. Choose N as the amount of context that your pipeline can afford.

Effect on a figure: qualified.
"""

from collections.abc import Iterator, Sequence

from harness.core.figure import Finding
from harness.scoring.coverage import mean_length
from harness.scoring.measures import Measure
from harness.scoring.measures.spans import SpanCover
from harness.scoring.scored_run import ScoredRun

CODE = "unequal-text"
ON_DIFFERENCE = "caveat: it rests on unequal amounts of text"
FOLLOWS_FROM_KEY = True
LEAST_RATIO = 1.5


def findings(runs: Sequence[ScoredRun]) -> Iterator[Finding]:
    """The findings for several runs on one key of passages. Each is true of them all."""
    for measure in dict.fromkeys(measure for scored in runs for measure in scored.measures):
        amounts = sorted((rewarded_length(scored, measure), scored.system) for scored in runs)
        (least, terse), (most, verbose) = amounts[0], amounts[-1]
        if most >= LEAST_RATIO * least > 0:
            top = f"the top {measure.cutoff:,}" if measure.cutoff else "a ranking"
            message = (
                f"{top} holds {most:,.0f} characters for {verbose} and {least:,.0f} for {terse}, "
                "and more text wins recall."
            )
            between = float(f"{(least * most) ** 0.5:.0e}")
            remedy = f"Compare them at equal length: -m '{measure.family}(chars={between:.0f})'"
            yield Finding(CODE, None, message, remedy, {measure.name: "qualified"})


def favours(winner: ScoredRun, loser: ScoredRun, measure: Measure) -> bool:
    """Whether a lead in recall may come from returning more text."""
    return rewarded_length(winner, measure) >= LEAST_RATIO * rewarded_length(loser, measure) > 0


def rewarded_length(scored: ScoredRun, measure: Measure) -> float:
    """The characters that the measure reads of a ranking; 0 if more of them do not raise it."""
    rewards = isinstance(measure, SpanCover) and not measure.chars
    return (rewards and mean_length(scored.run, measure.cutoff)) or 0
