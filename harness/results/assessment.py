"""From scored runs to a report: the one way, for loose files, configs and records alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from harness.checks.findings import unequal_text
from harness.checks.registry import inferred_lineage, with_remedies
from harness.core.figure import Finding
from harness.core.key import Key
from harness.results.report import Report
from harness.results.result import Result, result_of
from harness.scoring.scored_run import ScoredRun


def assess(runs: Iterable[ScoredRun], suspects: Iterable[ScoredRun] = ()) -> Report:
    """A row for each run. A key that proves to come from one of them is no fairer to the others.

    `suspects` are further runs that a key may come from. They get no row.
    """
    rows, kept = [], []
    sources: dict[Key, list[ScoredRun]] = defaultdict(list)
    for scored in runs:
        row = result_of(scored)
        if inferred_lineage([scored]):
            sources[scored.key].append(scored)
        else:
            scored = scored.let_go()
        rows.append(replace(row, scored=scored))
        kept.append(scored)
    for scored in suspects:
        sources[scored.key].append(scored)
    for key, group in sources.items():
        if lineage := inferred_lineage(group):
            inferred = replace(key, lineage=lineage)
            rows = [
                result_of(replace(scored, key=inferred)) if scored.key is key else row
                for scored, row in zip(kept, rows, strict=True)
            ]
    shared = with_remedies([(row.scored, row.findings) for row in rows if row.scored])
    rows = [replace(row, findings=found) for row, found in zip(rows, shared, strict=True)]
    return Report(tuple(_with_unequal_text(rows)))


def _with_unequal_text(rows: Sequence[Result]) -> Iterator[Result]:
    """What shows only beside the other rows on the same key of passages."""
    on_key: dict[str, list[ScoredRun]] = defaultdict(list)
    for scored in (row.scored for row in rows if row.scored and row.scored.key.passages):
        on_key[scored.key.digest].append(scored)
    found: dict[ScoredRun | None, tuple[Finding, ...]] = {}
    for runs in on_key.values():
        found |= dict.fromkeys(runs, tuple(unequal_text.findings(runs)))
    return (row.with_findings(found[row.scored]) if row.scored in found else row for row in rows)
