"""The key is model-labelled: a language model gave some or all of its grades.

This note changes no figure's status. It goes wherever the figures go, because a model's grades can
differ from a person's in ways that favour some systems over others.

To check the model, judge some of the same pairs yourself with `harness judge KEY --again`. It shows
them in random order and hides the model's grades. When you stop, it prints Cohen's kappa between
the two of you. Your grades replace the model's.
"""

from collections.abc import Iterator

from harness.core.figure import Finding, Status
from harness.core.words import listed
from harness.scoring.scored_run import ScoredRun

CODE = "model-labelled"


def check(scored: ScoredRun) -> Iterator[Finding]:
    assessors = scored.key.lineage.assessors
    if models := [assessor.name for assessor in assessors if assessor.kind == "model"]:
        partly = "partly " if len(models) < len(assessors) else ""
        # It touches every figure without lowering one, so that each carries the label.
        effects: dict[str, Status] = {measure.name: "reported" for measure in scored.measures}
        message = f"the key is {partly}model-labelled, by {listed(models)}."
        yield Finding(CODE, None, message, effects=effects)
