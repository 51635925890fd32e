"""A check on a model: pairs are drawn with known chances, and a person grades them."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from harness.core.errors import HarnessError, file_error
from harness.core.key import Assessor, Key
from harness.core.words import listed
from harness.data.keys.candidates import PAIR, POOLED
from harness.data.keys.draws import (
    CHECKS,
    Draw,
    Kind,
    in_order,
    model_grades,
    numbers,
    of_kind,
    unchecked,
)
from harness.data.keys.final_grades import PairId
from harness.data.keys.judgment_log import Entry
from harness.data.keys.key_files import judge_command
from harness.judging.contribution import Contribution
from harness.judging.grading import NextBatch
from harness.judging.judges.existing import lists_only_relevant
from harness.judging.people import ForAPerson
from harness.judging.store import JudgmentStore, editing, stored
from harness.scoring.corrected_sums import can_correct, rank_weights
from harness.scoring.corrections import can_correct_mean
from harness.scoring.measures import parse_measures
from harness.stats.priority import Round, sizes_for

USUAL_MEASURES = ("P@10", "P@20", "RBP")


class DrawnPairs(ForAPerson):
    """A check's pairs in the order of the draw, so that any start is a smaller draw."""

    def pairs(self, store: JudgmentStore) -> list[PairId]:
        return in_order(of_kind(store.draws, *CHECKS), list(store.selection.pairs.iter_rows()))


def draw_check(
    path: Path,
    size: int,
    seed: int | None = None,
    systems: Sequence[str | Contribution] = (),
    measures: Sequence[str] = (),
) -> int:
    """Add pairs until the check has `size`, or all that there are. Says how many it added.

    `systems` are those to draw for: a contributor by its name, or any run. For a measure that is
    not a sum of grades, whole queries are drawn, as many as fit.
    """
    with editing(path) as store:
        candidates = list(store.selection.pairs.iter_rows())
        _require_model_pool(store)
        grades = unchecked(candidates, store.verdicts()) | model_grades(store.draws)
        pairs = [pair for pair in candidates if pair in grades]
        earlier = set(in_order(of_kind(store.draws, *CHECKS), pairs))
        more = min(size, len(pairs)) - len(earlier)
        if all(map(can_correct, chosen := parse_measures(measures or USUAL_MEASURES))):
            rejected = np.array([grades[pair] == 0 for pair in pairs], dtype=bool)
            ranks = _ranks(store, pairs, systems)
            weights = [rank_weights(measure, ranks) for measure in filter(can_correct, chosen)]
            kind: Kind = "pairs"
            sizes = sizes_for(weights, rejected, verdict=len(systems) > 1)
        elif other := [measure.name for measure in chosen if not can_correct_mean(measure)]:
            raise HarnessError(f"a check cannot correct {other[0]}; draw for nDCG@10 or P@10")
        else:
            kind, sizes = "queries", np.ones(len(pairs))
        drawable = {
            pair: (grades[pair], size)
            for pair, size in zip(pairs, sizes.round(4).tolist(), strict=True)
        }
        return add_draw(store, kind, drawable, more, seed) if more > 0 else 0


def add_draw(
    store: JudgmentStore,
    kind: Kind,
    drawable: Mapping[PairId, tuple[int | None, float]],
    more: int,
    seed: int | None,
    slice_: str | None = None,
) -> int:
    """Draw up to `more` further pairs, with chances that go with their sizes. Says how many."""
    pairs, alike = list(drawable), of_kind(store.draws, *(CHECKS if kind in CHECKS else [kind]))
    earlier = set(in_order(alike, pairs))
    seed = (store.draws[-1].seed if store.draws else 0) if seed is None else seed
    taken = np.array([pair in earlier for pair in pairs])
    sizes = np.array([size for _, size in drawable.values()])
    drawn = Round.adding(more, taken, seed, numbers(pairs, seed, kind), sizes)
    models = store.key().lineage.models if kind in CHECKS else ()
    store.draws.append(Draw(seed, drawn.threshold, models, drawable, kind, slice_))
    return len(drawn.order(taken))


def require_persons(source: Key, store: JudgmentStore) -> None:
    """Refuse grades that cannot be a person's for this key."""
    if models := source.lineage.models:
        raise HarnessError(f"those grades are by {listed(models)}, and a check needs a person's")
    ours = store.selection.pairs["query"]
    if len(ours) and set(source.queries).isdisjoint(ours):
        raise HarnessError(
            f"those grades are for other queries: their ids look like '{source.queries[0]}',"
            f" the key's like '{ours[0]}'"
        )


def grade_from(path: Path, source: Key, person: Assessor, only: Sequence[PairId] = ()) -> int:
    """Take a file's grades for the drawn pairs as the person's, and say how many."""
    grades = {(query, doc): grade for query, doc, grade in source.table.iter_rows()}
    missing, queries = 0 if lists_only_relevant(source) else -1, set(source.queries)
    with editing(path) as store:
        waiting = (pair for pair in only or DrawnPairs(person).waiting(store) if pair[0] in queries)
        entries = (Entry(*pair, grades.get(pair, missing), person) for pair in waiting)
        given = [entry for entry in entries if (entry.grade or 0) >= 0]
        store.pending += given
    return len(given)


def grade_batches_from(path: Path, source: Key, person: Assessor, next_batch: NextBatch) -> str:
    """Take a file's grades for each batch of a check, and give back the closing sentence."""
    require_persons(source, stored(path))
    ungraded: set[PairId] = set()
    while (batch := next_batch(frozenset(ungraded))).pairs:
        grade_from(path, source, person, batch.pairs)
        ungraded.update(set(DrawnPairs(person).waiting(stored(path))).intersection(batch.pairs))
    return batch.status


def _require_model_pool(store: JudgmentStore) -> None:
    path, lineage = store.files.key, store.key().lineage
    if lineage.origin == "sample":
        cause = "a sample of the corpus cannot be checked; pool the runs into a new key"
        raise file_error(path, None, cause)
    if not (lineage.models or of_kind(store.draws, *CHECKS)):
        way = f"{judge_command(path)} --from-qrels FILE --model NAME"
        again = "" if lineage.open_pairs else " --again"
        raise file_error(path, None, f"holds no model's grades to check. To add some: {way}{again}")


def _ranks(
    store: JudgmentStore, pairs: Sequence[PairId], systems: Sequence[str | Contribution]
) -> NDArray[np.int64]:
    """A row for each system and a column for each pair, with 0 where it was not returned."""
    pooled = store.selection.candidates.filter(POOLED)
    tops = [
        pooled.filter(source=system) if isinstance(system, str) else system.run.table
        for system in systems
    ] or pooled.sort("source").partition_by("source")
    columns = pl.DataFrame(pairs, dict.fromkeys(PAIR, pl.String), orient="row").with_row_index()
    ranks = np.zeros((len(tops) or 1, len(pairs)), dtype=np.int64)
    for row, top in zip(ranks, tops, strict=False):
        cells = top.join(columns, on=PAIR)
        row[cells["index"].to_numpy()] = cells["rank"].to_numpy()
    return ranks
