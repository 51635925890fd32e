"""Each kind of key, crossed with each way of asking. `new` is truly the better of two systems."""

from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

from tests.judging.shop import done

QUERIES, DOCS = [f"q{n}" for n in range(40)], [f"d{n}" for n in range(60)]
_random = Random(0)
RELEVANT = {query: set(_random.sample(DOCS, 12)) for query in QUERIES}
SHARED = {query: {DOCS[n // 4]} for n, query in enumerate(QUERIES)}
"""Four questions on each of ten documents."""


class Kind(NamedTuple):
    verdict: str | None = "better"
    caveat: str | None = None
    close_gate: str = "met"
    """The outcome of a gate just below the figure, or just below the difference."""
    measure: str = "P@5"
    says: str = ""


KINDS = {
    "plain": Kind(),
    "pooled": Kind(),
    "sampled": Kind(None, close_gate="undecided", measure="MicroR@5"),
    "model-labelled": Kind(caveat="it rests on the grades of llm"),
    "checked": Kind(close_gate="undecided"),
    "checked-by-query": Kind(close_gate="undecided", measure="nDCG@5"),
    "settled": Kind(close_gate="undecided", says="random grades stand for"),
    "passages": Kind(measure="SpanR(chars=50)"),
    "weighted": Kind(says="weighted by asked"),
    "clustered": Kind(measure="RR", says="share their answer count together, as 10 clusters"),
}
QUICK = ("plain", "model-labelled", "checked")


def write_files(workspace, relevant):
    workspace.write("docs.csv", "id,text\n" + "".join(f"{d},text {d:>5}\n" for d in DOCS))
    workspace.write("more.csv", Path("docs.csv").read_text() + "d99,more\n")
    rows = (f"{q},ask {q},{'ab'[n % 2]},{n % 3 + 1}\n" for n, q in enumerate(QUERIES))
    workspace.write("queries.csv", "id,query,part,asked\n" + "".join(rows))
    random = Random(1)
    for name, skill in (("old", 0.05), ("new", 0.9)):
        lines = []
        for query in QUERIES:
            luck = {doc: random.random() + skill * (doc in relevant[query]) for doc in DOCS}
            top = sorted(DOCS, key=luck.get, reverse=True)[:20]
            lines += (f"{query} Q0 {doc} {r} {-r} {name}\n" for r, doc in enumerate(top, 1))
        workspace.write(f"{name}.trec", "".join(lines))
    pairs = [(query, doc, int(doc in relevant[query])) for query in QUERIES for doc in DOCS]
    workspace.write("truth.qrels", "".join(f"{q} 0 {d} {g}\n" for q, d, g in pairs))
    lenient = (f"{q} 0 {d} {g or int(random.random() < 0.3)}\n" for q, d, g in pairs)
    workspace.write("model.qrels", "".join(lenient))
    spans = (f"{q},{d},0,10\n" for q, d, g in pairs if g)
    workspace.write("passages.csv", "query_id,doc_id,start,end\n" + "".join(spans))


def build_key(workspace, name):
    """Makes the key of that kind, and gives the settings that name it."""
    dataset = "dataset: {documents: docs.csv, queries: queries.csv}"
    system = "system: {type: run, path: old.trec}"
    workspace.write("data.yaml", f"{dataset}\nqrels: truth.qrels\n{system}")
    growing = "old.trec", "new.trec", "--dataset", "data.yaml", "-o", "k.qrels"
    if name in ("plain", "clustered", "weighted", "passages"):
        key = "passages.csv" if name == "passages" else "truth.qrels"
        return key, "weight: asked\n" * (name == "weighted")
    if name == "settled":
        done(workspace, "pool", "old.trec", *growing[2:], "--depth", 5)
        done(workspace, "judge", "k.qrels", "--from-qrels", "truth.qrels")
        asked = "-m", "P@5", "--queries", "queries.csv", "--slice", "part"
        done(workspace, "settle", "k.qrels", *growing[:2], *asked, "--from-qrels", "truth.qrels")
        return "k.qrels", ""
    if name == "sampled":
        done(workspace, "sample", *growing, "--budget", 30, "--seed", 1)
    else:
        done(workspace, "pool", *growing, "--depth", 5)
    by_model = name.startswith(("model", "checked"))
    grades = ["model.qrels", "--model", "llm"] if by_model else ["truth.qrels"]
    done(workspace, "judge", "k.qrels", "--from-qrels", *grades)
    if name.startswith("checked"):
        check = "--check", 150, "-m", KINDS[name].measure
        done(workspace, "judge", "k.qrels", *check, "--from-qrels", "truth.qrels")
    return "k.qrels", ""


@pytest.mark.parametrize(
    "name", [pytest.param(k, marks=() if k in QUICK else pytest.mark.extras) for k in KINDS]
)
def test_every_way_of_asking_says_as_much_as_the_key_allows(name, workspace):
    kind = KINDS[name]
    write_files(workspace, SHARED if name == "clustered" else RELEVANT)
    key, settings = build_key(workspace, name)
    datasets = ", ".join(
        f"{{dataset: {{name: {each}, documents: {each}.csv, queries: queries.csv}}, qrels: {key}}}"
        for each in ("docs", "more")
    )
    systems = ", ".join(f"{{name: {s}, type: run, path: {s}.trec}}" for s in ("old", "new"))
    settings += f"measures: ['{kind.measure}']\nslices: [part]\n"
    workspace.write("suite.yaml", f"datasets: [{datasets}]\nsystems: [{systems}]\n{settings}")

    assert kind.says in done(workspace, "eval", "suite.yaml", "--into", "table.md").out
    report = done(workspace, "eval", "suite.yaml", "--format", "json").json
    verdicts = [*report["comparisons"], *report["average_comparisons"]]
    verdicts += [part for c in report["comparisons"] for part in c["slices"]["part"].values()]
    expected = [(kind.verdict, kind.caveat)] * (2 + 1 + 4) if kind.verdict else []
    assert [(c["verdict"], c["caveat"]) for c in verdicts] == expected

    old, new = (row["figures"][kind.measure] for row in report["results"][:2])
    on_slice = report["results"][1]["slices"]["part"]["a"]["figures"][kind.measure]["value"]
    lead, gates = new["value"] - old["value"], {}
    lead = report["comparisons"][0]["difference"] if name == "settled" else lead
    for figure, level, value in (
        (kind.measure, "", new["value"]),
        (kind.measure, "baseline + ", lead),
        (f"{kind.measure}[part=a]", "", on_slice),
    ):
        if name == "settled" and not level:
            continue  # Its figure counts unjudged results as zero, far below what a gate estimates.
        gates[f"{figure} >= {level}{value / 2:.4f}"] = "met"
        gates[f"{figure} >= {level}{value - 0.001:.4f}"] = kind.close_gate
    gates[f"{kind.measure} >= baseline + 1"] = "missed"
    flags = [word for gate in gates for word in ("--gate", gate)]
    output = workspace("eval", "suite.yaml", "--dataset", "docs", *flags, "--format", "json")
    found = [gate for gate in output.json["gates"] if gate["system"] == "new"]
    assert [gate["outcome"] for gate in found] == list(gates.values()) and output.status == 1
    if kind.close_gate == "undecided":
        assert all("more grades would settle it" in gate["remedy"] for gate in found[1::2])
    for gate in found:
        if gate["outcome"] == "met" and name == "settled":
            assert kind.says in gate["caveat"]
        elif gate["outcome"] != "undecided":
            assert gate["caveat"] == kind.caveat

    done(workspace, "verify")
    done(workspace, "verify", "table.md")
    done(workspace, "bundle", "table.md", "-o", "table.zip")
    assert "not tested again" not in done(workspace, "verify", "table.zip").out
    history = done(workspace, "history", "suite.yaml", "--dataset", "docs").out
    assert f"{new['value']:.4f}{'*' * (new['status'] == 'qualified')}" in history
