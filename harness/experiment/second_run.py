"""Hold a fresh run to the one that gets scored."""

from dataclasses import replace

from harness.core.errors import display_path
from harness.experiment.outcome import Reference
from harness.records.changes import changes
from harness.records.difference import run_change, within_noise
from harness.records.record import Disagreement, SecondRun
from harness.records.store import RunText
from harness.scoring.measures import parse_measures
from harness.scoring.scored_run import ScoredRun

UNDECLARED = "the system is not deterministic or depends on something undeclared"


def agreement(
    reference: Reference, fresh: RunText, scored: ScoredRun, strict: bool
) -> SecondRun | None:
    """How closely the two agree; None when they do not."""
    if fresh.sha256 == reference.text.sha256:
        return "identical"
    if strict:
        return None
    if within_noise(reference.text.run, fresh.run):
        return "within-noise"
    config = reference.identity.experiment.config
    if config.system.tolerance is None:
        return None
    measures = parse_measures([*config.measures, *(m.name for m in scored.measures)])
    ours = replace(scored, measures=measures).scores.by_measure
    theirs = replace(scored, measures=measures, run=fresh.run).scores.by_measure
    moves = (abs(ours[name].value - theirs[name].value) for name in ours)
    return "within-tolerance" if max(moves, default=0) <= config.system.tolerance else None


def disagreement(reference: Reference, fresh: RunText) -> Disagreement:
    """Keep the differing run where the user can look at it, and name the cause."""
    store, record = reference.identity.experiment.store, reference.record
    kept = [
        display_path(store.keep_differing(run))
        for run in ([] if record else [reference.text]) + [fresh]
    ]
    change = run_change(reference.text.run, fresh.run)
    if record is None:
        message = f"its first two runs disagreed, so {UNDECLARED}: {change}"
    else:
        causes = changes(record.made_from, reference.identity.facts(None), store)
        why = (
            f"changed: {'; '.join(causes)}"
            if causes
            else f"nothing recorded changed, so {UNDECLARED}"
        )
        message = f"a fresh run is not the recorded one: {change}; {why}"
    return Disagreement(message=f"{message} (see {' and '.join(kept)})", first_runs=record is None)
