"""A chat model that rewrites queries: its prompt, and the rewrites in its reply."""

import re
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, PlainSerializer, PlainValidator, ValidationInfo

from harness.core.digests import digest_of_source
from harness.core.errors import SystemFailure, nearest
from harness.core.query import Query
from harness.core.spec import Context, config_error, portable
from harness.core.words import count, listed
from harness.formats.text import read_text
from harness.systems.remote.calls import CallFailed
from harness.systems.remote.chat import Chat, ChatModel, after_reasoning
from harness.systems.remote.chat_tally import Job
from harness.systems.remote.templates import fill, placeholders
from harness.systems.usercode.cost import Meter, metered

_ONE = "Rewrite this search query so that it finds better results. Reply with the new query alone."
_SEVERAL = "Write {rewrites} other search queries for this need, one on each line and nothing else."
_JOB = Job(do="rewrite", did="rewrote", item="query", answer="a query")
_LIST_MARK = re.compile(r"^(\d{1,2}[.)]|[-*•])\s+")


def _text_or_file(prompt: Any, info: ValidationInfo) -> str | Path:
    if isinstance(prompt, str) and "{query}" in prompt:
        return str(prompt)
    found = Context.of(info).find(str(prompt)) if len(str(prompt)) < 200 else None
    if not (found and found.is_file() and "{query}" in read_text(found)):
        raise config_error("a prompt is a text that holds {query}, or a file with such a text")
    return found


Prompt = Annotated[
    str | Path, PlainValidator(_text_or_file), PlainSerializer(portable, when_used="json")
]


class RewriteModel(ChatModel):
    prompt: Prompt | None = None
    rewrites: int = Field(1, ge=1, le=20)
    """With 1, the whole reply is the new query. With more, each of its first lines is one."""

    @property
    def template(self) -> str:
        if self.prompt is None:
            return f"{_ONE if self.rewrites == 1 else _SEVERAL}\n\n{{query}}"
        return read_text(self.prompt) if isinstance(self.prompt, Path) else self.prompt

    @property
    def fields(self) -> set[str]:
        """The fields of a query that the prompt names, such as a conversation's history."""
        return placeholders(self.template) - {"query", "rewrites"}

    def sources(self) -> dict[Path, str]:
        return {self.prompt: digest_of_source(self.prompt)} if isinstance(self.prompt, Path) else {}

    def rewrite(
        self, queries: Sequence[Query]
    ) -> Generator[tuple[Query, list[str], Meter], None, None]:
        """Each query's rewrites as they arrive, and then a failure if any query got none."""
        known = {name for query in queries for name in query.fields}
        for name in sorted(self.fields - known):
            hint = nearest(name, ["query", *known])
            raise SystemFailure(f"the prompt's {{{name}}} is no field of the queries; {hint}")
        chat, template, blank = Chat(self, _JOB), self.template, dict.fromkeys(self.fields, "")
        may_end = self.rewrites == 1 and self.max_tokens is not None

        def answer(query: Query) -> tuple[list[str], Meter]:
            fields = {name: value for name, value in query.fields.items() if value is not None}
            values = blank | fields | {"query": query.text, "rewrites": self.rewrites}
            with metered() as meter:
                return chat.ask(fill(template, values), self._read, may_end), meter

        unanswered = dict.fromkeys(query.id for query in queries)
        for query, outcome in chat.answers(queries, answer):
            if not isinstance(outcome, CallFailed):
                del unanswered[query.id]
                yield query, *outcome
        if unanswered:
            queries_left = f"{count(len(unanswered), 'query')} ({listed(unanswered)})"
            raise SystemFailure(f"{self.model} gave no rewrite of {queries_left}")

    def _read(self, reply: str) -> list[str] | None:
        text = after_reasoning(reply).strip()
        if "<think>" in text:
            return None
        if self.rewrites == 1:
            return [_unquoted(text)] if _unquoted(text) else None
        lines = (_unquoted(_LIST_MARK.sub("", line.strip())) for line in text.splitlines())
        # A line that ends in a colon introduces the list.
        texts = dict.fromkeys(line for line in lines if line and not line.endswith(":"))
        return [*texts][: self.rewrites] or None


def _unquoted(text: str) -> str:
    """Models often put the whole query in quotes, which some engines read as a phrase."""
    found = re.fullmatch(r'["“]([^"“”]*)["”]', text)
    return found[1].strip() if found else text
