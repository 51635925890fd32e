"""A record: what a run was made from, and what it scored. docs/records.md has the format."""

import json
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError, model_validator

from harness.core.digests import digest_of
from harness.core.errors import HarnessError, file_error
from harness.core.figure import Finding, Status
from harness.core.fixes import KEY_FIXES, READING_FIXES
from harness.formats.containers.json_text import parse_json
from harness.formats.text import read_text
from harness.systems.base import Remark

FORMAT = 1

_NEARBY_FOLDER = r"^(\.\./){0,2}[^/\\.][^/\\]*(/[^/\\.][^/\\]*){0,2}$"

Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
SecondRun = Literal[
    "identical", "within-noise", "same-figures", "within-tolerance", "waived", "repeats", "volatile"
]


class NewerFormat(HarnessError):
    """A stored file is whole, and this release cannot read it."""


class Part(BaseModel):
    # A later release may add fields without a new format, and they must survive a rewrite.
    model_config = ConfigDict(
        frozen=True, extra="allow", defer_build=True, serialize_by_alias=True, validate_by_name=True
    )


class Versioned(Part):
    """A JSON file that carries its format."""

    format: int = FORMAT

    def to_bytes(self) -> bytes:
        text = json.dumps(
            self.model_dump(mode="json"), indent=2, sort_keys=True, ensure_ascii=False
        )
        return f"{text}\n".encode()

    @classmethod
    def read(cls, path: Path) -> Self:
        return cls.parse(read_text(path), path)

    @classmethod
    def parse(cls, text: str, path: Path) -> Self:
        data = parse_json(text, path)
        found = data.get("format") if isinstance(data, dict) else None
        if isinstance(found, int) and found > FORMAT:
            cause = f"format {found} is from a newer harness than this one, which reads {FORMAT}"
            raise NewerFormat(str(file_error(path, 1, f"{cause}; upgrade harness")))
        try:
            return cls.model_validate(data)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg'].lower()}"
            raise file_error(path, 1, f"damaged ({cause})") from None


class Content(Part):
    sha256: Sha256
    count: int


class KeyContent(Content):
    lineage: str
    file: str | None = None
    check: Sha256 | None = None
    """Of the chances and the person's grades that correct a model's key."""


class Facts(Part):
    """What an experiment was made from. None stands for what was not read."""

    config: dict[str, Any]
    sources: dict[str, str] = {}
    inputs: dict[str, str] = {}
    corpus: Content | None = None
    queries: Content | None = None
    key: KeyContent | None = None
    environment: dict[str, str] = {}
    query_fields: str | None = None
    """A digest of them, for a system that is given them."""
    files_read: dict[str, str] | None = None
    """The user's further files that their code imported or read."""
    fixes: dict[str, str] = Field({}, alias="corrections")
    """The fixes to harness that applied to the run, by code."""
    predates: tuple[str, ...] = ()
    """The codes of the fixes to reading files that its release did not have yet."""
    searched: list[str] | None = None
    """The documents' fields that make the text which was searched."""
    weights: dict[str, float] | None = None
    """Each scored query's, where the config has a `weight`."""


class Origin(Part):
    """The arguments of the `harness eval` that declares a record's experiment."""

    config: str | None
    dataset: str | None


class RecordedFigure(Part):
    status: Status
    value: float | int | None
    definition: str


class RecordedUsage(Part):
    """What a query took through the whole pipeline, when the record was made."""

    median_ms: float
    p95_ms: float
    batch: int = 1
    cost: dict[str, float] = {}
    machine: str
    """A digest of the kind of machine, since times from another kind cannot be compared."""


class Record(Versioned):
    number: int
    recorded_at: str
    message: str | None = None
    renamed_from: Annotated[str, Field(pattern=_NEARBY_FOLDER)] | None = None
    """The folder that holds the system's earlier records, as seen from the one above its own."""
    former_config: str | None = None
    """The config that made those."""
    system: str
    dataset: str
    origin: Origin
    retrieval_id: Sha256
    experiment_id: Sha256
    made_from: Facts
    run_sha256: Sha256
    repeats: tuple[Sha256, ...] = Field((), exclude_if=lambda runs: not runs)
    """The hashes of a random system's further runs."""
    run_number: int = 0
    """The number of the record that stored the run. A later one only scored it on another key."""
    second_run: SecondRun
    queries: dict[str, int]
    unanswered: list[str] = []
    """The queries that were asked and got no result."""
    figures: dict[str, RecordedFigure]
    source_of_key: bool = False
    """Whether the key was inferred to come from this run."""
    remarks: tuple[Remark, ...] = ()
    passage_marks: dict[str, str] = Field({}, exclude_if=lambda marks: not marks)
    """For a file of passages: a mark of each document's text when the file was first recorded."""
    qualified_by: list[str] = []
    """The codes of the findings on all its figures that re-scoring cannot show again."""
    usage: RecordedUsage | None = Field(None, exclude_if=lambda usage: usage is None)
    rewrites: dict[str, list[str]] = Field({}, exclude_if=lambda rewrites: not rewrites)
    """By query, the texts that a `rewrite` searched in its place."""
    _file_name: str = PrivateAttr("")

    @model_validator(mode="before")
    @classmethod
    def _upgraded(cls, data: Any) -> Any:
        """An earlier release's record in today's shape. No other code knows a record's age."""
        with suppress(AttributeError, KeyError, TypeError):  # Validation names the damage.
            facts = data["made_from"]
            data.setdefault("run_number", data["number"])
            if data.get("source_of_key") is None:
                # Any withheld figure may have been withheld for a key that came from the run.
                data["source_of_key"] = any(f["value"] is None for f in data["figures"].values())
            facts.setdefault("predates", [fix.code for fix in KEY_FIXES])
            if facts.get("corrections") is None:
                facts |= {"corrections": {}, "predates": [fix.code for fix in READING_FIXES]}
        return data

    @property
    def file_name(self) -> str:
        # The digest keeps apart two branches' records that took the same number.
        digest = digest_of([self.experiment_id, self.run_sha256, self.recorded_at])
        return self._file_name or f"{self.number:04}-{digest[:8]}.json"

    @classmethod
    @lru_cache(maxsize=512)  # One command asks for the same records many times.
    def parse(cls, text: str, path: Path) -> Self:
        record = super().parse(text, path)
        record._file_name = path.name
        return record

    def findings(self, system: str, measures: Iterable[str]) -> list[Finding]:
        """What only running it could show, for a row of that name."""
        effects: dict[str, Status] = dict.fromkeys(measures, "qualified")
        coded = (remark for remark in self.remarks if remark.code)
        return [Finding(r.code, system, r.message, r.remedy, effects) for r in coded]

    @property
    def runs(self) -> tuple[str, ...]:
        return self.run_sha256, *self.repeats

    @property
    def why_new(self) -> str:
        """Why it was recorded, where nothing that it was made from had changed."""
        return "observed again" if self.second_run == "volatile" else "a new result was accepted"

    @property
    def values(self) -> dict[str, float]:
        return {name: f.value for name, f in self.figures.items() if f.value is not None}


class Disagreement(Versioned):
    """A run that did not reproduce. While it stands, a re-score cannot bring the figures back."""

    message: str
    first_runs: bool
    """The experiment's first two runs disagreed, so a lucky third proves nothing."""
    files_read: dict[str, str] = {}

    @property
    def kept(self) -> str:
        """The end of the message, which names the runs by their hashes in any release's wording."""
        return self.message.rpartition(" (see ")[2]
