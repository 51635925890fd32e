"""`harness explain`: a finding's page, the list of findings, or every page."""

from argparse import ArgumentParser, Namespace

from harness.assess.checks.registry import on_difference, pages
from harness.core.errors import HarnessError, nearest

EXAMPLES = ["harness explain circular-key", "harness explain"]

_ON_A_VERDICT = {
    "none": "unchanged",
    "caveat": "one on a qualified figure stands, and is starred",
    "range": "one on a qualified figure must hold whatever is in doubt",
    "no verdict": "a figure that it qualifies or withholds gets none",
}


def configure(parser: ArgumentParser) -> None:
    which = parser.add_mutually_exclusive_group()
    which.add_argument("code", nargs="?", metavar="CODE", help="leave it out to list the codes")
    which.add_argument("--all", action="store_true", help="every page, as one Markdown document")


def run(args: Namespace) -> int:
    print(_manual() if args.all else _page(args.code) if args.code else _listing())
    return 0


def _page(code: str) -> str:
    if code not in pages():
        raise HarnessError(f"no finding '{code}'; {nearest(code, pages())}")
    effect = _ON_A_VERDICT[on_difference(code).effect]
    return f"## {code}\n\n{pages()[code]}\n\nEffect on a verdict: {effect}."


def _listing() -> str:
    width = max(map(len, pages()))
    return "\n".join(f"{code:<{width}}  {_summary(text)}" for code, text in pages().items())


def _manual() -> str:
    return "\n\n".join(["# Findings", *map(_page, pages())])


def _summary(text: str) -> str:
    return " ".join(text.partition("\n\n")[0].split())
