"""Records of the first release, made from files that harness now reads in another way."""

import json

import pytest

from harness.formats.containers import delimited

CONFIG = """
dataset: {documents: d.csv, queries: q.csv%s}
system: {type: python, function: "mine:search"}
measures: [RR]
"""


@pytest.mark.parametrize(
    ("documents", "queries", "change"),
    [
        ("Total,,5\n", "", "a last row of totals is not a document"),
        ("", "bear,bolt,2,1\n", "one text with different fields is several queries"),
    ],
)
def test_the_old_record_verifies_and_eval_says_what_harness_changed(
    workspace, monkeypatch, documents, queries, change
):
    workspace.write("d.csv", f"id,text,price\n1,bear,2\n2,shark,3\n{documents}")
    workspace.write("q.csv", f"query,tenant,doc_id,grade\nbear,acme,1,1\n{queries}")
    workspace.write("mine.py", "def search(query, k):\n    return ['1', '2']\n")
    with monkeypatch.context() as as_then:
        as_then.setattr(delimited, "_is_total", lambda _: False)
        workspace.write("c.yaml", CONFIG % ", columns: {tenant: none}")
        assert workspace("eval", "c.yaml").status == 0
    [file] = workspace.path.glob("runs/**/0001-*.json")
    record = json.loads(file.read_text())
    del record["made_from"]["corrections"], record["made_from"]["config"]["dataset"]["columns"]
    file.write_text(json.dumps(record))
    workspace.write("c.yaml", CONFIG % "")

    verified = workspace("verify")
    assert verified.status == 0 and f"harness changed: {change}" in verified.out
    assert f"harness changed: {change}" in " ".join(workspace("eval", "c.yaml").out.split())
    assert "harness changed" not in workspace("verify").out
