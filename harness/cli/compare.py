"""`harness compare`: test loose run files against a baseline."""

from argparse import ArgumentParser, Namespace

from harness.cli import output
from harness.cli.field_options import add_field_options, query_fields
from harness.cli.reading_options import add_reading_options, readings
from harness.results.comparisons import with_comparisons
from harness.results.gates import gated_measures, parse_gate, with_gates
from harness.results.loose import score_files

EXAMPLES = [
    "harness compare qrels.txt old.trec new.trec",
    "harness compare qrels.txt old.trec new.trec --gate 'nDCG@10 >= baseline - 0.01'",
    "harness compare qrels.txt bm25.trec a.trec b.trec --test randomisation --format latex",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("qrels", metavar="QRELS", help="a key file, or an ir_datasets id")
    parser.add_argument("baseline", metavar="BASELINE", help="the run file to test against")
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run file; - is standard input")
    output.add_output_options(parser)
    output.add_level_option(parser)
    output.add_lineage_option(parser)
    output.add_test_options(parser)
    output.add_gate_option(parser)
    add_field_options(parser)
    add_reading_options(parser)


def run(args: Namespace) -> int:
    gates = [parse_gate(text) for text in args.gates]
    measures = gated_measures(args.measures, gates)
    report = score_files(
        args.qrels,
        [args.baseline, *args.runs],
        measures,
        args.relevance_level,
        *readings(args),
        lineage=args.lineage,
        fields=query_fields(args, gates),
    )
    report = with_gates(report, gates, baseline=report.results[0])
    return output.show(with_comparisons(report, test=args.test, seed=args.seed), args)
