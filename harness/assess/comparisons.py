"""Verdicts: each system against its dataset's baseline, on slices, and across datasets."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from harness.assess import clusters
from harness.assess.checks.findings import hidden_loss
from harness.assess.checks.remedies import command
from harness.assess.doubts import explained
from harness.assess.fairness import reasons, unfair
from harness.assess.quantity import Quantity
from harness.assess.report import Comparison, ComparisonOptions, Report, Verdict
from harness.assess.result import Result
from harness.assess.unjudged import Unjudged
from harness.core.errors import HarnessError, nearest
from harness.core.figure import Finding
from harness.core.words import count, listed
from harness.scoring.measures import parse_measure
from harness.scoring.query_fields import Slice
from harness.stats import paired
from harness.stats.claims import Claim, Conclusion, conclude, equivalence
from harness.stats.estimate import Estimate

_VERDICTS: dict[str, Verdict] = {"holds": "better", "fails": "worse", "undecided": "inconclusive"}


class Testable(NamedTuple):
    baseline: Result
    row: Result
    measure: str


def with_comparisons(report: Report, options: ComparisonOptions | None = None) -> Report:
    """Add a verdict for each figure that can have one, and a note for those that cannot."""
    options = options or report.options
    unjudged = Unjudged(report.results, options.all_pairs, report.imputed)
    asked = [] if options.all_pairs else list(_against_baseline(report, options.baseline))
    families = defaultdict(list)
    for base, row in asked:
        families[id(base)].append(row)
    found, notes = testable(report, every_pair(report) if options.all_pairs else asked)
    pairs = [
        Quantity(row, measure, base, options, unjudged, families[id(base)])
        for base, row, measure in found
    ]
    # The slices are a family of their own, so asking for them changes no other verdict.
    parts = [_on_slices(pair) for pair in pairs]
    on_slices = _tested([part for each in parts for part in each.values()], options)
    comparisons = tuple(
        replace(whole, slices={slice_: next(on_slices) for slice_ in each})
        for whole, each in zip(_tested(pairs, options), parts, strict=True)
    )
    return replace(
        report,
        results=tuple(with_hidden_losses(row, comparisons) for row in report.results),
        comparisons=comparisons,
        options=options,
        methods=tuple(dict.fromkeys([*report.methods, *_methods(pairs, report)])),
        notes=(*report.notes, *notes),
    )


def average_comparisons(
    report: Report, column: str, shares: Mapping[str, float]
) -> Iterator[Comparison]:
    """Verdicts on a mean in which each dataset has its share, for pairs with a verdict on all."""
    rows = {(row.system, row.dataset): row for row in report.results}
    unjudged = Unjudged(report.results, report.all_pairs, report.imputed)
    made: dict[tuple[str, str, str], list[Quantity]] = defaultdict(list)
    for c in (c for c in report.comparisons if c.dataset in shares):
        base, row = rows[c.baseline, c.dataset], rows[c.system, c.dataset]
        part = Quantity(row, c.measure, base, report.options, unjudged)
        made[c.baseline, c.system, c.measure].append(part)
    whole = [parts for parts in made.values() if len(parts) == len(shares) > 1]
    totals = (Estimate.total((shares[q.row.dataset], q.estimate) for q in each) for each in whole)
    claims = [Claim(total, family=each[0].name) for total, each in zip(totals, whole, strict=True)]
    for _, found in _concluded(claims, whole, report.options):
        yield replace(found, dataset=column)


def with_hidden_losses(row: Result, comparisons: Sequence[Comparison]) -> Result:
    """Note each of the row's gains behind which a slice is significantly worse."""
    findings = []
    for c in (c for c in comparisons if c.slices):
        lost = [f"{s} ({p.difference:+.4f})" for s, p in c.slices.items() if p.verdict == "worse"]
        if lost and c.difference > 0 and (c.system, c.dataset) == (row.system, row.dataset):
            message = (
                f"{c.measure} gains {c.difference:.4f} on {c.baseline} overall, "
                f"and is worse for {listed(lost)}."
            )
            remedy = f"A gate can hold a slice: {command('explain', hidden_loss.CODE)}"
            findings.append(Finding(hidden_loss.CODE, row.system, message, remedy))
    return row.with_findings(findings) if findings else row


def every_pair(report: Report) -> Iterator[tuple[Result, Result]]:
    return (pair for rows in report.datasets.values() for pair in combinations(rows, 2))


def testable(
    report: Report, asked: Iterable[tuple[Result, Result]]
) -> tuple[list[Testable], list[str]]:
    """What can be tested of these baselines and rows, and notes on what is refused and why."""
    found, refused, several_datasets = [], defaultdict(list), len(report.datasets) > 1
    for base, result in asked:
        measures_by_reason, is_unfair = defaultdict(list), unfair(base, result)
        shared = [measure for measure in result.figures if measure in base.figures]
        for measure in shared:
            if reason := is_unfair or _untestable(base, result, measure):
                measures_by_reason[reason].append(measure)
            else:
                found.append(Testable(base, result, measure))
        for reason, measures in measures_by_reason.items():
            what = "" if measures == shared else f" on {listed(measures)}"
            where = f" ({result.dataset})" if several_datasets else ""
            refused[what + where, reason].append((result.system, base.system))
    notes = [
        f"No verdict for {_named(names)}{what}: {reason}."
        for (what, reason), names in refused.items()
    ]
    return found, notes


def no_verdict(baseline: Result, result: Result, measure: str) -> str | None:
    """Why these two figures cannot be tested against each other, if so."""
    return unfair(baseline, result) or _untestable(baseline, result, measure)


def _untestable(baseline: Result, result: Result, name: str) -> str | None:
    ours, theirs, measure = baseline.figures[name], result.figures[name], parse_measure(name)
    if "withheld" in (ours.status, theirs.status):
        return "a withheld figure is not tested"
    if not (ours.per_query and theirs.per_query and measure.is_mean):
        return "the figure is not a mean over queries"
    if len(ours.per_query) < 2 and measure.highest > 1:
        return "one query gives this measure no interval"
    if ours.per_query.keys() != theirs.per_query.keys():
        return "they were scored on different queries"
    return None


def query_differences(baseline: Result, result: Result, measure: str) -> dict[str, float]:
    """How far each query moved from the baseline, for figures that can have a verdict."""
    before, after = (row.figures[measure].per_query or {} for row in (baseline, result))
    queries = sorted(before)
    moves = paired.differences([after[q] for q in queries], [before[q] for q in queries])
    return dict(zip(queries, moves.tolist(), strict=True))


def _against_baseline(report: Report, baseline: str | None) -> Iterator[tuple[Result, Result]]:
    """Each row beside its dataset's baseline: the one named, or else the first."""
    names = [row.system for row in report.results] + [row.system for row in report.failures]
    if baseline is not None and baseline not in names:
        raise HarnessError(f"no system '{baseline}' to be the baseline; {nearest(baseline, names)}")
    for rows in report.datasets.values():
        if base := next((row for row in rows if baseline in (None, row.system)), None):
            yield from ((base, row) for row in rows if row is not base)


def _named(pairs: Sequence[tuple[str, str]]) -> str:
    """Pairs of systems, named by the one system that they all share or else by their number."""
    for shared in reversed(pairs[0]):
        if all(shared in pair for pair in pairs):
            return f"{listed(a if b == shared else b for a, b in pairs)} against {shared}"
    return count(len(pairs), "pair")


def _methods(pairs: Sequence[Quantity], report: Report) -> Iterator[str]:
    if pairs and pairs[0].options.unjudged == "zero":
        yield "Verdicts take the key as complete: an unjudged result counts as not relevant."
    if counts := {pair.sampled for pair in pairs if pair.sampled}:
        said = counts.pop() if len(counts) == 1 else "random grades stand for unjudged results"
        yield f"In the differences, {said}. Each run's own figure counts those as zero."
    for dataset, pair in {pair.row.dataset: pair for pair in pairs}.items():
        if line := clusters.described(pair.row.scored, pair.options.cluster_by):
            yield f"{dataset}: {line}" if len(report.datasets) > 1 else line


def _on_slices(pair: Quantity) -> dict[Slice, Quantity]:
    bases = pair.baseline.slices if pair.baseline else {}
    return {
        slice_: replace(pair, row=part, baseline=bases[slice_])
        for slice_, part in pair.row.slices.items()
        if part.figures and slice_ in bases and not no_verdict(bases[slice_], part, pair.name)
    }


def _tested(pairs: Sequence[Quantity], options: ComparisonOptions) -> Iterator[Comparison]:
    claims = [Claim(q.estimate, 0, (q.row.dataset, q.name), bool(q.row.slice)) for q in pairs]
    concluded = _concluded(claims, [[pair] for pair in pairs], options)
    for (conclusion, found), pair in zip(concluded, pairs, strict=True):
        estimate = pair.estimate
        if conclusion.doubt in ("queries", "grades", "runs"):
            spread = estimate.standard_error, estimate.freedom, conclusion.alpha
            found = replace(found, detectable=paired.detectable(*spread))
            if options.detect and found.detectable:
                needed = paired.queries_needed(options.detect, len(pair.queries), *spread)
                found = replace(found, queries_needed=needed)
        yield found


def _concluded(
    claims: Sequence[Claim], quantities: Sequence[Sequence[Quantity]], options: ComparisonOptions
) -> Iterator[tuple[Conclusion, Comparison]]:
    margin, how = options.equivalent, (options.test, options.seed)
    within = equivalence(claims, margin, *how) if margin else []
    for i, (conclusion, parts) in enumerate(zip(conclude(claims, *how), quantities, strict=True)):
        found = _comparison(conclusion, parts)
        if within:
            found = replace(found, equivalent=within[i] < paired.ALPHA, p_equivalent=within[i])
        if found.equivalent:
            found = replace(found, equivalent_caveat=_caveat_either_way(parts))
        yield conclusion, found


def _caveat_either_way(parts: Sequence[Quantity]) -> str | None:
    """An equivalence has no winner, so a finding that favours either system counts."""
    pairs = [([row for _, row in part.signed], part.name) for part in parts]
    said = (
        why for r, name in pairs for rows in (r, r[::-1]) for why in reasons("caveat", rows, name)
    )
    return listed(dict.fromkeys(said), 3) or None


def _comparison(conclusion: Conclusion, parts: Sequence[Quantity]) -> Comparison:
    first, estimate = parts[0], conclusion.claim.estimate
    moves = np.concatenate([part.by_query.values for part in parts if part.by_query])
    assert first.baseline
    return Comparison(
        baseline=first.baseline.system,
        system=first.row.system,
        measure=first.name,
        difference=estimate.value,
        interval=estimate.interval,
        p=conclusion.p,
        p_adjusted=conclusion.p_adjusted,
        verdict=_VERDICTS[conclusion.outcome],
        wins=int((moves > 0).sum()),
        ties=int((moves == 0).sum()),
        losses=int((moves < 0).sum()),
        predicted=any(part.is_corrected or part.sampled for part in parts),
        conclusion=conclusion,
        test=first.options.test,
        dataset=first.row.dataset,
        **explained(conclusion, parts)._asdict(),
    )
