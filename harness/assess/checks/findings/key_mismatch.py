"""The key judges documents that the corpus lacks.

No system can return them, so each relevant one counts as a miss for every system. The message names
them, with the nearest id or title where one is close. A few are a note. The figures are qualified
when this affects over a tenth of the relevant judgments, and at least three. If the corpus holds
none of the relevant documents, every system would score zero, and the figures are withheld.

Correct the key, or point the config at the corpus that the key was made for. Some published
collections have a few such judgments. Keep those, since the published figures count them too.

Effect on a figure: withheld, qualified or unchanged.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches

import polars as pl

from harness.assess.checks.id_variants import id_variants
from harness.assess.checks.judged import JUDGED, is_published, reads_relevance
from harness.assess.checks.remedies import command
from harness.core.figure import Finding, Status, effects_on
from harness.core.words import count, listed
from harness.data.datasets.base import Dataset
from harness.scoring.scored_run import ScoredRun

CODE = "key-mismatch"
ON_DIFFERENCE = "none"
NAMED = 5
FEW, MOST_LOST = 2, 0.1
_NUMBER = re.compile(r"[1-9]\d*")


def check(scored: ScoredRun) -> Iterator[Finding]:
    dataset = scored.dataset
    if dataset is None or not dataset.documents_at_hand():
        return
    judged = scored.key.table.filter(JUDGED).sort(pl.col("grade") <= 0, "doc")["doc"]
    lacking = [doc for doc in judged.unique(maintain_order=True) if doc not in dataset.ids]
    # `id-mismatch` speaks for ids that are only spelled in another way.
    if not lacking or ((variants := id_variants(scored)) and variants.in_run in dataset.ids):
        return
    names = _with_nearest(lacking[:NAMED], dataset) + lacking[NAMED:]
    message = (
        f"the key judges {count(len(lacking), 'document')} that the corpus lacks "
        f"and no system can return: {listed(names, NAMED)}."
    )
    relevant = scored.key.table.filter(pl.col("grade") > 0)["doc"]
    lost = relevant.is_in(lacking).sum()
    effects: dict[str, Status] = {}
    if lost == len(relevant) and scored.hits.is_empty():
        effects = effects_on(scored.measures, "withheld")
    elif lost > max(FEW, MOST_LOST * len(relevant)) and not is_published(scored.key):
        effects = effects_on(m for m in scored.measures if reads_relevance(m))
    yield Finding(CODE, None, message, f"Correct the key: {command('explain', CODE)}", effects)


def _with_nearest(names: list[str], dataset: Dataset) -> list[str]:
    known = {name.casefold(): name for d in dataset.documents() for name in (d.id, d.title) if name}

    def described(name: str) -> str:
        close = get_close_matches(name.casefold(), known, n=1)
        # `d902` is no slip for `d92`.
        if close and _NUMBER.findall(close[0]) in ([], _NUMBER.findall(name)):
            return f"{name!r} (nearest: {known[close[0]]!r})"
        return repr(name)

    return list(map(described, names))
