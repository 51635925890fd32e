"""`harness completion`: a script for the shell, so that Tab starts no Python."""

import re
from argparse import Action, ArgumentParser, Namespace
from pathlib import Path

import shtab

from harness.assess.checks.registry import pages
from harness.cli.main import COMMANDS, Command

EXAMPLES = [
    "harness completion bash > ~/.harness.bash  # in ~/.bashrc: . ~/.harness.bash",
    'harness completion zsh > ~/.harness.zsh  # in ~/.zshrc: eval "$(<~/.harness.zsh)"',
    "harness completion fish > ~/.config/fish/completions/harness.fish",
]

_MAY_BE_FILES = ("QRELS", "CONFIG", "SYSTEM", "BUNDLE")


def configure(parser: ArgumentParser) -> None:
    shells = ("bash", "zsh", "fish")
    parser.add_argument("shell", choices=shells, metavar="SHELL", help=", ".join(shells))


def run(args: Namespace) -> int:
    root = ArgumentParser("harness")
    commands = root.add_subparsers()
    for name, (_, summary) in COMMANDS.items():
        command = commands.add_parser(name, parents=[Command(name)], add_help=False, help=summary)
        for action in command._actions:
            _offer_values(action)
    # For zsh, shtab writes a repeated argument as `(*):`, which completes only the first of them.
    print(re.sub(r'"\(\*\):+', '"*:', shtab.complete(root, args.shell)))
    return 0


def _offer_values(action: Action) -> None:
    value = action.metavar or action.dest.upper()
    if value == "CODE":
        action.choices = list(pages())
    elif (
        action.type is Path
        or value in _MAY_BE_FILES
        or not (action.option_strings or action.choices)
    ):
        vars(action)["complete"] = shtab.FILE
