"""`harness fuse`: merge loose run files, by the code that fuses in configs."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from pydantic import ValidationError

from harness.cli.reading_options import add_reading_options, readings
from harness.core.errors import HarnessError, display_path
from harness.core.words import count
from harness.formats.runs import read_run, write_run
from harness.keys.overwriting import refuse_to_overwrite
from harness.systems.fusion import METHODS, Fusion

EXAMPLES = [
    "harness fuse bm25.trec dense.trec -o rrf.trec",
    "harness fuse bm25.trec dense.trec --method wsum --weights 0.3 0.7 --norm z-score -o sum.trec",
]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", type=Path, metavar="RUN", help="two or more run files")
    parser.add_argument(
        "-o", "--output", required=True, type=Path, metavar="FILE", help="the TREC run to write"
    )
    parser.add_argument("--method", choices=METHODS, default="rrf", help="default: rrf")
    parser.add_argument("-k", "--k", help="rrf: the constant added to each rank (default: 60)")
    parser.add_argument(
        "--weights", nargs="+", metavar="W", help="rrf and wsum: one for each run, in order"
    )
    parser.add_argument(
        "--norm", help="combsum, combmnz and wsum: min-max (the default) or z-score"
    )
    parser.add_argument("--depth", help="how many documents to keep a query (default: 1000)")
    add_reading_options(parser, key=False)


def run(args: Namespace) -> int:
    fusion = _fusion(args)
    refuse_to_overwrite(args.output, "run", args.runs, "one of the runs to fuse")
    _, reading = readings(args)
    fused = fusion.fuse([read_run(path, reading) for path in args.runs], fusion.depth)
    write_run(fused, args.output, fusion.type)
    size = f"{count(len(fused.queries), 'query')}, up to {count(fusion.depth, 'document')} each"
    print(f"wrote {display_path(args.output)}: {size}", file=sys.stderr)
    return 0


def _fusion(args: Namespace) -> Fusion:
    if len(args.runs) < 2:
        raise HarnessError("give two or more runs to fuse")
    weights = args.weights and " ".join(args.weights).replace(",", " ").split()
    options = {"k": args.k, "weights": weights, "norm": args.norm, "depth": args.depth}
    given = {name: value for name, value in options.items() if value is not None}
    inputs = [{"type": "run", "path": path} for path in args.runs]
    try:
        return METHODS[args.method].model_validate({"of": inputs, **given})
    except ValidationError as error:
        first = error.errors()[0]
        option = first["loc"][0] if first["loc"] else first["ctx"]["key"]
        cause = f"{args.method} needs one for each run" if first["type"] == "missing" else None
        raise HarnessError(f"--{option}: {cause or first['msg']}") from None
