"""One person's time at the page: what comes next, and what can be undone."""

from collections import Counter, deque
from pathlib import Path
from typing import Any, NamedTuple

from harness.core.key import Assessor
from harness.datasets.base import Dataset
from harness.datasets.fields import as_text
from harness.judging.grading import readable
from harness.judging.judges.base import Pair
from harness.judging.people import own_grades, to_judge, token
from harness.judging.store import editing, record, stored
from harness.judging.terms import marked, query_terms
from harness.keys.final_grades import PairId
from harness.keys.judgment_log import Entry
from harness.keys.key_files import KeyFiles

LONGEST_TEXT = 200_000
LONGEST_FIELD = 80
LABELS = {
    1: ("Not relevant", "Relevant"),
    2: ("Not relevant", "Partly relevant", "Relevant"),
    3: ("Not relevant", "Partly relevant", "Relevant", "Perfect"),
}


class Step(NamedTuple):
    pair: Pair
    grade: int | None
    """None for a skip."""


class JudgingSession:
    def __init__(
        self, path: Path, dataset: Dataset | None, person: Assessor, max_grade: int, again: bool
    ) -> None:
        self.path, self.person, self.max_grade, self._again = path, person, max_grade, again
        with editing(path) as store:
            ids = to_judge(store, person, again)
        self.queue = deque(readable(ids, dataset))
        self._earlier = own_grades(store, person)
        self._per_query = Counter(store.selection.pairs["query"])
        self._steps: list[Step] = []
        self._log_size = self._size_of_log()

    def is_showing(self, name: object) -> bool:
        return bool(self.queue) and name == token(*_ids(self.queue[0]))

    def grade(self, grade: int) -> None:
        self._log(self.queue[0], grade)
        self._steps.append(Step(self.queue.popleft(), grade))

    def skip(self) -> None:
        """It comes back at the end."""
        self._steps.append(Step(self.queue[0], None))
        self.queue.rotate(-1)

    def undo(self) -> None:
        if not self._steps:
            return
        pair, grade = self._steps[-1]
        if grade is not None:
            self._log(pair, self._earlier.get(_ids(pair)))
        self._steps.pop()
        self.queue = deque([pair, *(other for other in self.queue if other is not pair)])

    def view(self) -> dict[str, Any]:
        """What the page shows. It holds no system, rank, stratum or other judge's grade."""
        self._drop_what_others_judged()
        total = self._per_query.total()
        last = self._steps[-1] if self._steps else None
        labels = LABELS.get(self.max_grade) or ("Not relevant", *[""] * self.max_grade)
        return {
            "key": self.path.name,
            "judge": self.person.name,
            "labels": labels,
            "total": total,
            "done": total - len(self.queue),
            "last": last and {"grade": last.grade, "title": _title(last.pair)[:LONGEST_FIELD]},
            "item": self._item(self.queue[0]) if self.queue else None,
        }

    def _item(self, pair: Pair) -> dict[str, Any]:
        terms, document = query_terms(pair.query), pair.document
        fields = {name: as_text(value) for name, value in document.fields.items()}
        return {
            "pair": token(*_ids(pair)),
            "query": pair.query,
            "left": sum(other.query_id == pair.query_id for other in self.queue),
            "title": marked(_title(pair), terms),
            "text": marked(pair.body[:LONGEST_TEXT], terms),
            "cut": len(pair.body) > LONGEST_TEXT,
            "fields": [
                [name, value]
                for name, value in fields.items()
                if 0 < len(value) <= LONGEST_FIELD
                and value not in (document.id, document.title, pair.body)
            ],
        }

    def _log(self, pair: Pair, grade: int | None) -> None:
        self._drop_what_others_judged(keep=pair)
        record(self.path, [Entry(*_ids(pair), grade, self.person)])
        self._log_size = self._size_of_log()

    def _drop_what_others_judged(self, keep: Pair | None = None) -> None:
        if not self._again and self._log_size != (size := self._size_of_log()):
            self._log_size, waiting = size, set(stored(self.path).open_pairs())
            self.queue = deque(p for p in self.queue if p is keep or _ids(p) in waiting)

    def _size_of_log(self) -> int:
        log = KeyFiles(self.path).log
        return log.stat().st_size if log.exists() else 0


def _ids(pair: Pair) -> PairId:
    return pair.query_id, pair.document.id


def _title(pair: Pair) -> str:
    return pair.document.title or f"Document {pair.document.id}"
