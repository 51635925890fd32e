"""`harness overlap`: how alike runs are, with no key."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness.assess.overlap import overlaps
from harness.assess.report import Report, TableStyle
from harness.cli.output import OUTPUT, add_format_option
from harness.cli.reading_options import add_reading_options, readings
from harness.core.errors import HarnessError
from harness.formats.named_runs import run_names
from harness.formats.runs import read_run
from harness.report.overlap import layout
from harness.report.render import TEXT_FORMATS, render, write

EXAMPLES = [
    "harness overlap old.trec new.trec",
    "harness overlap exact.trec hnsw-*.trec -m Overlap@100 -m 'RBO(p=0.98)'",
]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("first", type=Path, metavar="FIRST", help="the run file to compare the others with")
    add("others", type=Path, metavar="RUN", nargs="+", help="a run file; - is standard input")
    add(
        "-m",
        "--measure",
        dest="measures",
        action="append",
        metavar="MEASURE",
        help="Overlap@k, RBO or 'RBO(p=0.98)'; repeatable (default: Overlap@10 and RBO)",
    )
    add = parser.add_argument_group(OUTPUT).add_argument
    add(
        "--limit",
        type=int,
        default=10,
        metavar="N",
        help="how many changed queries to list (default: 10)",
    )
    add("--per-query", action="store_true", help="list every query that changed")
    add_format_option(parser, (*TEXT_FORMATS, "json", "csv"))
    add("--digits", type=int, default=4, metavar="N", help="decimals in the table (default: 4)")
    add_reading_options(parser, key=False)


def run(args: Namespace) -> int:
    paths, style = [args.first, *args.others], TableStyle(args.digits)
    if args.limit < 1:
        raise HarnessError(f"--limit must be 1 or more, not {args.limit}")
    if paths.count(Path("-")) > 1:
        raise HarnessError("standard input holds one run; give '-' once")
    names, runs = run_names(paths), (read_run(path, readings(args)[1]) for path in paths)
    rows = overlaps(zip(names, runs, strict=True), args.measures)
    report = Report(tuple(rows), style=style)
    if args.format in TEXT_FORMATS:
        limit = sys.maxsize if args.per_query else args.limit
        sys.stdout.write(write(layout(report, names[0], limit), args.format))
    else:
        sys.stdout.write(render(report, args.format, args.per_query))
    return 0
