"""The measures. Each owns its name, what it needs from a key, its computation and its mean."""

from harness.scoring.measures.base import Measure
from harness.scoring.measures.names import DEFAULT_MEASURES, parse_measure, parse_measures

__all__ = ["DEFAULT_MEASURES", "Measure", "parse_measure", "parse_measures"]
