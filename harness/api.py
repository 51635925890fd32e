"""The functions of the public Python API."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path

from harness.core.workspace import Workspace
from harness.results.comparisons import ComparisonOptions, with_comparisons
from harness.results.loose import QueryFields, score_files
from harness.results.report import Report

StrPath = str | PathLike[str]


def evaluate(
    configs: StrPath | Sequence[StrPath],
    *,
    dataset: str | None = None,
    measures: Sequence[str] = (),
    slices: Sequence[str] = (),
    baseline: str | None = None,
    accept: bool = False,
    strict: bool = False,
    rescore: bool = False,
    workspace: StrPath = ".",
) -> Report:
    """`harness eval`."""
    # Imported here, so that scoring files does not pay for the config classes.
    from harness.experiment.decision import Mode
    from harness.experiment.evaluation import run_request
    from harness.experiment.request import Request

    request = Request(
        _each(configs), dataset, _each(measures), ComparisonOptions(baseline), _each(slices)
    )
    return run_request(
        request,
        Workspace(Path(workspace).absolute()),
        Mode(accept=accept, strict=strict, rescore=rescore),
    )


def score(
    qrels: StrPath,
    runs: StrPath | Sequence[StrPath],
    *,
    measures: Sequence[str] = (),
    queries: StrPath | None = None,
    slices: Sequence[str] = (),
    weight: str | None = None,
) -> Report:
    """`harness score`. `qrels` is a key file or a dataset's id."""
    fields = QueryFields(Path(queries) if queries else None, _each(slices), weight)
    return score_files(fspath(qrels), _each(runs), _each(measures), fields=fields)


def compare(
    qrels: StrPath,
    baseline: StrPath,
    runs: StrPath | Sequence[StrPath],
    *,
    measures: Sequence[str] = (),
    queries: StrPath | None = None,
    slices: Sequence[str] = (),
    weight: str | None = None,
    test: str = "t",
    seed: int = 0,
) -> Report:
    """`harness compare`. `test` is `t` or `randomisation`."""
    report = score(
        qrels,
        [baseline, *_each(runs)],
        measures=measures,
        queries=queries,
        slices=slices,
        weight=weight,
    )
    return with_comparisons(report, None, test, seed)


def _each(names: StrPath | Sequence[StrPath]) -> tuple[str, ...]:
    several = [names] if isinstance(names, str | PathLike) else names
    return tuple(fspath(name) for name in several)
