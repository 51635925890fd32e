"""What every automatic judge declares and does, and the list of judge types."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import SerializeAsAny

from harness.core.frozen import frozen
from harness.core.key import Assessor
from harness.core.spec import Spec, by_type
from harness.data.datasets.base import Dataset, Document

JUDGES = {
    "rule": "harness.judging.judges.rule:Rule",
    "python": "harness.judging.judges.function:FunctionJudge",
    "model": "harness.judging.judges.model:ModelJudge",
    "qrels": "harness.judging.judges.existing:ExistingKey",
}


@frozen
class Pair:
    query_id: str
    query: str
    document: Document
    query_fields: Mapping[str, Any] = field(default_factory=dict)

    @property
    def ids(self) -> tuple[str, str]:
        return self.query_id, self.document.id

    @property
    def body(self) -> str:
        """The document's text, less the title that it may start with."""
        title, text = self.document.title, self.document.text
        rest = text.removeprefix(title)
        return rest.strip() if title and rest[:1].isspace() else text


class Judge(Spec):
    type: str

    reads_documents: ClassVar[bool] = True
    """False for a judge that goes by ids alone, and so needs no corpus."""

    def on(self, dataset: Dataset | None) -> Self:
        """This judge, checked against the dataset and ready to grade."""
        return self

    def for_key(self, path: Path) -> Self:
        """This judge, with what is noted beside that key about its earlier editions."""
        return self

    def for_sample(self) -> Self:
        """This judge for a sample of the corpus, which gives no figure while a pair is open."""
        return self

    def sources(self) -> dict[Path, str]:
        """A digest for each of the user's own files."""
        return {}

    @property
    @abstractmethod
    def assessor(self) -> Assessor: ...

    @abstractmethod
    def edition(self) -> str:
        """A digest of all that decides a grade. Grades from another edition are not reused."""

    @abstractmethod
    def grade(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, int]]:
        """Grades as they arrive. A pair that got none is left out, and so stays open."""


AnyJudge = Annotated[SerializeAsAny[Judge], by_type("judge", JUDGES)]
