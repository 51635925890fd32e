"""`harness audit`: experiments on a config's measures, or on whether a key can be reused."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from harness import api
from harness.cli import output
from harness.cli.reading_options import add_reading_options
from harness.core.errors import HarnessError
from harness.core.files import is_yaml
from harness.core.workspace import Workspace
from harness.experiment.audit.audit import audit
from harness.experiment.decision import Mode
from harness.experiment.request import Request
from harness.experiment.runner import Runner
from harness.report.audit import as_json, as_table
from harness.report.render import TEXT_FORMATS

EXAMPLES = [
    "harness audit configs/circular.yaml",
    "harness audit configs/bm25.yaml --dataset cranfield -m AP",
    "harness audit qrels.txt runs/*.trec --teams teams.csv -m nDCG@10",
]
_FOR_RUNS = ("teams", "depth", *api.Loose.__annotations__.keys() - {"measures"})


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "config",
        metavar="CONFIG|QRELS",
        help="a config or a suite, to test that its measures tell a better search from a worse; "
        "or a key, to test that it is fair to a new run",
    )
    parser.add_argument(
        "runs", metavar="RUN", nargs="*", help="with a key: the runs that fed its pool"
    )
    output.add_measure_option(parser)
    output.add_format_option(parser, (*TEXT_FORMATS, "json"))
    group = parser.add_argument_group("for a config")
    group.add_argument("--dataset", metavar="ID", help="use this dataset in place of the config's")
    group.add_argument(
        "--ask-models", action="store_true", help="let a model judge grade the audit's own runs"
    )
    group = parser.add_argument_group("for a key and its runs")
    group.add_argument(
        "--teams",
        type=Path,
        metavar="FILE",
        help="a table of each run's team, with the columns run and team",
    )
    group.add_argument(
        "--depth", type=int, metavar="D", help="the pool's depth (default: inferred)"
    )
    group.add_argument("--verbose", action="store_true", help="give every case of a finding")
    output.add_level_option(parser)
    add_reading_options(parser)


def run(args: Namespace) -> int:
    if args.runs:
        return _of_runs(args)
    _refuse(args, _FOR_RUNS, "a key and its runs")
    if args.format not in ("table", "json"):
        raise HarnessError("a config's audit is written as a table or as json")
    cells = Request((args.config,), args.dataset, tuple(args.measures)).cells(Workspace())
    runner = Runner(Mode(rerun=True))
    audits = [audit(cell, runner, args.ask_models) for cell in cells]
    sys.stdout.write(as_json(audits) if args.format == "json" else "\n".join(map(as_table, audits)))
    return max(found.report.exit_status for found in audits)


def _of_runs(args: Namespace) -> int:
    if is_yaml(args.config):
        raise HarnessError("audit takes one config or suite, or else a key and its runs")
    _refuse(args, ("dataset", "ask_models"), "a config")
    options = {name: getattr(args, name) for name in (*_FOR_RUNS, "measures")}
    found = api.audit(args.config, args.runs, **options)
    found = replace(found, report=replace(found.report, verbose=args.verbose))
    sys.stdout.write(found.render(args.format))
    return found.report.exit_status


def _refuse(args: Namespace, names: tuple[str, ...], meant_for: str) -> None:
    for name in sorted(names):
        if getattr(args, name):
            raise HarnessError(f"--{name.replace('_', '-')} is for the audit of {meant_for}")
