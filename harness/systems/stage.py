"""What a reranker and a rewriter share: one other system, and perhaps a user's function."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import Field, field_validator, model_validator

from harness.core.spec import config_error
from harness.systems.base import AnyInput, Input, System
from harness.systems.usercode.calling import call_stage
from harness.systems.usercode.cost import Meter
from harness.systems.usercode.imports import has_parameter
from harness.systems.usercode.process import in_child
from harness.systems.usercode.reference import Function, Options

Value = TypeVar("Value")


class Stage(System):
    of: AnyInput
    function: Function | None = None
    options: Options = Field(default_factory=dict)

    @field_validator("of", mode="before")
    @classmethod
    def _one_input(cls, of: Any) -> Any:
        if isinstance(of, list) and len(of) != 1:
            raise config_error("`of` takes one system here; fuse several with rrf first")
        return of[0] if isinstance(of, list) else of

    @model_validator(mode="after")
    def _options_have_a_function(self) -> Self:
        if self.options and not self.function:
            raise config_error("`options` are keyword arguments for a `function`", "options")
        return self

    @property
    def label(self) -> str:
        """The stage's name in messages."""
        assert self.function
        return self.function.reference

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (self.of,)

    @property
    def reads_query_fields(self) -> bool:
        asks = self.function and has_parameter(self.function, "query_fields", ("__call__",))
        return bool(asks) and "query_fields" not in self.options

    def components(self) -> tuple[str, ...]:
        return (self.label,)

    def sources(self) -> dict[Path, str]:
        return super().sources() | (self.function.sources() if self.function else {})

    def call_function(
        self, calls: Sequence[tuple[Any, ...]], read: Callable[[Any], Value], files: dict[Path, str]
    ) -> Generator[tuple[Value, Meter], None, None]:
        """What `read` makes of the function's answer to each call: a query, and any arguments."""
        assert self.function
        return in_child(self.function, call_stage, self.options, calls, read, files=files)
