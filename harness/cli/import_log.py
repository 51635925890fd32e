"""`harness import-log`: queries, and a key of clicks, from a search log."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from textwrap import indent

import polars as pl
import yaml

from harness.cli.key_options import whole_number
from harness.cli.reading_options import ENCODING, READING, name_pairs
from harness.core.errors import display_path, file_error
from harness.core.words import count, listed
from harness.formats.reading import Reading
from harness.formats.search_log import COLUMNS, SearchLog
from harness.judging.logs.importing import (
    BANDS,
    KEY,
    QUERIES,
    Imported,
    imported,
    require_replaceable,
    write,
)
from harness.report import terminal
from harness.report.blocks import Text

EXAMPLES = [
    "harness import-log searches.csv --documents products.csv -o traffic",
    "harness import-log ubi_queries.ndjson ubi_events.ndjson --size 500 -o traffic",
]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "logs",
        nargs="+",
        type=Path,
        metavar="LOG",
        help="a log of searches and clicks, a table of query counts, or UBI events",
    )
    written = f"where to write {QUERIES} and {KEY}"
    add("-o", "--output", required=True, type=Path, metavar="FOLDER", help=written)
    add(
        "--documents",
        type=Path,
        metavar="FILE",
        help="the corpus, so that a person can judge it later",
    )
    size, seed = whole_number(1, 100_000), whole_number(0, 10**18)
    add("--size", type=size, default=200, metavar="N", help="queries to draw (default: 200)")
    add("--seed", type=seed, default=0, metavar="S", help="seeds the draw (default: 0)")
    add("--keep-private", action="store_true", help="also draw queries that only one person typed")
    add = parser.add_argument_group(READING).add_argument
    add("--encoding", help=ENCODING)
    names = f"which of the log's columns hold {', '.join(COLUMNS)}"
    add("--columns", type=name_pairs, default={}, metavar="query=NAME,…", help=names)


def run(args: Namespace) -> int:
    if args.documents and not args.documents.exists():
        raise file_error(args.documents, None, "no such file")
    require_replaceable(args.output)
    log = SearchLog(args.logs, args.columns, Reading(args.encoding).encoding)
    found = imported(log, args.size, args.seed, args.keep_private)
    write(found, args.output, args.documents)
    print(terminal.write([Text(found.notes), Text(list(_summary(found, args.output)))]), end="")
    print(f"Next, in a config:\n{_settings(found, args.output)}", end="")
    return 0


def _summary(found: Imported, folder: Path) -> Iterator[str]:
    queries, key = display_path(folder / QUERIES), display_path(folder / KEY)
    bands = listed(f"{(found.queries['band'] == band).sum():,} {band}" for band in BANDS)
    yield f"{queries}: {count(found.queries.height, 'query')} ({bands})."
    if found.pairs is None:
        yield "The log has no clicks for them, so there is no key. `harness pool` starts one."
        return
    graded = found.pairs.drop_nulls("grade")
    covered = found.queries.filter(pl.col("id").is_in(graded["query"].implode()))
    share = float(covered["weight"].sum()) / float(found.queries["weight"].sum())
    yield (
        f"{key}: {count(graded.height, 'pair')} graded from 0 to 3 by their clicks, for"
        f" {count(covered.height, 'query')} with {share:.0%} of the weight."
    )
    if unseen := found.pairs.height - graded.height:
        yield f"Seen too rarely to grade: {count(unseen, 'pair')}."


def _settings(found: Imported, folder: Path) -> str:
    """The lines with which a config uses the imported files."""
    key = {} if found.pairs is None else {"qrels": display_path(folder / KEY)}
    settings: dict[str, object] = {"dataset": {"queries": display_path(folder / QUERIES)}, **key}
    settings |= {"weight": "weight", "slices": ["band"]}
    lines = yaml.safe_dump(settings, default_flow_style=None, sort_keys=False, allow_unicode=True)
    return indent(lines, "  ")
