"""Whether a pool's contributors are really one system."""

from collections.abc import Sequence

import polars as pl

from harness.core.key import Contributor, Key

STRAYS = 0.05
"""The share of a key that may come from elsewhere while the key still counts as one system's."""
FEWEST_PERFECT = 20
"""On fewer queries, a top with nothing but relevant documents is no surprise."""


def families(contributors: Sequence[Contributor]) -> list[list[Contributor]]:
    """Contributors grouped with their near-copies and rerankers."""
    groups: list[list[Contributor]] = []
    for new in contributors:
        kin = [group for group in groups if any(_related(new, old) for old in group)]
        groups = [group for group in groups if group not in kin]
        groups.append([*(member for group in kin for member in group), new])
    return groups


def is_circular(key: Key) -> bool:
    """Whether the lineage says that all the key's candidates came from one family."""
    lineage = key.lineage
    if lineage.origin != "pool" or lineage.extends in ("independent", "generated"):
        return False
    if len(families(lineage.contributors)) != 1:
        return False
    return lineage.extends != "unknown" or _has_little_else(key)


def is_reference(key: Key) -> bool:
    """Whether a circular key is one system's whole top, all taken as relevant and none judged.

    That is how an approximate index is held to exact search.
    """
    if not is_circular(key) or key.lineage.assessors or len(key.queries) < FEWEST_PERFECT:
        return False
    depth = key.lineage.depth
    whole = key.table.group_by("query").agg((pl.len() == depth) & (pl.col("grade") > 0).all())
    return bool(whole["len"].all())


def _has_little_else(key: Key) -> bool:
    """Whether the key has hardly more judgments than its pool could bring."""
    most = sum(contributor.depth for contributor in key.lineage.contributors)
    sizes = key.before_settling.group_by("query").len()["len"].cast(pl.Int64)
    surplus = (sizes - most).clip(lower_bound=0).sum()
    return bool(surplus <= STRAYS * key.table.filter(pl.col("grade") > 0).height)


def _related(a: Contributor, b: Contributor) -> bool:
    copies = not {a.name, a.copy_of}.intersection({b.name, b.copy_of}) <= {None}
    same_inputs = bool(a.parts) and set(a.parts) == set(b.parts)
    return copies or same_inputs or _reranks(a, b) or _reranks(b, a)


def _reranks(a: Contributor, b: Contributor) -> bool:
    """Whether `a` is made of `b` and nothing else, unlike a fusion of `b` with another system."""
    return set(a.parts) == {b.name, *b.parts}
