"""Floors: what a measure gives to answers that ignore the query."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

import numpy as np
import polars as pl

from harness.core.frozen import frozen
from harness.core.run import Run
from harness.experiment.audit.probe_scorer import ProbeScorer, scores_of
from harness.scoring.measures import Measure, parse_measure

LEAST_FLOOR = 0.25
LEAST_SHARE = 1 / 3
RANDOM_SEEDS = (1, 2, 3)
DEEP_CUTOFF = 50
WIDEST_GUESS = 1000


@frozen
class Floor:
    measure: str
    system: float
    fixed: float
    random: float
    wide: float | None
    """The score of a very long list; only for a measure with no cutoff."""
    chance: float
    """The part of a deep recall that is due to the corpus being small. The key is not to blame."""

    @property
    def highest(self) -> tuple[float, str]:
        return max(
            (self.fixed, "one fixed list for every query"),
            (self.random, "a random list"),
            (self.wide or 0.0, "a very wide guess"),
        )

    @property
    def lenient(self) -> bool:
        floor, figure = (
            (value - self.chance) / (1 - self.chance) for value in (self.highest[0], self.system)
        )
        # On a measure with no upper limit, no floor is high.
        least = LEAST_FLOOR * parse_measure(self.measure).highest
        return floor >= least and floor >= LEAST_SHARE * figure


def floors(scorer: ProbeScorer, measures: Sequence[Measure]) -> list[Floor]:
    if not measures:
        return []
    fixed = _values(scorer, _fixed_list(scorer))
    random = [_values(scorer, random_lists(scorer, seed)) for seed in RANDOM_SEEDS]
    uncut = any(not measure.cutoff for measure in measures)
    wide = _values(scorer, _fixed_list(scorer, WIDEST_GUESS)) if uncut else {}
    return [
        Floor(
            measure.name,
            scorer.scored.scores.by_measure[measure.name].value,
            fixed[measure.name],
            fmean(values[measure.name] for values in random),
            None if measure.cutoff else wide[measure.name],
            _chance(measure, len(scorer.documents)),
        )
        for measure in measures
    ]


def _values(scorer: ProbeScorer, run: Run) -> Mapping[str, float]:
    """The run's figures over the queries that the system was scored on."""
    queries, scores = scorer.scored.key.queries, scores_of(scorer.scored, run, scorer.key_for(run))
    values = dict.fromkeys((measure.name for measure in scorer.scored.measures), 0.0)
    for measure in scorer.scored.measures:
        if score := scores.get(measure.name):
            values[measure.name] = scorer.figure_on(queries, measure, score)
    return values


def _chance(measure: Measure, documents: int) -> float:
    """The deep recall of a random list. Past half of the corpus the measure itself is lenient."""
    cutoff = measure.cutoff or 0
    deep_recall = measure.needs == "relevant" and not measure.sees_order and cutoff >= DEEP_CUTOFF
    return cutoff / documents if deep_recall and cutoff <= documents / 2 else 0.0


def random_lists(scorer: ProbeScorer, seed: int = 0) -> Run:
    """For each query, as many random documents as the system returned."""
    generator, documents = np.random.default_rng(seed), pl.Series(scorer.documents)
    lengths = _lengths(scorer)
    drawn = [generator.choice(len(documents), n, replace=False) for n in lengths.values()]
    return _run(lengths, [documents.gather(rows) for rows in drawn])


def _fixed_list(scorer: ProbeScorer, length: int | None = None) -> Run:
    """For each query, the documents that are relevant to most of the others."""
    relevant = scorer.relevant
    own = dict(relevant.group_by("query").agg("doc").iter_rows())
    votes = Counter(relevant["doc"])
    # Shuffled first, so that the order of ids does not settle equal votes.
    shuffled = pl.Series(scorer.documents).shuffle(seed=0).to_list()
    popular = sorted(shuffled, key=lambda doc: -votes[doc])
    place = {doc: number for number, doc in enumerate(shuffled)}
    lengths, lists = _lengths(scorer), []
    for query, returned in lengths.items():
        mine, size = set(own.get(query, ())), length or returned
        others = sorted(
            popular[: size + len(mine)], key=lambda d: ((d in mine) - votes[d], place[d])
        )
        lists.append(pl.Series(others[:size], dtype=pl.String))
    return _run(lengths, lists)


def _lengths(scorer: ProbeScorer) -> dict[str, int]:
    """How many results each query of the key got. Other queries are never scored."""
    answered = scorer.run.table.filter(pl.col("query").is_in(scorer.scored.key.queries))
    sizes = answered.group_by("query").len().sort("query").iter_rows()
    return {query: min(size, len(scorer.documents)) for query, size in sizes}


def _run(queries: Iterable[str], lists: Sequence[pl.Series]) -> Run:
    hits = pl.DataFrame({"query": list(queries), "doc": lists}).explode("doc")
    return Run.in_order(hits.with_columns(score=pl.lit(0.0)))
