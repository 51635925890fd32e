"""A config's `qrels`: the dataset's own key, a file, or a recipe that builds one."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from weakref import WeakKeyDictionary

import polars as pl
from pydantic import (
    BeforeValidator,
    Field,
    SerializeAsAny,
    ValidationInfo,
    field_validator,
    model_validator,
)

from harness.core.errors import HarnessError, file_error
from harness.core.key import DECLARABLE, Contributor, Key, Lineage
from harness.core.spec import Context, File, Spec, SpecInWorkspace, config_error, refuse_unknown
from harness.data.datasets.base import Dataset, InMemory
from harness.data.datasets.passage_keys import holds_passages
from harness.data.datasets.published import unknown_collection
from harness.data.datasets.spec import DatasetSpec
from harness.data.keys.candidates import ADDED_BY_HAND
from harness.data.keys.final_grades import PairId
from harness.data.keys.judgment_log import Entry
from harness.data.keys.key_files import KeyFiles
from harness.data.keys.lineage import read_key, require_judged
from harness.data.keys.state import with_unknown_additions
from harness.formats.objects import rows_from
from harness.formats.pairs.quotations import of_passages
from harness.formats.rows import QUERIES
from harness.formats.settings import ReadingSettings
from harness.judging.contribution import Contribution
from harness.judging.grading import edition_of, grade_into, grades
from harness.judging.judges.base import AnyJudge, Judge
from harness.judging.selection import Selection
from harness.judging.store import JudgmentStore, editing
from harness.stats.sampling import MAX_BUDGET, MIN_BUDGET
from harness.systems.base import MAX_DEPTH, AnyInput, Input


class KeySource(Spec):
    def sources(self) -> dict[Path, str]:
        """A digest for each of the judge's files."""
        return {}

    def holds_passages(self, spec: DatasetSpec) -> bool:
        """Whether this is a key of passages, told without reading it all."""
        return False

    @abstractmethod
    def load(
        self,
        dataset: Dataset,
        runs: Sequence[Contribution],
        path: Path | None,
        build: bool = True,
        spec: DatasetSpec | None = None,
    ) -> Key:
        """The key. A recipe keeps it at `path`, or only in memory when that is None.

        Without `build` it reads what is stored, and neither judges nor writes.
        """


class DeclaredContributor(Spec):
    name: str
    depth: int = Field(ge=1)


class Declared(Spec):
    """A user's word on where their key came from."""

    origin: Literal["independent", "candidates", "pool"] = "pool"
    contributors: tuple[DeclaredContributor, ...] = ()

    @model_validator(mode="after")
    def _pools_have_contributors(self) -> Self:
        if (self.origin == "pool") != bool(self.contributors):
            raise config_error(
                "a lineage is `independent`, `candidates` or {contributors: [{name: N, depth: D}]}"
            )
        return self

    def over(self, found: Lineage) -> Lineage:
        contributors = (Contributor(c.name, c.depth) for c in self.contributors)
        return found.with_declaration(self.origin, contributors)


class OwnKey(KeySource):
    lineage: Declared | None = None
    only_asked: bool = False
    """Leave out the judged queries that the dataset lacks."""

    @field_validator("lineage", mode="before")
    @classmethod
    def _shorthand(cls, data: Any) -> Any:
        if isinstance(data, str) and data not in DECLARABLE:
            raise config_error(
                f"unknown lineage '{data}'; write `independent`, `candidates` or its contributors"
            )
        if isinstance(data, str):
            return {"origin": data}
        return {"contributors": data} if isinstance(data, list) else data

    def load(self, dataset: Dataset, *_: Any, **__: Any) -> Key:
        key = self._read(dataset)
        if self.only_asked and not (key := key.on_queries(dataset.queries())).queries:
            raise HarnessError(f"the key has none of the queries of {dataset.label}")
        return replace(key, lineage=self.lineage.over(key.lineage)) if self.lineage else key

    def holds_passages(self, spec: DatasetSpec) -> bool:
        if isinstance(spec.queries, InMemory):
            return of_passages(rows_from(spec.queries.value, QUERIES, "queries"), spec.reading)[1]
        return spec.queries is not None and holds_passages(spec.queries, spec.reading)

    def _read(self, dataset: Dataset) -> Key:
        return dataset.key()


class KeyFile(OwnKey, ReadingSettings):
    path: File

    def holds_passages(self, spec: DatasetSpec) -> bool:
        return holds_passages(self.path, self.reading.over(spec.reading))

    def _read(self, dataset: Dataset) -> Key:
        return dataset.read_key(self.path, self.reading)


class CollectionKey(OwnKey):
    """A collection's own judgments, for other wordings of its queries."""

    dataset: str

    @field_validator("dataset")
    @classmethod
    def _known(cls, name: str) -> str:
        if cause := unknown_collection(name):
            raise config_error(cause)
        return name

    def _read(self, dataset: Dataset) -> Key:
        return DatasetSpec(id=self.dataset).open(dataset.download).key()


class Pool(Spec):
    of: tuple[AnyInput, ...] = ()
    depth: int = Field(10, ge=1, le=MAX_DEPTH)

    def select(self, runs: Sequence[Contribution], dataset: Dataset) -> Selection:
        return Selection().with_pool(runs, self.depth).within(dataset)


class Sample(Spec):
    of: tuple[AnyInput, ...] = ()
    budget: int = Field(ge=MIN_BUDGET, le=MAX_BUDGET)
    seed: int = 0

    def select(self, runs: Sequence[Contribution], dataset: Dataset) -> Selection:
        return Selection().with_sample(runs, dataset, self.budget, self.seed)


class Recipe(KeySource, SpecInWorkspace):
    pool: Pool | None = None
    sample: Sample | None = None
    judge: AnyJudge | None = None
    """The automatic judge, or None when a person judges later."""
    drop_empty: bool = False
    path: str | None = None
    """Where in the workspace the key is kept, if not in the usual place."""

    @field_validator("path")
    @classmethod
    def _in_the_workspace(cls, path: str | None, info: ValidationInfo) -> str | None:
        if path is not None and (Path(path).is_absolute() or not Path(path).name):
            raise config_error("a recipe's path is a file, relative to the workspace")
        return path and path.replace("{dataset}", Context.of(info).dataset)

    @model_validator(mode="after")
    def _has_one_method(self) -> Self:
        if (self.pool is None) == (self.sample is None):
            raise config_error("a recipe takes its candidates from either `pool` or `sample`")
        if self.sample and self.drop_empty:
            raise config_error("dropping queries would bias a sample's estimates", "drop_empty")
        return self

    @property
    def method(self) -> Pool | Sample:
        return self.sample or self.pool or Pool()

    @property
    def contributors(self) -> tuple[Input, ...]:
        """The other systems whose runs it needs."""
        return self.method.of

    @property
    def uses_own_run(self) -> bool:
        return not self.method.of

    def sources(self) -> dict[Path, str]:
        return self.judge.sources() if self.judge else {}

    def location(self, default: Path) -> Path:
        return self._workspace.root / self.path if self.path else default

    def load(
        self,
        dataset: Dataset,
        runs: Sequence[Contribution],
        path: Path | None,
        build: bool = True,
        spec: DatasetSpec | None = None,
    ) -> Key:
        if path is not None and not build:
            return read_key(self.location(path))
        judge = self.judge.on(dataset) if self.judge else None
        judge = judge.for_sample() if judge and self.sample else judge
        selection = self.method.select(runs, dataset)
        if path is None:
            return selection.key(_in_memory(judge, selection, dataset), self.drop_empty)
        path = self.location(path)
        with KeyFiles(path).locked("judging"):
            judge = judge and judge.for_key(path)
            with editing(path) as store:
                store.name_dataset(spec, self._workspace)
                ids = self._rebuild(store, selection, dataset, judge)
            key = grade_into(path, judge, ids, dataset) if judge and ids else store.key()
        if judge:
            _remembered(dataset, judge).update(store.verdicts())
        return require_judged(key, path)

    def _rebuild(
        self, store: JudgmentStore, selection: Selection, dataset: Dataset, judge: Judge | None
    ) -> list[PairId]:
        """Give the key today's candidates, with earlier grades reused. Says which to grade."""
        if store.pending and store.about.log_entries is None:
            cause = "a recipe would replace this key; move it, or give the recipe a `path`"
            raise file_error(store.files.key, None, cause)
        store.selection = _with_additions(selection, store)
        store.exclude(dataset.dropped(selection.pairs), dataset.label)
        edition = edition_of(judge) if judge else None
        retired = tuple(sorted({entry.edition for entry in store.log if edition} - {"", edition}))
        store.about = replace(
            store.about, recipe=True, drop_empty=self.drop_empty, retired_editions=retired
        )
        # An open pair that this judge has graded was deleted from the key file on purpose.
        done = {entry[:2] for entry in store.log if entry.edition == edition}
        return [pair for pair in store.open_pairs() if pair not in done]


_GRADES: WeakKeyDictionary[Dataset, dict[str, dict[PairId, Entry]]] = WeakKeyDictionary()


def _remembered(dataset: Dataset, judge: Judge) -> dict[PairId, Entry]:
    """The judge's grades so far, since an audit builds nearly the same key many times."""
    return _GRADES.setdefault(dataset, {}).setdefault(edition_of(judge), {})


def _in_memory(judge: Judge | None, selection: Selection, dataset: Dataset) -> dict[PairId, Entry]:
    if judge is None:
        raise HarnessError("a key that a person judges cannot be rebuilt without them")
    known = _remembered(dataset, judge)
    ids = [pair for pair in selection.pairs.iter_rows() if pair not in known]
    known.update((entry[:2], entry) for entry in grades(judge, ids, dataset))
    return known


def _with_additions(selection: Selection, store: JudgmentStore) -> Selection:
    """The selection, with the pairs that a person typed into the key."""
    added = store.selection.candidates.filter(pl.col("source") == ADDED_BY_HAND)
    extended = selection.keeping(added, ADDED_BY_HAND)
    if extended.candidates.height == selection.candidates.height:
        return selection
    return replace(extended, lineage=with_unknown_additions(selection.lineage))


def _source(data: Any, info: ValidationInfo) -> Any:
    if isinstance(data, KeySource):
        return data
    if data in ("dataset", {}):
        return OwnKey()
    if isinstance(data, str) and not (Context.of(info).find(data) or unknown_collection(data)):
        data = {"dataset": data}
    if isinstance(data, str | Path):
        data = {"path": str(data)}
    if not isinstance(data, dict):
        raise config_error("qrels is `dataset`, a file, an id, or a recipe with `pool` or `sample`")
    refuse_unknown(data, {"dataset", *KeyFile.model_fields, *Recipe.model_fields})
    kinds = OwnKey, KeyFile, CollectionKey
    kind = next((k for k in kinds if data.keys() <= k.model_fields.keys()), Recipe)
    return kind.model_validate(data, context=info.context)


Qrels = Annotated[SerializeAsAny[KeySource], BeforeValidator(_source)]
