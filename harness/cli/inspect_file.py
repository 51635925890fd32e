"""`harness inspect`: what harness takes a file for."""

import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from harness.assess.texts import shortened
from harness.cli.output import add_format_option
from harness.cli.reading_options import add_reading_options, readings
from harness.core.errors import HarnessError, display_path
from harness.core.words import count, listed
from harness.data.datasets.inspection import KINDS, Inspection, inspect, is_named
from harness.formats.reading import Reading
from harness.report import terminal
from harness.report.blocks import Block, Column, Table, Text

EXAMPLES = [
    "harness inspect judgments.xlsx",
    "harness inspect labels.csv --as key --columns doc=page --grades good=1,bad=0",
]

_CALLED = {"key": "a key", "run": "a run", "queries": "queries", "documents": "documents"}
_LONGEST_CELL = 48


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        type=Path,
        metavar="FILE",
        help="a key, a run, queries or documents; or a folder of text files",
    )
    parser.add_argument(
        "--as", dest="kind", choices=KINDS, help="what to read it as (default: whatever fits)"
    )
    add_format_option(parser, ("table", "json"))
    add_reading_options(parser)


def run(args: Namespace) -> int:
    path, kind = args.file, args.kind or ("documents" if args.file.is_dir() else None)
    if path == Path("-") and kind not in ("key", "run"):
        raise HarnessError("standard input can be read once; add --as key or --as run")
    found, refused = inspect(path, Reading.over(*readings(args)), kind)
    # Why it is not what its name says, or not the key or run that such bare text often is.
    doubts = {name: cause for name, cause in refused.items() if is_named(path, name)}
    if not found or (doubts and not found[0].plain and not is_named(path, found[0].kind)):
        no_other = "" if kind else "\n  It does not look like any other kind of file."
        raise HarnessError(_refusal(doubts or refused) + no_other)
    if not found[0].plain:
        doubts |= {name: cause for name, cause in refused.items() if name in ("key", "run")}
    if args.format == "json":
        ways = [{k: v for k, v in asdict(each).items() if k != "plain"} for each in found]
        print(json.dumps({"readings": ways, "refused": refused}, indent=2, ensure_ascii=False))
        return 0
    others = [each for each in found[1:] if each.plain or not found[0].plain]
    print(terminal.write([*_described(path, found[0]), *_others(others, doubts)]), end="")
    return 0


def _refusal(causes: dict[str, str]) -> str:
    if len(set(causes.values())) == 1:
        return next(iter(causes.values()))
    return "\n".join(f"{cause} (as {_CALLED[kind]})" for kind, cause in causes.items())


def _described(path: Path, found: Inspection) -> list[Block]:
    lines = [f"{display_path(path)} is read as {_CALLED[found.kind]}: {found.form}."]
    if found.columns:
        lines.append(f"Columns: {'; '.join(f'{k} = {v}' for k, v in found.columns.items())}.")
    lines.append(f"It has {_size(found)}.")
    if found.grades:
        shares = (f"{n:,} of grade {grade}" for grade, n in found.grades.items())
        lines.append(f"Judgments: {listed(shares, most=12)}.")
    lines += [f"{note[0].upper()}{note[1:]}." for note in found.notes]
    columns = []
    for name, first in found.first_rows[0].items():
        cells = [shortened(str(row[name]), _LONGEST_CELL) for row in found.first_rows]
        columns.append(Column.of(name, cells, numeric=not isinstance(first, str)))
    return [Text(lines), Table(columns)]


def _others(found: list[Inspection], refused: dict[str, str]) -> list[Block]:
    lines = [f"With --as {each.kind} it has {_size(each)}." for each in found]
    lines += [f"Not as {_CALLED[kind]}: {cause}" for kind, cause in refused.items()]
    return [Text(lines)] if lines else []


def _size(found: Inspection) -> str:
    return listed(count(n, what) for what, n in found.counts.items())
