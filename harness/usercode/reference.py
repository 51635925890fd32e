"""A user's own function, named in a config as `module:function`."""

import sys
import traceback
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from types import ModuleType
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator, ValidationInfo

from harness.core.digests import digest_of_source
from harness.core.errors import SystemFailure, display_path, nearest
from harness.core.spec import Context, config_error
from harness.core.workspace import Workspace

_loading = Lock()


@dataclass(frozen=True)
class UserCode:
    reference: str
    source: Path
    root: Path | None
    """The folder that it is imported from; None for an installed package."""
    workspace: Workspace

    def sources(self) -> dict[Path, str]:
        return {self.source: digest_of_source(self.source)}

    def load(self) -> Any:
        """The object, from a fresh execution of its file, so no run inherits another's state."""
        name, _, attribute = self.reference.partition(":")
        try:
            with _loading:
                module = self._execute(name) if self.root else import_module(name)
        except (Exception, SystemExit) as error:
            raise SystemFailure(f"{self.reference} did not load: {self.explain(error)}") from error
        if not hasattr(module, attribute):
            public = [word for word in vars(module) if not word.startswith("_")]
            hint = f"; {nearest(attribute, public)}" if public else ""
            raise SystemFailure(f"{display_path(self.source)} has no '{attribute}'{hint}")
        return getattr(module, attribute)

    def explain(self, error: BaseException) -> str:
        """An exception in one line, with its place in the user's file."""
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(self.source)]
        place = f"{display_path(self.source)}:{lines[-1]}: " if lines else ""
        return f"{place}{type(error).__name__}: {error}"

    def _execute(self, name: str) -> ModuleType:
        sys.path[:0] = [p for p in (str(self.root), str(self.workspace.root)) if p not in sys.path]
        module = ModuleType(name)
        module.__file__ = str(self.source)
        module.__package__ = name if self.source.stem == "__init__" else name.rpartition(".")[0]
        if self.source.stem == "__init__":
            module.__path__ = [str(self.source.parent)]
        sys.modules[name] = module
        # Compiled from source: a cached .pyc can miss an edit made within the same second.
        exec(compile(self.source.read_bytes(), self.source, "exec"), vars(module))
        return module


def _locate(reference: Any, info: ValidationInfo) -> UserCode:
    if isinstance(reference, UserCode):
        return reference
    name, _, attribute = str(reference).partition(":")
    parts = name.split(".")
    if name.endswith(".py") or not all(word.isidentifier() for word in (*parts, attribute)):
        raise config_error(
            f"'{reference}' should be written module:function, such as mysearch:search"
        )
    context = Context.of(info)
    for root in (context.folder, context.workspace.root):
        stem = root.joinpath(*parts)
        for source in (stem.with_suffix(".py"), stem / "__init__.py"):
            if source.is_file():
                return UserCode(str(reference), source, root, context.workspace)
    spec = find_spec(parts[0])
    for part in parts[1:]:
        spec = spec and PathFinder.find_spec(part, spec.submodule_search_locations or [])
    if not (spec and spec.origin and spec.has_location):
        raise config_error(f"no module '{name}' beside the config, in the workspace or installed")
    return UserCode(str(reference), Path(spec.origin), None, context.workspace)


Function = Annotated[
    UserCode,
    PlainValidator(_locate),
    PlainSerializer(lambda code: code.reference, when_used="json"),
]
