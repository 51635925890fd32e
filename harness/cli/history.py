"""`harness history`."""

import sys
from argparse import ArgumentParser, Namespace

from harness.cli.output import add_format_option
from harness.core.progress import say
from harness.core.words import count
from harness.core.workspace import Workspace
from harness.experiment.config.load import dataset_named
from harness.experiment.records.git import is_shallow
from harness.experiment.records.runs_folder import locked
from harness.report.history import FORMATS, render
from harness.verify.history import history, stores_of

EXAMPLES = ["harness history rrf.yaml", "harness history rrf.yaml --dataset films --prune"]


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("config", metavar="CONFIG", help="a config's name or path")
    add("--dataset", metavar="ID", help="list only the records on this dataset")
    add("--prune", action="store_true", help="delete superseded records and their runs")
    add_format_option(parser, FORMATS)


def run(args: Namespace) -> int:
    workspace, slug = Workspace(), args.dataset
    if slug and slug not in (folder.name for folder in workspace.runs.glob("*")):
        slug = dataset_named(slug, workspace).slug
    stores = stores_of(workspace, args.config, slug)
    if args.prune:
        with locked(workspace, stores):
            say(f"Deleted {count(sum(len(store.prune()) for store in stores), 'file')}.")
    histories = [list(history(workspace, store)) for store in stores]
    sys.stdout.write(render(histories, args.format))
    if not all(row.commit for rows in histories for row in rows) and is_shallow(workspace):
        say("This clone is shallow. For the earlier records' commits: git fetch --unshallow")
    return 0
