"""A key's random draws: every pair that could be drawn, and what decided its chance.

A check on a model draws single pairs or whole queries, and `settle` draws unjudged results. The
file has one JSON object a line, for each time that more were asked for. Like the log it is only
ever added to, so git joins two branches' draws by itself.
"""

import json
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, get_args

import numpy as np
import polars as pl

from harness.core.arrays import Floats
from harness.core.errors import file_error
from harness.core.files import write_atomic
from harness.core.frozen import frozen
from harness.core.key import CHECKED, Check, Contributor, Key
from harness.data.keys.candidates import PAIR, POOLED, pairs_of
from harness.data.keys.final_grades import PairId
from harness.data.keys.judgment_log import Entry
from harness.stats.priority import Round, as_far_as_graded, orders, random_numbers

SCHEMA = 2
"""It added `kind` and `slice`. A draw of single pairs is still written as version 1."""
Kind = Literal["pairs", "queries", "unjudged"]
CHECKS: tuple[Kind, ...] = ("pairs", "queries")
_FEW_OPEN = 0.05
_LEAST_DEPTH = 5
"""Any good run may have its first few results judged, without having fed the key."""


@frozen
class Draw:
    seed: int
    threshold: float
    models: tuple[str, ...]
    pairs: Mapping[PairId, tuple[int | None, float]]
    """The pairs that could be drawn, each with the model's grade, if it gave one, and its size."""
    kind: Kind = "pairs"
    slice: str | None = None
    """The slice of the queries that it was confined to, if any."""

    def sizes(self, pairs: Sequence[PairId]) -> Floats:
        return np.array([self.pairs.get(pair, (None, 0.0))[1] for pair in pairs])


def _rounds(draws: Sequence[Draw], pairs: Sequence[PairId]) -> list[Round]:
    """Each draw as a round on these pairs. Draws of one seed and kind share their numbers."""
    drawn_by = {each: numbers(pairs, *each) for each in {(d.seed, d.kind) for d in draws}}
    return [Round(d.seed, drawn_by[d.seed, d.kind], d.sizes(pairs), d.threshold) for d in draws]


def numbers(pairs: Sequence[PairId], seed: int, kind: Kind) -> Floats:
    """Each pair's random number. A query is drawn whole because its pairs share one."""
    return random_numbers(((q, "" if kind == "queries" else doc) for q, doc in pairs), seed)


def of_kind(draws: Sequence[Draw], *kinds: Kind) -> list[Draw]:
    return [draw for draw in draws if draw.kind in kinds]


def read_draws(path: Path) -> list[Draw]:
    lines = path.read_bytes().splitlines() if path.exists() else []
    return [_draw(line, path, number) for number, line in enumerate(lines, 1) if line.strip()]


def write_draws(path: Path, draws: Sequence[Draw]) -> None:
    if draws and list(draws) != read_draws(path):
        write_atomic(path, b"".join(map(_line, draws)))


def in_order(draws: Sequence[Draw], pairs: Sequence[PairId]) -> list[PairId]:
    """Those of the pairs that were drawn, as they are to be graded."""
    return [pairs[i] for order in orders(_rounds(draws, pairs)) for i in order]


def model_grades(draws: Sequence[Draw]) -> dict[PairId, int | None]:
    """The model's grades when each pair could first be drawn, before any tuning to the check."""
    return {
        pair: grade
        for draw in reversed(of_kind(draws, *CHECKS))
        for pair, (grade, _) in draw.pairs.items()
    }


def unchecked(
    pairs: Sequence[PairId], verdicts: Mapping[PairId, Entry]
) -> dict[PairId, int | None]:
    """The pairs that have a model's grade or none, with that grade."""
    found = ((pair, verdicts.get(pair)) for pair in pairs)
    return {p: e.grade if e else None for p, e in found if not e or e.assessor.kind == "model"}


def with_draws(
    key: Key, draws: Sequence[Draw], candidates: pl.DataFrame, verdicts: Mapping[PairId, Entry]
) -> Key:
    """The key with its check, and with the unjudged results that a random draw stands for."""
    if not draws or key.sample is not None:
        return key
    pairs = list(pairs_of(candidates).iter_rows())
    if unjudged := of_kind(draws, "unjudged"):
        rounds = _rounds(unjudged, pairs)
        drawn, chances = as_far_as_graded(rounds, np.array([pair in verdicts for pair in pairs]))
        table = pairs_of(candidates).with_columns(drawn=drawn, stratum=_strata(unjudged, pairs))
        lineage = replace(key.lineage, contributors=tuple(_as_judged(key, candidates)))
        key = replace(key, lineage=lineage, drawable=table.filter(chances > 0))
    checks = of_kind(draws, *CHECKS)
    return (
        replace(key, check=_check(checks, pairs, verdicts))
        if checks and key.lineage.models
        else key
    )


def _as_judged(key: Key, candidates: pl.DataFrame) -> Iterator[Contributor]:
    """The contributors to the depth that is judged. `settle` pools a run, and grades few of it."""
    pooled = candidates.filter(POOLED).join(key.table, PAIR, "left").sort("rank")
    for contributor in key.lineage.contributors:
        own = pooled.filter(source=contributor.name)
        tops = own.with_columns(
            open=pl.col("grade").is_null().cum_sum() / pl.int_range(1, pl.len() + 1)
        )
        judged = tops.unique("rank", keep="last").filter(pl.col("open") <= _FEW_OPEN)
        depth = judged.select(pl.max("rank")).item() or 0
        if own.is_empty() or depth == own["rank"][-1]:
            yield contributor
        elif depth >= _LEAST_DEPTH:
            yield replace(contributor, depth=depth)


def _strata(draws: Sequence[Draw], pairs: Sequence[PairId]) -> pl.Series:
    """A number for each set of slices whose draws could take a pair, with 0 for none."""
    sliced, known = [draw for draw in draws if draw.slice], {frozenset[str | None](): 0}
    each = (frozenset(draw.slice for draw in sliced if pair in draw.pairs) for pair in pairs)
    return pl.Series([known.setdefault(slices, len(known)) for slices in each], dtype=pl.Int64)


def _check(
    draws: Sequence[Draw], pairs: Sequence[PairId], verdicts: Mapping[PairId, Entry]
) -> Check:
    frozen = model_grades(draws)
    by_model = unchecked(pairs, verdicts) | frozen
    by_person = {pair for pair, entry in verdicts.items() if entry.assessor.kind == "person"}
    rounds = _rounds(of_kind(draws, "pairs"), pairs)
    drawn, chances = as_far_as_graded(rounds, np.array([pair in by_person for pair in pairs]))
    rows = []
    for pair, is_drawn, chance in zip(pairs, drawn.tolist(), chances.tolist(), strict=True):
        known = pair not in by_model
        grade = verdicts[pair].grade if known or pair in by_person else None
        rows.append((*pair, by_model.get(pair), 1.0 if known else chance, is_drawn, grade))
    models = tuple(dict.fromkeys(model for draw in draws for model in draw.models))
    asked, undrawable = set(in_order(draws, pairs)), len(by_model.keys() - frozen.keys())
    # A query that has gained pairs since it was drawn is no longer whole.
    whole = [] if undrawable else in_order(of_kind(draws, "queries"), pairs)
    counts = len(asked), len(asked - by_person), _graded_queries(whole, by_person), undrawable
    return Check(pl.DataFrame(rows, CHECKED, orient="row"), models, *counts)


def _graded_queries(drawn: Sequence[PairId], graded: Collection[PairId]) -> tuple[str, ...]:
    """The drawn queries up to where grading stopped. Pairs left open before that were skipped."""
    done: dict[str, list[bool]] = {}
    for pair in drawn:
        done.setdefault(pair[0], []).append(pair in graded)
    shares = [np.mean(each) for each in done.values()]
    lead = np.cumsum([0, *(1 if share > 0.5 else -1 for share in shares)])
    last = len(shares) - int(lead[::-1].argmax())
    return tuple(done)[: last - (last > 0 and shares[last - 1] < 1)]


@lru_cache(maxsize=64)  # `settle` reads them all again for each batch.
def _draw(line: bytes, path: Path, number: int) -> Draw:
    try:
        row = json.loads(line)
        if row["schema"] > SCHEMA:
            cause = f"written by a newer harness (schema {row['schema']}); upgrade to read it"
            raise file_error(path, number, cause)
        pairs = {
            (query, doc): (None if grade is None else int(grade), float(size))
            for query, docs in row["pairs"].items()
            for doc, (grade, size) in docs.items()
        }
        kind = get_args(Kind)[get_args(Kind).index(row.get("kind", "pairs"))]
        setting = int(row["seed"]), float(row["threshold"]), tuple(row["models"])
        return Draw(*setting, pairs, kind, str(row["slice"]) if "slice" in row else None)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise file_error(path, number, "damaged; restore it from version control") from None


def _line(draw: Draw) -> bytes:
    pairs: dict[str, dict[str, tuple[int | None, float]]] = {}
    for (query, doc), value in draw.pairs.items():
        pairs.setdefault(query, {})[doc] = value
    row = {"schema": SCHEMA, **vars(draw), "pairs": pairs}
    if draw.slice is None:
        del row["slice"]
    if draw.kind == "pairs":
        row["schema"] = 1
        del row["kind"]
    return json.dumps(row, separators=(",", ":")).encode() + b"\n"
