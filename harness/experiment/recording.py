"""Make an experiment's record, and hold today's figures to it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from datetime import UTC, datetime

from harness.core.errors import HarnessError
from harness.core.words import listed
from harness.experiment.outcome import Reference
from harness.records.changes import changes, moved_figures
from harness.records.record import Facts, Origin, Record, RecordedFigure, SecondRun
from harness.records.store import RecordStore
from harness.results.result import result_of
from harness.scoring.measures import Measure, parse_measure, parse_measures
from harness.scoring.scored_run import ScoredRun

# Far below the printed precision, and above what another C library's log2 can change.
SAME_FIGURE = 1e-9


def new_record(reference: Reference, scored: ScoredRun, second_run: SecondRun) -> Record:
    identity, earlier = reference.identity, reference.record
    experiment, config = identity.experiment, identity.experiment.config
    facts = identity.facts(scored.key, collection=earlier is None)
    if earlier:
        facts = _with_run_facts(facts, earlier.made_from)
    measures = parse_measures([*config.measures, *(m.name for m in experiment.measures)])
    record = Record(
        number=max((r.number for r in experiment.store.records()), default=0) + 1,
        recorded_at=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        system=experiment.name,
        dataset=identity.dataset.label,
        origin=Origin(
            config=config.path and config.workspace.portable(config.path),
            dataset=config.dataset_argument,
        ),
        retrieval_id=identity.retrieval_id,
        experiment_id=identity.experiment_id(scored.key),
        made_from=facts,
        run_sha256=reference.text.sha256,
        second_run=second_run,
        queries=asdict(scored.scores.counts),
        figures=_figures(scored, measures),
    )
    # A published collection's judgments are not ours to copy into the user's repository.
    published = identity.key_file is None and config.dataset.id not in (None, "films")
    experiment.store.add(
        record, None if earlier else reference.text, None if published else scored.key
    )
    return record


def with_measures(
    record: Record, scored: ScoredRun, names: Sequence[str], store: RecordStore
) -> Record:
    """The record, extended by measures that it lacked."""
    figures = record.figures | _figures(scored, parse_measures(names))
    extended = record.model_copy(update={"figures": figures})
    store.add(extended)
    return extended


def figure_fault(
    record: Record, scored: ScoredRun, store: RecordStore, today: Callable[[], Facts]
) -> str | None:
    """Why today's code does not give the recorded figures, if it does not."""
    measures = {name: parse_measure(name) for name in record.values}
    try:
        scores = (
            replace(scored, measures=tuple(measures.values())).scores.by_measure if measures else {}
        )
    except HarnessError:
        scores = {}
    moved = [
        name
        for name, value in record.values.items()
        if name not in scores or abs(scores[name].value - value) > SAME_FIGURE
    ]
    if not moved:
        return None
    causes = [
        f"the definition of {name}: '{old}' → '{measures[name].definition}'"
        for name in moved
        if (old := record.figures[name].definition) != measures[name].definition
    ]
    causes += changes(record.made_from, today(), store, scored.key)
    why = f"changed: {'; '.join(causes)}"
    if not causes:
        why = "nothing recorded changed, so the record was edited or the scoring code differs"
    return f"the stored run no longer gives the recorded {listed(moved)}; {why}"


def what_changed(before: Record, after: Record, store: RecordStore) -> str:
    """`since record 1: k: 60 → 10; nDCG@10 0.7178 → 0.7102`."""
    edits = changes(before.made_from, after.made_from, store) or ["a new result was accepted"]
    moves = ", ".join(moved_figures(before.values, after.values))
    return f"since record {before.number}: {'; '.join(filter(None, [*edits, moves]))}"


def _figures(scored: ScoredRun, measures: tuple[Measure, ...]) -> dict[str, RecordedFigure]:
    figures = result_of(replace(scored, measures=measures)).figures
    return {
        m.name: RecordedFigure(
            status=figures[m.name].status, value=figures[m.name].value, definition=m.definition
        )
        for m in measures
    }


def _with_run_facts(facts: Facts, earlier: Facts) -> Facts:
    """A reused run was made with the corpus and the libraries of its own day."""
    kept = {name: getattr(earlier, name) for name in ("corpus", "queries", "environment")}
    return facts.model_copy(update=kept)
