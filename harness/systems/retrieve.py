"""The one call that runs any system."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from harness.core.run import Run
from harness.datasets.base import Dataset
from harness.systems.base import Retrieval, System, Task


def retrieve(
    system: System, dataset: Dataset, inputs: tuple[Run, ...] = (), checkpoint: Path | None = None
) -> Retrieval:
    """The system's run, under the dataset's conventions and cut to the system's depth."""
    drops = dataset.conventions.drop_own_document
    # One more is asked for, so that dropping a hit leaves the ranking its full depth.
    retrieval = system.search(Task(dataset, system.depth + drops, inputs, checkpoint))
    run = retrieval.run
    if drops:
        run = Run.in_order(run.table.filter(pl.col("query") != pl.col("doc")))
    run = replace(run.top(system.depth), rank_conflicts=retrieval.run.rank_conflicts)
    return replace(retrieval, run=run)
