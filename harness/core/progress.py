"""Progress on standard error, for work that turns out to be long."""

import sys
from typing import NoReturn

from tqdm import tqdm


def progress(label: str, total: int | None, unit: str) -> "tqdm[NoReturn]":
    """A bar that stays hidden for quick work, and writes sparingly into a log."""
    live = sys.stderr.isatty()
    return tqdm(
        desc=label,
        total=total,
        unit=f" {unit}",
        leave=False,
        delay=2 if live else 10,
        mininterval=0.2 if live else 15,
        maxinterval=60,
    )


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)
