"""`harness compare`: test loose run files against a baseline."""

from argparse import ArgumentParser, Namespace

from harness.api import compare
from harness.cli import output
from harness.cli.score import add_scoring_options, scoring_options

EXAMPLES = [
    "harness compare qrels.txt old.trec new.trec",
    "harness compare qrels.txt old.trec new.trec --gate 'nDCG@10 >= baseline - 0.01'",
    "harness compare qrels.txt bm25.trec a.trec b.trec -m AP --format latex",
    "harness compare qrels.txt old.trec new.trec --relevance-level 2 --unjudged zero",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("qrels", metavar="QRELS", help="a key file, or an ir_datasets id")
    parser.add_argument("baseline", metavar="BASELINE", help="the run file to test against")
    parser.add_argument("runs", metavar="RUN", nargs="+", help="a run file; - is standard input")
    add_scoring_options(parser)
    output.add_verdict_options(parser)


def run(args: Namespace) -> int:
    verdicts = output.verdict_options(args)
    report = compare(args.qrels, args.baseline, args.runs, **verdicts, **scoring_options(args))
    return output.show(report, args)
