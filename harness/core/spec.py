"""The base of every config class, and the field types that they share."""

import json
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import field
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    PrivateAttr,
    SerializationInfo,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from harness.core import plugins
from harness.core.errors import nearest
from harness.core.frozen import frozen
from harness.core.workspace import Workspace


class Bare(str):
    """An unquoted YAML scalar. It stays text until a field's type asks for something else."""


@frozen
class Context:
    """What a field may need to know about the config that it stands in."""

    folder: Path
    workspace: Workspace = field(default_factory=Workspace)
    dataset: str = ""
    """What `{dataset}` stands for in a path."""
    include: Callable[[str], Any] | None = None
    """Loads another config as an input."""

    @staticmethod
    def of(info: ValidationInfo) -> "Context":
        return info.context or Context(Workspace().root)

    def find(self, name: str) -> Path | None:
        """A file beside the config, or else in the workspace."""
        written = Path(name.replace("{dataset}", self.dataset)).expanduser()
        places = [_tidy(folder / written) for folder in (self.folder, self.workspace.root)]
        stored = (p for p in places if self.workspace.portable(p) in self.workspace.stored_copies)
        return next(filter(Path.exists, places), None) or next(stored, None)


def _tidy(path: Path) -> Path:
    # Not resolve(): a link into a data disk should keep its name in the workspace.
    return path.resolve() if ".." in path.parts else path


def config_error(
    cause: str, key: str | None = None, missing_file: bool = False
) -> PydanticCustomError:
    """An error for a validator to raise. `key` points it at that setting's line."""
    details = {"key": key, "missing_file": missing_file, "cause": cause}
    return PydanticCustomError("mistake", "{cause}", details)


class Recordable(BaseModel):
    model_config = ConfigDict(defer_build=True)

    def recorded(self, workspace: Workspace, declared: bool = False) -> Any:
        """The settings as a record holds them. `declared` leaves out those at their default."""
        return self.model_dump(mode="json", exclude_defaults=declared, context=workspace)


def refuse_unknown(settings: Iterable[str], known: Collection[str]) -> None:
    for name in settings:
        if name not in known:
            raise config_error(f"unknown setting '{name}'; {nearest(name, known)}", name)


class Spec(Recordable):
    """Checked, immutable settings. Their JSON dump goes into records, so it holds no secret."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_settings(cls, data: Any) -> Any:
        refuse_unknown(data if isinstance(data, dict) else (), cls.model_fields)
        return data


class SpecInWorkspace(Spec):
    """Settings that are acted on in the workspace that they were read in."""

    _workspace: Workspace = PrivateAttr(default_factory=Workspace)

    def model_post_init(self, context: Context | None) -> None:
        if context:
            self._workspace = context.workspace


def by_type(what: plugins.Kind, classes: Mapping[str, str]) -> BeforeValidator:
    """Pick a class by its `type`. Ours are named `module:Class`; all are imported on use."""

    def build(data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, Spec):
            return data
        name = data.get("type") if isinstance(data, dict) else None
        return class_named(name).model_validate(data, context=info.context)

    def class_named(name: object) -> Any:
        if isinstance(name, str) and name in classes:
            module, _, attribute = classes[name].partition(":")
            return getattr(import_module(module), attribute)
        known = [*classes, *plugins.names(what)]
        if not isinstance(name, str):
            raise config_error(
                f"a {what} is written {{type: NAME}}, with one of {', '.join(known)}"
            )
        if name not in known:
            raise config_error(f"unknown {what} type '{name}'; {nearest(name, known)}", "type")
        return plugins.load_class(what, name)

    return BeforeValidator(build)


def portable(value: Path | str, info: SerializationInfo) -> str:
    """Serialises a path for `Spec.recorded`, and leaves a name as it is."""
    return (info.context or Workspace()).portable(value) if isinstance(value, Path) else value


def _existing(name: Any, info: ValidationInfo) -> Any:
    if not isinstance(name, str):
        return name
    context = Context.of(info)
    if found := context.find(name):
        return found
    name = name.replace("{dataset}", context.dataset)
    folders = (context.folder / name).parent, (context.workspace.root / name).parent
    hint = nearest(Path(name).name, (file.name for f in folders for file in f.glob("*")))
    where = f"no file '{name}' beside the config or in the workspace"
    raise config_error(f"{where}; {hint}" if hint.endswith("?") else where, missing_file=True)


def _typed(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _typed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_typed(item) for item in value]
    if isinstance(value, Bare):
        try:
            return json.loads(value, parse_constant=str)
        except ValueError:
            return str(value)
    return value


File = Annotated[Path, BeforeValidator(_existing), PlainSerializer(portable, when_used="json")]
"""A file or folder that exists. Absolute in memory, portable in a record."""

Json = Annotated[Any, BeforeValidator(_typed)]
"""Free-form data, where unquoted scalars mean what they would in JSON."""

Concurrency = Annotated[int, Field(ge=1, le=256)]
Retries = Annotated[int, Field(ge=0, le=20)]
Seconds = Annotated[float, Field(gt=0, le=86_400)]
