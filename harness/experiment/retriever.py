"""Fresh runs: in this process or on an executor, each distinct one only once."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from harness.core.digests import digest_of
from harness.core.errors import HarnessError, SystemFailure
from harness.core.run import Run
from harness.experiment.identity import Identity
from harness.experiment.jobs import Job, run_on_worker
from harness.experiment.memo import Memo
from harness.experiment.plan import folder_name
from harness.records.store import RunText
from harness.results.result import Latency
from harness.systems.base import Retrieval


@dataclass(frozen=True)
class FreshRun:
    text: RunText
    latency: Latency | None


class Retriever:
    def __init__(self, executor: Executor | None, download: bool) -> None:
        self._executor, self._download = executor, download
        self._memo = Memo()

    def fresh(self, identity: Identity, inputs: Sequence[Run], attempt: int) -> FreshRun:
        """Two attempts share indexes and embeddings, never a query's results."""
        job = self._job(identity, inputs, attempt)
        executor = self._executor if job.system.reads_queries else None
        retrieval = self._memo(
            (identity.retrieval_id, attempt),
            lambda: _on_worker(executor, job) if executor else job.run(identity.dataset),
        )
        if retrieval.run.table.is_empty():
            raise SystemFailure("the system returned nothing for any query")
        latency = None
        if retrieval.seconds:
            latency = Latency(*map(float, 1000 * np.percentile(retrieval.seconds, [50, 95])))
        return FreshRun(RunText.of(retrieval.run, folder_name(identity.experiment.name)), latency)

    def forget(self, identity: Identity) -> None:
        """Drop the finished queries that were kept for a retry, so the next run asks again."""
        for attempt in (1, 2):
            self._job(identity, (), attempt).checkpoint.unlink(missing_ok=True)

    def _job(self, identity: Identity, inputs: Sequence[Run], attempt: int) -> Job:
        config = identity.experiment.config
        checkpoint = digest_of([Path.cwd(), identity.resume_id, attempt])[:32]
        return Job(config.system, config.dataset, self._download, tuple(inputs), checkpoint)


def _on_worker(executor: Executor, job: Job) -> Retrieval:
    try:
        return executor.submit(run_on_worker, job).result()
    except HarnessError:
        raise
    except Exception as error:
        raise SystemFailure(f"its worker failed: {type(error).__name__}: {error}") from error
