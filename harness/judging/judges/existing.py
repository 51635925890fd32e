"""An existing key as the judge: its grades are copied, and the pairs that it lacks are counted."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar, Self

from pydantic import PrivateAttr, ValidationInfo, field_serializer, field_validator

from harness.core.digests import digest_of
from harness.core.errors import HarnessError
from harness.core.key import Assessor, Key
from harness.core.progress import say
from harness.core.spec import Context, SpecInWorkspace
from harness.core.words import count
from harness.data.datasets.base import Dataset
from harness.data.datasets.keys import open_key
from harness.data.keys.candidates import read_candidates
from harness.data.keys.key_files import KeyFiles
from harness.formats.settings import ReadingSettings
from harness.judging.judges.base import Judge, Pair

PUBLISHED_ZEROS = 0.2
"""The share of zeros up to which a complete key, such as Cranfield's, lists what is relevant."""


class ExistingKey(Judge, SpecInWorkspace, ReadingSettings):
    key: Path | str | None = None
    """A key file or a dataset's id; by default the dataset's own key."""
    model: str | None = None
    """The language model that gave its grades. A pair that it lacks then always stays open."""

    reads_documents: ClassVar[bool] = False
    _judgments: Key = PrivateAttr()
    _name: str = PrivateAttr("")
    _queries_to_judge: frozenset[str] = frozenset()
    _counts_aloud: bool = False
    _for_sample: bool = False

    @field_validator("key", mode="plain")
    @classmethod
    def _located(cls, key: object, info: ValidationInfo) -> Path | str | None:
        if key is None:
            return None
        found = Context.of(info).find(str(key))
        return found if found and found.is_file() else str(key)

    @field_serializer("key")
    def _portable(self, key: Path | str | None) -> str | None:
        return self._workspace.portable(key) if isinstance(key, Path) else key

    def on(self, dataset: Dataset | None) -> Self:
        ready = self.model_copy()
        if self.key is not None:
            ready._name = self._portable(self.key) or ""
            if dataset is not None and isinstance(self.key, Path):
                ready._judgments = dataset.read_key(self.key, self.reading)
            else:
                ready._judgments = open_key(str(self.key), self.reading)[0]
        elif dataset is not None:
            ready._name, ready._judgments = dataset.label, dataset.key()
        else:
            raise HarnessError("a qrels judge needs `key`, or else a dataset with its own key")
        return ready

    def for_key(self, path: Path) -> Self:
        ready, candidates = self.model_copy(), KeyFiles(path).candidates
        ready._counts_aloud = True
        if candidates.exists():
            ready._queries_to_judge = frozenset(read_candidates(candidates)["query"])
        return ready

    def for_sample(self) -> Self:
        ready = self.model_copy()
        ready._for_sample = True
        return ready

    @property
    def judgments(self) -> Key:
        return self._judgments

    @property
    def assessor(self) -> Assessor:
        # Grades that a model gave stay model-labelled, however they are passed on.
        lineage = self._judgments.lineage
        models = (a for a in lineage.assessors if a.kind == "model")
        # So do its limits: a document that its pool lacked was never looked at.
        own = lineage.origin == "pool" and not lineage.extends
        pool = next(
            (a.pool for a in lineage.assessors if a.pool), lineage.contributors if own else ()
        )
        if self.model:
            return Assessor("model", self.model, pool)
        return replace(next(models, Assessor("key", self._name)), pool=pool)

    def edition(self) -> str:
        digest = self._judgments.digest
        return digest_of([digest, self.model]) if self.model else digest

    def grade(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, int]]:
        grades = {(query, doc): grade for query, doc, grade in self._judgments.table.iter_rows()}
        queries = set(self._judgments.queries)
        if pairs and queries.isdisjoint({*self._queries_to_judge, *(p.query_id for p in pairs)}):
            raise HarnessError(
                f"{self._name} has none of the queries to judge: its ids look like"
                f" '{min(self._judgments.queries, default='')}', theirs like '{pairs[0].query_id}'"
            )
        complete = not self.model and (self._for_sample or lists_only_relevant(self._judgments))
        zeros = left = 0
        for pair in pairs:
            if pair.ids in grades and not (self.model and grades[pair.ids] < 0):
                yield pair, grades[pair.ids]
            elif complete and (self._for_sample or pair.query_id in queries):
                zeros += 1
                yield pair, 0
            else:
                left += 1
        lacks = f"{self._name} has no grade for"
        if zeros and self._counts_aloud:
            why = (
                "A sample needs every grade" if self._for_sample else "It lists only relevant pairs"
            )
            taken = f"{why}, so they are taken as 0, though nobody judged them."
            say(f"{lacks} {count(zeros, 'pair')}. {taken}")
        if left and self._counts_aloud:
            say(f"{lacks} {count(left, 'pair')}, which stay{'s' * (left == 1)} open.")


def lists_only_relevant(key: Key) -> bool:
    """Whether a key leaves out what is not relevant. From any other, a missing pair is unjudged."""
    zeros = (key.table["grade"] == 0).sum() / max(key.table.height, 1)
    if key.lineage.origin == "independent":
        return zeros <= PUBLISHED_ZEROS
    return not zeros and key.lineage.origin not in ("pool", "sample")
