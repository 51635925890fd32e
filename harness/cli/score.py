"""`harness score`: score and check loose run files."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import cast

from harness.api import Scoring, score
from harness.cli import output
from harness.cli.reading_options import add_reading_options
from harness.core.key import DECLARABLE

EXAMPLES = [
    "harness score qrels.txt run.trec",
    "harness score qrels.txt runs/*.trec -m nDCG@10 -m AP --relevance-level 2 --sort",
    "harness score beir/scifact/test run.trec.gz --per-query --format csv",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("qrels", metavar="QRELS", help="a key file, or an ir_datasets id")
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run file; - is standard input")
    add_scoring_options(parser)


def add_scoring_options(parser: ArgumentParser) -> None:
    output.add_output_options(parser)
    add = parser.add_argument_group(output.OUTPUT).add_argument
    add("--sort", action="store_true", help="put the best run first, by the first measure")
    output.add_level_option(parser)
    output.add_gate_option(parser)
    add = parser.add_argument_group(output.FIGURES).add_argument
    add("--queries", type=Path, metavar="FILE", help="a table of the queries, with their fields")
    output.add_slice_option(parser)
    add("--weight", metavar="FIELD", help="weight each query by this field")
    add(
        "--lineage",
        choices=DECLARABLE,
        help="independent: no search system chose what was judged; "
        "candidates: each run only reorders a given list",
    )
    add_reading_options(parser)


def scoring_options(args: Namespace) -> Scoring:
    """Each flag has the name of its keyword in the Python API."""
    return cast(Scoring, {name: getattr(args, name) for name in Scoring.__annotations__})


def run(args: Namespace) -> int:
    return output.show(score(args.qrels, args.runs, **scoring_options(args)), args)
