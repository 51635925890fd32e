"""The key judges only the given candidates of a reranking benchmark.

On such a benchmark every system orders the same candidates. The figures compare such systems
fairly, and are reported. They do not say how much of a corpus a search would find, which is usually
far less.

Declare such a key with `--lineage candidates`, with `lineage: candidates` in a config, or with
`{"origin": "candidates"}` in its lineage file.

Effect on a figure: unchanged.
"""

from collections.abc import Iterator

from harness.core.figure import Finding, effects_on
from harness.scoring.scored_run import ScoredRun

CODE = "candidate-key"
ON_DIFFERENCE = "none"


def check(scored: ScoredRun) -> Iterator[Finding]:
    if scored.key.lineage.origin == "candidates":
        message = "figures are relative to each query's given candidates, not to a whole corpus."
        # It touches every figure without lowering one, so that each carries the label.
        yield Finding(CODE, None, message, effects=effects_on(scored.measures, "reported"))
