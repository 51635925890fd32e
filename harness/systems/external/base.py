"""What a user's function, program and service share: a run needs an answer to every query."""

from abc import abstractmethod
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from math import isclose
from pathlib import Path
from time import perf_counter

from harness.core.digests import digest_of
from harness.core.errors import SystemFailure
from harness.core.frozen import frozen
from harness.core.progress import progress
from harness.core.query import Query
from harness.core.run import Run
from harness.core.words import count, listed
from harness.systems.base import Remark, Retrieval, System, Task
from harness.systems.chunks import Parent, to_parents
from harness.systems.external.hits import Answer, Answers, Hits
from harness.systems.external.placing import placed
from harness.systems.remote.calls import GIVE_UP_AFTER, CallFailed
from harness.systems.remote.secrets import Secrets
from harness.systems.resuming import KeptAnswers
from harness.systems.usage import Usage, total

_CAUSES_SHOWN = 5


@frozen
class Workload:
    """The queries that a system has yet to answer, and what it needs for them."""

    queries: Sequence[Query]
    fields: set[str]
    """The names of the fields that any of the dataset's queries has."""
    depth: int
    secrets: Secrets
    files: dict[Path, str]
    """For the system to keep filled with the fingerprints of the files behind its answers."""
    passages: bool = False
    """Whether the key judges passages."""


class Interrupted(Exception):
    """The system stopped answering, but what it had answered stands."""

    def __init__(self, ending: str, detail: str = "") -> None:
        self.ending, self.detail = ending, detail


class ExternalSystem(System):
    parent: Parent | None = None
    """Maps the ids of chunks to their documents, for a system that returns chunks."""

    @property
    def is_users(self) -> bool:
        return True

    @property
    @abstractmethod
    def label(self) -> str:
        """The system's name in messages."""

    @abstractmethod
    def ask(self, workload: Workload) -> Answers:
        """An outcome for each of these queries, unless the reader stops early."""

    def remarks(self, rankings: Sequence[Hits]) -> tuple[Remark, ...]:
        """What a run's rankings show. Scores may fall throughout or, as distances do, rise."""
        steps = [_directions(hits) for hits in rankings if hits]
        unsorted = min(sum(1 in step for step in steps), sum(-1 in step for step in steps))
        if not unsorted:
            return ()
        message = (
            f"its scores are in no order in {unsorted:,} of {count(len(steps), 'query')}; "
            "the order of its answer is what is scored"
        )
        if unsorted <= len(steps) / 2:
            return (Remark(message),)
        remedy = "Sort the hits, best first. If their order is meant, return the ids alone."
        return (Remark(f"{message}.", "rank-order", remedy),)

    def search(self, task: Task) -> Retrieval:
        attempt = _Attempt(self, task)
        answers = attempt.answers()
        rankings, unplaced = placed({query: answer.hits for query, answer in answers.items()}, task)
        run = Run.of(rankings)
        if self.parent:
            run = to_parents(run, self.parent.of)
        remarks = self.remarks([answer.hits for answer in answers.values()])
        notes = (*remarks, *unplaced, *attempt.kept.remarks())
        return Retrieval(run, attempt.usage(), attempt.kept.files, notes)


def _directions(hits: Hits) -> set[int]:
    """1 if the scores rise anywhere, and -1 if they fall, by more than rounding."""
    pairs = pairwise(score for _, score in hits)
    return {1 if b > a else -1 for a, b in pairs if not isclose(a, b, rel_tol=1e-6)}


class _Attempt:
    """Asks what an earlier attempt left open, and gives an account of what failed."""

    def __init__(self, system: ExternalSystem, task: Task) -> None:
        self._system, self._depth, self._queries = system, task.depth, task.dataset.queries()
        self._passages, self._secrets = task.passages, Secrets()
        self.kept = KeptAnswers(system, system.label, task.checkpoint)
        self._keys = {
            id_: digest_of([id_, query.text, query.fields, self._depth])
            for id_, query in self._queries.items()
        }
        self._done = {query: Answer(*kept) for query, kept in self.kept.reuse(self._keys).items()}
        self._failed: dict[str, str] = {}
        self._together = Usage()

    def usage(self) -> Usage:
        answers = self._done.values()
        seconds = {query: a.seconds for query, a in self._done.items() if a.seconds is not None}
        timed = Usage(seconds, batch=max((answer.batch for answer in answers), default=1))
        # The times of only some queries would be those of the quick ones. One may be a start-up.
        usage = timed if seconds and len(seconds) >= len(answers) - 1 else self._together
        return replace(usage, cost=total(answer.cost for answer in answers))

    def answers(self) -> dict[str, Answer]:
        label = self._system.label
        try:
            self._ask([query for query in self._queries.values() if query.id not in self._done])
        except CallFailed as failure:
            self.kept.discard()
            raise SystemFailure(f"{label} {self._secrets.scrub(str(failure))}") from None
        except Interrupted as stop:
            names = [f"'{q}'" for q in self._queries if not (q in self._done or q in self._failed)]
            unanswered = f"with {count(len(names), 'query')} unanswered ({listed(names)})"
            raise self._failure(f"{label} {stop.ending}, {unanswered}{stop.detail}") from None
        finally:
            self.kept.note_files()
        if self._failed:
            total, failed = len(self._queries), len(self._failed)
            left = total - failed - len(self._done)
            stopped = f", so it was stopped with {left:,} to go" if left else ""
            raise self._failure(
                f"{label} failed on {failed:,} of {count(total, 'query')}{stopped}:"
            )
        return self._done

    def _ask(self, pending: list[Query]) -> None:
        if not pending:
            return
        in_a_row, start = 0, perf_counter()
        fields = {name for query in self._queries.values() for name in query.fields}
        outcomes = self._system.ask(
            Workload(pending, fields, self._depth, self._secrets, self.kept.files, self._passages)
        )
        with closing(outcomes), progress(self._system.label, len(pending), "queries") as bar:
            for query, outcome in outcomes:
                bar.update()
                if isinstance(outcome, Answer):
                    self._done[query], in_a_row = outcome, 0
                    self.kept.add(self._keys[query], [*vars(outcome).values()])
                    continue
                self._failed[query] = self._secrets.excerpt(str(outcome), 500)
                in_a_row += 1
                if in_a_row == GIVE_UP_AFTER:
                    return
        self._together = Usage.shared([query.id for query in pending], perf_counter() - start)

    def _failure(self, headline: str) -> SystemFailure:
        by_cause: dict[str, list[str]] = {}
        for query in self._queries:
            if query in self._failed:
                by_cause.setdefault(self._failed[query], []).append(f"'{query}'")
        groups = list(by_cause.items())
        lines = [headline]
        for cause, names in groups[:_CAUSES_SHOWN]:
            lines.append(f"{'query' if len(names) == 1 else 'queries'} {listed(names)}: {cause}")
        if others := [name for _, names in groups[_CAUSES_SHOWN:] for name in names]:
            lines.append(f"for other causes: {listed(others)}")
        done = count(len(self._done), "finished query")
        lines += [f"{done} kept; {advice}" for advice in self.kept.advice]
        return SystemFailure("\n  ".join(lines))
