"""A key's lineage, as far as bare files prove it."""

from collections.abc import Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

from harness.checks.cliff import Cliff, find_cliff
from harness.checks.family import is_circular
from harness.checks.subject import Subject
from harness.core.key import Contributor, Key, Lineage

_cliffs: WeakKeyDictionary[Subject, Cliff | None] = WeakKeyDictionary()


@dataclass(frozen=True, kw_only=True)
class Inferred(Lineage):
    """A lineage that nobody stated: the key's one contributor gave itself away."""

    cliff: Cliff


def inferred_lineage(subjects: Sequence[Subject]) -> Lineage | None:
    """The lineage of the key that these subjects share, if one of their runs proves to be it."""
    proofs = [(cliff, subject) for subject in subjects if (cliff := cliff_of(subject))]
    if not proofs or not _is_in_doubt(subjects[0].key):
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


def cliff_of(subject: Subject) -> Cliff | None:
    if subject not in _cliffs:
        _cliffs[subject] = find_cliff(subject) if _is_in_doubt(subject.key) else None
    return _cliffs[subject]


def _is_in_doubt(key: Key) -> bool:
    """Published collections, and keys that harness built from nothing, are not."""
    lineage = key.lineage
    vouched = not lineage.declared and "unknown" not in (lineage.origin, lineage.extends)
    return not (vouched or key.sample is not None or is_circular(key))
