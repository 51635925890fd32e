"""Rows, their targets, and the Markdown table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from statistics import median

from benchmarks.speed.timing import Failed, Timing

PEERS = ("trec_eval", "pytrec_eval", "ir_measures", "ranx")
START, END = "<!-- speed:start -->", "<!-- speed:end -->"

GROWTH = 11
"""Ten times the input may cost ten times as much, and a tenth more for a noisy clock."""


@dataclass(frozen=True)
class Row:
    work: str
    ours: str
    target: str
    measured: str
    met: bool
    peers: Mapping[str, Timing] = field(default_factory=dict)


class Ratio:
    """One time over another, turn by turn: the median, with the lowest and the highest."""

    def __init__(self, top: Timing, bottom: Timing, clock: str = "seconds") -> None:
        tops, bottoms = ([getattr(t, clock) for t in of.repeats or [of]] for of in (top, bottom))
        turns = zip(range(max(len(tops), len(bottoms))), cycle(tops), cycle(bottoms))
        self.each = [above / below for _, above, below in turns]
        self.median = median(self.each)

    def __str__(self) -> str:
        digits = 2 if self.median < 3 else 1
        spread = f" ({min(self.each):.{digits}f} to {max(self.each):.{digits}f})"
        return f"{self.median:.{digits}f}×{spread if self.each[1:] else ''}"


def faster(
    work: str,
    ours: Timing,
    peers: Mapping[str, Timing],
    rivals: Mapping[str, float | None],
    megabytes: int | None = None,
) -> Row:
    """`rivals` are the peers to compare with, each with the ratio to reach, if any."""
    ratios = {name: Ratio(peers[name], ours) for name in rivals}
    targets = [f"{times:g}× {name}" for name, times in rivals.items() if times]
    met = all(ratios[name].median >= (times or 0) for name, times in rivals.items())
    if megabytes:
        targets, met = [*targets, f"in {megabytes} MB"], met and ours.megabytes <= megabytes
    measured = (f"{'over ' * peers[n].stopped}{ratio} {n}" for n, ratio in ratios.items())
    return Row(work, str(ours), ", ".join(targets), ", ".join(measured), met, peers)


def costs(
    work: str, ours: Timing, unit: Timing, name: str, most: float, clock: str = "seconds"
) -> Row:
    """Work that may take `most` times as long as the `unit` of that `name`, or as much `cpu`."""
    ratio = Ratio(ours, unit, clock)
    return Row(work, str(ours), f"at most {most:g}×", f"{ratio} {name}", ratio.median <= most)


def within(work: str, ours: Timing, seconds: float) -> Row:
    return Row(work, str(ours), f"{seconds:g} s", "", ours.seconds <= seconds)


def grows(work: str, small: Timing, big: Timing) -> Row:
    time, memory = Ratio(big, small), big.megabytes / small.megabytes
    measured = f"{time} time, {memory:.1f}× memory"
    return Row(work, f"{small} → {big}", "linear", measured, max(time.median, memory) <= GROWTH)


def require_agreement(
    peer: str, ours: Sequence[float | None], theirs: Sequence[float], tolerance: float
) -> None:
    """A time means nothing beside a different answer."""
    if not ours or len(ours) != len(theirs):
        raise Failed(f"harness gave {len(ours)} figures and {peer} {len(theirs)}")
    for number, (mine, other) in enumerate(zip(ours, theirs, strict=True), 1):
        if mine is None or not abs(mine - other) <= tolerance:
            raise Failed(f"figure {number} is {mine} by harness and {other} by {peer}")


def markdown(rows: Sequence[Row], judged: bool) -> str:
    """With a last column of targets and verdicts, if `judged`."""
    header = ["work", "harness", *PEERS, "ratio", "target"]
    lines = [header, ["---"] * len(header)]
    for row in rows:
        verdict = row.target and f"{row.target}: {'met' if row.met else '**missed**'}"
        peers = [str(row.peers.get(peer, "")) for peer in PEERS]
        lines.append([row.work, row.ours, *peers, row.measured, verdict])
    return "".join(f"| {' | '.join(cells if judged else cells[:-1])} |\n" for cells in lines)


def between_markers(page: str, table: str) -> str:
    before, _, rest = page.partition(START)
    _, end, after = rest.partition(END)
    if not end:
        raise Failed(f"the page needs {START} and then {END}")
    return f"{before}{START}\n{table}{END}{after}"
