"""A fix to harness that can move figures which an earlier release recorded."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Correction:
    """A record lists the corrections that it was made with, and is not held to the others."""

    code: str
    what: str
    """Follows "harness changed: ", as in "Lucene's ties are ordered as trec_eval reads them"."""
    changes_run: bool = True
    """False when it changes only how a run is scored."""
