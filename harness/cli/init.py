"""`harness init`."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import harness
from harness.core.files import write_atomic
from harness.core.words import count, listed

EXAMPLES = ["harness init", "harness init my-benchmarks"]


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="default: here"
    )


def run(args: Namespace) -> int:
    package = Path(harness.__file__).parent
    # A wheel carries the configs inside the package; a checkout has them beside it.
    shipped = next(f for f in (package / "configs", package.parent / "configs") if f.is_dir())
    for name in ("configs", "runs", "qrels"):
        (args.folder / name).mkdir(parents=True, exist_ok=True)
    targets = {
        args.folder / "configs" / f.name: f for f in sorted(shipped.iterdir()) if f.is_file()
    }
    kept = [target.name for target in targets if target.exists()]
    for target, source in targets.items():
        if target.name not in kept:
            write_atomic(target, source.read_bytes())
    yours = f", and kept your {listed(kept)}" if kept else ""
    print(f"Wrote {count(len(targets) - len(kept), 'file')} to {args.folder / 'configs'}{yours}.")
    print("Next, in that workspace: harness eval configs/rrf.yaml")
    return 0
