"""Re-score a bundle from its own files. Nothing in it is imported or run."""

import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import NoReturn

from harness.assess.assessment import assess
from harness.assess.comparisons import with_comparisons
from harness.core.errors import HarnessError, Unavailable, display_path
from harness.core.key import Key, Lineage
from harness.core.query import Query
from harness.core.run import Run
from harness.data.datasets.base import Conventions, Dataset
from harness.data.datasets.published import unknown_collection
from harness.data.datasets.spec import DatasetSpec
from harness.data.keys.lineage import read_key
from harness.experiment.data_cache import Memo
from harness.experiment.records.record import Record
from harness.experiment.records.rescoring import figure_fault
from harness.experiment.records.run_text import RunText
from harness.experiment.records.store import RecordStore
from harness.experiment.suites.averages import with_averages
from harness.formats.text import read_bytes
from harness.scoring.measures import parse_measures
from harness.scoring.query_fields import Slice, Weighting
from harness.scoring.scored_run import ScoredRun
from harness.verify.bundle.archive import unpacked
from harness.verify.bundle.manifest import MANIFEST, Manifest, PackedKey, Row, TableRows
from harness.verify.markers import MarkedTable, tables_of
from harness.verify.records import Verification
from harness.verify.tables import held_to


def verify_bundle(path: Path, download: bool) -> list[Verification]:
    with unpacked(str(path)) as folder:
        return verify_folder(folder, display_path(path), download)


def verify_folder(folder: Path, name: str, download: bool) -> list[Verification]:
    """Verify an unpacked bundle, whose files are called `name:FILE` in what is said of them."""

    def named(text: str) -> str:
        return text.replace(f"{display_path(folder)}/", f"{name}:")

    def answer(
        result: Verification, verify: Callable[[Verification], Verification]
    ) -> Verification:
        try:
            result = verify(result)
        except Unavailable as error:
            remedy = f"To re-score it: harness verify {shlex.quote(name)} --download"
            message, remedy = f"not re-scored: {error}", "" if download else remedy
            result = replace(result, status="unchecked", message=message, remedy=remedy)
        except HarnessError as error:
            result = replace(result, message=str(error))
        return replace(result, place=f"{name}:{result.place}", message=named(result.message))

    try:
        return [answer(*item) for item in _Bundle(folder, download).items()]
    except HarnessError as error:
        message = named(str(error)).replace("restore it from git", "get another copy")
        raise HarnessError(message) from None


class _Bundle:
    def __init__(self, folder: Path, download: bool) -> None:
        self.folder, self.download, self._memo = folder, download, Memo()
        self.manifest = Manifest.read(folder / MANIFEST)

    def items(self) -> Iterator[tuple[Verification, Callable[[Verification], Verification]]]:
        """Each record and table, with the function that verifies it."""
        for row in self.manifest.records:
            result = Verification(str(row.record), system=row.system, dataset=row.dataset)
            yield result, partial(self._verify_record, row)
        files = (f for f in self.folder.glob("tables/**/*") if f.is_file())
        written = {f.relative_to(self.folder).as_posix() for f in files if ".trec.gz" not in f.name}
        for name in sorted({*self.manifest.documents, *written}):
            listed = self.manifest.documents.get(name, [])
            for table, rows in zip_longest(tables_of(self.folder / name), listed):
                place = f"{name}:{table.line}" if table else name
                yield Verification(place), partial(self._verify_table, table, rows)

    def _verify_record(self, row: Row, result: Verification) -> Verification:
        store, record = self._record(row.record)
        scored = replace(self._scored(row), measures=parse_measures(record.figures))
        if fault := figure_fault(record, scored, store, lambda: record.made_from):
            return replace(result, reproduction="differs", message=fault)
        found = assess([scored]).results[0].with_findings(record.findings(row.system, row.measures))
        return replace(result, status="passed", reproduction="rescored", findings=found.findings)

    def _verify_table(
        self, table: MarkedTable | None, about: TableRows | None, result: Verification
    ) -> Verification:
        if not (table and about):
            raise HarnessError(f"{MANIFEST} lists other tables than this file has")
        field = about.options.cluster_by if about.options else None
        report = assess(self._scored(row, field) for row in about.rows)
        if about.options:
            report = with_comparisons(report, about.options)
        if about.groups is not None:
            groups = {name: about.groups[name] for name in report.datasets if name in about.groups}
            report = with_averages(report, groups)
        result = held_to(report, table, result, marks=bool(about.options))
        if about.options or result.status != "passed":
            return result
        untested = "its marks rest on earlier records or the documents, and are not tested again"
        return replace(result, message=untested)

    def _record(self, name: str | None) -> tuple[RecordStore, Record]:
        path = self.folder / str(name)
        record = self._memo(path, lambda: Record.read(path))
        return RecordStore(path.parent, record.origin.config), record

    def _scored(self, row: Row, cluster_by: str | None = None) -> ScoredRun:
        if (on := self.manifest.scorings.get(row.scoring)) is None:
            raise HarnessError(f"{MANIFEST} does not say what {row.system} is scored on")
        key = self._memo(row.scoring, lambda: self._key(on.key, on.lineage))
        runs = self._runs(row, key)
        if row.lengths is not None:
            bodies = {doc: range(length) for doc, length in row.lengths.items()}
            runs = [run.by_document(bodies) for run in runs]
        if row.queries is not None:
            runs, part = [run.on_queries(row.queries) for run in runs], tuple(row.queries)
            key = self._memo((key, part), partial(key.on_queries, part))
        asked = sorted({*key.queries}.difference(row.unasked or ()))
        fields = ({cluster_by: on.clusters.get(query)} if cluster_by else {} for query in asked)
        return ScoredRun(
            row.system,
            runs[0],
            key,
            parse_measures(row.measures),
            on.relevance_level,
            on.scope,
            _QueryIds(
                row.dataset, {q: Query(q, "", own) for q, own in zip(asked, fields, strict=True)}
            ),
            parts=row.parts,
            repeats=tuple(runs[1:]),
            was_asked=row.unasked is not None,
            weighting=Weighting(on.weight, on.weights) if on.weight and on.weights else None,
            slices={Slice(field, value): queries for field, value, queries in on.slices},
        )

    def _runs(self, row: Row, key: Key) -> list[Run]:
        """The row's runs, held to their hashes. A record also holds the row to its key."""
        if row.record:
            store, record = self._record(row.record)
            then = record.made_from.key
            if then and (then.sha256, then.check) != (key.digest, key.check_digest):
                raise HarnessError(f"{row.record} was made on another key, or another check of it")
            return self._memo(row.record, lambda: [text.run for text in store.read_runs(record)])
        texts = [RunText(read_bytes(self.folder / name), Path(name)) for name, _ in row.runs]
        for text, (name, digest) in zip(texts, row.runs, strict=True):
            if text.sha256 != digest:
                raise HarnessError(f"the run {name} no longer has its SHA-256 hash")
        if not texts:
            raise HarnessError(f"{MANIFEST} names no run for {row.system}")
        return [text.run for text in texts]

    def _key(self, packed: PackedKey, lineage: Lineage) -> Key:
        if packed.file:
            key = read_key(self.folder / packed.file)
        elif cause := unknown_collection(packed.collection or ""):
            raise HarnessError(cause)
        else:
            try:
                key = DatasetSpec(id=packed.collection).open(self.download).key()
            except Unavailable as error:
                raise Unavailable(f"the bundle has only its key's digest, and {error}") from None
        if (key := replace(key, lineage=lineage)).digest != packed.sha256:
            name = packed.file or packed.collection
            raise HarnessError(f"the key {name} no longer has its recorded digest")
        return key


class _QueryIds(Dataset):
    """All that a bundle knows of a dataset: its name, and its queries without their texts."""

    conventions = Conventions()

    def __init__(self, label: str, queries: Mapping[str, Query]) -> None:
        self.label, self._queries = label, queries

    def queries(self) -> Mapping[str, Query]:
        return self._queries

    def documents_at_hand(self) -> bool:
        return False

    def _lacking(self, *_: object, **__: object) -> NoReturn:
        raise HarnessError(f"the bundle does not hold the files of {self.label}")

    documents = key = read_key = _lacking
