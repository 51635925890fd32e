"""The key judges documents, or names titles, that the corpus lacks.

No system can return them, so each relevant one counts as a miss for every system. The message names
them, with the nearest id or title where one is close. If the corpus holds none of the relevant
documents, every system would score zero, and the figures are withheld.

Correct the key, or point the config at the corpus that the key was made for. Some published
collections have a few such judgments; their published figures count them too, so leave those be.
"""

from collections.abc import Iterator
from difflib import get_close_matches

import polars as pl

from harness.checks.judged import JUDGED
from harness.checks.remedies import command
from harness.core.figure import Finding, Status
from harness.core.words import count, listed
from harness.datasets.base import Dataset
from harness.scoring.scored_run import ScoredRun

CODE = "key-mismatch"
NAMED = 5


def check(scored: ScoredRun) -> Iterator[Finding]:
    dataset = scored.dataset
    if dataset is None or not dataset.documents_at_hand():
        return
    judged = scored.key.table.filter(JUDGED).sort(pl.col("grade") <= 0, "doc")["doc"]
    lacking = [doc for doc in judged.unique(maintain_order=True) if doc not in dataset.ids]
    if lacking:
        names = _with_nearest(lacking[:NAMED], dataset) + lacking[NAMED:]
        message = (
            f"the key judges {count(len(lacking), 'document')} that the corpus lacks "
            f"and no system can return: {listed(names, NAMED)}."
        )
        relevant = scored.key.table.filter(pl.col("grade") > 0)["doc"]
        effects: dict[str, Status] = {}
        if dataset.ids.isdisjoint(relevant) and scored.hits.is_empty():
            effects = {measure.name: "withheld" for measure in scored.measures}
        yield Finding(CODE, None, message, f"Correct the key: {command('explain', CODE)}", effects)


def _with_nearest(names: list[str], dataset: Dataset) -> list[str]:
    known = {name.casefold(): name for d in dataset.documents() for name in (d.id, d.title) if name}
    close = [get_close_matches(name.casefold(), known, n=1) for name in names]
    return [
        f"{name!r} (nearest: {known[match[0]]!r})" if match else repr(name)
        for name, match in zip(names, close, strict=True)
    ]
