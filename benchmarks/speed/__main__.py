"""Time harness beside its peers. Exits 1 on a missed target, and 2 if a figure or a tool fails."""

import os
import platform
import subprocess
import sys
from argparse import ArgumentParser, Namespace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed.parts import PARTS, Bench
from benchmarks.speed.table import between_markers, markdown
from benchmarks.speed.timing import Failed

NEED_TREC_EVAL = {"large", "many"}
NEED_PEERS = {"large", "many", "fuse", "compare"}


def main() -> int:
    parser = ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, help="run these parts alone")
    parser.add_argument(
        "--scale", type=float, default=1, help="such as 0.1, for a trial with no verdicts"
    )
    parser.add_argument("--into", type=Path, metavar="PAGE", help="rewrite this page's table")
    args = parser.parse_args()
    if args.into and (args.only or args.scale != 1):
        parser.error("--into takes the whole benchmark at full size")
    try:
        with TemporaryDirectory(prefix="harness-bench-") as folder:
            return _run(Bench(Path(folder), args.scale), args)
    except (Failed, OSError) as error:
        print(error, file=sys.stderr)
        return 2


def _run(bench: Bench, args: Namespace) -> int:
    chosen = [name for name in PARTS if name in (args.only or PARTS)]
    # Whatever is missing shows now, and not after ten minutes.
    setting = _setting(bench, set(chosen))
    if args.into:
        between_markers(args.into.read_text("utf-8"), "")
    rows = []
    for name in chosen:
        print(f"{name} ...", file=sys.stderr)
        for row in PARTS[name](bench):
            print(f"  {row.work}: {row.ours} ({row.measured})", file=sys.stderr)
            rows.append(row)
    judged = args.scale == 1
    table = f"{markdown(rows, judged)}\n{setting}\n"
    print(table, end="")
    if args.into:
        args.into.write_text(between_markers(args.into.read_text("utf-8"), table), "utf-8")
    return int(judged and not all(row.met for row in rows))


def _setting(bench: Bench, chosen: set[str]) -> str:
    tools = [f"Python {platform.python_version()}"]
    libraries = ["polars", "pytrec-eval-terrier"]
    if chosen & NEED_TREC_EVAL:
        said = subprocess.run([bench.trec_eval, "-v"], capture_output=True, text=True)
        tools.append((said.stdout + said.stderr).strip().replace(" version", ""))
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
