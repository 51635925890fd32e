"""Pack a workspace's records, or documents' tables, with all that re-scoring them needs."""

import json
import shutil
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from operator import itemgetter
from pathlib import Path
from tempfile import TemporaryDirectory

from harness.assess.clusters import clusters
from harness.assess.report import Report
from harness.assess.result import Result
from harness.core.digests import digest_of
from harness.core.errors import HarnessError, file_error
from harness.core.key import Key
from harness.core.query import Query
from harness.core.words import count
from harness.core.workspace import Workspace
from harness.data.datasets.base import Dataset, Document
from harness.data.datasets.collection import Collection
from harness.data.keys.key_files import KeyFiles
from harness.data.keys.lineage import read_key
from harness.experiment.baselines import is_earlier_record
from harness.experiment.decision import Mode
from harness.experiment.evaluation import workspace_for
from harness.experiment.plan import folder_name
from harness.experiment.records.record import Record
from harness.experiment.records.run_text import RunText
from harness.experiment.records.store import RecordStore
from harness.experiment.rows import report_of
from harness.experiment.runner import Runner
from harness.formats.keys import key_bytes
from harness.formats.text import gzipped, read_text
from harness.scoring.scored_run import ScoredRun
from harness.verify.bundle import ir_metadata
from harness.verify.bundle.archive import is_bundle, write_archive
from harness.verify.bundle.manifest import MANIFEST, Manifest, PackedKey, Row, Scoring, TableRows
from harness.verify.bundle.rescoring import verify_folder
from harness.verify.markers import MarkedTable, tables_of
from harness.verify.records import Verification, verify_records
from harness.verify.tables import verify_table

_RESCORE = Mode(rescore=True, read_only=True)


def bundle(
    documents: Sequence[Path], output: Path, workspace: Workspace, with_documents: bool = False
) -> tuple[list[tuple[str, str]], list[Verification]]:
    """Write the bundle. The kind and name of all that it holds, and what does not verify.

    Records that do not verify are left out. If a table does not, nothing is written.
    """
    if output.suffix.lower() != ".zip":
        raise file_error(output, None, "a bundle's name ends in .zip")
    if output.exists() and output.stat().st_size and not is_bundle(output):
        raise file_error(output, None, "is not a bundle; write to another file")
    with TemporaryDirectory() as scratch:
        packer = Packer(workspace, Path(scratch), with_documents)
        if documents:
            if faults := [fault for path in documents for fault in packer.add_document(path)]:
                return [], faults
        else:
            faults = list(packer.add_workspace())
        if not packer.records:
            return [], faults
        packer.finish(output.name)
        write_archive(packer.folder, output)
    return sorted(dict.fromkeys(packer.contents), key=itemgetter(0)), faults


class Packer:
    """Fills a folder with a bundle's files."""

    def __init__(self, workspace: Workspace, folder: Path, with_documents: bool) -> None:
        self.workspace, self.folder, self.with_documents = workspace, folder, with_documents
        self.contents: list[tuple[str, str]] = []
        self.records: dict[str, Row] = {}
        self._scorings: dict[str, Scoring] = {}
        self._documents: dict[str, list[TableRows]] = {}
        self._keys: dict[str, tuple[Key, PackedKey]] = {}
        """Each record's key, and how the bundle holds it."""

    def add_workspace(self) -> Iterator[Verification]:
        """Add the current records that verify, with their history, and give the others."""
        for result in verify_records(self.workspace, _RESCORE):
            if result.status == "passed" and result.scored:
                self._add_record(self.workspace.root / result.place, result.scored, history=True)
            else:
                yield result

    def add_document(self, path: Path) -> Iterator[Verification]:
        """Add the tables that verify, without the text around them, and give the others."""
        name, text = f"tables/{self.workspace.portable(path.resolve())}", read_text(path)
        for table in tables_of(path):
            result, report = verify_table(path, table, self.workspace, _RESCORE)
            if result.status != "passed" or report is None:
                yield result
                continue
            self._documents.setdefault(name, []).append(self._table_rows(table, report))
            with self._file(name).open("ab") as file:
                file.write(f"{text[slice(*table.span)]}\n\n".encode())
            self.contents.append(("table", result.place))

    def finish(self, name: str) -> None:
        """Write the manifest, and make sure that the bundle verifies."""
        faults = self._faults(name)
        for file, tables in self._documents.items():
            for at, table in enumerate(tables_of(self.folder / file)):
                if f"{name}:{file}:{table.line}" in faults:
                    # Some marks rest on the documents. The figures must hold all the same.
                    tables[at] = tables[at].model_copy(update={"options": None})
        for place, message in (faults and self._faults(name)).items():
            raise HarnessError(f"{place} would not verify: {message}")

    def _faults(self, name: str) -> dict[str, str]:
        records = [row for _, row in sorted(self.records.items())]
        manifest = Manifest(scorings=self._scorings, records=records, documents=self._documents)
        self._file(MANIFEST).write_bytes(manifest.to_bytes())
        results = verify_folder(self.folder, name, download=False)
        return {result.place: result.message for result in results if result.status != "passed"}

    def _table_rows(self, table: MarkedTable, report: Report) -> TableRows:
        rows = report.results
        if not all(map(self._is_as_recorded, rows)):
            # Tuning cuts the rows to the held-out queries, and drops the cells that lost.
            cells = table.request.cells(workspace_for(_RESCORE, self.workspace))
            rows = report_of(Runner(_RESCORE), cells).results
        for row in rows:
            if row.record and row.scored:
                self._add_record(self.workspace.root / row.record, row.scored)
        groups = {d: name for name, group in report.groups.items() for d in group.datasets}
        options = replace(report.options, gates=())
        return TableRows(
            rows=[self._table_row(row, options.cluster_by) for row in report.results],
            options=None if is_earlier_record(options.baseline) else options,
            groups=groups if groups or report.averages else None,
        )

    def _is_as_recorded(self, row: Result) -> bool:
        key = Record.read(self.workspace.root / row.record).made_from.key if row.record else None
        return bool(key and row.scored and key.sha256 == row.scored.key.digest)

    def _add_record(self, path: Path, scored: ScoredRun, history: bool = False) -> None:
        name, record = self.workspace.portable(path), Record.read(path)
        store = RecordStore(path.parent, record.origin.config)
        for own, each in [*(store.history() if history else ()), (store, record)]:
            self._copy(own.record_path(each))
            about = ir_metadata.description(own.folder.name, each.dataset, [*each.figures], each)
            for run in filter(Path.is_file, map(own.run_path, each.runs)):
                self._file(self._copy(run) + ir_metadata.SUFFIX).write_bytes(about)
        if self.with_documents and scored.dataset:
            self._add_dataset(scored.dataset, record)
        file = record.made_from.key.file if record.made_from.key else None
        self._keys[name] = scored.key, self._add_key(scored, record.dataset, file)
        own = replace(scored, system=record.system, slices={})
        self.records[name] = self._row(own, record.dataset, self._keys[name][1]).model_copy(
            update={"record": name, "measures": [*record.figures]}
        )
        self.contents.append(("record", name))

    def _table_row(self, row: Result, cluster_by: str | None) -> Row:
        """The row on its record's run and key, as far as it has those. The rest is packed too."""
        assert row.scored
        scored, queries = row.scored, row.scored.key.queries
        alike = [name for name, own in self.records.items() if own.dataset == row.dataset]
        for name in [row.record] if row.record else alike:
            whole, key = self._keys[name]
            part = whole if whole.queries == queries else whole.on_queries(queries)
            if (part.digest, part.check_digest) == (scored.key.digest, scored.key.check_digest):
                own = {"record": row.record, "queries": None if part is whole else queries}
                break
        else:
            key, own = self._add_key(scored, row.dataset, f"the key of {row.system}"), {}
        packed = self._row(scored, row.dataset, key, cluster_by).model_copy(update=own)
        return packed.model_copy(update={"runs": () if packed.record else (*self._add_runs(row),)})

    def _add_runs(self, row: Result) -> Iterator[tuple[str, str]]:
        assert row.scored
        tag = folder_name(row.system)
        about = ir_metadata.description(tag, row.dataset, [*row.figures], None)
        for run in (each.run for each in row.scored.each_run):
            text = RunText.of(run.as_returned(), tag, verbatim=run.passages is None)
            name = f"tables/runs/{tag}-{text.sha256[:12]}.trec.gz"
            self._file(name).write_bytes(gzipped(text.content))
            self._file(name + ir_metadata.SUFFIX).write_bytes(about)
            yield name, text.sha256

    def _row(
        self, scored: ScoredRun, dataset: str, key: PackedKey, cluster_by: str | None = None
    ) -> Row:
        """A row that names no run yet. Rows that are scored alike share their `Scoring`."""
        together = clusters(scored, cluster_by) if cluster_by else {}
        scoring = Scoring(
            key=key,
            lineage=scored.key.lineage,
            relevance_level=scored.relevance_level,
            scope=None if scored.scope is None else frozenset(scored.scope),
            weight=scored.weighting.field if scored.weighting else None,
            weights=dict(scored.weighting.by_query) if scored.weighting else None,
            slices=tuple((*slice_, sorted(own)) for slice_, own in scored.slices.items()),
            clusters={query: str(cluster) for query, cluster in together.items()},
        )
        self._scorings[name := digest_of(scoring.model_dump(mode="json"))[:12]] = scoring
        lengths = None
        if scored.key.passages and scored.dataset and scored.dataset.documents_at_hand():
            bodies = scored.dataset.bodies
            docs = {doc for each in scored.each_run for doc in each.run.table["doc"]}
            lengths = {doc: len(bodies[doc]) for doc in docs if doc in bodies}
        return Row(
            system=scored.system,
            dataset=dataset,
            scoring=name,
            measures=[measure.name for measure in scored.measures],
            unasked=scored.unasked if scored.was_asked else None,
            parts=scored.parts,
            lengths=lengths,
        )

    def _add_key(self, scored: ScoredRun, label: str, file: str | None) -> PackedKey:
        """A key that harness built goes in with its files. Any other goes in as it was scored."""
        key, dataset = scored.key, scored.dataset
        judgments = count(key.table.height, "judgment")
        if not file and isinstance(dataset, Collection) and dataset.restricts_judgments():
            why = f"{label}: its terms forbid sharing its {judgments}, so only a digest is packed"
            self.contents.append(("digest", why))
            return PackedKey(sha256=key.digest, collection=dataset.id)
        self.contents.append(("key", f"{file or label}: {judgments}"))
        name = f"keys/{digest_of([key.digest, file])[:12]}"
        files = KeyFiles(self.workspace.root / (scored.key_argument or file or label))
        built = files.lineage.is_file() and not key.passages
        if built and ((self.folder / name).exists() or read_key(files.key).digest == key.digest):
            for own in files.all:
                shutil.copyfile(own, self._file(f"{name}/{own.name}"))
            return PackedKey(sha256=key.digest, file=f"{name}/{files.key.name}")
        self._file(f"{name}.qrels").write_bytes(key_bytes(key))
        return PackedKey(sha256=key.digest, file=f"{name}.qrels")

    def _add_dataset(self, dataset: Dataset, record: Record) -> None:
        """The user's own documents and queries. A collection is fetched by its id."""
        settings, folder = record.made_from.config["dataset"], f"data/{folder_name(dataset.label)}"
        if settings["documents"]:
            self._add_items(f"{folder}/documents.jsonl", dataset.documents())
        if settings["queries"] or (settings["documents"] and record.made_from.queries):
            self._add_items(f"{folder}/queries.jsonl", dataset.queries().values())

    def _add_items(self, name: str, items: Iterable[Document | Query]) -> None:
        if ("data", name) not in self.contents:
            self.contents.append(("data", name))
            with self._file(name).open("wb") as file:
                file.writelines(
                    f"{json.dumps(vars(item), default=str)}\n".encode() for item in items
                )

    def _copy(self, path: Path) -> str:
        name = self.workspace.portable(path)
        shutil.copyfile(path, self._file(name))
        return name

    def _file(self, name: str) -> Path:
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return path
