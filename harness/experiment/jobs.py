"""One fresh run, as a value that can travel to a Dask cluster."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from pathlib import Path

from harness.core.digests import digest_of
from harness.core.errors import HarnessError, SystemFailure
from harness.core.files import cache_folder
from harness.core.frozen import frozen
from harness.core.run import Run
from harness.data.datasets.base import Dataset
from harness.data.datasets.spec import DatasetSpec
from harness.experiment.identity import Identity
from harness.systems.base import Retrieval, System, retrieve


@frozen
class Job:
    system: System
    dataset: DatasetSpec
    download: bool
    inputs: tuple[Run, ...]
    name: str
    passages: bool
    timed: bool
    attempt: int

    def run(self, dataset: Dataset, cluster: Executor | None) -> Retrieval:
        if cluster is None or not self.system.reads_queries:
            setting = checkpoint(self.name), self.passages, self.timed, self.attempt
            return retrieve(self.system, dataset, self.inputs, *setting)
        try:
            return cluster.submit(_on_worker, self).result()
        except HarnessError:
            raise
        except Exception as error:
            raise SystemFailure(f"its worker failed: {type(error).__name__}: {error}") from error


def job_name(identity: Identity, attempt: int) -> str:
    config = identity.experiment.config
    # A record knows a file outside the workspace only by its name, which two files may share.
    files = sorted(identity.source_files)
    return digest_of([config.workspace.root, identity.resume_id, files, attempt])[:32]


def checkpoint(name: str) -> Path:
    return cache_folder("checkpoints") / f"{name}.jsonl"


def drop_checkpoints(identity: Identity) -> None:
    """Drop the finished queries that were kept for a retry, so the next run asks again."""
    for attempt in range(1, max(identity.experiment.repeats, 2) + 1):
        checkpoint(job_name(identity, attempt)).unlink(missing_ok=True)


def _on_worker(job: Job) -> Retrieval:
    """The run goes back in the reply, so a worker needs no shared folder."""
    retrieval = job.run(job.dataset.open(job.download), None)
    checkpoint(job.name).unlink(missing_ok=True)
    return retrieval


@contextmanager
def cluster_at(scheduler: str) -> Iterator[Executor]:
    try:
        from distributed import Client
    except ImportError:
        raise HarnessError("--scheduler needs Dask: make install EXTRAS=dask") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HarnessError(f"no Dask scheduler at {scheduler}: {error}") from None
    with client:
        # Not pure: Dask would answer a second run with the first one's result.
        yield client.get_executor(pure=False)
