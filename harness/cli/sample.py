"""`harness sample`: candidates drawn from the whole corpus, so that recall can be estimated."""

from argparse import ArgumentParser, Namespace

import polars as pl

from harness.cli.key_options import add_systems_and_key, gather, whole_number
from harness.cli.key_status import after_growing
from harness.cli.reading_options import add_reading_options
from harness.core.errors import HarnessError
from harness.judging.growing import sample
from harness.report import terminal
from harness.report.blocks import Column, Table, Text
from harness.stats.sampling import MAX_BUDGET, MIN_BUDGET, STRATA

EXAMPLES = [
    "harness sample configs/rrf.yaml --budget 100 --seed 1 -o qrels/sample.qrels",
    "harness sample a.trec b.trec --dataset vaswani --budget 300 -o sample.qrels",
]


def configure(parser: ArgumentParser) -> None:
    add_systems_and_key(parser)
    parser.add_argument(
        "--budget",
        type=whole_number(MIN_BUDGET, MAX_BUDGET),
        required=True,
        metavar="N",
        help="documents to draw for each query",
    )
    parser.add_argument(
        "--seed", type=int, default=0, metavar="S", help="seeds the draw (default: 0)"
    )
    add_reading_options(parser, key=False)


def run(args: Namespace) -> int:
    runs, spec = gather(args)
    if spec is None or not spec.has_documents:
        raise HarnessError("a sample is drawn from the whole corpus; name it with --dataset ID")
    store = sample(args.output, runs, spec, args.budget, args.seed)
    print(terminal.write([_table(store.selection.candidates), Text(after_growing(store))]), end="")
    return 0


def _table(candidates: pl.DataFrame) -> Table:
    cells = candidates.group_by("source", "query").agg(pl.len(), pl.first("size"))
    totals = cells.group_by("source").agg(pl.sum("size"), pl.sum("len"))
    by_stratum = {name: (size, drawn) for name, size, drawn in totals.iter_rows()}
    rows = {name: by_stratum[name] for name in STRATA if name in by_stratum}
    return Table(
        [
            Column.of("stratum", list(rows), numeric=False),
            Column.of("pairs", [f"{size:,}" for size, _ in rows.values()]),
            Column.of("drawn", [f"{drawn:,}" for _, drawn in rows.values()]),
            Column.of("share", [f"{100 * drawn / size:.3g}%" for size, drawn in rows.values()]),
        ]
    )
