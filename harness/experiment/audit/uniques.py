"""The leave-out-uniques test: would a team's runs fare as well had they not been in the pool?"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from harness.assess.checks.inference.family import families
from harness.assess.checks.judged import reads_relevance
from harness.assess.key_agreement import kendall_tau
from harness.core.frozen import frozen
from harness.core.key import Contributor, Key
from harness.core.run import Run
from harness.core.subtopics import with_grades
from harness.data.keys.candidates import PAIR, read_candidates
from harness.data.keys.key_files import KeyFiles
from harness.experiment.audit.probe_scorer import ProbeScorer, scores_of
from harness.judging.selection import Selection
from harness.scoring.measures import Measure
from harness.scoring.scored_run import ScoredRun

Teams = Mapping[str, Sequence[str]]
"""The names of each team's runs."""


@frozen
class Shift:
    """One run's figure, with and without the documents that only its team brought to the pool."""

    system: str
    team: str
    measure: str
    unique_relevant: int
    """How many of those documents are relevant."""
    pooled: float
    left_out: float
    place: int
    place_left_out: int
    """Its place when all the runs are scored without those documents."""
    tau: float | None
    """Kendall's, between the orders of all the runs with and without those documents."""

    @property
    def loss(self) -> float:
        return self.pooled - self.left_out


def near_copies(contributors: Sequence[Contributor]) -> Teams:
    """Each family of contributors as a team, named after its first."""
    groups = ([c.name for c in contributors if c in group] for group in families(contributors))
    return {names[0]: names for names in groups}


def leave_out_uniques(
    like: ScoredRun, runs: Mapping[str, Run], teams: Teams, candidates: pl.DataFrame
) -> Iterator[Shift]:
    """`like` has the key and the measures. `candidates` has each run's pairs, by `source`."""
    key = like.key
    pooled = _figures(like, runs, key)
    for team, names in teams.items():
        only_theirs = candidates.filter(pl.col("source").is_in(names).all().over(PAIR))
        unique = key.table.join(only_theirs, on=PAIR, how="semi")
        relevant = unique.filter(pl.col("grade") >= like.relevance_level).height
        # Marked unjudged rather than removed, so that no query falls out of the key.
        rest = key.table.join(unique, on=PAIR, how="anti")
        without = with_grades(
            key, pl.concat([rest, unique.with_columns(grade=pl.lit(-1, pl.Int32))])
        )
        check = key.check and key.check.without(only_theirs)
        left_out = _figures(like, runs, replace(without, check=check))
        taus = {m: kendall_tau([(pooled[m][n], left_out[m][n]) for n in runs]) for m in pooled}
        for name in filter(runs.__contains__, names):
            for measure, before in pooled.items():
                after = left_out[measure]
                moves = before[name], after[name], _place(name, before), _place(name, after)
                yield Shift(name, team, measure, relevant, *moves, taus[measure])


def for_config(
    scorer: ProbeScorer, measures: Sequence[Measure], key_file: Path | None
) -> list[Shift]:
    """The test for the contributors to a config's key, if that is a pool of unlike systems."""
    lineage = scorer.scored.key.lineage
    if lineage.origin != "pool" or len(teams := near_copies(lineage.contributors)) < 2:
        return []
    measures = list(filter(reads_relevance, measures))
    if scorer.recipe and scorer.recipe.pool:
        runs = {contribution.name: contribution.run for contribution in scorer.contributions}
        candidates = (
            Selection().with_pool(scorer.contributions, scorer.recipe.pool.depth).candidates
        )
    elif key_file and KeyFiles(key_file).candidates.exists():
        candidates = read_candidates(KeyFiles(key_file).candidates)
        runs, measures = _from_candidates(candidates, lineage.contributors, measures)
    else:
        return []
    like = replace(scorer.scored, measures=tuple(measures))
    return list(leave_out_uniques(like, runs, teams, candidates)) if measures else []


def _from_candidates(
    candidates: pl.DataFrame, contributors: Sequence[Contributor], measures: Sequence[Measure]
) -> tuple[dict[str, Run], list[Measure]]:
    """A pool's file keeps each run only to the pool's depth, so measures are cut to that."""
    ranked = candidates.sort("query", "rank").with_columns(score=pl.lit(0.0))
    runs = {c.name: Run.in_order(ranked.filter(pl.col("source") == c.name)) for c in contributors}
    depth = min(contributor.depth for contributor in contributors)
    cuttable = (
        measure
        for measure in measures
        if measure.takes_cutoff != "never" and not measure.judged_only
    )
    cut = (replace(measure, cutoff=min(measure.cutoff or depth, depth)) for measure in cuttable)
    return runs, list(dict.fromkeys(cut))


def _figures(like: ScoredRun, runs: Mapping[str, Run], key: Key) -> dict[str, dict[str, float]]:
    """Each measure's value for each run."""
    scores = {name: scores_of(like, run, key) for name, run in runs.items()}
    return {m.name: {name: scores[name][m.name].value for name in runs} for m in like.measures}


def _place(name: str, values: Mapping[str, float]) -> int:
    return 1 + sum(value > values[name] for value in values.values())
