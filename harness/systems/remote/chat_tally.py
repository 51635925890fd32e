"""The calls that a language model may still get, and each way to fail with what would mend it."""

import re
from collections import Counter
from collections.abc import Sequence
from threading import Lock

from harness.core.errors import SystemFailure
from harness.core.frozen import frozen
from harness.core.progress import say
from harness.core.words import count
from harness.systems.remote.calls import GIVE_UP_AFTER, CallFailed, Refused

DOUBT_AFTER = 10
"""Failures in a row, each of which could be down to its own prompt."""


_ABOUT_ONE_PROMPT = {400, 413, 422}
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|(?<!max_tokens is )too (long|large)|too many tokens"
    r"|token (count|limit)|(maximum|max)[ _](model|prompt|input)[ _]len|tokens.* must be <=",
    re.IGNORECASE,
)
_URL = "check that `url` is the address of a running chat API, which often ends in /v1"
_SETTINGS = (
    (r"^HTTP 40[13]", "check the key that `api_key_env` names"),
    (r"^HTTP 402|quota|credit|billing", "check the account of the key that `api_key_env` names"),
    (r"^HTTP 429", "lower `concurrency`, or raise `retries`"),
    (r"^HTTP 4.*temperature", "set `temperature: null`"),
    (r"^HTTP 4.*max_tokens", "take out `max_tokens`, or lower it"),
    (r"^HTTP 404.*model|(invalid|unknown) model|^HTTP 400.*pinned to", "check `model`"),
    (r"^HTTP 4.*model.* not (found|exist|available|supported)", "check `model`"),
    (r"^no full reply", "raise `timeout`, or lower `concurrency`"),
)


class Explained(CallFailed):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.remedy = remedy


class Outage(Explained):
    """A failure that any other prompt would have met too."""


class TooLong(Explained):
    def __init__(self, cause: str) -> None:
        super().__init__(cause, "give the server a larger context window, or shorten `prompt`")


class Unusable(Explained):
    """The model answered, with a reply that cannot be used."""

    def __init__(self, reply: str, ending: object, is_chat: bool) -> None:
        if not is_chat:
            remedy = _URL
        elif ending == "length":
            remedy = "raise `max_tokens`, since replies are cut short"
        else:
            remedy = "change `prompt` or `model`"
        super().__init__(reply, remedy)


class OutOfCalls(CallFailed):
    """The call was not made."""


def explained(failure: CallFailed) -> Explained:
    """A failure with its remedy. Servers agree on no error codes, so their words decide."""
    cause, status = str(failure), failure.status if isinstance(failure, Refused) else None
    if status == 413 or (status in _ABOUT_ONE_PROMPT and _TOO_LONG.search(cause)):
        return TooLong(cause)
    for pattern, remedy in _SETTINGS:
        if re.search(pattern, cause, re.IGNORECASE):
            return Outage(cause, remedy)
    if status in _ABOUT_ONE_PROMPT:
        return Explained(cause, "check `model`, `temperature` and `prompt`")
    return Outage(cause, _URL)


@frozen
class Job:
    """The words in which messages describe a chat model's job."""

    do: str
    did: str
    item: str
    answer: str


class Tally:
    def __init__(self, model: str, job: Job, max_calls: int) -> None:
        self._model, self._job, self._max_calls = model, job, max_calls
        self._lock = Lock()
        self._calls = self._answered = 0
        self._failures: list[Explained] = []
        self._in_a_row: list[Explained] = []
        self._stopped_by: Explained | None = None

    @property
    def can_call(self) -> bool:
        return self._calls < self._max_calls and not self._stopped_by

    def take_call(self) -> bool:
        """Whether another call may be made, which is then counted."""
        with self._lock:
            allowed = self.can_call
            self._calls += allowed
            return allowed

    def add(self, failure: CallFailed | None) -> None:
        if failure is None:
            self._answered += 1
            self._in_a_row.clear()
        elif isinstance(failure, Explained):
            self._failures.append(failure)
            self._in_a_row.append(failure)
            if sum(isinstance(f, Outage) for f in self._in_a_row[-GIVE_UP_AFTER:]) == GIVE_UP_AFTER:
                self._stopped_by = failure

    @property
    def in_doubt(self) -> bool:
        return len(self._in_a_row) >= DOUBT_AFTER and not self._stopped_by

    def settle(self, go_on: bool) -> None:
        self._stopped_by = None if go_on else _typical(self._in_a_row)
        self._in_a_row.clear()

    def conclude(self, items: int) -> None:
        """Say what stays open and why. Settings or an endpoint that do not work are an error."""
        done = f"{self._model} {self._job.did} {self._answered:,} of {count(items, self._job.item)}"
        done += f" in {count(self._calls, 'call')}"
        replies: list[Explained] = [f for f in self._failures if isinstance(f, Unusable)]
        calls = [failure for failure in self._failures if not isinstance(failure, Unusable)]
        outages = [failure for failure in calls if isinstance(failure, Outage)]
        silent = outages and not self._answered and not replies
        if cause := self._stopped_by or (_typical(outages) if silent else None):
            raise SystemFailure(f"{done} and stopped; {cause.remedy}. It got {self._what(cause)}")
        lines = [done]
        for failures in filter(None, [replies, calls]):
            cause = _typical(failures)
            lines.append(f"{len(failures):,} left open by {self._what(cause)}; {cause.remedy}")
        if unasked := items - self._answered - len(self._failures):
            lines.append(f"{unasked:,} left open by max_calls; raise it, or run this again")
        say("\n  ".join(lines))

    def _what(self, failure: Explained) -> str:
        if isinstance(failure, Unusable):
            return f'a reply that is not {self._job.answer}, such as "{failure}"'
        return f"a failed call, such as {failure}"


def _typical(failures: Sequence[Explained]) -> Explained:
    """The first of those with the commonest remedy."""
    remedies = Counter(failure.remedy for failure in failures)
    return max(failures, key=lambda failure: remedies[failure.remedy])
