"""RRF's top results for each case of a golden dataset, by the same way through as `eval`."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import polars as pl
from pydantic import TypeAdapter

from harness.assess.report import Report
from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.workspace import Workspace
from harness.data.datasets.spec import DatasetSpec
from harness.experiment.config.load import load_config
from harness.experiment.config.model import Config
from harness.experiment.decision import Mode
from harness.experiment.plan import plan
from harness.experiment.rows import result_for
from harness.experiment.runner import Runner
from harness.systems.base import AnySystem, System

RRF = {"type": "rrf", "k": 60, "of": [{"type": "bm25"}, {"type": "dense"}]}


@frozen
class Case:
    """None stands for what is withheld."""

    query: str
    retrieved: list[str] | None
    relevant: list[str]
    precision: float | None
    """Over the titles retrieved, which may be fewer than the limit."""
    recall: float | None

    @property
    def f1(self) -> float | None:
        if self.precision is None or self.recall is None:
            return None
        return 2 * self.precision * self.recall / ((self.precision + self.recall) or 1)


def golden_cases(
    limit: int, recall: bool, golden: Path | None, documents: Path | None
) -> tuple[list[Case], Report]:
    """The cases in the file's order, and the report that their figures come from."""
    measures = [f"P@{limit}", f"R@{limit}"]
    experiment = plan(_config(golden, documents), measures if recall else measures[:1])
    runner = Runner(Mode())
    result, dataset = result_for(runner, experiment), runner.data.dataset(experiment)
    precisions, recalls = (
        (result.figures[name].per_query or {}) if name in result.figures else {}
        for name in measures
    )
    run = result.scored.run.top(limit) if result.scored else None
    key = dataset.key().table.filter(pl.col("grade") > 0)
    found = dataset.lookup({*key["doc"], *(run.table["doc"] if run else ())})

    def titles(ids: list[str]) -> list[str]:
        return [found[doc].title or doc if doc in found else doc for doc in ids]

    cases = []
    for query, text in dataset.query_texts().items():
        retrieved = titles(run.ranking(query)) if run else None
        relevant = titles(key.filter(pl.col("query") == query)["doc"].to_list())
        precision = precisions.get(query)
        if precision and retrieved:
            precision *= limit / len(retrieved)
        cases.append(Case(text, retrieved, relevant, precision, recalls.get(query)))
    return cases, Report((result,))


def _config(golden: Path | None, documents: Path | None) -> Config:
    if documents and not golden:
        raise HarnessError(
            "--documents needs the golden dataset that goes with them: --golden FILE"
        )
    for path in filter(None, (golden, documents)):
        path.stat()
    dataset = DatasetSpec(
        id=None if documents else "films",
        documents=documents and documents.absolute(),
        queries=golden and golden.absolute(),
    )
    system: System = TypeAdapter(AnySystem).validate_python(RRF)
    config = Config(Workspace(), "golden", None, system, dataset)
    # While the workspace's rrf.yaml is this very experiment, they share one set of records.
    with suppress(HarnessError):
        shipped = load_config("rrf.yaml", Workspace())
        if _declared(shipped) == _declared(config):
            return replace(shipped, gates=())
    return config


def _declared(config: Config) -> object:
    return config.system.model_dump(), config.dataset, config.qrels, config.scope
