"""The base of every config class, and the field types that they share."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    ValidationInfo,
    model_validator,
)
from pydantic_core import PydanticCustomError

from harness.core.errors import nearest, shown


class Bare(str):
    """An unquoted YAML scalar. It stays text until a field's type asks for something else."""


@dataclass(frozen=True)
class Context:
    """What a field may need to know about the config that it stands in."""

    folder: Path
    dataset: str = ""
    """What `{dataset}` stands for in a path."""
    include: Callable[[str], Any] | None = None
    """Loads another config as an input."""

    @staticmethod
    def of(info: ValidationInfo) -> "Context":
        return info.context or Context(Path.cwd())

    def find(self, name: str) -> Path | None:
        """A file beside the config, or else in the workspace."""
        written = Path(name.replace("{dataset}", self.dataset)).expanduser()
        places = (self.folder / written, Path.cwd() / written)
        return next((_tidy(place) for place in places if place.exists()), None)


def _tidy(path: Path) -> Path:
    # Not resolve(): a link into a data disk should keep its name in the workspace.
    return path.resolve() if ".." in path.parts else path


def mistake(cause: str, key: str | None = None, missing_file: bool = False) -> PydanticCustomError:
    """An error for a validator to raise. `key` points it at that key's line."""
    details = {"key": key, "missing_file": missing_file, "cause": cause}
    return PydanticCustomError("mistake", "{cause}", details)


class Spec(BaseModel):
    """Checked, immutable settings. Their JSON dump goes into records, so it holds no secret."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise mistake(f"unknown key '{key}'; {nearest(key, cls.model_fields)}", key)
        return data


def by_type(what: str, classes: Mapping[str, str]) -> BeforeValidator:
    """Pick a class by the `type` key. Classes are named `module:Class` and imported on use."""

    def build(data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, Spec):
            return data
        name = data.get("type") if isinstance(data, dict) else None
        if not isinstance(name, str):
            raise mistake(f"a {what} is written {{type: NAME}}, with one of {', '.join(classes)}")
        if name not in classes:
            raise mistake(f"unknown {what} type '{name}'; {nearest(name, classes)}", "type")
        module, _, attribute = classes[name].partition(":")
        return getattr(import_module(module), attribute).model_validate(data, context=info.context)

    return BeforeValidator(build)


def portable(path: Path) -> str:
    """A path for a record: relative to the workspace, or else only its name."""
    return shown(path) if path.is_relative_to(Path.cwd()) else path.name


def _existing(name: Any, info: ValidationInfo) -> Any:
    if not isinstance(name, str):
        return name
    context = Context.of(info)
    if found := context.find(name):
        return found
    name = name.replace("{dataset}", context.dataset)
    folders = (context.folder / name).parent, (Path.cwd() / name).parent
    hint = nearest(Path(name).name, (file.name for f in folders for file in f.glob("*")))
    where = f"no file '{name}' beside the config or in the workspace"
    raise mistake(f"{where}; {hint}" if hint.endswith("?") else where, missing_file=True)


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
