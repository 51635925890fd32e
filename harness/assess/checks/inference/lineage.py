"""A key's lineage, as far as bare files show it."""

from collections.abc import Sequence
from dataclasses import replace

from harness.assess.checks.inference.cliff import Cliff, find_cliff
from harness.assess.checks.inference.family import STRAYS, is_circular
from harness.assess.checks.judged import depth_of, once_per_run, top_slots
from harness.core.frozen import frozen
from harness.core.key import Contributor, Key, Lineage
from harness.scoring.scored_run import ScoredRun


@frozen(kw_only=True)
class Inferred(Lineage):
    """A key's lineage with the mark of one run on it.

    Where a declared origin or too many added judgments speak against that mark, the rest of the
    lineage is as it was stated. Otherwise it is a pool of that run alone.
    """

    stated: Lineage
    source: str
    cliff: Cliff
    top: int
    """A hash of the source's results down to the cliff. An edited system keeps only its name."""


def inferred_lineage(scored_runs: Sequence[ScoredRun]) -> Lineage | None:
    """The lineage of the key that these runs share, if it bears the mark of one of them."""
    marks = [(cliff, scored) for scored in scored_runs if (cliff := _cliff_of(scored))]
    if not marks:
        return None
    cliff, source = min(marks, key=lambda mark: _weakness(mark[0]))
    stated = source.key.lineage
    stated = stated.stated if isinstance(stated, Inferred) else stated
    top = hash_of_top(source, cliff.depth)
    marked = Inferred(**vars(stated), stated=stated, source=source.system, cliff=cliff, top=top)
    if cliff.added_to or (stated.declared and stated.origin != "unknown"):
        return marked
    return replace(
        marked,
        origin="pool",
        contributors=(Contributor(source.system, cliff.depth, parts=source.parts),),
        extends=None,
        declared=False,
        dropped_queries=tuple(sorted(source.run.all_queries.difference(source.key.queries))),
    )


def hash_of_top(scored: ScoredRun, depth: int) -> int:
    """The same for two runs that have the same documents in their top, in any order."""
    return int(top_slots(scored, depth).select("query", "doc").hash_rows().sum())


def returns_only_judged(scored: ScoredRun) -> bool:
    """Whether the run does no more than order the documents that the key lists."""
    grades = top_slots(scored, depth_of(scored.run))["grade"]
    return grades.null_count() <= STRAYS * len(grades)


@once_per_run
def _cliff_of(scored: ScoredRun) -> Cliff | None:
    if isinstance(known := scored.key.lineage, Inferred):
        # A run that comes later, as a baseline's does, may be the source that another resembles.
        cliff = _cliff_of(replace(scored, key=replace(scored.key, lineage=known.stated)))
        return cliff if cliff and _weakness(cliff) < _weakness(known.cliff) else None
    origin = known.origin
    cliff = find_cliff(scored) if _is_in_doubt(scored.key) else None
    if cliff is None or (cliff.added_to and origin != "unknown"):
        return None
    # Given candidates leave this very mark on every run that only puts them in order.
    return None if origin == "candidates" and returns_only_judged(scored) else cliff


def _weakness(cliff: Cliff) -> tuple[bool, int, int]:
    return cliff.added_to, cliff.depth, -cliff.within


def _is_in_doubt(key: Key) -> bool:
    """Whether the key's origin is unproved: it is not published, built by harness, or quoted."""
    lineage = key.lineage
    vouched = lineage.recorded and lineage.extends != "unknown"
    settled = key.sample is not None or is_circular(key)
    return not (vouched or settled or key.passages)
