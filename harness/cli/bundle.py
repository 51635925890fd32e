"""`harness bundle`."""

from argparse import ArgumentParser, Namespace
from hashlib import file_digest
from pathlib import Path

from harness.cli.verify import described
from harness.core.errors import HarnessError, display_path
from harness.core.words import count
from harness.core.workspace import Workspace
from harness.report.blocks import printable
from harness.verify.bundle.packing import bundle
from harness.verify.bundle.restoring import restore

EXAMPLES = [
    "harness bundle paper.tex -o evidence.zip",
    "harness bundle -o workspace.zip",
    "harness bundle --restore https://example.org/workspace.zip",
]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="*",
        type=Path,
        metavar="DOCUMENT",
        help="pack the evidence for this .md or .tex file (default: the whole workspace)",
    )
    job = parser.add_mutually_exclusive_group(required=True).add_argument
    job("-o", "--output", type=Path, metavar="FILE.zip", help="the bundle to write")
    job("--restore", metavar="BUNDLE", help="put back missing runs, from a bundle's path or URL")
    add("--documents", action="store_true", help="also pack your own documents and queries")


def run(args: Namespace) -> int:
    if args.restore is None:
        return _pack(args.files, args.output, args.documents)
    if args.files or args.documents:
        raise HarnessError("--restore takes only the bundle")
    restored, lacking = restore(args.restore, Workspace())
    for word, paths in (("restored", restored), ("MISSING", lacking)):
        for path in paths:
            print(printable(f"{word:<10} {display_path(path)}"))
    rest = f"; the bundle lacks {len(lacking):,}" if lacking else ""
    print(f"{count(len(restored), 'run')} restored{rest}.")
    return int(bool(lacking))


def _pack(files: list[Path], output: Path, with_documents: bool) -> int:
    contents, faults = bundle([*dict.fromkeys(files)], output, Workspace(), with_documents)
    if not (contents or faults):
        raise HarnessError("no records under runs/ to pack. To make one: harness eval CONFIG")
    lines = [f"{kind:<10} {name}" for kind, name in contents]
    lines += [line for fault in faults for line in described(fault)]
    print(*map(printable, lines), "", sep="\n")
    if not contents:
        print(f"{display_path(output)} was not written: only what verifies is packed.")
        return 1
    with output.open("rb") as stream:
        digest = file_digest(stream, "sha256").hexdigest()
    print(f"{display_path(output)}: {output.stat().st_size / 1e6:,.2f} MB, SHA-256 {digest}")
    if faults:
        print(f"It leaves out {count(len(faults), 'record')} that did not verify.")
    return int(bool(faults))
