"""What every system declares and does, and the list of system types."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import field, replace
from importlib.metadata import version as installed_version
from pathlib import Path
from time import perf_counter
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field, SerializeAsAny, ValidationInfo

from harness.core import plugins
from harness.core.digests import digest_of_source
from harness.core.errors import SystemFailure
from harness.core.fixes import Fix
from harness.core.frozen import frozen
from harness.core.run import Run
from harness.core.spec import Context, File, Spec, by_type, config_error
from harness.data.datasets.base import Conventions, Dataset
from harness.stats.repeats import MAX_REPEATS
from harness.systems.remote.secrets import Secrets
from harness.systems.usage import Usage

SYSTEMS = {
    "bm25": "harness.systems.lucene.system:BM25",
    "ql": "harness.systems.lucene.system:QueryLikelihood",
    "impact": "harness.systems.lucene.impact:Impact",
    "dense": "harness.systems.dense.system:Dense",
    "rrf": "harness.systems.fusion:RRF",
    "combsum": "harness.systems.fusion:CombSUM",
    "combmnz": "harness.systems.fusion:CombMNZ",
    "wsum": "harness.systems.fusion:WeightedSum",
    "rerank": "harness.systems.rerank:Rerank",
    "rewrite": "harness.systems.rewrite:Rewrite",
    "run": "harness.systems.run_file:RunFile",
    "python": "harness.systems.external.python:PythonSystem",
    "command": "harness.systems.external.command:Command",
    "http": "harness.systems.external.http:Http",
}

MAX_DEPTH = 100_000


@frozen
class Task:
    """What a system is given for one run."""

    dataset: Dataset
    depth: int
    inputs: tuple[Run, ...] = ()
    """The runs of `System.inputs`, in order."""
    checkpoint: Path | None = None
    """A file where a slow system keeps finished queries, so that a retry resumes."""
    passages: bool = False
    """Whether the key judges passages. If not, the passages of a run become their documents."""
    timed: bool = False
    """Whether a gate reads its latency, so that no cached time will do."""
    attempt: int = 1
    """Which of the command's runs of the system this is. Under `repeats`, none may copy another."""


@frozen
class Remark:
    """What only running a system shows, such as text that a model cut. Records keep it."""

    message: str
    code: str = ""
    """A remark with a finding's code qualifies every figure; one without is a note."""
    remedy: str = ""


@frozen
class Retrieval:
    run: Run
    usage: Usage = field(default_factory=Usage)
    """What the system's own work took, without its inputs' runs."""
    files: Mapping[Path, str] = field(default_factory=dict)
    """The fingerprint of each of the user's own files that their code was seen to read."""
    remarks: tuple[Remark, ...] = ()
    rewrites: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """By query, the texts that were searched in its place."""


class System(Spec):
    """A system's settings, and its search. Import heavy libraries there: `verify` loads it too."""

    type: str
    depth: int = Field(1000, ge=1, le=MAX_DEPTH)
    depends_on: tuple[File, ...] = ()
    version: str | None = None
    """Stands for what harness cannot see, such as a remote index."""
    second_run: bool = True
    repeats: int | None = Field(None, ge=2, le=MAX_REPEATS)
    """How many runs a random system's figures are the mean of."""
    volatile: bool = False
    """It sits on data that changes, so each run is a dated observation and none has to repeat."""
    tolerance: float | None = Field(None, ge=0, le=1)
    """How far a figure may move between runs of a system that is noisy by nature."""

    libraries: ClassVar[tuple[str, ...]] = ()
    """The distributions whose versions can change the run."""
    reads_inputs: ClassVar[bool] = True
    """Whether it works on its inputs' runs. A rewriter runs its input anew."""

    @abstractmethod
    def search(self, task: Task) -> Retrieval:
        """Each query's best `task.depth` documents, in this system's own order."""

    @property
    def inputs(self) -> tuple["Input", ...]:
        """The systems whose runs this one fuses, reranks or rewrites for."""
        return ()

    @property
    def reads_corpus(self) -> bool:
        return False

    @property
    def reads_queries(self) -> bool:
        return True

    @property
    def reads_query_text(self) -> bool:
        """Whether another wording of a query, under the same id, can change the run."""
        return self.reads_queries

    @property
    def reads_query_fields(self) -> bool:
        """Whether editing a field of a query, such as its tenant, can change the run."""
        return False

    @property
    def is_users(self) -> bool:
        """Whether it runs the user's function, program or service, which can change unseen."""
        return plugins.is_added(self)

    @property
    def is_verbatim(self) -> bool:
        """Whether its run is a file's, to be stored with that file's ties and ranks."""
        return False

    def fixes(self) -> tuple[Fix, ...]:
        """harness's own fixes, since its first release, that can change this system's run."""
        return ()

    def overrules(self, conventions: Conventions) -> dict[str, Any]:
        """Settings stated at their default, where leaving them out would follow the collection."""
        return {}

    def components(self) -> tuple[str, ...]:
        """The models and `module:function`s in this system, which should not also judge it."""
        return ()

    def sources(self) -> dict[Path, str]:
        """A digest for each of the user's own files. Editing one makes a new experiment."""
        return {path: digest_of_source(path) for path in self.depends_on}

    def contents(self) -> dict[str, str]:
        """Digests of data that the config names and a clone may lack, as in `environment`.

        Where the data is at hand, replacing it makes a new experiment.
        """
        return {}

    def environment(self) -> Mapping[str, str]:
        """Versions that the user did not declare. Only a model goes under the key `model`."""
        return {name: installed_version(name) for name in self.libraries}


def retrieve(
    system: System,
    dataset: Dataset,
    inputs: tuple[Run, ...] = (),
    checkpoint: Path | None = None,
    passages: bool = False,
    timed: bool = False,
    attempt: int = 1,
) -> Retrieval:
    """The system's run, under the dataset's conventions and cut to the system's depth."""
    # More are asked for, so that dropping hits leaves the ranking its full depth.
    depth = system.depth + dataset.most_dropped
    task, start = Task(dataset, depth, inputs, checkpoint, passages, timed, attempt), perf_counter()
    try:
        retrieval = system.search(task)
    except SystemFailure as failure:  # It may quote an answer of the user's code.
        failure.args = (Secrets().scrub(str(failure)),)
        raise
    run = retrieval.run
    if system.reads_queries and not retrieval.usage.seconds:
        usage = retrieval.usage + Usage.shared(run.queries, perf_counter() - start)
        retrieval = replace(retrieval, usage=usage)
    if run.names_passages and not passages:
        run = Run(run.by_document().table)
    return replace(retrieval, run=dataset.eligible(run).top(system.depth))


AnySystem = Annotated[SerializeAsAny[System], by_type("system", SYSTEMS)]


class Input(Spec):
    """A system inside another, or inside a recipe or a suite."""

    name: str
    system: AnySystem
    config: Any = Field(None, exclude=True, repr=False)
    """The input's own config, when it was named by file."""


def _input(data: Any, info: ValidationInfo) -> Any:
    if isinstance(data, str):
        include = Context.of(info).include
        if include is None:
            raise config_error(f"cannot include '{data}' here")
        return include(data)
    if isinstance(data, dict) and "system" not in data:
        system = {key: value for key, value in data.items() if key != "name"}
        return {"name": data.get("name", data.get("type", "")), "system": system}
    return data


AnyInput = Annotated[Input, BeforeValidator(_input)]
"""Another config's file name, or a system written in place, with an optional `name`."""
