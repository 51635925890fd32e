"""All of `harness audit`: evaluate a config, then experiment on its measures."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace

from harness.assess.checks.findings import deep_cutoff, insensitive_measure, lenient_judge
from harness.assess.checks.judged import reads_relevance
from harness.assess.checks.remedies import command
from harness.assess.report import Report
from harness.core.errors import HarnessError
from harness.core.figure import Finding
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.words import count, listed
from harness.experiment.audit import uniques
from harness.experiment.audit.floors import Floor, floors
from harness.experiment.audit.probe_scorer import ProbeScorer
from harness.experiment.audit.probes import PROBES, Response, responses
from harness.experiment.config.model import Variants
from harness.experiment.plan import Experiment
from harness.experiment.rows import result_for
from harness.experiment.runner import Runner
from harness.judging.judges.base import Judge
from harness.judging.key_source import KeyFile, Recipe
from harness.scoring.measures import parse_measure

AS_CONFIGURED = "as configured"


@frozen
class Cell:
    judge: str
    scope: str
    queries: int
    values: Mapping[str, float]
    """Each measure's value, unchecked: it may be one that is otherwise withheld."""


@frozen
class Audit:
    report: Report
    """The system's own row, with the audit's findings beside it."""
    responses: Sequence[Response] = ()
    floors: Sequence[Floor] = ()
    grid: Sequence[Cell] = ()
    shifts: Sequence[uniques.Shift] = ()
    rebuilt: bool = False
    """Whether each probe got a key of its own."""


def audit(experiment: Experiment, runner: Runner, ask_models: bool = False) -> Audit:
    config, result = experiment.config, result_for(runner, experiment)
    if (scored := result.scored) is None:
        return Audit(Report((result,), notes=("No probe was run: the run is not evidence.",)))
    recipe = config.qrels if isinstance(config.qrels, Recipe) else None
    runs = runner.contributions(experiment.contributors) if recipe else []
    scorer = ProbeScorer(scored, runner.data.dataset(experiment), recipe, runs, ask_models)

    withheld = {name for name, figure in result.figures.items() if figure.status == "withheld"}
    shown = [m for m in scored.measures if m.name not in withheld and reads_relevance(m)]
    shown = [measure for measure in shown if measure.rates_quality]
    cells = _grid(scorer, config.variants)
    answers = [answer for probe in PROBES for answer in responses(scorer, probe, withheld)]
    lowest = floors(scorer, shown)
    key_file = config.qrels.path if isinstance(config.qrels, KeyFile) else None
    shifts = uniques.for_config(scorer, shown, key_file)

    findings = (*_insensitive(scorer, answers, cells), *_lenient(scorer, lowest))
    row = replace(result, findings=result.findings + findings)
    report = Report((row,), notes=tuple(_notes(scorer, config.variants)))
    return Audit(report, answers, lowest, cells, shifts, scorer.rebuilds)


def _grid(scorer: ProbeScorer, variants: Variants) -> list[Cell]:
    """The system's scores under each of a config's variants of judge and scope."""
    if not (variants.judges or variants.scopes):
        return []
    judges = {name: judge for name, judge in variants.judges.items() if scorer.may_ask(judge)}
    keys = {name: _key(scorer, name, judge) for name, judge in judges.items()}
    scopes: dict[str, Set[str] | None] = {
        name: condition.select(scorer.dataset) if condition else None
        for name, condition in variants.scopes.items()
    }
    cells = []
    for judge, key in (keys or {AS_CONFIGURED: scorer.scored.key}).items():
        for name, scope in (scopes or {AS_CONFIGURED: scorer.scored.scope}).items():
            scores = replace(scorer.scored, key=key, scope=scope).scores
            values = {measure: score.value for measure, score in scores.by_measure.items()}
            cells.append(Cell(judge, name, scores.counts.scored, values))
    return cells


def still_columns(cells: Sequence[Cell]) -> list[str]:
    """The measures that print alike in every cell, provided that another does not."""
    measures = list(cells[0].values) if cells else []
    still = [m for m in measures if len({f"{cell.values[m]:.4f}" for cell in cells}) == 1]
    return still if still != measures else []


def _key(scorer: ProbeScorer, name: str, judge: Judge) -> Key:
    if scorer.recipe is None:
        raise HarnessError(
            "variants of the judge need `qrels` to be a recipe, with `pool` or `sample`"
        )
    recipe = scorer.recipe.model_copy(update={"judge": judge})
    key = recipe.load(scorer.dataset, scorer.contributions, None)
    if key.table.is_empty():
        raise HarnessError(f"the judge '{name}' finds nothing relevant for any query")
    return key


def _insensitive(
    scorer: ProbeScorer, answers: Sequence[Response], cells: Sequence[Cell]
) -> Iterator[Finding]:
    code, done = insensitive_measure.CODE, {probe.name: probe.done for probe in PROBES}
    failed = [answer for answer in answers if answer.outcome == "insensitive"]
    for measure in dict.fromkeys(answer.measure for answer in failed):
        when = " or when ".join(done[a.probe] for a in failed if a.measure == measure)
        message = f"{measure} did not move on any query when {when}"
        if measure in still_columns(cells):
            message += f", nor across {count(len(cells), 'variant')}"
        cause = "circular-key" if scorer.rebuilds else code
        remedy = f"Do not quote it on this key: {command('explain', cause)}"
        remedy = _smaller_cutoff(scorer, measure) or remedy
        yield Finding(code, scorer.scored.system, f"{message}.", remedy, fails=True)


def _lenient(scorer: ProbeScorer, lowest: Sequence[Floor]) -> Iterator[Finding]:
    code = lenient_judge.CODE
    for floor in (floor for floor in lowest if floor.lenient):
        value, answer = floor.highest
        message = (
            f"{answer} reads nothing and scores {floor.measure} {value:.4f}, "
            f"beside {scorer.scored.system}'s {floor.system:.4f}."
        )
        remedy = f"Judge more strictly, or charge for wrong answers: {command('explain', code)}"
        remedy = _smaller_cutoff(scorer, floor.measure) or remedy
        yield Finding(code, scorer.scored.system, message, remedy, fails=True)


def _smaller_cutoff(scorer: ProbeScorer, name: str) -> str | None:
    """The remedy where the cutoff is at fault, and neither the key nor its judge."""
    measure, size = parse_measure(name), len(scorer.documents)
    if measure.sees_order or (measure.cutoff or 0) < size:
        return None
    return f"The cutoff takes in all {size:,} documents: {command('explain', deep_cutoff.CODE)}"


def _notes(scorer: ProbeScorer, variants: Variants) -> Iterator[str]:
    if scorer.recipe and scorer.rebuilds and not scorer.may_ask(scorer.recipe.judge):
        hint = "; --ask-models has the model judge them" if scorer.recipe.judge else ""
        yield f"Probes reused the stored grades and took new documents as not relevant{hint}."
    if unasked := [name for name, judge in variants.judges.items() if not scorer.may_ask(judge)]:
        yield f"The grid leaves out {listed(unasked)}: model judges need --ask-models."
