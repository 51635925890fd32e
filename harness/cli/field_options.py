"""The flags that slice and weight figures by the queries' fields."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from harness.results.gates import Gate, gated_slices
from harness.results.loose import QueryFields


def add_slice_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--slice",
        dest="slices",
        action="append",
        default=[],
        metavar="FIELD",
        help="also give each figure for each value of this field of the queries; repeatable",
    )


def add_field_options(parser: ArgumentParser) -> None:
    """For loose files, which have no config to say these things."""
    add_slice_option(parser)
    parser.add_argument("--weight", metavar="FIELD", help="weight each query by this field")
    parser.add_argument("--queries", type=Path, metavar="FILE", help="the queries and their fields")


def query_fields(args: Namespace, gates: Sequence[Gate] = ()) -> QueryFields:
    return QueryFields(args.queries, gated_slices(args.slices, gates), args.weight)
