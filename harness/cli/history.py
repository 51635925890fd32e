"""`harness history`."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from harness.config.load import dataset_named
from harness.core.progress import say
from harness.core.words import count
from harness.core.workspace import Workspace
from harness.records.locks import taking_turns
from harness.report.blocks import printable
from harness.verify.history import Entry, history, stores_of

EXAMPLES = ["harness history rrf.yaml", "harness history rrf.yaml --dataset films --prune"]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a config's name or path")
    add("--dataset", metavar="ID", help="only the records on this dataset")
    add("--prune", action="store_true", help="delete superseded records and their runs")
    add("--format", choices=("table", "json"), default="table")


def run(args: Namespace) -> int:
    stores = stores_of(
        args.config, dataset_named(args.dataset, Workspace()).slug if args.dataset else None
    )
    if args.prune:
        with taking_turns(stores):
            say(f"Deleted {count(sum(len(store.prune()) for store in stores), 'file')}.")
    histories = [list(history(store)) for store in stores]
    if args.format == "json":
        records = [asdict(entry) for entries in histories for entry in entries]
        print(json.dumps({"schema": 1, "records": records}, indent=2))
    else:
        print(*("\n".join(map(printable, _lines(entries))) for entries in histories), sep="\n\n")
    return 0


def _lines(entries: Sequence[Entry]) -> Iterator[str]:
    last = entries[-1]
    yield f"{last.system} on {last.dataset} ({last.record.rpartition('/')[0]})"
    for entry in entries:
        values = {
            name: "withheld" if v is None else f"{v:.4f}" for name, v in entry.figures.items()
        }
        figures = "  ".join(f"{name} {value}" for name, value in values.items())
        yield f"{entry.number:>4}  {entry.recorded_at}  {figures}{'  (current)' * entry.current}"
        yield from (f"      {line}" for line in [*entry.changes, entry.problem] if line)
