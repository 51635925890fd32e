"""`harness score`: score and check loose run files."""

from argparse import ArgumentParser, Namespace

from harness.cli.field_options import add_field_options, query_fields
from harness.cli.output import (
    add_gate_option,
    add_level_option,
    add_lineage_option,
    add_output_options,
    show,
)
from harness.cli.reading_options import add_reading_options, readings
from harness.results.gates import gated_measures, parse_gate, with_gates
from harness.results.loose import score_files

EXAMPLES = [
    "harness score qrels.txt run.trec",
    "harness score beir/scifact/test bm25.trec dense.trec.gz -m nDCG@10 -m AP --format json",
    "harness score qrels.txt run.trec --gate 'nDCG@10 >= 0.70'",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("qrels", metavar="QRELS", help="a key file, or an ir_datasets id")
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run file; - is standard input")
    add_output_options(parser)
    add_level_option(parser)
    add_lineage_option(parser)
    add_gate_option(parser)
    add_field_options(parser)
    add_reading_options(parser)


def run(args: Namespace) -> int:
    gates = [parse_gate(text) for text in args.gates]
    measures = gated_measures(args.measures, gates)
    report = score_files(
        args.qrels,
        args.runs,
        measures,
        args.relevance_level,
        *readings(args),
        lineage=args.lineage,
        fields=query_fields(args, gates),
    )
    return show(with_gates(report, gates), args)
