import pytest

from tests.pages import examples, run_page


@pytest.mark.parametrize(
    ("page", "start", "end", "row"),
    [
        ("datasets.md", "## Your own files", "## Collections", "mine"),
        ("systems.md", "## rerank", "## Caches", "recent"),
    ],
)
def test_the_page_runs_as_written(workspace, page, start, end, row):
    for name in ("bm25", "dense"):
        workspace.write(f"{name}.trec", f"q1 Q0 {name} 1 1.0 {name}\n")
    assert row in run_page(page, workspace, start=start, end=end)[0].out


def test_the_impact_example_runs(workspace):
    workspace.write(
        "documents.jsonl",
        '{"id": "paddington", "vector": {"bear": 2.1, "london": 1.4}}\n'
        '{"id": "jaws", "vector": {"shark": 2.6, "animal": 0.3}}\n',
    )
    query = '{"id": "1", "text": "a bear", "vector": {"bear": 1.8, "animal": 0.6}}'
    workspace.write("queries.jsonl", query)
    workspace.write("key.qrels", "1 0 paddington 1\n1 0 jaws 0\n")
    (system,) = examples("systems.md", "type: impact")
    workspace.write("splade.yaml", "dataset: {queries: queries.jsonl}\nqrels: key.qrels\n" + system)
    output = workspace("eval", "splade.yaml", "-m", "RR")
    assert output.status == 0 and "splade 1.0000" in " ".join(output.out.split())
