"""A model gave some or all of the key's grades.

Language models are lenient. On TREC Deep Learning 2021 they raise P@10 by 0.14 to 0.43, and some
systems gain more than others. So a figure that rests on a model's grades alone is qualified.

`harness judge KEY --check 150` draws pairs at random for a person, who does not see the model's
grades. From ten such grades on, harness corrects the figures: it estimates what they would be if
that person had graded every pair, with a 95% interval. This finding then becomes a note, which says
how lenient the model was. Pairs that the person picked do not count as a check, since they are not
random.

| measure | is corrected by |
|---|---|
| P@k, DCG@k, RBP | any check |
| nDCG, RR, AP, recall and every other mean | a check of whole queries: `--check 300 -m nDCG@10` |
| MicroR@k, GMAP and counts | none |

Effect on a figure: qualified, or unchanged.
"""

import shlex
from collections.abc import Iterator, Sequence

from harness.assess.checks.judged import reads_relevance
from harness.assess.checks.remedies import check_command, command
from harness.core.figure import Finding, Status
from harness.core.key import CLICKS, Check
from harness.core.words import count, listed
from harness.scoring.corrected_sums import can_correct, nearest_sum, relevant_shares
from harness.scoring.corrections import can_correct_mean, next_check
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun

CODE = "model-labelled"
ON_DIFFERENCE = "caveat: it rests on the grades of {models}"
NOTICEABLE = 0.05
"""The least gap between two shares of relevant pairs that makes a model lenient or strict."""


def check(scored: ScoredRun) -> Iterator[Finding]:
    key = scored.key
    if not (models := key.lineage.models):
        return
    measures = [m for m in scored.measures if reads_relevance(m)]
    corrected = [m for m in measures if m.name in scored.corrected]
    if key.check and corrected:
        # It lowers no figure, and touches them so that each carries the label.
        effects: dict[str, Status] = {measure.name: "reported" for measure in corrected}
        level = max(measure.lowest_grade(scored.relevance_level) for measure in corrected)
        size = next_check(key)
        remedy = f"To go on with the check: {check_command([scored], size)}" if size else ""
        yield Finding(CODE, None, _corrected(key.check, level), remedy, effects)
    if rest := [measure for measure in measures if measure not in corrected]:
        partly = "partly " if len(models) < len(key.lineage.assessors) else ""
        why, remedy = _uncorrected(scored, rest)
        source = _from_clicks(models) or f"the key is {partly}model-labelled, by {listed(models)}"
        message = f"{source}, and {why}."
        yield Finding(CODE, None, message, remedy, {m.name: "qualified" for m in rest})


def _from_clicks(models: tuple[str, ...]) -> str:
    return "the key's grades come from clicks" if models == (CLICKS.name,) else ""


def _corrected(check: Check, level: int) -> str:
    by_model, by_person = relevant_shares(check, level)
    lean = "lenient" if by_model > by_person else "strict"
    was = f"was {lean}: it " if abs(by_model - by_person) >= NOTICEABLE else ""
    skipped = f" The intervals allow for {count(check.skipped, 'skipped pair')}."
    model = "The click model" if _from_clicks(check.models) else listed(check.models)
    return (
        f"{_from_clicks(check.models) or 'the key is model-labelled'},"
        " and figures with an interval are corrected by"
        f" {check.graded:,} random grades from a person. {model} {was}gave"
        f" {by_model:.0%} of its pairs grade {level} or more, where the person would give about"
        f" {by_person:.0%}.{skipped if check.skipped else ''}"
    )


def _uncorrected(scored: ScoredRun, measures: Sequence[Measure]) -> tuple[str, str]:
    """Why these measures are not corrected, and the remedy."""
    key = scored.key
    sums = list(dict.fromkeys(nearest_sum(measure).name for measure in measures))
    if key.sample is not None:
        return "a sample cannot be checked", f"A pool can be: {command('explain', CODE)}"
    means = [measure.name for measure in measures if can_correct_mean(measure)]
    if not means:
        flags = shlex.join(word for name in sums for word in ("-m", name))
        return "no check can correct such a measure", f"For a corrected figure, add {flags}"
    whole = next((m.name for m in measures if m.name in means and not can_correct(m)), "")
    why = "no person has checked a random part of it"
    if key.check and key.check.graded:
        why = f"its check has only {count(key.check.graded, 'grade')}"
        why = "its check has too few fully graded queries" if key.check.corrects else why
    way = check_command([scored], next_check(key, of_queries=bool(whole)), whole)
    return why, f"For a corrected {listed(means)}, grade some pairs yourself: {way}"
