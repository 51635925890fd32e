"""From scored runs to a report: the one way, for loose files, configs and records alike."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from harness.assess.checks.findings import unequal_text
from harness.assess.checks.findings.circular_key import OWN_SHARE
from harness.assess.checks.inference.cliff import SHALLOW
from harness.assess.checks.inference.contributors import contributors_among, drops_in
from harness.assess.checks.inference.family import is_circular
from harness.assess.checks.inference.lineage import Inferred
from harness.assess.checks.judged import is_only_a_pool, lists_non_relevant, top_slots
from harness.assess.checks.registry import inferred_lineage, with_remedies
from harness.assess.report import Report
from harness.assess.result import Result, result_of
from harness.core.figure import Finding
from harness.core.key import JUDGMENTS, Key
from harness.scoring.scored_run import ScoredRun


def assess(runs: Iterable[ScoredRun | Result], suspects: Iterable[ScoredRun] = ()) -> Report:
    """A row for each run. A key that proves to come from one of them is no fairer to the others.

    A run may come as its `final_row`, with `scored` set. `suspects` are further runs that a key may
    come from. They get no row.
    """
    rows = []
    sources: dict[Key, list[ScoredRun]] = defaultdict(list)
    for run in runs:
        if isinstance(run, Result):
            rows.append(run)
        elif row := final_row(run):
            rows.append(replace(row, scored=run.let_go()))
        else:
            sources[run.key].append(run)
            rows.append(result_of(run))
    for scored in suspects:
        sources[scored.key].append(scored)
    for key, group in sources.items():
        if (inferred := _inferred(key, group)) is not key:
            rows = [
                result_of(replace(row.scored, key=inferred))
                if row.scored and row.scored.key is key
                else row
                for row in rows
            ]
    shared = with_remedies([(row.scored, row.findings) for row in rows if row.scored])
    rows = [replace(row, findings=found) for row, found in zip(rows, shared, strict=True)]
    return Report(tuple(_with_unequal_text(rows)))


def final_row(scored: ScoredRun) -> Result | None:
    """Its row, apart from the run. None if the key bears its mark: then the run is still needed."""
    if inferred_lineage([scored]) or drops_in(scored) or _hides_its_zeros(scored.key):
        return None
    return replace(result_of(scored), scored=None)


def _inferred(key: Key, runs: Sequence[ScoredRun]) -> Key:
    """The key with what these runs show of its origin, and of the pairs that it passed over."""
    if lineage := inferred_lineage(runs):
        key = replace(key, lineage=lineage)
    depths = contributors_among(runs)
    if not (depths or _hides_its_zeros(key)):
        return key
    if not depths and (is_circular(key) or isinstance(key.lineage, Inferred)):
        # A name is not enough: an edited system keeps it, and has results that nobody judged.
        depth = key.lineage.cliff.depth if isinstance(key.lineage, Inferred) else key.lineage.depth
        within = {run: run.hits.filter(pl.col("rank") <= depth).height for run in runs}
        # Any good run has most of a small pool somewhere in its top hundred.
        fed = (run for run in runs if within[run] >= OWN_SHARE * key.table.height)
        depths = dict.fromkeys(fed if depth <= SHALLOW else (), depth)
    tops = [top_slots(run, depth).select(*JUDGMENTS) for run, depth in depths.items()]
    unlisted = pl.concat([JUDGMENTS.to_frame(), *tops]).filter(pl.col("grade").is_null())
    return replace(key, implied=unlisted.unique(maintain_order=True).fill_null(0))


def _hides_its_zeros(key: Key) -> bool:
    """Whether the key is known to be a pool, and lists only what is relevant in it."""
    is_pool = isinstance(key.lineage, Inferred) or is_only_a_pool(key)
    return is_pool and key.implied is None and not (key.passages or lists_non_relevant(key))


def _with_unequal_text(rows: Sequence[Result]) -> Iterator[Result]:
    """What shows only beside the other rows on the same key of passages."""
    on_key: dict[str, list[ScoredRun]] = defaultdict(list)
    for scored in (row.scored for row in rows if row.scored and row.scored.key.passages):
        on_key[scored.key.digest].append(scored)
    found: dict[ScoredRun | None, tuple[Finding, ...]] = {}
    for runs in on_key.values():
        found |= dict.fromkeys(runs, tuple(unequal_text.findings(runs)))
    return (row.with_findings(found[row.scored]) if row.scored in found else row for row in rows)
