"""Baselines and gates for a table of experiments: another row, or a system's earlier self."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp

from harness.assess.assessment import assess
from harness.assess.checks.findings import unequal_text
from harness.assess.checks.inference.lineage import Inferred
from harness.assess.comparisons import with_comparisons, with_hidden_losses
from harness.assess.gates import Gate, NoBaseline, gated, parse_gate, with_outcomes
from harness.assess.report import ComparisonOptions, Report
from harness.assess.result import GateOutcome, Result
from harness.core.errors import HarnessError, display_path, nearest
from harness.core.run import Run
from harness.core.words import count
from harness.experiment.config.model import Config
from harness.experiment.config.yaml_file import YamlFile
from harness.experiment.earlier import Commit, Earlier, previous, scored_as
from harness.experiment.plan import Experiment, distinct_rows, with_needs
from harness.experiment.recording import asked_queries
from harness.experiment.records.documents import CorpusChange, DocumentList
from harness.experiment.records.git import commit_named
from harness.experiment.records.run_text import BrokenRun
from harness.experiment.rows import row_of
from harness.experiment.runner import Outcome, Runner
from harness.experiment.usage import with_recorded_usage
from harness.scoring.scored_run import ScoredRun

PREVIOUS, GIT = "previous", "git:"


def is_earlier_record(baseline: str | None) -> bool:
    return baseline == PREVIOUS or (baseline or "").startswith(GIT)


def check_baseline(
    asked: Sequence[Experiment], options: ComparisonOptions, later: Sequence[str]
) -> None:
    """Refuse an unknown baseline before any work. `later` names rows that work will add."""
    names = [*(row.label for row in distinct_rows(with_needs(asked))), *later, PREVIOUS]
    named = _named_baselines(asked, options)
    if options.all_pairs and named and is_earlier_record(named[0]):
        raise HarnessError(
            f"--all-pairs sets systems against each other, and not against {named[0]}"
        )
    for name in named:
        if name.startswith(GIT):
            commit_named(asked[0].config.workspace, name.removeprefix(GIT))
        elif name not in names:
            raise HarnessError(f"no system '{name}' to be the baseline; {nearest(name, names)}")


def with_verdicts(
    report: Report, asked: Sequence[Experiment], options: ComparisonOptions, runner: Runner
) -> Report:
    """Test every row against its baseline, and hold the systems that were asked for to gates."""
    named = _named_baselines(asked, options)
    several = len({experiment.label for experiment in asked}) > 1
    usual = next(iter(named), asked[0].label if several else None)
    of_rows = next((name for name in named if not is_earlier_record(name)), usual)
    stating: list[ComparisonOptions | Config] = [options, *(each.config for each in asked)]
    cluster_by = next((each.cluster_by for each in stating if each.cluster_by), None)
    unjudged = next((each.unjudged for each in stating if each.unjudged), None)
    table = replace(options, baseline=of_rows, cluster_by=cluster_by, unjudged=unjudged)
    report = replace(report, options=table)
    if not is_earlier_record(of_rows):
        report = with_comparisons(report)
    with TemporaryDirectory() as scratch:
        gating = _Gating(report, asked, runner, Path(scratch))
        for experiment in asked:
            for baseline, gates in _gates_by_baseline(experiment, options, usual).items():
                gating.hold(experiment, gates, baseline, is_named=bool(named))
    return _with_unchecked_gates(gating.report, asked)


def _with_unchecked_gates(report: Report, asked: Sequence[Experiment]) -> Report:
    """A gate that a suite cannot check is undecided, on the first row of its config."""
    seen = set()
    for experiment in asked:
        file, row = experiment.altered, row_of(report, experiment)
        if file and row and file.path not in seen:
            seen.add(file.path)
            held = with_outcomes(row, [*_unchecked_gates(file, row)])
            report = replace(report, results=tuple(held if r is row else r for r in report.results))
    return report


def _unchecked_gates(file: YamlFile, row: Result) -> Iterator[GateOutcome]:
    name, written = display_path(file.path), file.data["gates"]
    why = "the suite changes that config's dataset, key or settings"
    remedy = (
        f"To check it: {shlex.join(['harness', 'eval', name])}\n"
        "To skip it in this suite, give the suite `gates` of its own, or `gates: []`."
    )
    for gate in map(parse_gate, [written] if isinstance(written, str) else written):
        reason = f"the gate '{gate}' of {name} cannot be checked, because {why}."
        yield GateOutcome(str(gate), row.system, row.dataset, "undecided", reason, remedy)


def _named_baselines(asked: Sequence[Experiment], options: ComparisonOptions) -> list[str]:
    """`--baseline`, which overrules all others, or else those that the configs name."""
    names = [options.baseline] if options.baseline else [e.config.baseline for e in asked]
    return [*dict.fromkeys(name.removesuffix(".yaml") for name in names if name)]


def _gates_by_baseline(
    experiment: Experiment, options: ComparisonOptions, usual: str | None
) -> dict[str | None, list[Gate]]:
    found: dict[str | None, list[Gate]] = {}
    for config in filter(None, (experiment.config, experiment.included)):
        name = options.baseline or config.baseline or usual
        texts = (*config.gates, *(options.gates if config is experiment.config else ()))
        found.setdefault(name and name.removesuffix(".yaml"), []).extend(map(parse_gate, texts))
    return found


@dataclass
class _Gating:
    """A report while its rows are held to their gates."""

    report: Report
    asked: Sequence[Experiment]
    runner: Runner
    scratch: Path

    def __post_init__(self) -> None:
        self._commits: dict[str, Commit] = {}

    def hold(
        self, experiment: Experiment, gates: list[Gate], baseline: str | None, is_named: bool
    ) -> None:
        if (row := row_of(self.report, experiment)) is None:
            return
        options = replace(self.report.options, baseline=baseline)
        if baseline and is_earlier_record(baseline):
            held = self._against_earlier(experiment, row, gates, baseline)
        else:
            rows = self.report.datasets[row.dataset]
            base = next((other for other in rows if baseline in (None, other.system)), None)
            if base is row and len(rows) > 1:
                held = self._as_the_baseline(experiment, row, gates, is_named)
            elif base is None and baseline:
                absent = NoBaseline(f"has no row {baseline} beside it to be its baseline")
                held = gated(row, gates, absent, options)
            else:
                held = gated(row, gates, None if base is row else base, options)
        results = tuple(held if each is row else each for each in self.report.results)
        self.report = replace(self.report, results=results)

    def _as_the_baseline(
        self, experiment: Experiment, row: Result, gates: list[Gate], is_named: bool
    ) -> Result:
        """The baseline is not held to itself. A gate that no other row has would then be lost."""
        others = [other for other in self.asked if other.label != experiment.label]
        shared = {*self.report.options.gates, *(g for other in others for g in other.config.gates)}
        waived = {gate for gate in gates if gate.relative} if is_named else set()
        waived |= {gate for gate in map(parse_gate, shared) if gate.relative}
        if own := [f"'{gate}'" for gate in waived - {*map(parse_gate, shared)}]:
            row = replace(row, notes=(*row.notes, f"as the baseline, it is not held to {min(own)}"))
        rival = next((other.label for other in others), "NAME")
        itself = NoBaseline("is itself the baseline", f"Name another: --baseline {rival}")
        return gated(row, [g for g in gates if g not in waived], itself, self.report.options)

    def _against_earlier(
        self, experiment: Experiment, row: Result, gates: list[Gate], baseline: str
    ) -> Result:
        options, outcome = replace(self.report.options, baseline=baseline), self.runner.outcomes
        if not isinstance(today := outcome[experiment.store], Outcome):
            return gated(row, gates, None, options)
        alone = len({each.label for each in self.asked}) == 1 and not experiment.included
        name = baseline if alone else f"{row.system} ({baseline})"
        try:
            earlier = self._earlier(experiment, row, today, baseline)
            base, paired, notes = _pair(earlier, name, row, today)
        except NoBaseline as reason:
            if not any(gate.relative for gate in gates):  # Such a gate says it.
                row = replace(row, notes=(*row.notes, f"it {reason}."))
            return gated(row, gates, reason, options)
        shown, paired = (_on_key_of(base, each) for each in (row, paired))
        unequal = tuple(unequal_text.findings([r.scored for r in (base, paired) if r.scored]))
        base = replace(base.with_findings(unequal), compared_with=paired)
        pair = with_comparisons(Report((base, paired)), replace(options, baseline=None))
        report, at = self.report, self.report.results.index(row)
        self.report = replace(
            report,
            results=(*report.results[:at], pair.results[0], *report.results[at:]),
            comparisons=(*report.comparisons, *pair.comparisons),
            methods=tuple(dict.fromkeys((*report.methods, *pair.methods))),
            notes=(*report.notes, *pair.notes, f"{'; '.join(notes)}."),
        )
        held = gated(shown, gates, base, options, paired).with_findings(unequal)
        return with_hidden_losses(held, pair.comparisons)

    def _earlier(self, experiment: Experiment, row: Result, today: Outcome, name: str) -> Earlier:
        try:
            if name == PREVIOUS:
                return previous(row, today)
            if name not in self._commits:
                folder = Path(mkdtemp(dir=self.scratch))
                self._commits[name] = Commit(name, experiment.config.workspace, self.runner, folder)
            return self._commits[name].earlier(experiment, row, today)
        except BrokenRun as fault:
            raise NoBaseline(f"cannot be compared with {name}: {fault}", fault.remedy) from None


def _pair(
    earlier: Earlier, name: str, row: Result, today: Outcome
) -> tuple[Result, Result, list[str]]:
    """The earlier row and today's, on the queries and documents that both had, and what to say."""
    assert row.scored
    record, now = earlier.record, today.record.made_from
    notes = [f"{name} is {earlier.what}, scored on today's key"]
    if record.second_run == "volatile":
        notes.append(f"it was observed at {record.recorded_at}")
    queries, asked = set(row.scored.key.queries), asked_queries(row.scored)
    common = queries & asked & earlier.asked
    if common.isdisjoint(earlier.runs[0].queries) or common.isdisjoint(row.scored.run.queries):
        raise NoBaseline(f"has no query in common with {earlier.what}")
    then = scored_as(replace(earlier, asked=frozenset(queries)), name, row.scored)
    if record.made_from.corpus and now.corpus and record.made_from.corpus != now.corpus:
        then, scored, said = _on_shared_documents(earlier, then, row.scored)
        row = row if scored is row.scored else replace(row, scored=scored).on_queries(queries)
        notes += said
    if common != queries and asked != earlier.asked:
        then, row = then.on_queries(common), row.on_queries(common)
        rest = f"verdicts and gates against it rest on the {count(len(common), 'query')}"
        notes.append(f"{rest} of {len(queries):,} that both were asked")
    elif (
        asked == earlier.asked
        and now.queries
        and record.made_from.queries not in (None, now.queries)
    ):
        notes.append("it was asked some of these queries in other words")
    base = assess([then]).results[0].with_findings(record.findings(name, row.figures))
    base = replace(base, reproduction="rescored", dataset=row.dataset, rewrites=record.rewrites)
    return with_recorded_usage(base, record.usage), row, notes


def _on_key_of(base: Result, row: Result) -> Result:
    """Today's row, assessed again if the key proves to come from the earlier run."""
    lineage = base.scored.key.lineage if base.scored else None
    if not (row.scored and isinstance(lineage, Inferred) and lineage.source == base.system):
        return row
    scored = replace(row.scored, key=replace(row.scored.key, lineage=lineage))
    return replace(row, scored=scored).on_queries({*scored.key.queries, *scored.run.queries})


def _on_shared_documents(
    earlier: Earlier, then: ScoredRun, now: ScoredRun
) -> tuple[ScoredRun, ScoredRun, list[str]]:
    dataset = now.dataset
    if earlier.runs[0].names_passages:
        raise NoBaseline(
            f"cannot be compared with {earlier.what}, whose passages count characters in "
            "documents that have changed since"
        )
    if not (dataset and dataset.documents_at_hand()) or now.run.passages is not None:
        return then, now, ["the documents have changed since"]
    if earlier.documents:
        change = CorpusChange.between(earlier.documents, DocumentList.of(dataset))
        said = f"since then: {change}; verdicts and gates against it use those that both had"
    else:
        returned = {doc for run in earlier.runs for doc in run.table["doc"].unique()}
        change = CorpusChange((), returned - dataset.ids, ())
        said = "the documents have changed since, and those that are gone are left out of its run"
    queries = now.key.queries
    emptied = (change.emptied(then.run) | change.emptied(now.run)).intersection(queries)
    if len(emptied) > len(queries) / 4:  # They would count as ties, whatever the system did.
        raise NoBaseline(
            f"cannot be compared with {earlier.what}: for {len(emptied):,} of "
            f"{count(len(queries), 'query')}, too few results are in both the old and new corpus",
            "It can be checked once the baseline is recorded on today's documents.",
        )
    return _on_shared(change, then, now), _on_shared(change, now, then), [said]


def _on_shared(change: CorpusChange, scored: ScoredRun, other: ScoredRun) -> ScoredRun:
    def runs() -> Iterator[Run]:
        for each in scored.each_run:
            yield change.on_shared(each.run, other.run)

    run, *repeats = runs()
    unchanged = run is scored.run and not repeats
    return scored if unchanged else replace(scored, run=run, repeats=tuple(repeats))
