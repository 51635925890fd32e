"""The span between two ways of scoring a run."""

from collections.abc import Mapping

from harness.scoring.scores import Score


def ranges(one: Mapping[str, Score], other: Mapping[str, Score]) -> dict[str, str]:
    """A clause for each measure of `other` whose two values differ as printed."""
    clauses = {}
    for name in other:
        low, high = (f"{value:.4f}" for value in sorted((one[name].value, other[name].value)))
        if low != high:
            clauses[name] = f"{name} could be {low} to {high}"
    return clauses
