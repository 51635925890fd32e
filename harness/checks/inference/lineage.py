"""A key's lineage, as far as bare files prove it."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from harness.checks.inference.cliff import Cliff, find_cliff
from harness.checks.inference.family import is_circular
from harness.core.key import Contributor, Key, Lineage
from harness.scoring.scored_run import ScoredRun

_cliffs: WeakKeyDictionary[ScoredRun, Cliff | None] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class Inferred(Lineage):
    """A lineage that nobody stated: the key's one contributor gave itself away."""

    cliff: Cliff


def inferred_lineage(scored_runs: Sequence[ScoredRun]) -> Lineage | None:
    """The lineage of the key that these subjects share, if one of their runs proves to be it."""
    proofs = [(cliff, scored) for scored in scored_runs if (cliff := cliff_of(scored))]
    if not proofs or not _is_in_doubt(scored_runs[0].key):
        return None
    cliff, source = min(proofs, key=lambda proof: (proof[0].depth, -proof[0].within))
    stated = source.key.lineage
    return Inferred(
        origin="pool",
        contributors=(Contributor(source.system, cliff.depth, parts=source.parts),),
        assessors=stated.assessors,
        open_pairs=stated.open_pairs,
        dropped_queries=tuple(sorted(set(source.run.queries) - set(source.key.queries))),
        cliff=cliff,
    )


def cliff_of(scored: ScoredRun) -> Cliff | None:
    if scored not in _cliffs:
        _cliffs[scored] = find_cliff(scored) if _is_in_doubt(scored.key) else None
    return _cliffs[scored]


def _is_in_doubt(key: Key) -> bool:
    """Published collections, and keys that harness built from nothing, are not."""
    lineage = key.lineage
    vouched = not lineage.declared and "unknown" not in (lineage.origin, lineage.extends)
    return not (vouched or key.sample is not None or is_circular(key))
