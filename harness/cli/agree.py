"""`harness agree`: how two keys agree, on grades and on systems."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from harness.api import Loose, agree
from harness.cli import output
from harness.cli.reading_options import add_reading_options
from harness.report.render import TEXT_FORMATS

EXAMPLES = [
    "harness agree people.qrels model.qrels",
    "harness agree people.qrels model.qrels runs/*.trec -m AP --relevance-level 2",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("keys", metavar="KEY", nargs=2, help="a key file, or an ir_datasets id")
    parser.add_argument(
        "runs", metavar="RUN", nargs="*", help="run files, to see whether the keys order them alike"
    )
    output.add_measure_option(parser)
    output.add_level_option(parser)
    output.add_test_options(parser)
    output.add_format_option(parser, (*TEXT_FORMATS, "json"))
    add = parser.add_argument_group(output.OUTPUT).add_argument
    add("--verbose", action="store_true", help="list every verdict that changes")
    add_reading_options(parser)


def run(args: Namespace) -> int:
    options = {name: getattr(args, name) for name in ("test", "seed", *Loose.__annotations__)}
    found = agree(args.keys[0], args.keys[1], args.runs or None, **options)
    reports = [replace(report, verbose=args.verbose) for report in found.reports]
    sys.stdout.write(replace(found, reports=reports).render(args.format))
    return max((report.exit_status for report in reports), default=0)
