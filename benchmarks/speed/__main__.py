"""Time harness beside its peers. Exits 1 on a missed target, and 2 if a figure or a tool fails."""

import os
import platform
import sys
from argparse import ArgumentParser, Namespace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.speed.parts import PARTS, Bench
from benchmarks.speed.table import Row, between_markers, markdown
from benchmarks.speed.timing import Failed

NEED_PEERS = {"large", "many", "fuse", "compare"}


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="run these parts alone")
    parser.add_argument(
        "--scale", type=float, default=1, help="such as 0.1, for a trial with no verdicts"
    )
    parser.add_argument("--into", type=Path, metavar="PAGE", help="rewrite this page's table")
    args = parser.parse_args()
    if args.into and args.scale != 1:
        parser.error("--into takes the benchmark at full size")
    try:
        with TemporaryDirectory(prefix="harness-bench-") as folder:
            return _run(Bench(Path(folder), args.scale), args)
    except (Failed, OSError) as error:
        print(error, file=sys.stderr)
        return 2


def _run(bench: Bench, args: Namespace) -> int:
    chosen = [name for name in PARTS if name in (args.only or PARTS)]
    # Whatever is missing shows now, and not after ten minutes.
    setting = _setting(set(chosen))
    if args.into:
        between_markers(args.into.read_text("utf-8"), "")
    parts = [_rows(bench, name) for name in chosen]
    rows, judged = [row for part in parts for row in part or ()], args.scale == 1
    print(f"{markdown(rows, judged)}\n{setting}")
    if args.into:
        table = f"{markdown(rows, judged=False)}\n{setting}\n"
        args.into.write_text(between_markers(args.into.read_text("utf-8"), table), "utf-8")
    return 2 if None in parts else int(judged and not all(row.met for row in rows))


def _rows(bench: Bench, part: str) -> list[Row] | None:
    """None if the part fails, which need not cost the others their rows."""
    print(f"{part} ...", file=sys.stderr)
    start = perf_counter()
    try:
        rows = list(PARTS[part](bench))
    except Failed as error:
        print(error, file=sys.stderr)
        return None
    for row in rows:
        print(f"  {row.work}: {row.ours}  {row.measured}".rstrip(), file=sys.stderr)
    print(f"  took {perf_counter() - start:.0f} s", file=sys.stderr)
    return rows


def _setting(chosen: set[str]) -> str:
    tools = [f"Python {platform.python_version()}", "trec_eval 9.0.8 at -O3"]
    libraries = ["polars", "pytrec-eval-terrier"]
    if chosen & NEED_PEERS:
        if not (find_spec("ranx") and find_spec("ir_measures")):
            raise Failed("needs ranx and ir_measures, which `make bench` installs")
        libraries += ["ir_measures", "ranx"]
    tools += (f"{name} {version(name)}" for name in libraries)
    return f"Measured on {os.cpu_count()} cores of {_processor()}, with {', '.join(tools)}."


def _processor() -> str:
    about = Path("/proc/cpuinfo")
    lines = about.read_text().splitlines() if about.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return f"{next(names, platform.machine())} ({platform.system()})"


if __name__ == "__main__":
    sys.exit(main())
