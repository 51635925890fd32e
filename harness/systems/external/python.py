"""A user's own Python function, or an object that is set up once a run."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import partial
from inspect import isclass
from pathlib import Path
from time import perf_counter
from typing import Any

from pydantic import Field, field_validator

from harness.core.errors import SystemFailure
from harness.core.spec import Json, config_error
from harness.core.words import count
from harness.remote.calls import CallFailed, each, within
from harness.remote.secrets import Secrets, literal_credential
from harness.remote.settings import Concurrency, Seconds
from harness.systems.external.base import Answer, Answers, ExternalSystem
from harness.systems.external.hits import checked_hits
from harness.systems.external.printing import prints_to_stderr
from harness.systems.external.python_async import Loop
from harness.usercode.reference import Function


class PythonSystem(ExternalSystem):
    function: Function
    options: dict[str, Json] = Field(default_factory=dict)
    """Keyword arguments: for a class when it is set up, otherwise for each call."""
    batch_size: int = Field(32, ge=1)
    concurrency: Concurrency = 1
    timeout: Seconds | None = None

    @field_validator("options")
    @classmethod
    def _no_credential(cls, options: dict[str, Any]) -> dict[str, Any]:
        if what := literal_credential(options):
            raise config_error(
                f"{what} would go into records; read it from os.environ in your code"
            )
        return options

    @property
    def label(self) -> str:
        return self.function.reference

    def components(self) -> tuple[str, ...]:
        return (self.function.reference,)

    def sources(self) -> dict[Path, str]:
        return super().sources() | self.function.sources()

    def ask(self, queries: Mapping[str, str], depth: int, secrets: Secrets) -> Answers:
        with prints_to_stderr(), closing(Loop()) as loop:
            search, takes_batches = self._set_up(secrets)

            def call(argument: str | list[str], most: int) -> Any:
                return loop.settle(search(argument, depth), most)

            yield from (self._in_batches if takes_batches else self._singly)(call, queries, depth)

    def _set_up(self, secrets: Secrets) -> tuple[Callable[..., Any], bool]:
        try:
            target, options = self.function.load(), self.options
            if isclass(target):
                with self._explained():
                    target, options = target(**options), {}
        except SystemFailure as failure:
            raise SystemFailure(secrets.scrub(str(failure))) from None
        except CallFailed as failure:
            cause = secrets.scrub(str(failure))
            raise SystemFailure(f"{self.label} could not be set up: {cause}") from None
        takes_batches = hasattr(target, "search_batch")
        search = target.search_batch if takes_batches else getattr(target, "search", target)
        if not callable(search):
            raise SystemFailure(
                f"{self.label} is no function, and has neither search(query, k) nor "
                "search_batch(queries, k)"
            )
        return partial(search, **options), takes_batches

    def _singly(self, call: Callable[..., Any], queries: Mapping[str, str], depth: int) -> Answers:
        def answer(query: str) -> Answer:
            with self._explained():
                start = perf_counter()
                found = call(queries[query], depth)
                seconds = perf_counter() - start
                hits = checked_hits(found, depth)
            # A generator does its work while it is read.
            return Answer(hits, perf_counter() - start if isinstance(found, Iterator) else seconds)

        yield from self._each(queries, answer)

    def _in_batches(
        self, call: Callable[..., Any], queries: Mapping[str, str], depth: int
    ) -> Answers:
        def answer_all(batch: list[str]) -> list[Any]:
            with self._explained():
                found = call([queries[query] for query in batch], len(batch) + 1)
                if found is None or isinstance(found, Mapping):
                    raise CallFailed("search_batch should give a list of hits for each query")
                lists = list(found)
            if len(lists) != len(batch):
                asked = count(len(batch), "query")
                raise CallFailed(f"search_batch gave {count(len(lists), 'answer')} to {asked}")
            return lists

        def checked(found: Any) -> Answer:
            with self._explained():
                return Answer(checked_hits(found, depth))

        ids, size = list(queries), self.batch_size
        batches = (ids[start : start + size] for start in range(0, len(ids), size))
        for batch, lists in self._each(batches, answer_all):
            if isinstance(lists, CallFailed):
                yield from ((query, lists) for query in batch)
            else:
                yield from zip(batch, (o for _, o in each(lists, checked, 1)), strict=True)

    def _each(self, items: Iterable[Any], call: Callable[[Any], Any]) -> Iterator[tuple[Any, Any]]:
        return each(items, lambda item: within(self.timeout, lambda: call(item)), self.concurrency)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except CallFailed:
            raise
        except (Exception, SystemExit) as error:
            raise CallFailed(self.function.explain(error)) from error
