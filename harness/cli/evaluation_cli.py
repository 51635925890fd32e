"""`harness golden`, which also runs as a script."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from harness.cli.main import main
from harness.core.errors import HarnessError
from harness.experiment.golden import Case, golden_cases
from harness.report.blocks import printable

EXAMPLES = [
    "harness golden --limit 6",
    "harness golden --golden golden.json --documents movies.json --recall",
]

MAX_LIMIT = 1000


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--limit", type=int, default=5, metavar="K", help="results for each query (default: 5)")
    add("--recall", action="store_true", help="also print Recall@K and F1")
    add("--golden", type=Path, metavar="FILE", help="your own golden dataset, as JSON")
    add("--documents", type=Path, metavar="FILE", help="your own documents (default: films)")


def run(args: Namespace) -> int:
    if not 1 <= args.limit <= MAX_LIMIT:
        raise HarnessError(f"--limit must be from 1 to {MAX_LIMIT}, not {args.limit}")
    cases, report = golden_cases(args.limit, args.recall, args.golden, args.documents)
    print(f"k={args.limit}")
    for case in cases:
        print("", *map(printable, _lines(case, args.limit, args.recall)), sep="\n")
    (result,) = report.results
    for finding in result.findings:
        print(printable(f"{finding.code}: {finding.message} {finding.remedy}"), file=sys.stderr)
    for note in result.notes:
        print(printable(note), file=sys.stderr)
    return report.exit_status


def _lines(case: Case, limit: int, recall: bool) -> Iterator[str]:
    figures = {f"Precision@{limit}": case.precision}
    if recall:
        figures |= {f"Recall@{limit}": case.recall, "F1 Score": case.f1}
    yield f"- Query: {case.query}"
    for name, value in figures.items():
        yield f"  - {name}: {'withheld' if value is None else f'{value:.4f}'}"
    yield f"  - Retrieved: {'withheld' if case.retrieved is None else ', '.join(case.retrieved)}"
    yield f"  - Relevant: {', '.join(case.relevant)}"


if __name__ == "__main__":
    sys.exit(main(["golden", *sys.argv[1:]]))
