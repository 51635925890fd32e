"""What a user's function, program and service share: a run needs an answer to every query."""

from abc import abstractmethod
from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import dataclass

from harness.core.digests import digest_of
from harness.core.errors import SystemFailure, shown
from harness.core.progress import progress, say
from harness.core.run import Run
from harness.core.words import count, listed
from harness.remote.calls import GIVE_UP_AFTER, CallFailed
from harness.remote.checkpoint import Checkpoint
from harness.remote.secrets import Secrets
from harness.systems.base import Retrieval, System, Task
from harness.systems.hits import Hits
from harness.systems.parents import Parent

_CAUSES_SHOWN = 5


@dataclass(frozen=True)
class Answer:
    hits: Hits
    seconds: float | None = None


Answers = Generator[tuple[str, Answer | CallFailed], None, None]
"""Outcomes by query id, in any order. Raising `CallFailed` discredits all of them."""


class ExternalSystem(System):
    parent: Parent | None = None
    """For a system that returns chunks."""

    @property
    @abstractmethod
    def label(self) -> str:
        """How a message names it."""

    @abstractmethod
    def ask(self, queries: Mapping[str, str], depth: int, secrets: Secrets) -> Answers:
        """An outcome for each of these queries, unless the reader stops early."""

    def search(self, task: Task) -> Retrieval:
        answers = self._answer_all(task).items()
        run = Run.of({query: answer.hits for query, answer in answers})
        if self.parent:
            from harness.systems.chunks import to_parents

            run = to_parents(run, self.parent.of)
        seconds = tuple(answer.seconds for _, answer in answers if answer.seconds is not None)
        # The times of only some queries would be those of the quick ones. One may be a start-up.
        return Retrieval(run, seconds if len(seconds) >= len(answers) - 1 else ())

    def _answer_all(self, task: Task) -> dict[str, Answer]:
        queries, checkpoint, secrets = (
            task.dataset.queries(),
            Checkpoint(task.checkpoint),
            Secrets(),
        )
        keys = {query: digest_of([query, text, task.depth]) for query, text in queries.items()}
        answers = _resumed(checkpoint, keys)
        pending = {query: text for query, text in queries.items() if query not in answers}
        if not pending:
            return answers
        failed: dict[str, str] = {}
        in_a_row = 0
        outcomes = self.ask(pending, task.depth, secrets)
        try:
            with closing(outcomes), progress(self.label, len(pending), "queries") as bar:
                for query, outcome in outcomes:
                    bar.update()
                    if isinstance(outcome, Answer):
                        answers[query], in_a_row = outcome, 0
                        checkpoint.add(keys[query], [outcome.hits, outcome.seconds])
                        continue
                    failed[query] = secrets.excerpt(str(outcome), 900)
                    in_a_row += 1
                    if in_a_row == GIVE_UP_AFTER:
                        break
        except CallFailed as failure:
            checkpoint.discard()
            raise SystemFailure(f"{self.label} {secrets.excerpt(str(failure), 900)}") from None
        if failed:
            raise SystemFailure(self._account(queries, failed, len(answers), checkpoint))
        return answers

    def _account(
        self, queries: Mapping[str, str], failed: dict[str, str], done: int, checkpoint: Checkpoint
    ) -> str:
        by_cause: dict[str, list[str]] = {}
        for query in filter(failed.__contains__, queries):
            by_cause.setdefault(failed[query], []).append(f"'{query}'")
        left = len(queries) - done - len(failed)
        lines = [
            f"{self.label} failed on {len(failed):,} of {count(len(queries), 'query')}"
            + (f", and {left:,} more got no answer before it was stopped:" if left else ":")
        ]
        for cause, names in list(by_cause.items())[:_CAUSES_SHOWN]:
            lines.append(f"  {'query' if len(names) == 1 else 'queries'} {listed(names)}: {cause}")
        if others := [name for names in list(by_cause.values())[_CAUSES_SHOWN:] for name in names]:
            lines.append(f"  for other causes: {listed(others)}")
        if done and checkpoint.path:
            lines.append(f"  {count(done, 'finished query')} kept; the same command resumes.")
        return "\n".join(lines)


def _resumed(checkpoint: Checkpoint, keys: Mapping[str, str]) -> dict[str, Answer]:
    kept = checkpoint.read()
    answers = {query: Answer(*kept[key]) for query, key in keys.items() if key in kept}
    if answers and checkpoint.path:
        where = shown(checkpoint.path)
        say(
            f"resuming after {count(len(answers), 'finished query')}; to start over, delete {where}"
        )
    return answers
