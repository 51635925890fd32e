"""The output of `harness audit` for loose runs."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from harness.core.words import count
from harness.experiment.audit.reuse import SAME_ORDER, Reuse, TeamLoss
from harness.report import sentences
from harness.report.blocks import Block, Column, Table, Text
from harness.report.json import as_data as report_data
from harness.report.key_agreement import decimal
from harness.report.render import Printable


class PrintableReuse(Printable, Reuse):
    """What `harness.audit` returns."""

    def _blocks(self) -> Iterator[Block]:
        return _layout(self)

    def _data(self) -> dict[str, Any]:
        return _as_data(self)


def _layout(reuse: Reuse) -> Iterator[Block]:
    if teams := reuse.teams:
        yield Text([_answer(reuse, measure, tau) for measure, tau in reuse.tau.items()])
        yield _table(teams)
        lines = [
            f"Each team was left out of the pool of the runs' top {reuse.depth}, and all runs were "
            "scored again without the documents that only that team found.",
            "loss: what the team's runs lose on average. places: the most that one of them falls. "
            "τ: Kendall's, between the orders of all runs before and after.",
        ]
        if not reuse.teams_named:
            lines.append(
                "A run and its near-copies count as a team. Real teams lose more: name them with "
                "--teams FILE."
            )
        yield Text([*lines, *sentences.notes(reuse.report)])
    yield from sentences.notices(reuse.report)


def _as_data(reuse: Reuse) -> dict[str, Any]:
    return report_data(reuse.report) | {
        "depth": reuse.depth,
        "tau": reuse.tau,
        "teams": [asdict(team) for team in reuse.teams],
        "leave_out_uniques": [asdict(shift) for shift in reuse.shifts],
    }


def _answer(reuse: Reuse, measure: str, tau: float | None) -> str:
    shifts = [shift for shift in reuse.shifts if shift.measure == measure]
    worst = max(shifts, key=lambda shift: shift.loss)
    said = (
        f"{measure}: outside the pool, a run loses {fmean(s.loss for s in shifts):.4f} on average "
        f"and up to {worst.loss:.4f} ({worst.system})."
    )
    if tau is None:
        return said
    holds = "holds" if tau >= SAME_ORDER else "changes"
    return f"{said} The order of the {count(len(shifts), 'run')} {holds} (τ {tau:.2f})."


def _table(teams: Sequence[TeamLoss]) -> Table:
    measures = list(dict.fromkeys(team.measure for team in teams))
    first, by_name = (
        [team for team in teams if team.measure == measures[0]],
        {(team.team, team.measure): team for team in teams},
    )
    columns = [
        Column.of("team", [team.team for team in first], numeric=False),
        Column.of("runs", [f"{team.runs:,}" for team in first]),
        Column.of("unique relevant", [f"{team.unique_relevant:,}" for team in first]),
    ]
    for measure in measures:
        own = [by_name[team.team, measure] for team in first]
        columns += [
            Column.of("loss", [f"{team.loss:z.4f}" for team in own], group=measure),
            Column.of("places", [f"{team.places_lost:,}" for team in own], group=measure),
            Column.of("τ", [decimal(team.tau) for team in own], group=measure),
        ]
    return Table(columns, splits=True)
