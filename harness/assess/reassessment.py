"""A report's figures, verdicts and gates again, once its key has more grades."""

from dataclasses import replace

from harness.assess.assessment import assess
from harness.assess.checks.findings import gate_missed
from harness.assess.checks.registry import follows_from_key
from harness.assess.comparisons import with_comparisons
from harness.assess.gates import gated, parse_gate, with_outcomes
from harness.assess.report import Report
from harness.assess.result import Result
from harness.core.key import Key


def on_key(report: Report, key: Key, argument: str) -> Report:
    """For a report on one dataset. `argument` names the key in remedies. No system runs."""
    scored = [row.scored for row in report.results if row.scored]
    keys = {
        q: key if [*q] == key.queries else key.on_queries(q)
        for q in {(*s.key.queries,) for s in scored}
    }
    fresh = iter(
        assess(
            replace(s, key=keys[(*s.key.queries,)], key_argument=argument, key_flags={})
            for s in scored
        ).results
    )
    rows = {r.system: _renewed(r, next(fresh)) if r.scored else r for r in report.results}
    options, made = report.options, []
    baselines = (
        [next(iter(rows))] if options.all_pairs else [c.baseline for c in report.comparisons]
    )
    for name in dict.fromkeys(baselines):
        systems = (c.system for c in report.comparisons if options.all_pairs or c.baseline == name)
        others = (_beside(rows[system], rows[name]) for system in dict.fromkeys(systems))
        made.append(
            with_comparisons(Report((rows[name], *others)), replace(options, baseline=None))
        )
    renewed = replace(
        report,
        results=tuple(rows.values()),
        comparisons=tuple(c for part in made for c in part.comparisons),
        methods=tuple(dict.fromkeys(line for part in made for line in part.methods)),
    )
    return gated_again(renewed)


def gated_again(report: Report) -> Report:
    """The report with each gate on a figure decided anew, by its present rows and options."""
    rows = {row.system: row for row in report.results}

    def again(old: Result) -> Result:
        findings = tuple(finding for finding in old.findings if finding.code != gate_missed.CODE)
        row = replace(old, gates=(), findings=findings)
        for gate in old.gates:
            if gate.conclusion is None:
                row = with_outcomes(row, [gate])
            else:
                base = rows.get(gate.baseline or "")
                paired = base and _beside(row, base)
                row = gated(row, [parse_gate(gate.gate)], base, report.options, paired)
        return row

    return replace(report, results=tuple(map(again, report.results)))


def _renewed(old: Result, new: Result) -> Result:
    """The row with the new figures, and with what only its record could say of it."""
    fields = {name: getattr(new, name) for name in ("queries", "figures", "findings", "scored")}
    kept = (finding for finding in old.findings if not follows_from_key(finding.code))
    # The record holds the figures on the key as it was.
    return replace(old, **fields, record=None).with_findings(kept)


def _beside(row: Result, baseline: Result) -> Result:
    """The row on the baseline's queries, which are fewer if it is an earlier record."""
    if row.scored and baseline.scored and row.scored.key.queries != baseline.scored.key.queries:
        return row.on_queries(baseline.scored.key.queries)
    return row
