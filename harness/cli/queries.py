"""`harness queries`: the queries that fail and why, those that moved, or one of them in full."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path

from harness.api import evaluate
from harness.assess.comparisons import with_comparisons
from harness.assess.diagnosis import earlier_stages
from harness.assess.loose import score_files
from harness.assess.report import Report
from harness.assess.result import Result
from harness.cli import output
from harness.cli.reading_options import add_reading_options, readings
from harness.core.errors import HarnessError, nearest
from harness.core.files import is_yaml
from harness.experiment.baselines import is_earlier_record
from harness.report import queries
from harness.report.render import TEXT_FORMATS, render, write

EXAMPLES = [
    "harness queries configs/rrf.yaml",
    "harness queries rrf --baseline dense --query 'killer shark attack'",
    "harness queries qrels.txt old.trec new.trec -m P@10",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        metavar="SOURCE",
        nargs="+",
        help="configs; or a key and run files, as QRELS [BASELINE] RUN",
    )
    parser.add_argument(
        "--query",
        metavar="ID",
        help="show one query's results side by side; give its id or its text",
    )
    output.add_baseline_option(parser)
    parser.add_argument("--system", metavar="NAME", help="the row to look at (default: the last)")
    output.add_output_options(parser)
    add = parser.add_argument_group(output.OUTPUT).add_argument
    add(
        "--limit",
        type=int,
        default=10,
        metavar="N",
        help="how many queries or results to list (default: 10)",
    )
    add = parser.add_argument_group(output.FIGURES).add_argument
    add("--dataset", metavar="ID", help="use this dataset in place of the config's")
    output.add_level_option(parser)
    add_reading_options(parser)


def run(args: Namespace) -> int:
    if args.limit < 1:
        raise HarnessError(f"--limit must be 1 or more, not {args.limit}")
    if args.query is not None and args.format not in TEXT_FORMATS:
        raise HarnessError(f"--query goes with the formats {', '.join(TEXT_FORMATS)}")
    style, report = output.style_of(args), _report(args)
    if report.failures:
        return output.show_failures(report)
    pair = replace(_pair(report, args.baseline, args.system), verbose=args.verbose, style=style)
    if args.format == "json":
        text = queries.as_json(with_comparisons(pair))
    elif args.format not in TEXT_FORMATS:
        text = render(with_comparisons(pair), args.format, per_query=True)
    elif args.query is not None:
        text = write(queries.one_query(pair, args.query, args.limit), args.format)
    else:
        if not args.baseline and _is_one_pipeline(report):
            pair = replace(pair, results=pair.results[-1:])
        limit = sys.maxsize if args.per_query else args.limit
        text = write(queries.overview(pair, limit), args.format)
    sys.stdout.write(text)
    return pair.exit_status


def _report(args: Namespace) -> Report:
    first, *others = args.sources
    if any(name == "-" or _is_data_file(Path(name)) for name in args.sources) and others:
        if args.dataset:
            raise HarnessError("--dataset goes with configs; give a dataset's id as QRELS instead")
        return score_files(first, others, args.measures, args.relevance_level, *readings(args))
    if args.relevance_level is not None:
        raise HarnessError("--relevance-level goes with loose files; a config sets its own")
    earlier = args.baseline if is_earlier_record(args.baseline) else None
    return evaluate(args.sources, dataset=args.dataset, measures=args.measures, baseline=earlier)


def _is_data_file(path: Path) -> bool:
    return path.exists() and not path.is_dir() and not is_yaml(path)


def _is_one_pipeline(report: Report) -> bool:
    """Whether the rows are one system and the stages that it is built on."""
    *others, last = report.results
    return {row.system for row in others} <= {row.system for row in earlier_stages(last)}


def _pair(report: Report, baseline: str | None, system: str | None) -> Report:
    """The report of just the baseline and the system, or of its only row."""
    if len(report.datasets) > 1:
        raise HarnessError("queries are compared on one dataset; choose it with --dataset")
    # The pair's first row is its baseline, whichever one the configs named.
    report = replace(report, options=replace(report.options, baseline=None))
    rows = report.results
    last = _row(report, system) if system else None
    if is_earlier_record(baseline):
        last = last or rows[-1]
        names = (baseline, f"{last.system} ({baseline})")
        if (then := next((row for row in rows if row.system in names), None)) is None:
            why = [gate.reason for gate in last.gates if gate.outcome == "undecided"] or last.notes
            raise HarnessError(f"{last.system}: {why[-1] if why else 'it did not reproduce'}")
        paired = last if then.compared_with is None else then.compared_with
        paired = replace(paired, findings=last.findings, gates=last.gates)
        return replace(report, results=(then, paired), comparisons=())
    first = (
        _row(report, baseline) if baseline else next((r for r in rows if r is not last), rows[0])
    )
    last = last or next((row for row in reversed(rows) if row is not first), first)
    return replace(report, results=(first,) if first is last else (first, last), comparisons=())


def _row(report: Report, name: str) -> Result:
    rows = {row.system: row for row in report.results}
    if name not in rows:
        raise HarnessError(f"no system '{name}'; {nearest(name, rows)}")
    return rows[name]
