"""All of `harness audit`: evaluate a config, then experiment on its measures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from harness.checks import insensitive_measure, lenient_judge
from harness.checks.judged import reads_relevance
from harness.checks.remedies import command
from harness.config.variants import Variants
from harness.core.figure import Finding
from harness.core.words import count, listed
from harness.experiment.plan import Experiment
from harness.experiment.session import Session
from harness.keys.source import KeyFile, Recipe
from harness.probes.changes import PROBES
from harness.probes.floors import Floor, floors
from harness.probes.grid import Cell, grid, still_columns
from harness.probes.responses import Response, responses
from harness.probes.rig import Rig
from harness.probes.uniques import Shift, leave_out_uniques
from harness.results.report import Report


@dataclass(frozen=True)
class Audit:
    report: Report
    """The system's own row, with the audit's findings beside it."""
    responses: Sequence[Response] = ()
    floors: Sequence[Floor] = ()
    grid: Sequence[Cell] = ()
    shifts: Sequence[Shift] = ()
    rebuilt: bool = False
    """Whether each probe got a key of its own."""


def audit(experiment: Experiment, session: Session, ask_models: bool = False) -> Audit:
    config, result = experiment.config, session.result(experiment)
    if (subject := result._subject) is None:
        return Audit(Report((result,), notes=("No probe was run: the run is not evidence.",)))
    recipe = config.qrels if isinstance(config.qrels, Recipe) else None
    runs = session.contributions(experiment) if recipe else []
    rig = Rig(subject, session.dataset(experiment), recipe, runs, ask_models)

    withheld = {name for name, figure in result.figures.items() if figure.status == "withheld"}
    shown = [m for m in subject.measures if m.name not in withheld and reads_relevance(m)]
    cells = grid(rig, config.variants)
    answers = [answer for probe in PROBES for answer in responses(rig, probe, withheld)]
    lowest = floors(rig, shown)
    key_file = config.qrels.path if isinstance(config.qrels, KeyFile) else None
    shifts = leave_out_uniques(rig, shown, key_file)

    findings = (*_insensitive(rig, answers, cells), *_lenient(rig, lowest))
    row = replace(result, findings=result.findings + findings)
    report = Report((row,), notes=tuple(_notes(rig, config.variants)))
    return Audit(report, answers, lowest, cells, shifts, rig.rebuilds)


def _insensitive(rig: Rig, answers: Sequence[Response], cells: Sequence[Cell]) -> Iterator[Finding]:
    code, done = insensitive_measure.CODE, {probe.name: probe.done for probe in PROBES}
    failed = [answer for answer in answers if answer.outcome == "insensitive"]
    for measure in dict.fromkeys(answer.measure for answer in failed):
        when = " or when ".join(done[a.probe] for a in failed if a.measure == measure)
        message = f"{measure} did not move on any query when {when}"
        if measure in still_columns(cells):
            message += f", nor across {count(len(cells), 'variant')}"
        cause = "circular-key" if rig.rebuilds else code
        remedy = f"Do not quote it on this key: {command('explain', cause)}"
        yield Finding(code, rig.subject.system, f"{message}.", remedy, fails=True)


def _lenient(rig: Rig, lowest: Sequence[Floor]) -> Iterator[Finding]:
    code = lenient_judge.CODE
    for floor in (floor for floor in lowest if floor.lenient):
        value, answer = floor.highest
        message = (
            f"{answer} reads nothing and scores {floor.measure} {value:.4f}, "
            f"beside {rig.subject.system}'s {floor.system:.4f}."
        )
        remedy = f"Judge more strictly, or charge for wrong answers: {command('explain', code)}"
        yield Finding(code, rig.subject.system, message, remedy, fails=True)


def _notes(rig: Rig, variants: Variants) -> Iterator[str]:
    if rig.recipe and rig.rebuilds and not rig.may_ask(rig.recipe.judge):
        hint = "; --ask-models has the model judge them" if rig.recipe.judge else ""
        yield f"Probes reused the stored grades and took new documents as not relevant{hint}."
    if unasked := [name for name, judge in variants.judges.items() if not rig.may_ask(judge)]:
        yield f"The grid leaves out {listed(unasked)}: model judges need --ask-models."
