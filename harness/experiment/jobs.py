"""One retrieval as a value that can travel to another process or machine."""

from dataclasses import dataclass
from pathlib import Path

from harness.core.files import cache_folder
from harness.core.run import Run
from harness.datasets.base import Dataset
from harness.datasets.spec import DatasetSpec
from harness.systems.base import Retrieval, System, retrieve


@dataclass(frozen=True)
class Job:
    system: System
    dataset: DatasetSpec
    download: bool
    inputs: tuple[Run, ...]
    checkpoint_name: str

    @property
    def checkpoint(self) -> Path:
        return cache_folder("checkpoints") / f"{self.checkpoint_name}.jsonl"

    def run(self, dataset: Dataset) -> Retrieval:
        return retrieve(self.system, dataset, self.inputs, self.checkpoint)


def run_on_worker(job: Job) -> Retrieval:
    """The run goes back in the reply, so a worker needs no shared folder."""
    retrieval = job.run(job.dataset.open(job.download))
    job.checkpoint.unlink(missing_ok=True)
    return retrieval
