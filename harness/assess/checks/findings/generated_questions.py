"""A language model wrote the queries and their key, with `harness questions`.

The figures compare systems on these questions. They do not say how a system serves real users, for
three reasons:

- Each question was written from its answer, and tends to borrow that passage's words. This favours
  keyword search.
- The key is model-labelled. harness checked that each quotation is in the text, and nobody checked
  that it answers its question.
- Only that one passage counts. Another that answers as well is scored as a miss.

`slices: [wording]` in the config gives two figures: one for the questions that borrow words, and
one for the rest. Trust a difference between systems more when it holds in both. For figures without
this finding, collect real queries, and judge them with `harness pool` and `harness judge`.

Effect on a figure: qualified.
"""

from collections.abc import Iterator
from contextlib import suppress

from harness.assess.checks.remedies import command
from harness.core.errors import HarnessError
from harness.core.figure import Finding, effects_on
from harness.core.words import listed
from harness.judging.terms import WORDING, described
from harness.scoring.scored_run import ScoredRun

CODE = "generated-questions"
ON_DIFFERENCE = "caveat: the questions are generated"


def check(scored: ScoredRun) -> Iterator[Finding]:
    lineage = scored.key.lineage
    if "generated" not in (lineage.origin, lineage.extends):
        return
    models = listed(assessor.name for assessor in lineage.assessors if assessor.kind == "model")
    borrowing = _borrowing(scored)
    by = f" and model-labelled, by {models}" if models and not lineage.extends else ""
    message = f"the questions are generated{by}{borrowing}."
    remedy = f"For what they can show: {command('explain', CODE)}"
    if borrowing:
        remedy = f"`slices: [{WORDING}]` scores the rest apart. {remedy}"
    yield Finding(CODE, None, message, remedy, effects_on(scored.measures))


def _borrowing(scored: ScoredRun) -> str:
    with suppress(HarnessError):  # A run file needs no queries.
        queries = scored.dataset.queries() if scored.dataset else {}
        return described([queries[name].fields for name in scored.key.queries if name in queries])
    return ""
