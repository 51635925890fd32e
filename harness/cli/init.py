"""`harness init`."""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

import harness
from harness.core.files import write_atomic
from harness.core.words import count, listed

EXAMPLES = ["harness init", "harness init my-benchmarks"]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        type=Path,
        default=Path(),
        metavar="DIR",
        help="where to make it (default: here)",
    )


def run(args: Namespace) -> int:
    package = Path(harness.__file__).parent
    # A wheel carries the configs inside the package; a checkout has them beside it.
    shipped = next(f for f in (package / "configs", package.parent / "configs") if f.is_dir())
    for name in ("configs", "runs", "qrels"):
        (args.folder / name).mkdir(parents=True, exist_ok=True)
    configs = args.folder / "configs"
    sources = {file.name: file for file in sorted(shipped.iterdir()) if file.is_file()}
    kept = [name for name in sources if (configs / name).exists()]
    for name in sources.keys() - kept:
        write_atomic(configs / name, sources[name].read_bytes())
    yours = f", and kept your {listed(kept)}" if kept else ""
    print(f"Wrote {count(len(sources) - len(kept), 'file')} to {configs}{yours}.")
    go_there = "" if args.folder == Path() else f"cd {shlex.quote(str(args.folder))} && "
    print(f"Next: {go_there}harness eval configs/rrf.yaml")
    return 0
