"""`harness pool`: the union of several systems' top results, as candidates to judge."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

import polars as pl

from harness.assess.checks.inference.family import families
from harness.cli.key_options import add_systems_and_key, gather, is_config, whole_number
from harness.cli.key_status import after_growing
from harness.cli.reading_options import add_reading_options, readings
from harness.data.keys.candidates import PAIR
from harness.data.keys.families import Overlaps
from harness.judging.growing import pool
from harness.judging.store import JudgmentStore
from harness.report import terminal
from harness.report.blocks import Column, Table, Text
from harness.systems.base import MAX_DEPTH

EXAMPLES = [
    "harness pool configs/bm25.yaml configs/dense.yaml --depth 20 -o qrels/pool.qrels",
    "harness pool new.trec --extend qrels.txt --dataset films -o qrels/more.qrels",
]


def configure(parser: ArgumentParser) -> None:
    add_systems_and_key(parser)
    parser.add_argument(
        "--depth",
        type=whole_number(1, MAX_DEPTH),
        default=10,
        metavar="D",
        help="results to take from each system for each query (default: 10)",
    )
    parser.add_argument(
        "--extend",
        metavar="QRELS",
        help="start a new KEY as a copy of this key file or dataset's key",
    )
    add_reading_options(parser)


def run(args: Namespace) -> int:
    runs, spec = gather(args)
    asked_all = any(map(is_config, args.systems))
    store = pool(args.output, runs, args.depth, spec, args.extend, asked_all, readings(args)[0])
    text = Text([*_warnings(store), *after_growing(store)])
    print(terminal.write([_table(store), text]), end="")
    return 0


def _table(store: JudgmentStore) -> Table:
    waiting = pl.DataFrame(store.open_pairs(), dict.fromkeys(PAIR, pl.String), orient="row")
    rows = store.selection.candidates.join(waiting.with_columns(open=True), on=PAIR, how="left")
    rows = rows.with_columns(alone=pl.len().over(PAIR) == 1)
    totals = rows.group_by("source").agg(pl.len(), pl.sum("alone"), pl.sum("open"))
    by_name = totals.rows_by_key("source", unique=True)
    systems = [c for c in store.selection.lineage.contributors if c.name in by_name]
    numbers = zip(*((c.depth, *by_name[c.name]) for c in systems), strict=True)
    named = zip(("depth", "candidates", "only its own", "to judge"), numbers, strict=False)
    names = Column.of("system", [c.name for c in systems], numeric=False)
    return Table([names, *(Column.of(name, [f"{x:,}" for x in xs]) for name, xs in named)])


def _warnings(store: JudgmentStore) -> Iterator[str]:
    lineage = store.selection.lineage
    if lineage.origin != "pool":
        return
    by_name = {contributor.name: contributor for contributor in lineage.contributors}
    overlaps = Overlaps(store.selection.candidates)
    copies = [c for c in lineage.contributors if c.copy_of in by_name]
    shared = {copy: overlaps.between(copy, by_name[copy.copy_of or ""]) for copy in copies}
    if len(copies) == 1:
        ((copy, share),) = shared.items()
        yield f"{copy.name} is a near-copy of {copy.copy_of}: they share {share:.0%} of results."
    elif copies:
        closest = max(copies, key=shared.__getitem__)
        yield (
            f"{len(copies):,} of the {len(by_name):,} systems are near-copies of others; "
            f"the closest, {closest.name}, shares {shared[closest]:.0%} with {closest.copy_of}."
        )
    if not lineage.extends and len(families(lineage.contributors)) == 1:
        yield "These are one system's candidates, so recall on them is withheld. Add an unlike one."
