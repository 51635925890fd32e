"""`harness audit`: change what each measure should care about, and see that it cares."""

import sys
from argparse import ArgumentParser, Namespace

EXAMPLES = [
    "harness audit configs/circular.yaml",
    "harness audit configs/bm25.yaml --dataset cranfield -m AP",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("config", metavar="CONFIG")
    parser.add_argument("--dataset", metavar="ID", help="use this dataset instead of the config's")
    parser.add_argument(
        "-m",
        "--measure",
        dest="measures",
        action="append",
        default=[],
        metavar="MEASURE",
        help="audit this measure instead of the config's; repeatable",
    )
    parser.add_argument(
        "--ask-models", action="store_true", help="let model judges grade for probes and variants"
    )
    parser.add_argument("--format", choices=("table", "json"), default="table")


def run(args: Namespace) -> int:
    from harness.probes.audit import audit
    from harness.report.audit import as_json, as_table

    found = audit(args.config, args.dataset, args.measures, args.ask_models)
    sys.stdout.write(as_json(found) if args.format == "json" else as_table(found))
    return found.report.exit_status
