"""A user's own function, named in a config as `module:function`."""

from dataclasses import field
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, PlainSerializer, PlainValidator, ValidationInfo

from harness.core.digests import digest_of_source
from harness.core.frozen import frozen
from harness.core.spec import Context, Json, config_error
from harness.core.workspace import Workspace
from harness.systems.remote.secrets import literal_credential


@frozen
class UserCode:
    reference: str
    source: Path
    root: Path | None
    """The folder that it is imported from; None for an installed package."""
    workspace: Workspace

    def sources(self) -> dict[Path, str]:
        return {self.source: digest_of_source(self.source)}


@frozen
class LiveCode(UserCode):
    """A function of the calling program, in place of a reference to one."""

    target: Any = field(repr=False)
    token: str
    """Tells it from a namesake, and from itself in another call, when it may have changed."""

    def sources(self) -> dict[Path, str]:
        return {}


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
    PlainSerializer(lambda code: code.reference + getattr(code, "token", ""), when_used="json"),
]


def _without_credentials(options: dict[str, Any]) -> dict[str, Any]:
    if what := literal_credential(options):
        raise config_error(f"{what} would go into records; read it from os.environ in your code")
    return options


Options = Annotated[dict[str, Json], AfterValidator(_without_credentials)]
"""Keyword arguments: for a class when it is set up, otherwise for each call."""
