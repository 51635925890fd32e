"""What a config declares."""

from dataclasses import field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from harness.assess.gates import parse_gate
from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.spec import Spec, config_error
from harness.core.workspace import Workspace
from harness.data.datasets.conditions import Condition
from harness.data.datasets.spec import DatasetSpec
from harness.judging.judges.base import AnyJudge
from harness.judging.key_source import KeySource, OwnKey, Qrels
from harness.scoring.measures import DEFAULT_MEASURES, parse_measure
from harness.scoring.measures.spans import FOR_PASSAGES
from harness.systems.base import AnySystem, System


def _measure(text: str) -> str:
    try:
        return parse_measure(text).name
    except HarnessError as error:
        raise config_error(str(error)) from None


def _gate(text: str) -> str:
    try:
        parse_gate(text)
    except HarnessError as error:
        raise config_error(str(error)) from None
    return text


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str | dict) else value


OneOrMore = BeforeValidator(_as_list)
MeasureName = Annotated[str, AfterValidator(_measure)]
Measures = Annotated[tuple[MeasureName, ...], Field(min_length=1), OneOrMore]
Fields = Annotated[tuple[str, ...], OneOrMore]


class Published(Spec):
    """A figure from the literature that this system should meet."""

    measure: MeasureName
    value: float
    source: str
    tolerance: float = Field(0.001, ge=0)
    dataset: str | None = None
    """The id that it was measured on; by default, the config's own dataset."""


def _default_measures(settings: dict[str, Any]) -> tuple[str, ...]:
    of_passages = settings["qrels"].holds_passages(settings["dataset"])
    return FOR_PASSAGES if of_passages else DEFAULT_MEASURES


class Evaluation(Spec):
    """The keys that configs and suites have in common."""

    dataset: DatasetSpec
    qrels: Qrels = OwnKey()
    scope: Condition | None = None
    measures: Measures = Field(default_factory=_default_measures)
    gates: Annotated[tuple[Annotated[str, AfterValidator(_gate)], ...], OneOrMore] = ()
    baseline: str | None = None
    cluster_by: str | None = Field(None, min_length=1)
    unjudged: Literal["range", "zero"] | None = None
    slices: Fields = ()
    weight: str | None = Field(None, min_length=1)


MOST_VARIANTS = 20


def _all_is_no_condition(data: Any) -> Any:
    return None if data in ("all", {}) else data


Scope = Annotated[Condition | None, BeforeValidator(_all_is_no_condition)]
"""A condition, or `all` for every slot."""


class Variants(Spec):
    """Other judges and scopes, by name, which `harness audit` crosses into a grid."""

    judges: dict[str, AnyJudge] = Field(default_factory=dict, max_length=MOST_VARIANTS)
    scopes: dict[str, Scope] = Field(default_factory=dict, max_length=MOST_VARIANTS)


class ConfigFile(Evaluation):
    system: AnySystem
    published: Annotated[tuple[Published, ...], OneOrMore] = ()
    variants: Variants = Variants()


@frozen
class Config:
    workspace: Workspace
    name: str
    path: Path | None
    """The file that declares it; None for one made in code."""
    system: System
    dataset: DatasetSpec
    qrels: KeySource = field(default_factory=OwnKey)
    scope: Condition | None = None
    measures: tuple[str, ...] = DEFAULT_MEASURES
    gates: tuple[str, ...] = ()
    baseline: str | None = None
    cluster_by: str | None = None
    unjudged: str | None = None
    slices: tuple[str, ...] = ()
    weight: str | None = None
    published: tuple[Published, ...] = ()
    """Those of the file's figures that were measured on `dataset`."""
    variants: Variants = field(default_factory=Variants)
    dataset_argument: str | None = None
    """The `--dataset` that makes the file declare this config."""
