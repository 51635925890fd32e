"""Which contributors to a pool are near-copies of one another."""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from harness.core.key import Contributor
from harness.keys.candidates import PAIR

NEAR_COPY = 0.7
"""The overlap from which two systems count as one. docs/keys.md has the measurements."""


def overlap(candidates: pl.DataFrame, one: Contributor, other: Contributor) -> float:
    """The share of candidates that both brought, to the lesser depth, on queries that both have.

    It is a share of the longer lists: a system that returns little is no copy of one that
    returns the same and much more.
    """
    top = candidates.filter(pl.col("rank") <= min(one.depth, other.depth))
    first, second = (top.filter(pl.col("source") == c.name) for c in (one, other))
    first, second = (
        a.join(b, on="query", how="semi") for a, b in ((first, second), (second, first))
    )
    return first.join(second, on=PAIR, how="semi").height / max(first.height, second.height, 1)


def with_families(
    contributors: Sequence[Contributor], candidates: pl.DataFrame
) -> tuple[Contributor, ...]:
    """Name each copy's first relative.

    A copy must be near every member of its family. A fusion may be near each of its inputs, and
    that does not make them near each other.
    """
    families: list[list[Contributor]] = []
    marked = []
    measured = set(candidates["source"].unique())
    for contributor in contributors:
        if contributor.name not in measured:
            marked.append(contributor)
            continue
        for family in families:
            if all(overlap(candidates, contributor, member) >= NEAR_COPY for member in family):
                family.append(contributor)
                marked.append(replace(contributor, copy_of=family[0].name))
                break
        else:
            families.append([contributor])
            marked.append(replace(contributor, copy_of=None))
    return tuple(marked)
