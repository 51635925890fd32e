"""`harness eval`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness.assess.report import ComparisonOptions
from harness.cli import output
from harness.core.errors import HarnessError
from harness.core.workspace import Workspace
from harness.data.keys.overwriting import refuse_to_overwrite
from harness.experiment.decision import Mode
from harness.experiment.evaluation import run_request
from harness.experiment.request import Request
from harness.verify.markers import is_document, tables_of
from harness.verify.writing import refresh, with_kept_options, write_table

EXAMPLES = [
    "harness eval configs/rrf.yaml",
    "harness eval bm25 dense --dataset beir/scifact/test -m AP --format json",
    "harness eval rrf --baseline git:main --gate 'nDCG@10 >= baseline - 0.01'",
    "harness eval rrf --accept",
    "harness eval rrf --into results.md",
    "harness eval results.md",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "configs",
        nargs="+",
        metavar="CONFIG",
        help="a config or a suite, by its path or its name in configs/; "
        "or a .md or .tex document, to refresh its tables",
    )
    add = parser.add_argument_group(output.FIGURES).add_argument
    add("--dataset", metavar="ID", help="use this dataset in place of the config's")
    output.add_output_options(parser)
    add = parser.add_argument_group(output.OUTPUT).add_argument
    add("--into", type=Path, metavar="FILE", help="also write the table into a .md or .tex file")
    output.add_slice_option(parser)
    output.add_baseline_option(parser)
    output.add_gate_option(parser)
    output.add_verdict_options(parser)
    add = parser.add_argument_group("records").add_argument
    add("--accept", action="store_true", help="record a result that differs from the last record")
    add("--strict", action="store_true", help="record nothing; require a record's exact run")
    add("--rescore", action="store_true", help="score the stored runs, and run no system")
    add("--message", metavar="TEXT", help="a note to keep in the record, which history shows")
    add = parser.add_argument_group("suites").add_argument
    add("--rerun", action="store_true", help="also run the systems that already have a record")
    jobs = "systems to run at once (default: one for each core, but your own run one at a time)"
    add("--jobs", type=int, metavar="N", help=jobs)
    add("--scheduler", metavar="ADDRESS", help="run the systems on this Dask cluster")


def run(args: Namespace) -> int:
    if args.into:
        refuse_to_overwrite(args.into, "document", args.configs)
    verdicts = ComparisonOptions(
        args.baseline, gates=tuple(args.gates), **output.verdict_options(args)
    )
    request = Request(
        tuple(args.configs),
        args.dataset,
        tuple(args.measures),
        verdicts,
        tuple(args.slices),
        output.style_of(args),
    )
    mode = Mode(
        accept=args.accept,
        strict=args.strict,
        rescore=args.rescore,
        rerun=args.rerun,
        jobs=args.jobs and max(args.jobs, 1),
        scheduler=args.scheduler,
        message=args.message,
    )
    if any(map(is_document, map(Path, args.configs))):
        return _refresh(request, mode, args)
    if args.into:
        request = with_kept_options(args.into, request, Workspace(), args.digits)
    report = run_request(request, Workspace(), mode)
    status = output.show(report, args, request.style)
    if args.into:
        write_table(args.into, request, Workspace(), report)
    return status


def _refresh(request: Request, mode: Mode, args: Namespace) -> int:
    paths = [*map(Path, request.configs)]
    if not all(map(is_document, paths)):
        raise HarnessError("name either documents or configs; --into FILE adds a config's table")
    if args.into or args.digits or request != Request(request.configs):
        raise HarnessError(f"{paths[0]}: its markers say what each table holds; edit them instead")
    tables = sum(len(tables_of(path)) for path in paths)
    if tables > 1 and args.format not in ("table", "markdown", "latex"):
        raise HarnessError(f"--format {args.format} holds one table, and there are {tables}")
    reports = (report for path in paths for report in refresh(path, Workspace(), mode))
    return max(output.show(report, args, report.style) for report in reports)
