"""How a chunk's id gives the id of its document."""

import re
from typing import Self

from pydantic import Field, model_validator

from harness.core.spec import Spec, mistake


class Parent(Spec):
    separator: str | None = Field(None, min_length=1)
    """The document's id is what stands before the last one."""
    pattern: str | None = None
    """The document's id is the first group of this regular expression."""

    @model_validator(mode="after")
    def _one_usable_rule(self) -> Self:
        if (self.separator is None) == (self.pattern is None):
            raise mistake("give either a separator or a pattern, such as {separator: '#'}")
        try:
            if self.pattern is not None and not re.compile(self.pattern).groups:
                raise mistake("the pattern needs a (group) around the document's id", "pattern")
        except re.error as error:
            raise mistake(f"not a regular expression: {error}", "pattern") from error
        return self

    def of(self, chunk: str) -> str:
        """An id that the rule does not fit is a whole document's."""
        if self.separator:
            return chunk.rpartition(self.separator)[0] or chunk
        found = re.search(self.pattern or "", chunk)
        return (found and found[1]) or chunk
