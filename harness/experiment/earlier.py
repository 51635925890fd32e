"""A system's earlier self: its previous record, or the system that a commit declared."""

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from pathlib import Path

from harness.assess.gates import NoBaseline
from harness.assess.report import Report
from harness.assess.result import Result, result_of
from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.run import Run
from harness.core.workspace import Workspace
from harness.experiment.identity import Digest, Identity
from harness.experiment.plan import Experiment, with_needs
from harness.experiment.recording import asked_queries
from harness.experiment.records.checkout import Checkout
from harness.experiment.records.documents import DocumentList
from harness.experiment.records.files_read import edited_files
from harness.experiment.records.git import commit_named, former_names
from harness.experiment.records.record import Content, Record
from harness.experiment.records.run_text import BrokenRun
from harness.experiment.records.runs_folder import with_stored_copies
from harness.experiment.records.store import RecordStore
from harness.experiment.request import DatasetPlan, Request
from harness.experiment.runner import Outcome, Runner
from harness.experiment.suites.tuning import TUNED, Grid, tuned
from harness.scoring.scored_run import ScoredRun


@frozen
class Earlier:
    what: str
    """How a note names it, such as "record 3 of bm25"."""
    record: Record
    """For a tuned row, that of a setting which was chosen."""
    runs: tuple[Run, ...]
    asked: frozenset[str]
    """The queries that it was asked, or for a tuned row reported on."""
    documents: DocumentList | None

    @classmethod
    def of(cls, store: RecordStore, record: Record, today: Outcome, name: str) -> "Earlier":
        runs = tuple(text.run for text in store.read_runs(record))
        was, now = record.made_from.queries, today.record.made_from.queries
        asked = {*runs[0].queries, *record.unanswered}
        if was and was == now:
            asked = asked_queries(today.scored)
        corpus, documents = record.made_from.corpus, None
        if corpus and corpus != today.record.made_from.corpus:
            with suppress(HarnessError, OSError):
                documents = DocumentList.read(store.documents_path(corpus.sha256))
        what = f"record {record.number} of {name}"
        return cls(what, record, runs, frozenset(asked), documents)


def previous(row: Result, today: Outcome) -> Earlier:
    """The newest record of another run, so that asking again cannot turn a miss into a pass."""
    if row.system.endswith(TUNED):
        raise NoBaseline(
            "is chosen from a grid, which has no one previous record",
            "Name a commit instead: --baseline git:HEAD",
        )
    history = today.store.history()
    if damage := today.store.damage():
        raise NoBaseline(f"may have a previous record that cannot be read: {damage[0]}", damage[1])
    if today.is_new and len(history) == 1:
        raise NoBaseline("has no previous record to be compared with")
    # Each observation of a volatile system counts, and not only one that differs.
    dated = today.chosen.identity.experiment.config.system.volatile
    for store, record in reversed(history):
        if record.file_name != today.record.file_name and (
            dated or _is_another_run(store, record, today)
        ):
            return Earlier.of(store, record, today, row.system)
    return Earlier.of(today.store, today.record, today, row.system)


def _is_another_run(store: RecordStore, record: Record, today: Outcome) -> bool:
    # Earlier releases wrote a renamed system's run with a new tag.
    if record.runs == today.record.runs:
        return False
    return [run.hits for run in store.read_runs(record)] != [run.hits for run in today.chosen.texts]


class Commit:
    """The systems that a commit declared, each with the record that the commit holds of it."""

    def __init__(self, baseline: str, workspace: Workspace, runner: Runner, scratch: Path) -> None:
        self._ref, self._today, self._runner = baseline.removeprefix("git:"), workspace, runner
        self._name, commit = baseline, commit_named(workspace, self._ref)
        self._checkout = Checkout(with_stored_copies(workspace), commit, scratch)
        self._plans: dict[tuple[str, str | None], list[DatasetPlan]] = {}

    def earlier(self, experiment: Experiment, row: Result, today: Outcome) -> Earlier:
        stores = [self._there(s) for s in dict(reversed(today.store.history()))]
        for parts in self._declarations(experiment, stores):
            if found := _counterpart(parts, row, stores):
                part, cell = found
                grid = next((grid for grid in part.grids if cell in grid[1]), None)
                if part.tune and grid:
                    return self._tuned(parts, part, grid[0], row, today)
                return self._stored(cell, today, row.system)
        if self._is_in_no_commit(experiment):
            for store in stores:
                if unedited := [r for r in store.records() if self._read_as_committed(r)]:
                    return self._read(store, _latest(store, unedited), today, row.system)
        raise NoBaseline(
            f"has no record at {self._name} to be compared with",
            f"It can be checked once {self._ref} holds a record: commit runs/ there.",
        )

    def _declarations(
        self, experiment: Experiment, stores: Sequence[RecordStore]
    ) -> Iterator[list[DatasetPlan]]:
        """The commit's plans for the file that was asked for, and then for the records' own."""
        path, dataset = experiment.asked_as
        workspace = self._checkout.workspace
        if path and path.is_relative_to(self._today.root):
            name = self._today.portable(path)
            gone = not self._checkout.holds(workspace.root / name)
            for each in [name, *(former_names(self._today, path) if gone else ())]:
                yield self._plan(each, dataset)
        for store in stores:
            if store.config and (last := store.current()):
                yield self._plan(store.config, last.origin.dataset)

    def _plan(self, config: str, dataset: str | None) -> list[DatasetPlan]:
        workspace, request = self._checkout.workspace, Request((config,), dataset)
        if (config, dataset) not in self._plans and self._checkout.holds(workspace.root / config):
            with suppress(HarnessError):
                self._plans[config, dataset] = request.plan(workspace)
            if (config, dataset) not in self._plans:
                self._checkout.widen()
                try:
                    self._plans[config, dataset] = request.plan(workspace)
                except HarnessError as error:
                    cause = str(error).replace(f"{workspace.root}/", "").splitlines()[0]
                    raise NoBaseline(f"cannot be read as {self._name} has it: {cause}") from None
        return self._plans.get((config, dataset), [])

    def _is_in_no_commit(self, experiment: Experiment) -> bool:
        """Whether its config is a dict, or a file that git ignores or that lies elsewhere."""
        path, workspace = experiment.config.path, self._checkout.workspace
        if path is None or not path.is_relative_to(self._today.root):
            return True
        there = workspace.root / self._today.portable(path)
        return there.exists() and not self._checkout.holds(there)

    def _stored(self, cell: Experiment, today: Outcome, name: str) -> Earlier:
        records = self._records_of(cell)
        if not records:
            command = cell.command().replace(f"{self._checkout.workspace.root}/", "")
            raise NoBaseline(
                f"has no record of the system that {self._name} declares",
                f"To record it: git switch {shlex.quote(self._ref)} && {command}\n"
                "Then commit runs/ there.",
            )
        if len({_data_of(record) for record in records}) > 1:
            with suppress(HarnessError):
                data = Identity(cell, cell.config.dataset.open(False), {}).data_digests
                records = [record for record in records if _data_of(record) == data] or records
        return self._read(cell.store, _latest(cell.store, records), today, name)

    def _records_of(self, cell: Experiment) -> list[Record]:
        """The records of the system as the commit declares it, on whatever documents and queries.

        A record's own word stands for the source files that the commit does not hold.
        """
        checkout, identity = self._checkout, Identity(cell, cell.config.dataset.open(False), {})
        held = {
            (name := checkout.workspace.portable(path)): checkout.digest(
                path, identity.sources[name]
            )
            for path in identity.source_files
            if checkout.holds(path)
        }
        inputs = [self._records_of(part) for part in cell.inputs]

        def is_declared(record: Record) -> bool:
            facts = record.made_from
            sources = {name: facts.sources.get(name, "") for name in identity.sources} | held
            fused = (
                {
                    (r.retrieval_id, r.run_sha256)
                    for r in each
                    if r.run_sha256 in facts.inputs.values()
                }
                for each in inputs
            )
            names = [part.name for part in cell.inputs]
            variants = (
                replace(identity, inputs=dict(zip(names, ids, strict=True)), passages=passages)
                for ids, passages in product(product(*fused), (False, True))
            )
            return any(record.retrieval_id in v.ids(sources, *_data_of(record)) for v in variants)

        return [r for r in cell.store.records() if is_declared(r) and self._read_as_committed(r)]

    def _read_as_committed(self, record: Record) -> bool:
        root, files = self._checkout.workspace.root, record.made_from.files_read or {}
        self._checkout.fetch(root / name for name in files)
        return not edited_files(root, files)

    def _read(self, store: RecordStore, record: Record, today: Outcome, name: str) -> Earlier:
        if store.disagreement(record.retrieval_id):
            raise NoBaseline(f"did not reproduce at {self._name}")
        self._checkout.fetch(map(store.run_path, record.runs))
        with suppress(BrokenRun):
            return Earlier.of(store, record, today, name)
        # Runs may be kept out of git, and their hashes say that today's files are the same.
        here = self._today.runs / store.folder.relative_to(self._checkout.workspace.runs)
        return Earlier.of(replace(store, folder=here), record, today, name)

    def _tuned(
        self, parts: list[DatasetPlan], part: DatasetPlan, name: str, row: Result, today: Outcome
    ) -> Earlier:
        """The commit's grid, tuned as the commit says and on today's key."""
        assert part.tune
        first, asked = part.cells[0], today.chosen.identity.experiment
        own = asked.measures if first.config.measures == asked.config.measures else first.measures
        tune = part.tune.model_copy(update={"measure": part.tune.measure or own[0].name})
        measures = tuple(dict.fromkeys((*own, *first.measures)))

        def grid_on(each: DatasetPlan, like: Outcome) -> tuple[Grid, dict[str, Earlier]]:
            cells = {c.label: self._stored(c, like, c.label) for c in dict(each.grids)[name]}
            scored = replace(like.scored, measures=measures)
            rows = (result_of(scored_as(e, label, scored)) for label, e in cells.items())
            return Grid(name, list(rows)), cells

        grid, cells = grid_on(part, today)
        elsewhere = [grid_on(p, self._outcome_on(p))[0] for p in parts if p.is_for_choosing]
        try:
            report, chosen = tuned(Report(tuple(grid.rows)), [grid], tune, elsewhere)
        except HarnessError as error:
            raise NoBaseline(f"cannot be tuned as {self._name} tunes it: {error}") from None
        (scored,) = (result.scored for result in report.results)
        assert scored
        return replace(
            cells[next(iter(chosen))],
            what=f"{name}{TUNED} over the {len(cells)} settings that {self._ref} records",
            runs=tuple(each.run.as_returned() for each in scored.each_run),
            asked=frozenset(scored.key.queries),
        )

    def _outcome_on(self, part: DatasetPlan) -> Outcome:
        for outcome in self._runner.outcomes.values():
            if isinstance(outcome, Outcome) and outcome.chosen.identity.dataset.label == part.label:
                return outcome
        raise NoBaseline(f"is tuned on {part.label} at {self._name}, and no longer run on it")

    def _there(self, store: RecordStore) -> RecordStore:
        folder = store.folder.relative_to(self._today.runs)
        return replace(store, folder=self._checkout.workspace.runs / folder)


def scored_as(earlier: Earlier, name: str, like: ScoredRun) -> ScoredRun:
    """The earlier runs with today's key and measures, on the queries that they were asked."""
    scored = replace(like, system=name, run=earlier.runs[0], repeats=earlier.runs[1:])
    return (
        scored if earlier.asked.issuperset(like.key.queries) else scored.on_queries(earlier.asked)
    )


def _counterpart(
    parts: Sequence[DatasetPlan], row: Result, stores: Sequence[RecordStore]
) -> tuple[DatasetPlan, Experiment] | None:
    """The commit's experiment of this row's name, or else of one of its earlier names."""
    name = row.system.removesuffix(TUNED)
    for part in (part for part in parts if not part.is_for_choosing):
        named = {cell.label: cell for cell in part.cells}
        named |= {grid: cells[0] for grid, cells in part.grids if part.tune}
        cell = named.get(name) or named.get(name.partition("(")[0])
        if cell and part.label == row.dataset:
            return part, cell
    cells = ((part, cell) for part in parts for cell in with_needs(part.cells))
    return next((found for found in cells if found[1].store in stores), None)


def _data_of(record: Record) -> tuple[Digest, Digest]:
    def digest(content: Content | None) -> Digest:
        return (content.sha256, content.count) if content else None

    return digest(record.made_from.corpus), digest(record.made_from.queries)


def _latest(store: RecordStore, records: Sequence[Record]) -> Record:
    """The record of the newest run. A branch that only scored an older run again is passed over."""
    return max(records, key=lambda r: (not store.is_reverted(r), r.run_number, r.number))
