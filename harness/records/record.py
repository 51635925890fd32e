"""A record: what a run was made from, and what it scored. docs/records.md has the format."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from harness.core.errors import file_error
from harness.core.figure import Status
from harness.formats.text import read_json

FORMAT = 1

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
SecondRun = Literal["identical", "within-noise", "within-tolerance", "waived"]


class Part(BaseModel):
    # A later release may add fields without a new format, and they must survive a rewrite.
    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Stored(Part):
    """A versioned JSON file."""

    format: int = FORMAT

    def to_bytes(self) -> bytes:
        text = json.dumps(
            self.model_dump(mode="json"), indent=2, sort_keys=True, ensure_ascii=False
        )
        return f"{text}\n".encode()

    @classmethod
    def read(cls, path: Path) -> Self:
        data = read_json(path)
        found = data.get("format") if isinstance(data, dict) else None
        if isinstance(found, int) and found > FORMAT:
            cause = f"format {found} is from a newer harness than this one, which reads {FORMAT}"
            raise file_error(path, 1, f"{cause}; upgrade harness")
        try:
            return cls.model_validate(data)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].lower()}"
            raise file_error(path, 1, f"damaged ({cause}); restore it from git") from None


class Content(Part):
    sha256: Sha256
    count: int


class KeyContent(Content):
    lineage: str
    file: str | None = None


class Facts(Part):
    """What an experiment was made from. None stands for what was not read."""

    config: dict[str, Any]
    sources: dict[str, str] = {}
    inputs: dict[str, str] = {}
    corpus: Content | None = None
    queries: Content | None = None
    key: KeyContent | None = None
    environment: dict[str, str] = {}


class Origin(Part):
    """The arguments of the `harness eval` that declares a record's experiment."""

    config: str | None
    dataset: str | None


class RecordedFigure(Part):
    status: Status
    value: float | None
    definition: str


class Record(Stored):
    number: int
    recorded_at: str
    system: str
    dataset: str
    origin: Origin
    retrieval_id: Sha256
    experiment_id: Sha256
    made_from: Facts
    run_sha256: Sha256
    second_run: SecondRun
    queries: dict[str, int]
    figures: dict[str, RecordedFigure]

    @property
    def file_name(self) -> str:
        # The id keeps apart two branches' records that took the same number.
        return f"{self.number:04}-{self.experiment_id[:8]}.json"

    @property
    def values(self) -> dict[str, float]:
        return {name: f.value for name, f in self.figures.items() if f.value is not None}


class Disagreement(Stored):
    """A run that did not reproduce. While it stands, a re-score cannot bring the figures back."""

    message: str
    first_runs: bool
    """The experiment's first two runs disagreed, so a lucky third proves nothing."""
