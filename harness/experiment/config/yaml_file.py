"""A YAML file as plain data that remembers its lines, so that a mistake can name one."""

from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from harness.core.errors import HarnessError, Unavailable, file_error, nearest
from harness.core.frozen import frozen
from harness.core.spec import Bare, Context
from harness.core.workspace import Workspace
from harness.formats.text import read_text

MAX_BYTES = 250_000
MAX_NESTING = 50
MAX_VALUES = 100_000
"""After aliases are expanded: a few lines of them can stand for billions of values."""

Location = Sequence[str | int]

_adapter = cache(TypeAdapter)


@frozen
class YamlFile:
    path: Path
    workspace: Workspace
    data: dict[str, Any]
    lines: dict[tuple[str | int, ...], int]
    given_as: str | None = None
    """The name of a config that a caller gave as a dict, and that no file holds."""

    @property
    def name(self) -> str:
        return self.given_as or self.path.stem

    @property
    def origin(self) -> Path | None:
        return None if self.given_as else self.path

    def line(self, location: Location) -> int:
        """The line of the nearest place that exists; pydantic adds steps of its own."""
        place: tuple[str | int, ...] = ()
        for step in location:
            if (*place, step) in self.lines:
                place = (*place, step)
        return self.lines[place]

    def error(self, location: Location, cause: str) -> HarnessError:
        if self.given_as:
            return HarnessError(f"config '{self.given_as}': {cause}")
        return file_error(self.path, self.line(location), cause)

    def check(self, kind: Any, value: Any, context: Context, at: Location = ()) -> Any:
        """`value`, which stands `at` a place in this file, as an instance of `kind`."""
        try:
            return _adapter(kind).validate_python(value, context=context)
        except ValidationError as invalid:
            problem = invalid.errors()[0]
            details = problem.get("ctx", {})
            location = (*at, *problem["loc"], details.get("key") or "")
            error = self.error(location, _cause(problem, location))
            if details.get("missing_file") and location[0] in ("dataset", "datasets"):
                raise Unavailable(str(error)) from None
            raise error from None


def read_yaml(path: Path, workspace: Workspace) -> YamlFile:
    if path.stat().st_size > MAX_BYTES:
        raise file_error(path, 1, f"a config may have at most {MAX_BYTES:,} bytes")
    text = read_text(path)
    try:
        root = _composed(text)
    except _TooDeep as error:
        raise file_error(
            path, error.args[0], f"nested more than {MAX_NESTING} levels deep"
        ) from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        cause = ", ".join(filter(None, (error.context, error.problem)))
        if "'\\t'" in cause:
            cause = "a tab stands here, and YAML indents with spaces"
        raise file_error(path, mark.line + 1 if mark else 1, f"not valid YAML: {cause}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise file_error(path, line, f"not valid YAML: {error.reason}") from None
    if not isinstance(root, yaml.MappingNode):
        raise file_error(path, 1, "expected `setting: value` lines, such as `system: {type: bm25}`")
    builder = _Builder(path)
    builder.lines[()] = root.start_mark.line + 1
    return YamlFile(path, workspace, builder.build(root, ()), builder.lines)


def load_spec(path: Path, kind: Any, workspace: Workspace) -> Any:
    """A whole file as one instance of `kind`."""
    file = read_yaml(path, workspace)
    return file.check(kind, file.data, Context(path.absolute().parent, workspace))


class _TooDeep(Exception):
    """Holds the line at which a file's nesting passes the limit."""


@lru_cache(maxsize=64)  # A config is read again by each one that names it.
def _composed(text: str) -> yaml.Node | None:
    depth = 0
    for event in yaml.parse(text, yaml.BaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > MAX_NESTING and event.start_mark:
            raise _TooDeep(event.start_mark.line + 1)
    root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    return root


class _Builder:
    """Leaves every scalar as text, where PyYAML would turn `010` and `no` into other things."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: dict[tuple[str | int, ...], int] = {}
        self.values = 0

    def build(self, node: yaml.Node, place: tuple[str | int, ...]) -> Any:
        self.values += 1
        if self.values > MAX_VALUES or len(place) > MAX_NESTING:
            limits = f"{MAX_VALUES:,} values or {MAX_NESTING} levels"
            raise self._error(node, f"aliases expand this file past {limits}")
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        if isinstance(node, yaml.SequenceNode):
            self.lines |= {(*place, i): n.start_mark.line + 1 for i, n in enumerate(node.value)}
            return [self.build(item, (*place, i)) for i, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode) and node.style is None:
            return None if node.value in ("", "~", "null") else Bare(node.value)
        return node.value

    def _mapping(self, node: yaml.MappingNode, place: tuple[str | int, ...]) -> dict[str, Any]:
        data: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._error(
                    key, "a setting's name must be a word; put text with braces in quotes"
                )
            if key.value in data:
                first = self.lines[(*place, key.value)]
                raise self._error(key, f"'{key.value}' is repeated; it is also on line {first}")
            self.lines[(*place, key.value)] = key.start_mark.line + 1
            data[key.value] = self.build(value, (*place, key.value))
        merged = data.pop("<<", [])
        for defaults in merged if isinstance(merged, list) else [merged]:
            if not isinstance(defaults, dict):
                raise self._error(node, "`<<` takes the alias of a mapping")
            data = defaults | data
        return data

    def _error(self, node: yaml.Node, cause: str) -> HarnessError:
        return file_error(self.path, node.start_mark.line + 1, cause)


def _cause(problem: ErrorDetails, location: Location) -> str:
    """Pydantic's complaint in a user's words. Only words are echoed: a value may be a secret."""
    key = next((s for s in reversed(location) if isinstance(s, str) and s.isidentifier()), "")
    kind, given, details = problem["type"], problem["input"], problem.get("ctx", {})
    if kind == "mistake":
        return problem["msg"]
    if kind == "missing":
        return f"'{key}' is missing"
    if kind == "value_error":
        return f"{key}: {details['error']}" if key else str(details["error"])
    if given is None:
        return f"'{key}' has no value"
    if kind == "literal_error":
        valid = details["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        return f"unknown {key} '{given}'; {nearest(str(given), valid)}"
    if kind in ("tuple_type", "list_type"):
        return f"'{key}' should be a list, written [a, b]"
    if kind in ("model_type", "dict_type"):
        return f"'{key}' should be a mapping, written {{name: value}}"
    if kind == "too_short":
        return f"'{key}' needs at least {details['min_length']}"
    wanted = problem["msg"].removeprefix("Input ").split(", unable")[0].replace("a valid ", "a ")
    number = kind.startswith(("int", "float", "bool", "greater", "less", "finite"))
    return f"'{key}' {wanted.replace('a integer', 'a whole number')}" + (
        f", not '{given}'" if number and isinstance(given, str) else ""
    )
