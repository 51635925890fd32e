"""Rows, their targets, and the Markdown table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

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


def faster(
    work: str,
    ours: Timing,
    peers: Mapping[str, Timing],
    rivals: Mapping[str, float | None],
    megabytes: int | None = None,
) -> Row:
    """`rivals` are the peers to compare with, each with the ratio to reach, if any."""
    ratios = {name: peers[name].seconds / ours.seconds for name in rivals}
    targets = [f"{times:g}× {name}" for name, times in rivals.items() if times]
    met = all(ratios[name] >= (times or 0) for name, times in rivals.items())
    if megabytes:
        targets, met = [*targets, f"in {megabytes} MB"], met and ours.megabytes <= megabytes
    measured = (f"{'over ' * peers[n].stopped}{ratio:.1f}× {n}" for n, ratio in ratios.items())
    return Row(work, str(ours), ", ".join(targets), ", ".join(measured), met, peers)


def within(work: str, ours: Timing, seconds: float) -> Row:
    return Row(work, str(ours), f"{seconds:g} s", "", ours.seconds <= seconds)


def grows(work: str, small: Timing, big: Timing) -> Row:
    time, memory = big.seconds / small.seconds, big.megabytes / small.megabytes
    measured = f"{time:.1f}× time, {memory:.1f}× memory"
    return Row(work, f"{small} → {big}", "linear", measured, max(time, memory) <= GROWTH)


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
