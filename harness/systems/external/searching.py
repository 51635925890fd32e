"""Asking a user's function or object, in whichever process it lives."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import field, replace
from inspect import isclass
from itertools import islice
from typing import Any

from harness.core.errors import SystemFailure
from harness.core.frozen import frozen
from harness.core.query import Query
from harness.core.words import count
from harness.systems.external.hits import Answer, Answers, checked_hits
from harness.systems.remote.calls import CallFailed, each, within
from harness.systems.usercode.calling import Caller, explained
from harness.systems.usercode.cost import metered


@frozen
class Searching:
    label: str
    depth: int
    options: Mapping[str, Any] = field(default_factory=dict)
    batch_size: int = 32
    concurrency: int = 1
    timeout: float | None = None
    passages: bool = False

    def answers(self, target: Any, queries: Sequence[Query]) -> Answers:
        options = self.options
        if isclass(target):
            target, options = self._set_up(target), {}
        takes_batches = hasattr(target, "search_batch")
        search = target.search_batch if takes_batches else getattr(target, "search", target)
        if not callable(search):
            raise SystemFailure(
                f"{self.label} is no function, and has neither search(query, k) nor "
                "search_batch(queries, k)"
            )
        with closing(Caller(search, options)) as call:
            yield from (self._in_batches if takes_batches else self._singly)(call, queries)

    def _set_up(self, kind: type) -> Any:
        try:
            with explained():
                return kind(**self.options)
        except CallFailed as failure:
            raise SystemFailure(f"{self.label} could not be set up: {failure}") from None

    def _singly(self, call: Caller, queries: Sequence[Query]) -> Answers:
        def answer(query: Query) -> Answer:
            with explained():
                with metered() as meter:
                    found = call(query, self.depth, most=self.depth)
                    # A generator does its work while it is read.
                    found = [*islice(found, self.depth)] if isinstance(found, Iterator) else found
                hits = checked_hits(found, self.depth, self.passages)
            return Answer(hits, meter.seconds, meter.cost)

        yield from ((query.id, outcome) for query, outcome in self._each(queries, answer))

    def _in_batches(self, call: Caller, queries: Sequence[Query]) -> Answers:
        def answer_all(batch: list[Query]) -> list[tuple[Any, Answer]]:
            with explained(), metered() as meter:
                found = call(batch, self.depth, most=len(batch) + 1)
                if found is None or isinstance(found, Mapping):
                    raise CallFailed("search_batch should give a list of hits for each query")
                lists = list(found)
            if len(lists) != len(batch):
                asked = count(len(batch), "query")
                raise CallFailed(f"search_batch gave {count(len(lists), 'answer')} to {asked}")
            cost = {unit: amount / len(batch) for unit, amount in meter.cost.items()}
            share = Answer([], meter.seconds / len(batch), cost, len(batch))
            return [(hits, share) for hits in lists]

        def checked(answer: tuple[Any, Answer]) -> Answer:
            with explained():
                return replace(answer[1], hits=checked_hits(answer[0], self.depth, self.passages))

        size = self.batch_size
        batches = (list(queries[start : start + size]) for start in range(0, len(queries), size))
        for batch, lists in self._each(batches, answer_all):
            ids = [query.id for query in batch]
            if isinstance(lists, CallFailed):
                yield from ((query, lists) for query in ids)
            else:
                yield from zip(ids, (o for _, o in each(lists, checked, 1)), strict=True)

    def _each(self, items: Iterable[Any], call: Callable[[Any], Any]) -> Iterator[tuple[Any, Any]]:
        return each(items, lambda item: within(self.timeout, lambda: call(item)), self.concurrency)
