"""A language model as judge, through any OpenAI-compatible endpoint."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any

import jmespath
from pydantic import Field, field_validator

from harness.core.digests import digest_of
from harness.core.errors import display_path
from harness.core.key import Assessor
from harness.core.progress import progress, say
from harness.core.spec import File, config_error
from harness.core.words import count
from harness.formats.text import read_text
from harness.judging.judges.base import Judge, Pair
from harness.judging.judges.model_prompt import DEFAULT_GRADES, DEFAULT_PROMPT, grade_in
from harness.judging.judges.model_tally import NotAGrade, Tally
from harness.remote.calls import CallFailed, each
from harness.remote.client import Client, Request, Retries
from harness.remote.secrets import Secrets
from harness.remote.settings import Concurrency, KeyVariable, Seconds
from harness.remote.templates import Url, fill, fill_url

Grade = Annotated[int, Field(ge=0, le=100)]


class ModelJudge(Judge):
    url: Url
    model: str = Field(min_length=1)
    api_key_env: KeyVariable | None = None
    prompt: File | None = None
    grades: dict[Grade, str] = Field(default_factory=DEFAULT_GRADES.copy, min_length=2)
    """What each grade means."""
    temperature: float | None = Field(0.0, ge=0, le=2)
    max_calls: int = Field(1000, ge=0)
    concurrency: Concurrency = 4
    timeout: Seconds = 120
    retries: Retries = 4

    @field_validator("prompt")
    @classmethod
    def _shows_the_pair(cls, path: Path | None) -> Path | None:
        for slot in ("{query}", "{document}"):
            if path and slot not in read_text(path):
                raise config_error(f"the prompt in {display_path(path)} has no {slot}")
        return path

    @field_validator("grades", mode="before")
    @classmethod
    def _described(cls, grades: Any) -> Any:
        if not isinstance(grades, list):
            return grades
        return {g: "not relevant" if g == "0" else "relevant" for g in map(str, grades)}

    @property
    def assessor(self) -> Assessor:
        return Assessor("model", self.model)

    def edition(self) -> str:
        return digest_of([self.model, self._template(), self._scale(), self.temperature])

    def sources(self) -> dict[Path, str]:
        return {self.prompt: digest_of(self._template())} if self.prompt else {}

    def _template(self) -> str:
        """Without the white space that editors add, which would have every pair paid for again."""
        text = read_text(self.prompt) if self.prompt else DEFAULT_PROMPT
        return "\n".join(line.rstrip() for line in text.strip().splitlines())

    def _scale(self) -> str:
        lines = [f"{grade} = {meaning}" for grade, meaning in sorted(self.grades.items())]
        alike = len(set(self.grades.values())) < len(self.grades)
        return "\n".join(lines + ["A higher grade means more relevant."] * alike)

    def grade(self, pairs: Sequence[Pair]) -> Iterator[tuple[Pair, int]]:
        if not pairs:
            return
        secrets, tally = Secrets(), Tally(self.model, len(pairs), self.max_calls)
        blank, template, scale = self._request(secrets), self._template(), self._scale()
        say(
            f"{self.model}: {count(min(len(pairs), self.max_calls), 'call')} to judge "
            f"{count(len(pairs), 'pair')}; max_calls is {self.max_calls:,}, retries included"
        )

        def ask(pair: Pair) -> int:
            values = {"query": pair.query, "document": pair.document.text, "grades": scale}
            messages = [{"role": "user", "content": fill(template, values)}]
            request = replace(blank, body=blank.body | {"messages": messages})
            return self._grade_in(client.send(request, tally.take_call).json, secrets)

        affordable = takewhile(lambda _: tally.take_call(), pairs)
        with (
            closing(Client(self.timeout, self.retries, secrets)) as client,
            progress(self.model, len(pairs), "pairs") as bar,
        ):
            for pair, outcome in each(affordable, ask, self.concurrency):
                bar.update()
                tally.add(outcome)
                if not isinstance(outcome, CallFailed):
                    yield pair, outcome
        tally.conclude()

    def _request(self, secrets: Secrets) -> Request:
        url = fill_url(self.url, {}, secrets)
        path = url.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        key = self.api_key_env and secrets.read(self.api_key_env)
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        sampling = {} if self.temperature is None else {"temperature": self.temperature}
        return Request("POST", url.copy_with(path=path), headers, {"model": self.model, **sampling})

    def _grade_in(self, reply: Any, secrets: Secrets) -> int:
        text = jmespath.search("choices[0].message.content", reply)
        ending = jmespath.search("choices[0].finish_reason", reply)
        # A reply that was cut short may hold only the first digit or word.
        complete = isinstance(text, str) and ending not in ("length", "content_filter")
        if not complete or (grade := grade_in(text, self.grades)) is None:
            raise NotAGrade(secrets.excerpt(text if complete else str(reply), 100))
        return grade
