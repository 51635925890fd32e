"""A command's `--help`. The flags that its examples use come first, and the rest under headings."""

import shlex
from argparse import Action, ArgumentParser, HelpFormatter, RawDescriptionHelpFormatter
from collections.abc import Sequence


def usage(parser: ArgumentParser) -> str:
    """One line, with only the arguments and the flags that are required."""
    groups = [group for group in parser._mutually_exclusive_groups if group.required]
    one_of = [action for group in groups for action in group._group_actions]
    needed = [a for a in _actions(parser) if a.required or a in one_of or not a.option_strings]
    formatter = HelpFormatter(parser.prog + " [options]" * (needed != _actions(parser)))
    formatter.add_usage(None, needed, groups)
    return formatter.format_help()


def page(parser: ArgumentParser, examples: Sequence[str]) -> str:
    shown = {word for example in examples for word in shlex.split(example)}
    arguments = [action for action in _actions(parser) if not action.option_strings]
    usual = [action for action in _actions(parser) if shown.intersection(action.option_strings)]
    rest: dict[str, list[Action]] = {}
    for group in parser._action_groups[1:]:  # The first holds the arguments.
        title = "more options" if group is parser._optionals else str(group.title)
        others = (a for a in group._group_actions if a in _actions(parser) and a not in usual)
        rest.setdefault(title, []).extend(others)

    formatter = RawDescriptionHelpFormatter(parser.prog)
    formatter.add_text(parser.description)
    _add_sections(formatter, {"arguments": arguments, "usual options": usual})
    formatter.add_text("\n  ".join(["examples:", *examples]))
    _add_sections(formatter, rest)
    return f"{usage(parser)}\n{formatter.format_help()}"


def _actions(parser: ArgumentParser) -> list[Action]:
    return [action for action in parser._actions if action.dest != "help"]


def _add_sections(formatter: HelpFormatter, sections: dict[str, list[Action]]) -> None:
    for title, actions in sections.items():
        formatter.start_section(title)
        formatter.add_arguments(actions)
        formatter.end_section()
