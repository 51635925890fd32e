"""The text of judged documents has changed since the key was first used.

This happens when documents are cut into chunks anew and the chunks keep ids such as `page#3`. The
key then points at the wrong passages, and a drop in a figure is false. The figures are qualified
when at least a tenth of the relevant documents have changed. Below that, this is a note.

With the first record on a key, harness keeps a few hashed phrases of each relevant document in a
file that ends in `.texts.json`. A document counts as changed when a third of its phrases are gone.
So a new field, other letter case or a corrected typo does not count. Published collections are not
checked.

Judge the new chunks, or judge whole documents and map the chunks to them with `parent`. If the
judgments still hold for the new text, delete the file that the message names.

Effect on a figure: qualified, or unchanged.
"""

from collections.abc import Sequence
from pathlib import Path

from harness.core.errors import display_path
from harness.core.figure import Finding, effects_on
from harness.core.words import listed
from harness.scoring.measures import Measure

CODE = "changed-text"
ON_DIFFERENCE = "no verdict: the judged ids now hold other text"
LEAST_SHARE = 0.1


def finding(
    changed: Sequence[str], relevant: int, file: Path, measures: Sequence[Measure]
) -> Finding:
    message = (
        f"{len(changed):,} of the {relevant:,} ids judged relevant now hold other text than when "
        f"the key was first used: {listed(map(repr, changed), 3)}."
    )
    remedy = f"Judge them again, or if the grades still hold, delete {display_path(file)}"
    touched = measures if len(changed) >= LEAST_SHARE * relevant else ()
    return Finding(CODE, None, message, remedy, effects_on(touched))
