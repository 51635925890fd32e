"""Taking undecided verdicts and gates to their end, with as few grades as will do."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from harness.assess.checks.inference.lineage import Inferred
from harness.assess.checks.remedies import BY_SUBTOPIC
from harness.assess.doubts import UNCHECKED
from harness.assess.gates import FigureGate, parse_gate
from harness.assess.quantity import is_unchecked
from harness.assess.reassessment import gated_again, on_key
from harness.assess.report import Report
from harness.assess.result import Result
from harness.assess.unjudged import Unjudged
from harness.core.arrays import Floats, Integers
from harness.core.errors import HarnessError, display_path
from harness.core.files import is_yaml
from harness.core.key import Lineage
from harness.core.words import count, listed
from harness.data.datasets.spec import DatasetSpec
from harness.data.keys.candidates import PAIR
from harness.data.keys.draws import CHECKS, in_order, of_kind
from harness.data.keys.final_grades import PairId
from harness.judging.checking import add_draw, draw_check
from harness.judging.contribution import Contribution
from harness.judging.grading import Batch
from harness.judging.growing import begin_from, is_owned, pool, require_continuation
from harness.judging.store import editing, stored
from harness.scoring.corrected_sums import can_correct, rank_weights
from harness.scoring.corrections import grades_for
from harness.scoring.measures import Measure, parse_measure
from harness.scoring.measures.subtopics import reads_subtopics
from harness.scoring.scored_run import ScoredRun
from harness.stats.claims import Conclusion
from harness.stats.imputation import TOP

FIRST_BATCH, LEAST_BATCH, GROWTH = 20, 10, 0.25
EARLY_P = 0.005
"""The p at which grading stops early. A look after each batch makes 0.05 too easy to reach."""
LEAST_CHANCE = 0.05
"""Below this chance that all the grades together decide a claim, no more are asked for."""
FIRST_QUERIES = 8
DEEPEST = 100
"""How far down the rankings are pooled for a measure with no cutoff."""


class Question(NamedTuple):
    """A verdict or a gate, with what is concluded so far."""

    name: str
    answer: str
    rows: Sequence[Result]
    measure: Measure
    conclusion: Conclusion

    @property
    def is_unchecked(self) -> bool:
        return is_unchecked(self.rows[-1], self.measure)

    def described(self) -> str:
        low, high = self.conclusion.claim.estimate.interval
        sign = "+" * (len(self.rows) > 1)
        return f"{self.name} is {self.answer} [{low:{sign}.3f}, {high:{sign}.3f}]"


@dataclass
class Settling:
    """Hands a judge one batch after another. No key is made until there is work for one."""

    report: Report
    """On one dataset. It follows the grades."""
    output: Path | None
    measures: Collection[str]
    """Those whose verdicts are to be settled. Gates always are."""
    by_person: bool = True
    dataset: DatasetSpec | None = None
    budget: int | None = None
    seed: int | None = None
    fields: Collection[str] = ()
    """Those on whose slices the verdicts are to be settled too."""

    def __post_init__(self) -> None:
        self._first = next(row.scored for row in self.report.results if row.scored)
        if reads_subtopics(self._first.measures):
            raise HarnessError(f"unjudged results cannot be settled here: {BY_SUBTOPIC}")
        self._handed: set[PairId] = set()
        self._pooled: set[object] = set()
        source = Path(self._first.key_argument or self._first.dataset_argument or "key")
        self.path = self.output or (source if is_owned(source) else _copy_path(source, self._first))
        self.is_apart = self.path.resolve() != source.resolve()
        self.has_key = self.path.exists()
        if self.has_key:
            require_continuation(self.path, self._first.key)
            self.follow()
        key = next(row.scored.key for row in self.report.results if row.scored)
        self.checks_model = self.by_person and bool(key.lineage.models)
        self.take(self.report)

    def take(self, report: Report) -> None:
        """Go on with this report, in which a model's grades decide no gate before their check."""
        self.report = report
        if self.checks_model:
            options = replace(report.options, awaits_check=True)
            self.report = gated_again(replace(report, options=options))

    def begin(self) -> None:
        """Make the key, unless it is there."""
        if not self.has_key:
            key = self._first.key
            # What was inferred of its origin is no record, and will be inferred again.
            key = replace(key, lineage=Lineage()) if isinstance(key.lineage, Inferred) else key
            begin_from(self.path, key, self._first.key_argument or self._first.dataset_argument)
            self.has_key = True

    def open_questions(self) -> list[Question]:
        return [question for question in self.questions() if self._needs_grades(question)]

    def questions(self) -> Iterator[Question]:
        rows = {row.system: row for row in self.report.results}
        for gate in self.report.gates:
            if gate.conclusion and gate.measure:
                own = [rows[name] for name in (gate.baseline, gate.system) if name]
                if isinstance(parsed := parse_gate(gate.gate), FigureGate) and parsed.slice:
                    own = [row.slices[parsed.slice] for row in own]
                name, measure = f"the gate '{gate.gate}'", parse_measure(gate.measure)
                yield Question(name, gate.outcome, own, measure, gate.conclusion)
        for whole in (c for c in self.report.comparisons if c.measure in self.measures):
            parts = ((s, part) for s, part in whole.slices.items() if s.field in self.fields)
            for slice_, c in ((None, whole), *parts):
                name = f"{c.system} against {c.baseline} on {c.measure}"
                own = [rows[c.baseline], rows[c.system]]
                if slice_:
                    name, own = f"{name}[{slice_}]", [row.slices[slice_] for row in own]
                if c.conclusion:
                    yield Question(name, c.verdict, own, parse_measure(c.measure), c.conclusion)

    def follow(self) -> None:
        """Bring the report up to the grades that the key has now."""
        self._store = stored(self.path)
        self.report = on_key(self.report, self._store.key(), display_path(self.path))

    def next_batch(self, ungraded: frozenset[PairId] = frozenset()) -> Batch:
        self.follow()
        left = None if self.budget is None else self.budget - len(self._handed - ungraded)
        for question in self.open_questions() if left is None or left > 0 else ():
            if pairs := self._draw(question, left):
                self._handed.update(pairs)
                return Batch(pairs, f"So far, {self._described(question)}.")
        return Batch([], self.closing(len(self._handed - ungraded)))

    def closing(self, grades: int = 0) -> str:
        questions = list(self.questions())
        if not questions:
            return "There is no verdict or gate that grades could settle."
        lead = f"After {count(grades, 'new grade')}" if grades else "With no new grade"
        undecided, end = [*filter(self._is_undecided, questions)], ""
        if any(map(self._needs_grades, undecided)):
            end = " The judge gave no grade for the other pairs."
            if self.budget is not None and grades >= self.budget:
                end = " The budget is spent; run the same command to go on."
        elif undecided:
            end = f" More grades would not decide {'the rest' if questions[1:] else 'it'}."
        # A long list is cut short, so what is still open comes first.
        questions.sort(key=self._is_undecided, reverse=True)
        return f"{lead}, {listed(map(self._described, questions), 3)}.{end}"

    def _awaits_check(self, question: Question) -> bool:
        return self.checks_model and question.is_unchecked

    def _is_undecided(self, question: Question) -> bool:
        return question.conclusion.outcome == "undecided" or self._awaits_check(question)

    def _described(self, question: Question) -> str:
        if self._awaits_check(question):
            return f"{question.name} is undecided, as {UNCHECKED}"
        return question.described()

    def _needs_grades(self, question: Question) -> bool:
        conclusion, scored = question.conclusion, question.rows[-1].scored
        if scored is None or scored.key.sample is not None:
            return False
        sources = {doubt.source for doubt in conclusion.claim.estimate.doubts}
        if self.checks_model and question.measure.name not in scored.corrected:
            return question.is_unchecked
        if conclusion.outcome != "undecided":
            return bool(self._handed) and "grades" in sources and conclusion.p_adjusted > EARLY_P
        return "unjudged" in sources or (
            "grades" in sources and conclusion.chances[-1] > LEAST_CHANCE
        )

    def _draw(self, question: Question, most: int | None) -> list[PairId]:
        """The next pairs for a question: those that still wait from a draw, or a new draw."""
        measure, runs = question.measure, [row.scored for row in question.rows if row.scored]
        tops = [
            Contribution(r.system, r.run.on_queries(r.key.queries), r.parts, _file(r.argument))
            for r in runs
        ]
        depth = measure.depth or (TOP if self.checks_model else DEEPEST)
        if (pooling := (depth, *(top.name for top in tops))) not in self._pooled:
            self._pooled.add(pooling)
            self._store = pool(self.path, tops, depth, self.dataset)
        if waiting := self._waiting(runs):
            return waiting[:most]
        size = max(LEAST_BATCH, round(GROWTH * len(self._handed))) if self._handed else FIRST_BATCH
        size = min(size, most or size)
        if self.checks_model:
            self._draw_check(measure, tops, size)
        else:
            self._draw_unjudged(question, depth, size)
        return self._waiting(runs)[:most]

    def _waiting(self, runs: Sequence[ScoredRun]) -> list[PairId]:
        store = self._store
        pairs, verdicts = store.selection.pairs, store.verdicts()
        if self.checks_model:
            drawn = in_order(of_kind(store.draws, *CHECKS), pairs.rows())
            done = {pair for pair, entry in verdicts.items() if entry.assessor.kind == "person"}
        else:
            returned = pairs.join(pl.concat(run.run.table[PAIR] for run in runs), PAIR, "semi")
            drawn, done = in_order(of_kind(store.draws, "unjudged"), returned.rows()), set(verdicts)
        return [pair for pair in drawn if pair not in done and pair not in self._handed]

    def _draw_check(self, measure: Measure, tops: Sequence[Contribution], size: int) -> None:
        key = self._store.key()
        asked, queries = (key.check.asked, len(key.check.queries)) if key.check else (0, 0)
        if not can_correct(measure):
            # The budget may end inside a query. What is drawn beyond it waits for next time.
            size = grades_for(max(FIRST_QUERIES - queries, 2, round(GROWTH * queries)), key.table)
        draw_check(self.path, asked + size, self.seed, tops, [measure.name])
        self._store = stored(self.path)

    def _draw_unjudged(self, question: Question, depth: int, more: int) -> None:
        """A result's chance goes with how far its grade can move the figure, or the difference."""
        completions = Unjudged().completions(question.rows, question.measure)
        if completions is None:
            return
        pairs, row = completions.unjudged.filter(pl.col("rank") <= depth)[PAIR], question.rows[-1]
        if row.slice and row.scored:
            pairs = pairs.filter(pl.col("query").is_in(list(row.scored.slices[row.slice])))
        weights = np.zeros((len(question.rows), pairs.height))
        slots = completions.slots.join(pairs.with_row_index("pair"), on=PAIR)
        side = [n for n, own in enumerate(question.rows) if own.scored for _ in own.scored.each_run]
        ranks = slots["rank"].to_numpy().astype(np.int64)
        place = np.take(side, slots["run"].to_numpy()), slots["pair"].to_numpy()
        np.maximum.at(weights, place, _rank_weights(question.measure, ranks))
        sizes = np.abs(weights[-1] - weights[:-1].sum(axis=0)) + 0.1 * weights.max(axis=0)
        if traffic := row.weights:
            sizes *= [traffic[query] for query in pairs["query"]]
        if sizes.any():
            relative = np.maximum(sizes / sizes.mean(), 0.01).round(4).tolist()
            drawable = {
                pair: (None, size) for pair, size in zip(pairs.rows(), relative, strict=True)
            }
            slice_ = row.slice and str(row.slice)
            with editing(self.path) as store:
                add_draw(store, "unjudged", drawable, more, self.seed, slice_)
            self._store = store


def _copy_path(source: Path, scored: ScoredRun) -> Path:
    """The usual place for the copy of a key that is not harness's to change."""
    name = source.name.partition(".")[0] if source.exists() else source.as_posix()
    if scored.dataset and not scored.key_argument:
        name = scored.dataset.label
    return Path("qrels", f"{name.replace('/', '-')}-settled.qrels")


def _rank_weights(measure: Measure, ranks: Integers) -> Floats:
    if can_correct(measure):
        return rank_weights(measure, ranks)
    return np.asarray(1 / np.log2(ranks + 1) if measure.sees_order else np.ones(len(ranks)))


def _file(argument: str) -> Path | None:
    """The run's own file, unless it comes from a config or from standard input."""
    path = Path(argument)
    return path if path.is_file() and not is_yaml(path) else None
