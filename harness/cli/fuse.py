"""`harness fuse`: merge loose run files, by the code that fuses in configs."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from harness.cli.reading_options import add_reading_options, readings
from harness.core.errors import display_path
from harness.core.words import count
from harness.data.keys.overwriting import refuse_to_overwrite
from harness.formats.runs import read_run, write_run
from harness.systems.fusion import METHODS, fusion_of

EXAMPLES = [
    "harness fuse bm25.trec dense.trec -o rrf.trec",
    "harness fuse bm25.trec dense.trec --method wsum --weights 0.3 0.7 -o sum.trec",
]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("runs", nargs="+", type=Path, metavar="RUN", help="two or more run files")
    add("-o", "--output", required=True, type=Path, metavar="FILE", help="the TREC run to write")
    add("--method", choices=METHODS, default="rrf", help="how to fuse (default: rrf)")
    add("-k", "--k", help="for rrf: the constant added to each rank (default: 60)")
    add(
        "--weights",
        nargs="+",
        metavar="W",
        help="for rrf and wsum: a weight for each run, in order",
    )
    add("--norm", help="how the other methods scale scores: min-max (the default) or z-score")
    add("--depth", metavar="D", help="documents to keep for each query (default: 1000)")
    add_reading_options(parser, key=False)


def run(args: Namespace) -> int:
    weights = args.weights and " ".join(args.weights).replace(",", " ").split()
    options = {"k": args.k, "weights": weights, "norm": args.norm, "depth": args.depth}
    fusion = fusion_of(args.method, len(args.runs), options, prefix="--")
    refuse_to_overwrite(args.output, "run", args.runs, "one of the runs to fuse")
    _, reading = readings(args)
    fused = fusion.fuse([read_run(path, reading) for path in args.runs], fusion.depth)
    write_run(fused, args.output, fusion.type)
    size = f"{count(len(fused.queries), 'query')}, up to {count(fusion.depth, 'document')} each"
    print(f"wrote {display_path(args.output)}: {size}", file=sys.stderr)
    return 0
