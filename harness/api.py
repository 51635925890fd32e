"""The functions of the public Python API. docs/python.md describes their arguments.

Each imports what only it needs, so that a plain `score` loads no config class, gate or verdict.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypedDict, Unpack

from harness.assess import report as assessed
from harness.assess.loose import QueryFields, best_first, score_files
from harness.assess.loose_runs import HeldRuns
from harness.assess.report import ComparisonOptions
from harness.assess.result import Result
from harness.core.errors import HarnessError
from harness.formats.named_runs import named_runs
from harness.formats.objects import by_name, run_from
from harness.formats.reading import Reading
from harness.report.public import Report
from harness.scoring.measures import Measure
from harness.scoring.measures.names import name_of

if TYPE_CHECKING:
    from harness.assess.gates import Gate
    from harness.report.key_agreement import PrintableAgreement
    from harness.report.reuse import PrintableReuse

StrPath = str | PathLike[str]
Names = str | Sequence[str]
Measures = str | Measure | Sequence[str | Measure]


class Loose(TypedDict, total=False):
    """The keyword arguments of every function that scores loose runs."""

    measures: Measures
    relevance_level: int | None
    encoding: str | None
    columns: Mapping[str, str]
    run_columns: Mapping[str, str]
    grades: Mapping[str, int]
    combine: str | None


class Scoring(Loose, total=False):
    """The keyword arguments that `score` and `compare` share."""

    gates: Names
    lineage: str | None
    queries: Any
    slices: Names
    weight: str | None
    sort: bool


def score(qrels: Any, runs: Any, **options: Unpack[Scoring]) -> Report:
    """`harness score`. A key or a run is a path, a dict, a data frame or records."""
    return _shown(*_scored(qrels, named_runs(runs), options), options)


def compare(
    qrels: Any,
    baseline: Any,
    runs: Any = (),
    *,
    test: str = "t",
    seed: int = 0,
    all_pairs: bool = False,
    detect: float | None = None,
    equivalent: float | None = None,
    cluster_by: str | None = None,
    unjudged: str | None = None,
    **options: Unpack[Scoring],
) -> Report:
    """`harness compare`. `baseline` is a run, a name in `runs`, or the first of several."""
    from harness.assess.comparisons import with_comparisons

    _check_numbers(seed=seed, detect=detect, equivalent=equivalent)
    verdicts = ComparisonOptions(
        None, test, seed, (), all_pairs, detect, cluster_by, equivalent, unjudged
    )
    report, gates = _scored(qrels, named_runs(runs, baseline), options, has_baseline=True)
    report = with_comparisons(report, replace(verdicts, flags=report.options.flags))
    return _shown(report, gates, options, report.results[0])


def evaluate(
    configs: Any = (),
    *,
    systems: Any = (),
    dataset: Any = None,
    qrels: Any = None,
    relevance_level: int | None = None,
    measures: Measures = (),
    slices: Names = (),
    gates: Names = (),
    baseline: str | None = None,
    test: str = "t",
    seed: int = 0,
    all_pairs: bool = False,
    detect: float | None = None,
    equivalent: float | None = None,
    cluster_by: str | None = None,
    unjudged: str | None = None,
    accept: bool = False,
    strict: bool = False,
    rescore: bool = False,
    rerun: bool = False,
    jobs: int | None = None,
    scheduler: str | None = None,
    message: str | None = None,
    workspace: StrPath = ".",
) -> Report:
    """`harness eval`, of config files, configs as dicts, and `systems` that live in the caller."""
    from harness.core.workspace import Workspace
    from harness.experiment.api_inputs import ApiInputs
    from harness.experiment.decision import Mode
    from harness.experiment.evaluation import run_plan, workspace_for
    from harness.experiment.request import Request

    _check_numbers(
        seed=seed, detect=detect, equivalent=equivalent, relevance_level=relevance_level, jobs=jobs
    )
    mode = Mode(accept, strict, rescore, rerun, jobs=jobs, scheduler=scheduler, message=message)
    verdicts = ComparisonOptions(
        baseline, test, seed, _each(gates), all_pairs, detect, cluster_by, equivalent, unjudged
    )
    home = workspace_for(mode, Workspace(Path(workspace).expanduser().resolve()))
    with TemporaryDirectory() as scratch:
        inputs = ApiInputs(home, Path(scratch), dataset, qrels, relevance_level)
        names, files = _each(measures, inputs.measure), inputs.files(configs, systems)
        request = Request((), inputs.dataset_name, names, verdicts, _each(slices))
        return Report.of(run_plan(request.plan_of(files), verdicts, mode))


def audit(
    qrels: Any, runs: Any, *, teams: Any = None, depth: int | None = None, **options: Unpack[Loose]
) -> "PrintableReuse":
    """`harness audit QRELS RUN…`: whether a pooled key is fair to a team that did not feed it."""
    from harness.experiment.audit.reuse import reuse
    from harness.report.reuse import PrintableReuse

    _check_keywords(options, Loose)
    _check_numbers(depth=depth)
    measures, level = _each(options.get("measures"), name_of), options.get("relevance_level")
    report = score_files(by_name(qrels), named_runs(runs), measures, level, *_readings(options))
    return PrintableReuse(**vars(reuse(report, teams, depth)))


def agree(
    first: Any,
    second: Any,
    runs: Any = None,
    *,
    test: str = "t",
    seed: int = 0,
    **options: Unpack[Loose],
) -> "PrintableAgreement":
    """`harness agree`: how two keys agree on grades and, given runs, on systems."""
    from harness.assess.key_agreement import key_agreement
    from harness.report.key_agreement import PrintableAgreement

    _check_keywords(options, Loose)
    _check_numbers(seed=seed)
    found = key_agreement(
        (by_name(first), by_name(second)),
        {} if runs is None else named_runs(runs),
        _each(options.get("measures"), name_of),
        options.get("relevance_level"),
        _readings(options),
        ComparisonOptions(test=test, seed=seed, all_pairs=True, unjudged="zero"),
    )
    return PrintableAgreement(**vars(found))


def fuse(runs: Any, method: str = "rrf", **settings: Any) -> dict[str, dict[str, float]]:
    """`harness fuse`, as `{query: {doc: score}}`. `settings` are k, weights, norm and depth."""
    from harness.systems.fusion import fusion_of

    named = named_runs(runs)
    fusion = fusion_of(method, len(named), settings)
    fused = fusion.fuse([run_from(run, name) for name, run in named.items()], fusion.depth)
    hits = fused.table.group_by("query", maintain_order=True).agg("doc", "score").iter_rows()
    return {query: dict(zip(docs, scores, strict=True)) for query, docs, scores in hits}


def _scored(
    qrels: Any, runs: Mapping[str, Any], options: Scoring, has_baseline: bool = False
) -> tuple[assessed.Report, list["Gate"]]:
    _check_keywords(options, Scoring)
    measures = _each(options.get("measures"), name_of)  # First, since a gate may name one.
    slices, gates = _each(options.get("slices")), []
    if asked := _each(options.get("gates")):
        from harness.assess.gates import gated_measures, gated_slices, parse_gate

        gates = [*map(parse_gate, asked)]
        measures, slices = (*gated_measures(measures, gates),), (*gated_slices(slices, gates),)
    report = score_files(
        by_name(qrels),
        runs,
        measures,
        options.get("relevance_level"),
        *_readings(options),
        options.get("lineage"),
        QueryFields(options.get("queries"), slices, options.get("weight")),
        [name for name in list(runs)[has_baseline:] if isinstance(runs[name], Path)],
        HeldRuns() if has_baseline else None,
    )
    return replace(report, options=ComparisonOptions(flags=tuple(_flags(options)))), gates


def _flags(options: Mapping[str, Any]) -> Iterator[str]:
    """The flags that say how these loose files are read and scored."""
    for name, value in options.items():
        if isinstance(value, Mapping) and name != "queries":
            value = ",".join(f"{ours}={theirs}" for ours, theirs in value.items())
        if (
            value
            and isinstance(value, str | int | PathLike)
            and name not in ("measures", "gates", "slices", "sort")
        ):
            yield from (f"--{name.replace('_', '-')}", str(value))


def _shown(
    report: assessed.Report, gates: list["Gate"], options: Scoring, baseline: Result | None = None
) -> Report:
    if gates:
        from harness.assess.gates import with_gates

        report = with_gates(report, gates, baseline)
    return Report.of(best_first(report) if options.get("sort") else report)


def _readings(options: Loose) -> tuple[Reading, Reading]:
    """How to read the key, and how to read the runs."""
    encoding = options.get("encoding")
    columns, grades = options.get("columns") or {}, options.get("grades") or {}
    key = Reading(encoding, columns, grades, options.get("combine"))
    return key, Reading(encoding, options.get("run_columns") or {})


def _check_keywords(options: Loose, known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    _check_numbers(relevance_level=options.get("relevance_level"))


def _each(names: Any, named: Callable[[Any], str] = str) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(named(name) for name in (names if several else [names]) if name is not None)


def _check_numbers(**given: object) -> None:
    """Refuse a keyword that is not a number, as argparse does for the flags."""
    for name, value in given.items():
        kind, said = (
            (Real, "a number") if name in ("detect", "equivalent") else (Integral, "a whole number")
        )
        if not (isinstance(value, kind) or (value is None and name != "seed")):
            raise HarnessError(f"{name} should be {said}, not {value!r}")
