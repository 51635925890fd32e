"""What a conclusion rests on, or why it is undecided and the cheapest step that would settle it."""

import re
from collections.abc import Sequence
from math import ceil, inf, sqrt
from statistics import fmean
from typing import NamedTuple

from harness.assess.checks.findings import missing_queries, tie_order
from harness.assess.checks.remedies import (
    BY_SUBTOPIC,
    check_command,
    command,
    lacks_documents,
    larger_sample,
    settle_command,
)
from harness.assess.fairness import reasons
from harness.assess.quantity import Quantity
from harness.core.words import count, listed
from harness.scoring.corrections import can_correct_mean, next_check
from harness.scoring.measures.subtopics import reads_subtopics
from harness.stats.claims import Conclusion
from harness.stats.estimate import critical, further_draws
from harness.stats.repeats import MAX_REPEATS

UNCHECKED = "too few of the model's grades are checked"
USUAL_REPEATS = 10
MORE_QUERIES = "It needs more queries: more grades are unlikely to settle it."


class Explanation(NamedTuple):
    caveat: str | None = None
    remedy: str | None = None
    grades_needed: int | None = None


def explained(conclusion: Conclusion, parts: Sequence[Quantity], gate: str = "") -> Explanation:
    """For a claim about one quantity, or about the mean of several datasets' quantities."""
    if conclusion.outcome != "undecided":
        said = dict.fromkeys(c for part in parts for c in _caveats(part, conclusion))
        return Explanation(listed(said, 3) or None)
    source = conclusion.doubt
    quantity = max(
        parts, key=lambda q: sum(d.width for d in q.estimate.doubts if d.source == source)
    )
    if source == "unjudged" or (source == "grades" and quantity.sampled and not quantity.checked):
        return _of_unjudged(conclusion, quantity, gate)
    if source == "grades":
        return _of_grades(conclusion, quantity)
    if source == "model":
        return Explanation(UNCHECKED, "To go on with the check, run the same command again.")
    if source == "runs":
        return _of_runs(conclusion, quantity, gate)
    if source == "ties":
        remedy = f"Write scores that do not tie: {command('explain', tie_order.CODE)}"
        return Explanation("the order of tied scores could change it", remedy)
    if source == "missing":
        row = max((row for _, row in quantity.signed), key=lambda r: r.queries.missing_from_run)
        lacks = f"{row.queries.missing_from_run:,} of the key's {row.queries.scored:,} queries"
        remedy = f"Make the run again in full: {command('explain', missing_queries.CODE)}"
        return Explanation(f"{row.system} lacks {lacks}, which could change it", remedy)
    if any(part.checked for part in parts):
        return Explanation(remedy=MORE_QUERIES)
    return Explanation()


def _caveats(quantity: Quantity, conclusion: Conclusion) -> list[str]:
    rows = [row for _, row in quantity.signed]
    winner_first = rows[::-1] if conclusion.outcome == "holds" else rows
    # What rules out a difference leaves a figure by itself standing, with that caveat.
    return [
        why
        for effect in ("caveat", "no verdict")
        for why in reasons(effect, winner_first, quantity.name)
    ]


def _of_unjudged(conclusion: Conclusion, quantity: Quantity, gate: str) -> Explanation:
    assert quantity.completions
    options, asked = quantity.options, ("--gate", gate) if gate else ("-m", quantity.name)
    flags = [*options.flags, *["--cluster-by", options.cluster_by] * bool(options.cluster_by)]
    flags += ["--test", options.test] * (options.test != "t" and not gate)
    flags += ["--slice", part.field] if (part := quantity.row.slice) and not gate else []
    # A verdict that is settled on its own may still be undecided beside the others.
    others = [row.scored for row in quantity.family if row.scored] or quantity.runs[1:]
    way = settle_command([quantity.runs[0], *others], *asked, *flags)
    # Only the user knows where a bare key's documents are.
    given = " (add --dataset for the documents)" * lacks_documents(quantity.runs[0])
    if conclusion.doubt == "unjudged":
        caveat = "unjudged results could change it"
        if (models := quantity.runs[0].key.lineage.models) and not quantity.is_corrected:
            caveat = f"it rests on the grades of {listed(models)}, and {caveat}"
        if reads_subtopics(quantity.runs[0].measures):
            return Explanation(caveat, f"{BY_SUBTOPIC} Or add --unjudged zero.")
        return Explanation(caveat, f"To grade a few that decide it{given}: {way}")
    caveat = "too few of the unjudged results are graded"
    if (kept := conclusion.variance_to_keep()) is None:
        if gate:
            return Explanation(
                "it is too close to tell", "No number of grades is likely to settle it."
            )
        return Explanation(remedy=MORE_QUERIES)
    graded, left = quantity.completions.graded, quantity.completions.left
    more = min(10 * ceil(further_draws(graded, left, kept) / 10), left)
    remedy = f"Roughly {count(more, 'more grade')} would settle it{given}: {way}"
    return Explanation(caveat, remedy, more)


def _of_runs(conclusion: Conclusion, quantity: Quantity, gate: str) -> Explanation:
    random, claim = [run for run in quantity.runs if run.repeats], conclusion.claim
    caveat = f"the runs of {listed(run.system for run in random)} vary too much to tell"
    estimate, sizes = claim.estimate, [len(run.each_run) for run in random]
    own = sum(doubt.variance for doubt in estimate.doubts if doubt.source == "runs")
    variances = [run.repeated(quantity.name).doubt.variance for run in random]
    of_one_run = own * fmean(sizes, variances if any(variances) else None)
    # A system that seems unchanged leads by the gate's margin, wherever chance has put it today.
    low, high = estimate.interval
    unchanged = gate and quantity.baseline and claim.threshold <= 0 and low <= 0 <= high
    lead = claim.threshold if unchanged else claim.lead
    # The variance at which that lead would be decided in four tries of five.
    wanted = (lead / (critical(inf, conclusion.alpha) + critical(inf, 0.4))) ** 2
    rest = estimate.standard_error**2 - own
    if (wanted - rest) * MAX_REPEATS >= of_one_run:
        needed = max(ceil(of_one_run / (wanted - rest)), min(sizes)) + 2
        way = _with_repeats(quantity, min(max(needed, *sizes), MAX_REPEATS))
        return Explanation(caveat, f"More runs would settle it: {way}.")
    if estimate.samples:  # The queries alone leave the verdict open.
        return Explanation()
    remedy = f"Even {MAX_REPEATS} runs are unlikely to settle it."
    if unchanged:
        runs = max(USUAL_REPEATS, *sizes)
        margin = (critical(runs - 1) + critical(runs - 1, 0.4)) * sqrt(of_one_run / runs + rest)
        looser = f"{gate.rpartition(' >= ')[0]} >= baseline - {ceil(margin * 1000) / 1000:g}"
        way = f" Then {_with_repeats(quantity, runs)}." if runs > min(sizes) else ""
        remedy += f" An unchanged system needs a wider margin: ask for '{looser}'.{way}"
    return Explanation(caveat, remedy)


def _with_repeats(quantity: Quantity, runs: int) -> str:
    """An earlier record keeps its few runs, and `previous` moves on with every new record."""
    way, baseline = f"set `repeats: {runs}`", quantity.runs[0] if quantity.baseline else None
    earlier = baseline and re.search(r"(?:^|\()(?:previous|git:(.+?))\)?$", baseline.system)
    if earlier and not earlier[1]:
        return f"{way}, evaluate the baseline's system again, and then this one with --accept"
    if earlier and baseline and baseline.repeats:
        return f"{way} here and on {earlier[1]}, and commit a record of the baseline's system there"
    several = any(run.parts for run in quantity.runs) or (baseline and baseline.repeats)
    return f"{way} for each random system" if several else way


def _of_grades(conclusion: Conclusion, quantity: Quantity) -> Explanation:
    key, checked = quantity.runs[0].key, quantity.checked
    caveat = "the sample is too small to tell"
    if checked:
        caveat = f"the check on {listed(key.lineage.models)} leaves it open"
    if checked and not quantity.is_corrected and can_correct_mean(quantity.measure):
        way = check_command(quantity.runs, next_check(key, of_queries=True), quantity.name)
        return Explanation(caveat, f"To correct {quantity.name}, grade some whole queries: {way}")
    if (kept := conclusion.variance_to_keep()) is None:
        return Explanation(caveat, "No number of grades is likely to settle it.")
    if not (checked and key.check):
        more, way = larger_sample(key, kept**0.5)
        return Explanation(
            caveat, f"Roughly {count(more, 'more grade')} would settle it. {way}", more
        )
    more = max(checked.ours.grades_needed(kept, quantity.shares, checked.theirs), key.check.waiting)
    way = check_command(quantity.runs, next_check(key))
    if more > key.check.waiting:
        size = key.check.asked - key.check.waiting + more
        way = check_command(quantity.runs, size, checked.measure.name)
    elif not next_check(key):
        return Explanation(caveat, f"For a corrected figure, use {checked.measure.name}.")
    return Explanation(caveat, f"Roughly {count(more, 'more grade')} would settle it: {way}", more)
