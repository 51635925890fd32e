"""One whole process, from start to exit.

A child's peak memory starts from its parent's, so the parent imports nothing large, and leaves
generating and comparing files to other children.
"""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median
from tempfile import TemporaryFile
from threading import Event, Timer
from time import perf_counter

Command = Sequence[str | Path]


class Failed(Exception):
    """The benchmark cannot go on."""


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float
    output: str = ""
    stopped: bool = False
    """It was still running at the limit, so both figures are lower bounds."""
    cpu: float = 0
    """Seconds on all cores together."""
    repeats: tuple["Timing", ...] = ()
    """Those that this is typical of, in order."""

    def __str__(self) -> str:
        seconds = f"{self.seconds:.{2 if self.seconds < 1 else 1 if self.seconds < 20 else 0}f} s"
        return f"over {seconds}" if self.stopped else f"{seconds}, {self.megabytes:,.0f} MB"


def timed(
    command: Command,
    limit: float = 3600,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> Timing:
    late = Event()
    with TemporaryFile("w+") as out, TemporaryFile("w+") as err:
        start = perf_counter()
        variables = {**os.environ, **(environment or {})}
        child = subprocess.Popen(command, stdout=out, stderr=err, cwd=folder, env=variables)

        def stop() -> None:
            late.set()
            os.kill(child.pid, 9)

        timer = Timer(limit, stop)
        timer.start()
        try:
            _, status, usage = os.wait4(child.pid, 0)
        finally:
            timer.cancel()
        seconds = perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        err.seek(0)
        output = out.read()
        if child.returncode and not late.is_set():
            said = (err.read() or output)[-2000:]
            raise Failed(f"{shlex.join(map(str, command))} exited {child.returncode}:\n{said}")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    cpu = usage.ru_utime + usage.ru_stime
    return Timing(min(seconds, limit), megabytes, output, late.is_set(), cpu)


def typical(timings: Sequence[Timing]) -> Timing:
    """The median times of repeats, and the highest peak."""
    seconds, cpu = median(t.seconds for t in timings), median(t.cpu for t in timings)
    peak = max(t.megabytes for t in timings)
    return replace(timings[0], seconds=seconds, megabytes=peak, cpu=cpu, repeats=tuple(timings))


def in_turns(*commands: Command, turns: int = 3) -> list[Timing]:
    """Each command's typical timing. They alternate, so that a busy spell slows them all."""
    timings = [[timed(command) for command in commands]]
    # Only the first output is read, and keeping the rest would raise later children's peaks.
    timings += [[replace(timed(each), output="") for each in commands] for _ in range(turns - 1)]
    return list(map(typical, zip(*timings, strict=True)))
