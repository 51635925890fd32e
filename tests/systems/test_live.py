from types import SimpleNamespace

import pandas as pd
import pytest

from harness.core.errors import HarnessError, SystemFailure
from harness.core.query import Query
from harness.systems.base import Task, retrieve
from harness.systems.external.live import LiveSystem
from tests.corpora import corpus

QUERIES = [Query("1", "bear", {"tenant": "x"}), Query("2", "wolf", {"tenant": "y"})]


def rows(target, checkpoint=None):
    dataset = SimpleNamespace(queries=lambda: {query.id: query for query in QUERIES})
    run = LiveSystem.of(target).search(Task(dataset, 2, checkpoint=checkpoint)).run
    return run.table.select("query", "doc").rows()


async def later(query, k):
    return [query]


@pytest.mark.parametrize(
    "target",
    [
        lambda query, k: [query],
        later,
        SimpleNamespace(search=later),
        SimpleNamespace(search_batch=lambda queries, k: [[query] for query in queries]),
    ],
)
def test_what_a_python_system_may_name_also_runs_live(target):
    assert rows(target) == [("1", "bear"), ("2", "wolf")]


def test_a_transformer_gets_topics_with_their_fields_and_is_ordered_by_score():
    def transform(topics):
        hits = pd.DataFrame({"docno": ["low", "a", "b"], "score": [1, 2, 2]})
        found = topics[topics["query"] == "bear"].merge(hits, how="cross")
        return found.assign(docno=found["tenant"] + found["docno"])

    assert rows(SimpleNamespace(transform=transform, search=None)) == [("1", "xb"), ("1", "xa")]
    with pytest.raises(SystemFailure, match="no column 'docno'"):
        rows(SimpleNamespace(transform=lambda topics: topics, search=None))


def test_a_failure_is_placed_and_never_resumed(tmp_path):
    with pytest.raises(SystemFailure, match=r"query '2': .*test_live.py:\d+: KeyError: 'wolf'$"):
        rows(lambda query, k: {"bear": ["old"]}[query], tmp_path / "kept")
    assert rows(later, tmp_path / "kept")[0] == ("1", "bear")


def test_an_interrupt_reaches_the_caller():
    def interrupted(query, k):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        rows(interrupted)


def test_anything_else_is_refused_with_what_is_taken():
    with pytest.raises(HarnessError, match=r"of type list; a system is a function\(query, k\)"):
        LiveSystem.of(["a"])


@pytest.mark.parametrize(
    ("hit", "expected"),
    [
        (SimpleNamespace(page_content="iPhone 15", metadata={}, id="a2"), "a2"),
        (SimpleNamespace(page_content="iPhone 15", metadata={"id": "a2"}, id=None), "a2"),
        (SimpleNamespace(page_content="iPhone 15", metadata={"source": "a2"}, id="7f3e"), "a2"),
        (SimpleNamespace(page_content="A case", metadata={}, id="7f3e"), "a1"),
    ],
)
def test_a_langchain_document_is_credited_to_its_own_id_if_the_corpus_has_it(
    workspace, hit, expected
):
    documents = {"a1": "A case for the iPhone 15", "a2": "iPhone 15"}
    system = LiveSystem.of(lambda query, k: [hit, hit])
    assert retrieve(system, corpus(workspace, documents, {"q": "x"})).run.ranking("q") == [expected]
