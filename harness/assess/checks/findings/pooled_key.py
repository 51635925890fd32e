"""Recall on a pooled key is relative to the pool.

A pool holds what its contributors ranked highly. Relevant documents that all of them missed are not
counted, so recall, AP and the like are higher than on the whole corpus. They compare the
contributors fairly, and may understate a system that did not contribute. The same holds for a key
whose grades were copied from a pool.

`harness audit` shows by how much: it scores each contributor without the documents that only it
brought. For recall over the whole corpus, draw a key with `harness sample`.

Effect on a figure: qualified.
"""

from collections.abc import Iterator, Sequence

from harness.assess.checks.inference.borrowed import pools_behind_grades
from harness.assess.checks.inference.family import is_circular
from harness.assess.checks.remedies import command, sample_command
from harness.core.figure import Finding, effects_on
from harness.core.words import listed
from harness.scoring.measures.base import Measure
from harness.scoring.scored_run import ScoredRun

CODE = "pooled-key"
ON_DIFFERENCE = "range"


def check(scored: ScoredRun) -> Iterator[Finding]:
    key = next((key for _, key in pools_behind_grades(scored)), scored.key)
    lineage = key.lineage
    effects = effects_on(measure for measure in scored.measures if measure.needs == "relevant")
    if lineage.origin != "pool" or not effects or is_circular(key) or is_circular(scored.key):
        return
    sources = [f"{source.name}'s top {source.depth}" for source in lineage.contributors]
    sources += ["an earlier key"] if sources and lineage.extends else []
    pool = f"the pool of {listed(sources)}" if sources else "the pool"
    message = f"recall is relative to {pool}: a relevant document outside it is not counted."
    yield Finding(CODE, scored.system, message, effects=effects)


def remedy(runs: Sequence[ScoredRun], measures: Sequence[Measure]) -> str:
    return f"For recall over the corpus: {sample_command(runs) or command('explain', CODE)}"
