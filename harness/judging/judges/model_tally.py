"""The calls that a model judge may still make, and what came of those it made."""

from threading import Lock

from harness.core.errors import SystemFailure
from harness.core.progress import say
from harness.core.words import count
from harness.remote.calls import GIVE_UP_AFTER, CallFailed
from harness.remote.client import Refused

_ABOUT_ONE_PAIR = {400, 413, 422}
"""Such as a document too long for the model. Stopping for these would block the pairs behind."""


class NotAGrade(CallFailed):
    """The model answered, with this."""


class Tally:
    def __init__(self, model: str, pairs: int, max_calls: int) -> None:
        self._model, self._pairs, self._max_calls = model, pairs, max_calls
        self._lock = Lock()
        self._calls = self._graded = self._outages_in_a_row = 0
        self._nonsense: list[CallFailed] = []
        self._failures: list[CallFailed] = []
        self._outage: CallFailed | None = None

    def take_call(self) -> bool:
        """Whether another call may be made, which is then counted."""
        with self._lock:
            allowed = self._calls < self._max_calls and not self._gave_up
            self._calls += allowed
            return allowed

    @property
    def _gave_up(self) -> bool:
        return self._outages_in_a_row >= GIVE_UP_AFTER

    def add(self, outcome: int | CallFailed) -> None:
        if isinstance(outcome, NotAGrade):
            self._nonsense.append(outcome)
        elif not isinstance(outcome, CallFailed):
            self._graded += 1
        else:
            self._failures.append(outcome)
            if not (isinstance(outcome, Refused) and outcome.status in _ABOUT_ONE_PAIR):
                self._outage = outcome
                self._outages_in_a_row += 1
                return
        if not self._gave_up:
            self._outages_in_a_row = 0

    def conclude(self) -> None:
        """Say what stays open and why. An endpoint that is out of order is an error."""
        graded = f"{self._model} graded {self._graded:,} of {count(self._pairs, 'pair')}"
        if self._gave_up or (self._outage and not self._graded and not self._nonsense):
            raise SystemFailure(f"{graded}, and its endpoint fails: {self._outage}")
        lines = [f"{graded} in {count(self._calls, 'call')}"]
        if self._nonsense:
            example = f'not a grade, such as "{self._nonsense[0]}"'
            lines.append(f"{len(self._nonsense):,} left open by a reply that is {example}")
        if self._failures:
            example = f"such as {self._failures[0]}"
            lines.append(f"{len(self._failures):,} left open by a failed call, {example}")
        if unasked := self._pairs - self._graded - len(self._nonsense) - len(self._failures):
            lines.append(f"{unasked:,} left open by max_calls; raise it, or run this again")
        say("\n  ".join(lines))
