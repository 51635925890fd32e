"""When two rows may be set against each other, by a verdict, a gate or bold type."""

from collections.abc import Sequence

from harness.assess.checks.findings.circular_key import is_behind_key
from harness.assess.checks.inference.family import is_circular, is_reference
from harness.assess.checks.registry import on_difference
from harness.assess.result import Result
from harness.core.words import listed
from harness.scoring.measures import parse_measure


def unfair(baseline: Result, result: Result) -> str | None:
    """Why their difference would say nothing about the systems, if so."""
    if baseline.dataset != result.dataset:
        return "they ran on different datasets"
    if void := reasons("no verdict", [baseline, result]):
        return void[0]
    ours, theirs = baseline.scored, result.scored
    if ours is None or theirs is None:
        return None
    if ours.key is not theirs.key and ours.key.digest != theirs.key.digest:
        return "they were scored on different keys"
    if ours.key.check_digest != theirs.key.check_digest:
        return "their keys were checked by different draws"
    if ours.relevance_level != theirs.relevance_level:
        return "they were scored at different relevance levels"
    if ours.scope != theirs.scope:
        return "they were scored within different scopes"
    if ours.weighting != theirs.weighting:
        return "their queries were weighted differently"
    return None


def unfair_by_query(baseline: Result, result: Result) -> str | None:
    """Why their gains and losses would mislead. Unlike a verdict, those allow for no range."""
    runs = [row.scored for row in (baseline, result) if row.scored and is_circular(row.scored.key)]
    if runs and not is_reference(runs[0].key):
        depth = runs[0].key.lineage.depth
        if len(own := [run.system for run in runs if is_behind_key(run, depth)]) == 1 < len(runs):
            return f"the key was built from the results of {own[0]} and not of the other"
    return unfair(baseline, result)


def reasons(effect: str, rows: Sequence[Result], measure: str | None = None) -> list[str]:
    """What the findings with this effect on a difference say of these rows, the winner's first.

    Only a finding that qualifies the measure, or any measure if none is named, has an effect.
    """
    said, runs = [], [row.scored for row in rows if row.scored]
    for row, finding in ((r, f) for r in rows for f in r.findings):
        statuses = [finding.effects.get(measure)] if measure else finding.effects.values()
        if "qualified" not in statuses or (rule := on_difference(finding.code)).effect != effect:
            continue
        narrowed = measure and len(runs) == 2 and rule.favours
        if narrowed and not narrowed(runs[0], runs[1], parse_measure(measure or "")):
            continue
        models = listed(row.scored.key.lineage.models) if row.scored else "a model"
        said.append(rule.why.replace("{system}", row.system).replace("{models}", models))
    return list(dict.fromkeys(said))
