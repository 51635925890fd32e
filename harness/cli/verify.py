"""`harness verify`."""

import json
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

from harness.cli.output import add_format_option
from harness.core.errors import file_error
from harness.core.workspace import Workspace
from harness.experiment.decision import Mode
from harness.report.blocks import printable
from harness.report.sentences import effects
from harness.verify.records import Verification, verify_records
from harness.verify.tables import verify_tables

EXAMPLES = [
    "harness verify",
    "harness verify --rerun --strict",
    "harness verify paper.tex",
    "harness verify evidence.zip",
]

_FIELDS = "place", "status", "reproduction", "message", "remedy", "system", "dataset"


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        nargs="*",
        type=Path,
        metavar="FILE",
        help="a .md or .tex document, or a .zip bundle (default: every record in runs/)",
    )
    add("--rerun", action="store_true", help="also run each system again")
    add(
        "--strict",
        action="store_true",
        help="also fail if a record cannot be checked, or a run differs by a byte",
    )
    add("--download", action="store_true", help="download collections that are not on this machine")
    add_format_option(parser, ("table", "json"))


def run(args: Namespace) -> int:
    mode = Mode(
        strict=args.strict,
        rescore=not args.rerun,
        rerun=args.rerun,
        read_only=True,
        download=args.download,
    )
    results = [result for path in args.files for result in _verify_file(path, mode)]
    results = results if args.files else [*verify_records(Workspace(), mode)]
    if args.format == "json":
        rows = [{name: getattr(result, name) for name in _FIELDS} for result in results]
        findings = [asdict(finding) for result in results for finding in result.findings]
        print(json.dumps({"schema": 1, "results": rows, "findings": findings}, indent=2))
    else:
        print(*map(printable, _lines(results)), sep="\n")
    statuses = {result.status for result in results} or {"unchecked"}
    return int("failed" in statuses or ("unchecked" in statuses and any((args.strict, args.files))))


def described(result: Verification) -> Iterator[str]:
    state = result.reproduction if result.reproduction not in (None, "rescored") else None
    yield f"{_verdict(result):<10} {result.place}" + (f" ({state})" if state else "")
    yield from (f"  {line}" for line in f"{result.message}\n{result.remedy}".split("\n") if line)
    for finding in result.findings:
        yield f"  {effects(finding) or 'Note'} ({finding.code}): {finding.message}"


def _verify_file(path: Path, mode: Mode) -> Iterable[Verification]:
    if path.suffix.lower() != ".zip":
        return verify_tables(path, Workspace(), mode)
    if mode.rerun:
        raise file_error(path, None, "a bundle holds no system to run again; leave out --rerun")
    from harness.verify.bundle.rescoring import verify_bundle

    return verify_bundle(path, mode.download)


def _lines(results: Sequence[Verification]) -> Iterator[str]:
    yield from (line for result in results for line in described(result))
    tally = ", ".join(f"{n} {word.lower()}" for word, n in Counter(map(_verdict, results)).items())
    yield from ("", f"{tally}.") if results else ["No records under runs/, so nothing was checked."]


def _verdict(result: Verification) -> str:
    if result.status == "passed":
        return "re-scored" if result.reproduction == "rescored" else "run again"
    return "FAILED" if result.status == "failed" else "unchecked"
