"""Whether a pooled key can be reused: the leave-out-uniques test on the runs that fed it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path, PurePath
from statistics import fmean
from typing import Any

import numpy as np
import polars as pl

from harness.assess.checks.inference.contributors import contributors_among
from harness.assess.checks.judged import lists_non_relevant, reads_relevance
from harness.assess.key_agreement import kendall_tau
from harness.assess.report import Report
from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.words import listed
from harness.experiment.audit.uniques import Shift, Teams, leave_out_uniques, near_copies
from harness.formats.columns import called
from harness.formats.reader import read_rows
from harness.formats.rows import Wanted
from harness.judging.contribution import Contribution
from harness.judging.selection import Selection
from harness.scoring.scored_run import ScoredRun

SAME_ORDER = 0.9
"""The τ from which two orders of systems are by convention taken as the same."""
WHOLLY_JUDGED = 0.95
"""The share of a rank's results that a pool has judged. Ties may have fallen another way."""
_TEAMS = Wanted(
    "table of teams",
    [
        called("run", "run run_id run_tag run_name system"),
        called("team", "team group participant pid"),
    ],
)


@frozen
class TeamLoss:
    """What a team's runs lose on one measure without the documents that only they brought."""

    team: str
    measure: str
    runs: int
    unique_relevant: int
    loss: float
    """The mean over its runs."""
    places_lost: int
    """The most that any of its runs falls."""
    tau: float | None
    """Kendall's, between the orders of all the runs with and without those documents."""


@frozen
class Reuse:
    report: Report
    """The runs on the whole key, with their findings."""
    depth: int
    shifts: Sequence[Shift]
    teams_named: bool
    """False where near-copies stand in for teams."""

    @property
    def teams(self) -> list[TeamLoss]:
        """For each measure, the largest loss first."""
        grouped: dict[tuple[str, str], list[Shift]] = defaultdict(list)
        for shift in self.shifts:
            grouped[shift.team, shift.measure].append(shift)
        losses = (
            TeamLoss(
                *names,
                runs=len(own),
                unique_relevant=own[0].unique_relevant,
                loss=fmean(shift.loss for shift in own),
                places_lost=max(shift.place_left_out - shift.place for shift in own),
                tau=own[0].tau,
            )
            for names, own in grouped.items()
        )
        measures = list(dict.fromkeys(measure for _, measure in grouped))
        return sorted(losses, key=lambda team: (measures.index(team.measure), -team.loss))

    @property
    def tau(self) -> dict[str, float | None]:
        """By measure: Kendall's, against the order when each run loses its own team's documents."""
        return {
            m: kendall_tau([(s.pooled, s.left_out) for s in self.shifts if s.measure == m])
            for m in dict.fromkeys(shift.measure for shift in self.shifts)
        }


def reuse(report: Report, teams: Any = None, depth: int | None = None) -> Reuse:
    """`report` has the pooled runs. `teams` is `{run: team}`, or a file with those two columns."""
    rows = [row.scored for row in report.results if row.scored]
    key = rows[0].key
    if key.sample is not None or key.passages:
        raise HarnessError("this audit needs a key that is a pool of documents")
    if depth is not None and depth < 1:
        raise HarnessError(f"the pool's depth must be 1 or more, not {depth}")
    runs = {scored.system: scored.run.on_queries(key.queries) for scored in rows}
    depth = depth or _pool_depth(rows)
    pool = Selection().with_pool([Contribution(name, run) for name, run in runs.items()], depth)
    members = near_copies(pool.lineage.contributors) if teams is None else _members(teams, [*runs])
    if len(members) < 2:
        raise HarnessError("the runs are one team's, or near-copies; give every run in the pool")
    figures = (item for row in report.results for item in row.figures.items())
    withheld = {name for name, figure in figures if figure.status == "withheld"}
    measures = (m for m in rows[0].measures if m.name not in withheld and reads_relevance(m))
    like = replace(rows[0], measures=tuple(measures))
    shifts = leave_out_uniques(like, runs, members, pool.candidates) if like.measures else ()
    return Reuse(report, depth, tuple(shifts), teams is not None)


def _pool_depth(rows: Sequence[ScoredRun]) -> int:
    """The depth that the key's lineage states, or else the one that the runs show."""
    key = rows[0].key
    if key.lineage.origin == "pool" and key.lineage.contributors:
        depths = [contributor.depth for contributor in key.lineage.contributors]
    elif lists_non_relevant(key):
        depths = list(map(_judged_depth, rows))
    else:
        depths = list(contributors_among(rows).values())
    if not (depth := sorted(depths)[len(depths) // 2] if depths else 0):
        raise HarnessError(
            "the key does not look like a pool of these runs; if it is one, give --depth"
        )
    return depth


def _judged_depth(scored: ScoredRun) -> int:
    """The last rank down to which next to all of the run's results are judged."""
    asked = scored.run.table.filter(pl.col("query").is_in(scored.key.queries))
    returned = np.bincount(asked["rank"].to_numpy())[1:]
    judged = np.bincount(scored.hits["rank"].to_numpy(), minlength=len(returned) + 1)[1:]
    return int(np.cumprod(judged >= WHOLLY_JUDGED * returned).sum())


def _members(given: Any, runs: Sequence[str]) -> Teams:
    """A run is named by its file, with or without the suffixes."""
    team_of = _read_teams(Path(given)) if isinstance(given, str | PathLike) else given
    if not isinstance(team_of, Mapping):
        raise HarnessError("teams should be {run: team}, or a file with those two columns")
    members, unknown = defaultdict(list), []
    for run in runs:
        parts = PurePath(run).name.split(".")
        names = (run, *(".".join(parts[:n]) for n in range(len(parts), 0, -1)))
        if name := next((name for name in names if name in team_of), None):
            members[str(team_of[name])].append(run)
        else:
            unknown.append(run)
    if unknown:
        raise HarnessError(f"no team is given for {listed(unknown)}")
    return members


def _read_teams(path: Path) -> dict[str, str]:
    rows = read_rows(path, _TEAMS)
    team_of: dict[str, str] = {}
    for place, cells in rows.records:
        names = [column.candidates(rows.names or cells) for column in _TEAMS.columns]
        if not all(names):
            raise rows.places.whole_error("a table of teams has the header 'run,team'")
        run, team = ("" if cells.get(n[0]) is None else str(cells[n[0]]).strip() for n in names)
        team = " ".join(team.split())
        if not (run and team):
            raise rows.places.error(place, "the row needs a run and its team")
        if team_of.setdefault(run, team) != team:
            raise rows.places.error(place, f"{run} is in {team} here, and in {team_of[run]} above")
    return team_of
