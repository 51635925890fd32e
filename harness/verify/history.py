"""A config's records, oldest first: their figures as assessed today, and what changed between."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from harness.assess.assessment import assess
from harness.assess.checks.findings import not_reproduced, not_run_twice
from harness.core.errors import HarnessError, nearest
from harness.core.figure import Figure
from harness.core.key import Lineage
from harness.core.workspace import Workspace
from harness.experiment.config.load import find_config
from harness.experiment.plan import folder_name
from harness.experiment.records.changes import changes
from harness.experiment.records.git import first_commits
from harness.experiment.records.record import Record
from harness.experiment.records.rescoring import figure_fault, key_sources
from harness.experiment.records.run_text import BrokenRun
from harness.experiment.records.store import RecordStore
from harness.report.history import HistoryRow
from harness.scoring.scored_run import ScoredRun
from harness.verify.records import from_own_account


def stores_of(workspace: Workspace, config: str, dataset_slug: str | None) -> list[RecordStore]:
    """A config's stores. They are found by name, so a broken or deleted config has them too."""
    name = Path(config).name.removesuffix(".yaml").removesuffix(".yml")
    folders = sorted(workspace.runs.glob(f"{dataset_slug or '*'}/*/"))
    stores = [s for f in folders if f.name == folder_name(name) for s in RecordStore.all_under(f)]
    with suppress(HarnessError):
        config = workspace.portable(find_config(config, workspace))
    stores = [store for store in stores if store.config in (config, None)] or [
        store for store in stores if store.config_is_gone or config == name
    ]
    if not stores:
        known = {folder.name for folder in folders}
        hint = f"; {nearest(name, known)}" if known else "."
        remedy = f"To record it: harness eval {shlex.quote(config)}"
        raise HarnessError(f"'{name}' has no records{hint}\n{remedy}")
    return stores


def history(workspace: Workspace, own: RecordStore) -> Iterator[HistoryRow]:
    records, current = own.history(), own.current()
    before: Record | None = None
    commits = {store: first_commits(workspace, store) for store in dict(records)}
    sources: dict[str | None, list[ScoredRun]] = {}
    for store, record in records:
        figures, problem = _figures(workspace, store, record, sources)
        if record == current and store.disagreement(record.retrieval_id):
            problem = "a later run differs"
        if problem:
            figures = dict.fromkeys(figures, Figure("withheld", findings=(not_reproduced.CODE,)))
        edits = changes(before.made_from, record.made_from, store) if before else []
        edits += [f"renamed from {before.system}"] if before and record.renamed_from else []
        yield HistoryRow(
            record=workspace.portable(store.record_path(record)),
            number=record.number,
            recorded_at=record.recorded_at,
            commit=commits[store].get(record.file_name),
            message=record.message,
            system=record.system,
            dataset=record.dataset,
            current=record == current,
            figures=figures,
            changes=edits or ([record.why_new] if before else []),
            problem=problem,
        )
        before = record


def _figures(
    workspace: Workspace,
    store: RecordStore,
    record: Record,
    sources: dict[str | None, list[ScoredRun]],
) -> tuple[Mapping[str, Figure], str | None]:
    """The recorded figures, lowered by today's assessment, and why they are not evidence, if so.

    `sources` keeps the runs that each key file came from, since a search reads every record.
    """
    figures = {name: Figure(f.status, f.value) for name, f in record.figures.items()}
    for code in record.qualified_by + [not_run_twice.CODE] * (record.second_run == "waived"):
        figures = {name: figure.lowered("qualified", code) for name, figure in figures.items()}
    try:
        store.read_run(record)
    except BrokenRun as fault:
        return figures, str(fault)
    # Where the dataset is not at hand, the record's word stands.
    with suppress(HarnessError):
        scored, then = from_own_account(workspace, store, record), record.made_from.key
        corpus, dataset = scored.key.passages and record.made_from.corpus, scored.dataset
        if corpus and dataset and corpus.sha256 != dataset.corpus_digest[0]:
            return figures, None  # Its passages lie in a text that is gone.
        if then and (then.sha256, then.check) != (scored.key.digest, scored.key.check_digest):
            # A stored copy has no lineage, and neither the design of a sample nor a check.
            estimated = then.check or then.lineage.startswith("sample")
            copy = None if estimated else store.read_key(then.sha256)
            if copy is None:
                return figures, None
            scored = replace(scored, key=replace(copy, lineage=Lineage("independent")))
        if fault_ := figure_fault(record, scored, store, lambda: record.made_from):
            return figures, fault_
        if (file := then.file if then else None) not in sources:
            sources[file] = key_sources(store.dataset_folder, file, scored)
        suspects = [
            replace(scored, system=s.system, run=s.run, repeats=(), parts=s.parts)
            for s in sources[file]
        ]
        for name, today in assess([scored], suspects).results[0].figures.items():
            for code in today.findings:
                figures[name] = figures[name].lowered(today.status, code)
    return figures, None
