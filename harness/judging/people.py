"""What a person is asked to judge, on the page or in a spreadsheet, and on which scale."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from typing import ClassVar

from harness.core.errors import file_error
from harness.core.key import Assessor
from harness.data.keys.final_grades import PairId, in_force, settle, standing
from harness.data.keys.judgment_log import Entry
from harness.data.keys.key_files import KeyFiles
from harness.judging.grading import NextBatch
from harness.judging.store import JudgmentStore, editing


@dataclass
class Assignment(ABC):
    person: Assessor
    shared: ClassVar[bool] = True
    """Whether people share the work, so that each avoids the pair on another's screen."""

    @abstractmethod
    def pairs(self, store: JudgmentStore) -> list[PairId]:
        """The assigned pairs, done or not, in the order in which they are asked."""

    @abstractmethod
    def is_done(self, history: Collection[Entry]) -> bool:
        """Whether a pair with these entries in the log needs no more."""

    def waiting(self, store: JudgmentStore) -> list[PairId]:
        by_pair = histories(store)
        return [pair for pair in self.pairs(store) if not self.is_done(by_pair[pair])]


class OpenPairs(Assignment):
    """The pairs with no grade, a query at a time. Each person has an order of their own."""

    def pairs(self, store: JudgmentStore) -> list[PairId]:
        name, pairs = self.person.name, store.selection.pairs.iter_rows()
        return sorted(pairs, key=lambda pair: (token(name, pair[0]), token(name, *pair)))

    def is_done(self, history: Collection[Entry]) -> bool:
        return bool(history and settle(history))


@dataclass
class AllPairs(Assignment):
    """Every pair, for a second opinion: those with most other judges first, and else shuffled."""

    rounds: int
    """How many times this person has been through all the pairs."""
    shared = False

    @classmethod
    def resumed(cls, store: JudgmentStore, person: Assessor) -> "AllPairs":
        by_pair, pairs = histories(store), store.gradable_pairs()
        return cls(person, min((_times_graded(by_pair[p], person) for p in pairs), default=0))

    def pairs(self, store: JudgmentStore) -> list[PairId]:
        by_pair = standing([*store.log, *store.pending])

        def place(pair: PairId) -> tuple[int, str]:
            return -len({e.assessor for e in by_pair.get(pair, ())} - {self.person}), token(*pair)

        return sorted(store.gradable_pairs(), key=place)

    def is_done(self, history: Collection[Entry]) -> bool:
        return _times_graded(history, self.person) > self.rounds


class ForAPerson(Assignment):
    """Pairs that wait for a person's grade, whatever other judges gave them."""

    def is_done(self, history: Collection[Entry]) -> bool:
        return any(entry.assessor.kind == "person" for entry in settle(history).values())


class InBatches(ForAPerson):
    """The pairs that a caller hands over, a batch at a time."""

    def __init__(self, person: Assessor, next_batch: NextBatch) -> None:
        super().__init__(person)
        self._next_batch, self._handed = next_batch, list[PairId]()
        self.skipped: set[PairId] = set()
        self.status = ""
        self.closing: str | None = None

    def advance(self, unreadable: Collection[PairId]) -> list[PairId]:
        """The new pairs of the next batch. One with none ends the judging."""
        batch = self._next_batch(frozenset({*self.skipped, *unreadable}))
        new = batch.new(self._handed)
        self._handed += new
        self.status, self.closing = batch.status, None if new else batch.status
        return new

    def pairs(self, store: JudgmentStore) -> list[PairId]:
        return [pair for pair in self._handed if pair not in self.skipped]


def token(*ids: str) -> str:
    """A name for a pair that shows no rank, and that no spreadsheet takes for a number or date."""
    return f"pair-{sha256(ascii(ids).encode()).hexdigest()[:16]}"


def histories(store: JudgmentStore) -> defaultdict[PairId, list[Entry]]:
    by_pair = defaultdict(list)
    for entry in (*store.log, *store.pending):
        if entry.edition not in store.about.retired_editions:
            by_pair[entry[:2]].append(entry)
    return by_pair


def own_grades(store: JudgmentStore, person: Assessor) -> dict[PairId, int | None]:
    by_pair = standing([*store.log, *store.pending])
    return {pair: e.grade for pair in by_pair for e in by_pair[pair] if e.assessor == person}


def set_scale(path: Path, max_grade: int) -> None:
    """Set the key's scale, which is fixed once a person has graded on it."""
    with KeyFiles(path).locked("grading"), editing(path) as store:
        known, kinds = store.about.max_grade, {e.assessor.kind for e in store.verdicts().values()}
        if known not in (None, max_grade) and "person" in kinds:
            cause = (
                f"people grade it from 0 to {known}, and a second scale would change what their"
                " grades mean; leave out --max-grade, or pool into a new key"
            )
            raise file_error(path, None, cause)
        store.about = replace(store.about, max_grade=max_grade)


def _times_graded(history: Collection[Entry], person: Assessor) -> int:
    own = (entry for entry in in_force(history) if entry.assessor == person)
    return max(0, sum(-1 if entry.grade is None else 1 for entry in own))
