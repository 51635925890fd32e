"""A run file names passages by offsets, in documents that were edited since.

After an edit, harness finds a key's quotations again by their text. A run file has only offsets, so
it now points at the wrong words, and a drop in a figure is false. The measures of passages are
qualified and get no verdict.

With the first record of a `type: run` file, harness keeps a checksum of each document up to the end
of its last passage. Text added after that, or an edit that keeps the length, changes nothing.

Make the file again from today's documents. If its offsets are still right, confirm that with
`harness eval CONFIG --accept`.

Effect on a figure: qualified.
"""

from collections.abc import Sequence

from harness.core.figure import Finding, Status
from harness.core.words import count, listed
from harness.scoring.measures import Measure

CODE = "moved-passages"
ON_DIFFERENCE = "no verdict: the passages of {system} count characters in an older text"


def finding(system: str, moved: Sequence[str], measures: Sequence[Measure], accept: str) -> Finding:
    message = (
        f"{count(len(moved), 'document')} changed after the run file was first recorded, so its "
        f"offsets may point at other text: {listed(map(repr, moved), 3)}."
    )
    remedy = f"Make the file again from today's documents, or if its offsets hold: {accept}"
    effects: dict[str, Status] = {m.name: "qualified" for m in measures if m.reads_passages}
    return Finding(CODE, system, message, remedy, effects)
