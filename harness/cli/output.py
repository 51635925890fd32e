"""The options and the printing that every command with figures shares."""

import sys
from argparse import ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Collection
from dataclasses import replace
from typing import Any

from harness.assess.report import TESTS, UNJUDGED, Report, TableStyle
from harness.report.blocks import printable
from harness.report.render import FORMATS, render

# Headings of `--help`. Groups that share one are shown as one.
FIGURES = "what is measured"
VERDICTS = "verdicts and gates"
OUTPUT = "output"


def _add_repeatable(group: _ActionsContainer, *flags: str, value: str, help: str) -> None:
    """`--gate` collects its values in `args.gates`."""
    dest, help = f"{flags[-1].lstrip('-')}s", f"{help}; repeatable"
    group.add_argument(*flags, dest=dest, action="append", default=[], metavar=value, help=help)


def add_measure_option(parser: ArgumentParser) -> None:
    such = "a measure such as nDCG@10, AP or 'P(rel=2)@10'"
    group = parser.add_argument_group(FIGURES)
    _add_repeatable(group, "-m", "--measure", value="MEASURE", help=such)


def add_format_option(parser: ArgumentParser, formats: Collection[str]) -> None:
    others = ", ".join(name for name in formats if name != "table")
    parser.add_argument_group(OUTPUT).add_argument(
        "--format",
        choices=formats,
        default="table",
        metavar="FORMAT",
        help=f"table (the default), {others}",
    )


def add_output_options(parser: ArgumentParser) -> None:
    add_measure_option(parser)
    add_format_option(parser, FORMATS)
    add = parser.add_argument_group(OUTPUT).add_argument
    add("--per-query", action="store_true", help="also give each query's figures")
    add("--verbose", action="store_true", help="give every case of a finding")
    add("--digits", type=int, metavar="N", help="decimals in the table (default: 4)")
    add("--caption", metavar="TEXT", help="a LaTeX table's caption")
    add("--label", help="a LaTeX table's label, such as tab:results")


def add_baseline_option(parser: ArgumentParser) -> None:
    parser.add_argument_group(VERDICTS).add_argument(
        "--baseline",
        metavar="NAME",
        help="what to compare a config with: a row's name, previous (its last record), "
        "or git:REF (its record in that commit); default: the first row",
    )


def add_verdict_options(parser: ArgumentParser) -> None:
    add_test_options(parser)
    add = parser.add_argument_group(VERDICTS).add_argument
    add("--all-pairs", action="store_true", help="test every pair of systems")
    add("--detect", type=float, metavar="D", help="say how many queries a difference of D needs")
    add("--equivalent", type=float, metavar="D", help="test whether systems differ by less than D")
    add(
        "--cluster-by",
        metavar="FIELD",
        help="queries with the same value of this field count together; none turns that off "
        "(default: queries that share their answer)",
    )
    add(
        "--unjudged",
        choices=UNJUDGED,
        help="range (the default): a verdict allows that unjudged results may be relevant; "
        "zero: they are not, as published tables assume",
    )


def verdict_options(args: Namespace) -> dict[str, Any]:
    """The flags of `add_verdict_options`, as keywords of the Python API."""
    names = ("test", "seed", "all_pairs", "detect", "equivalent", "cluster_by", "unjudged")
    return {name: getattr(args, name) for name in names}


def add_test_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(VERDICTS).add_argument
    add(
        "--test",
        type=lambda name: name.replace("randomization", "randomisation"),
        choices=TESTS,
        default="t",
        help="the paired test (default: t)",
    )
    add("--seed", type=int, default=0, metavar="S", help="seeds the random draws (default: 0)")


def add_gate_option(parser: ArgumentParser) -> None:
    unless = "exit 1 unless this holds, such as 'nDCG@10 >= 0.70' or 'AP >= baseline - 0.01'"
    _add_repeatable(parser.add_argument_group(VERDICTS), "--gate", value="GATE", help=unless)


def add_slice_option(parser: ArgumentParser) -> None:
    also = "also give the figures for each value of this field of the queries"
    _add_repeatable(parser.add_argument_group(FIGURES), "--slice", value="FIELD", help=also)


def add_level_option(parser: ArgumentParser) -> None:
    parser.add_argument_group(FIGURES).add_argument(
        "--relevance-level",
        type=int,
        metavar="GRADE",
        help="the lowest relevant grade, except in nDCG (default: the dataset's, or 1)",
    )


def style_of(args: Namespace) -> TableStyle:
    return TableStyle(4 if args.digits is None else args.digits, args.caption, args.label)


def show(report: Report, args: Namespace, style: TableStyle | None = None) -> int:
    """Print the report, and give the exit status."""
    styled = replace(report, verbose=args.verbose, style=style or style_of(args))
    sys.stdout.write(render(styled, args.format, args.per_query))
    return show_failures(report)


def show_failures(report: Report) -> int:
    sys.stdout.flush()
    for failure in report.failures:
        # The message comes first, because an error in a file starts with `file:line:`.
        lines = [*failure.message.split("\n"), f"  {failure.place} {failure.what}"]
        print(*map(printable, lines), sep="\n", file=sys.stderr)
    return report.exit_status
