"""The flags that say how to read a command's key and runs."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace

from harness.formats.reading import COMBINED, Reading

READING = "reading unusual files"
ENCODING = "the encoding of files that are not UTF-8, such as windows-1252"


def add_reading_options(parser: ArgumentParser, key: bool = True, runs: bool = True) -> None:
    group = parser.add_argument_group(READING)
    group.add_argument("--encoding", help=ENCODING)
    parser.set_defaults(columns={}, run_columns={}, grades={}, combine=None)
    if key:
        group.add_argument(
            "--columns",
            type=_columns,
            metavar="query=NAME,…",
            help="which of the key's columns or JSON paths hold query, doc, grade and tenant",
        )
        group.add_argument(
            "--grades",
            type=_grades,
            metavar="WORD=N,…",
            help="turn the key's words or fractions into grades, as in good=2,bad=0 or 0.5+=1,0+=0",
        )
        group.add_argument(
            "--combine",
            choices=COMBINED,
            help="which grade counts where the key grades a pair more than once",
        )
    if runs:
        group.add_argument(
            "--run-columns",
            type=_columns,
            metavar="query=NAME,…",
            help="which of the runs' columns or JSON paths hold query, doc, score and rank",
        )


def readings(args: Namespace) -> tuple[Reading, Reading]:
    """Of the key, and of the runs."""
    key = Reading(args.encoding, args.columns, args.grades, args.combine)
    return key, Reading(args.encoding, args.run_columns)


def _columns(text: str) -> dict[str, str]:
    """A path may hold `,` and `=` itself, as in `doc=hits[?kind=='a'].id`."""
    pairs = [item.partition("=")[::2] for item in re.split(r",(?=\s*\w+\s*=[^=])", text)]
    if not all(side.strip() for pair in pairs for side in pair):
        raise ArgumentTypeError(f"expected pairs such as a=b,c=d, not '{text}'")
    return {ours.strip(): name.strip() for ours, name in pairs}


def name_pairs(text: str) -> dict[str, str]:
    pairs = [[side.strip() for side in item.rpartition("=")[::2]] for item in text.split(",")]
    if not all(map(all, pairs)):
        raise ArgumentTypeError(f"expected pairs such as a=b,c=d, not '{text}'")
    return dict(pairs)


def _grades(text: str) -> dict[str, int]:
    try:
        return {word: int(grade) for word, grade in name_pairs(text).items()}
    except ValueError:
        raise ArgumentTypeError("a grade is a whole number, as in good=2,fair=1,bad=0") from None
