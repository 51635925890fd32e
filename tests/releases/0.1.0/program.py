"""A user's program, written against release 0.1.0. Run it in a copy of `workspace/`.

It uses only what is public. It holds figures, fields and their types, and neither wording nor which
figures have a star. Fields may be added. When it fails, mend harness and not this file.
"""

import csv
import io
import json
import math
import os
import shlex
import subprocess
import sys
import threading
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import harness
from harness.cli.main import main

FORMATS = ("table", "json", "csv", "markdown", "latex", "html")
PRESETS = ("elasticsearch", "opensearch", "meilisearch")
KEY, A, B = "data/shop.qrels", "data/a.trec", "data/b.trec"
FILES = {"name": "shop", "documents": "data/products.jsonl", "queries": "data/queries.jsonl"}
RUN = {"type": "run", "path": A}

ONLY_TYPED = {"message", "remedy", "place", "problem", "record", "run_sha256", "recorded_at"}
ONLY_TYPED |= {"notes", "changes", "effects", "median_ms", "p95_ms"}
LASTING_FINDINGS = {"gate-missed", "pooled-key", "sampled-key", "not-reproduced"}
ALIKE = {"qualified": "reported", "recorded": "identical", "within-noise": "identical"}


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text.lstrip("\n"), encoding="utf-8")


def config(name, **settings):
    """JSON is YAML."""
    settings = {"dataset": FILES, "qrels": KEY, "system": RUN, "measures": ["P@5"]} | settings
    write(f"configs/{name}.yaml", json.dumps({k: v for k, v in settings.items() if v is not None}))


def cli(line, status=0):
    """What the command prints. A usage error is never the expected status."""
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        try:
            found = main(shlex.split(line))
        except SystemExit as stop:
            found = stop.code and "a usage error"
    assert found == status, f"harness {line}: {found}\n{out.getvalue()}{err.getvalue()}"
    return out.getvalue()


def data(line, status=0):
    return json.loads(cli(f"{line} --format json", status))


def value(line, measure="P@5"):
    return data(line)["results"][-1]["figures"][measure]["value"]


def holds(old, new, place, field=""):
    """Everything in the release's output is still there."""
    if field in ONLY_TYPED:
        assert old is None or type(new) is type(old), f"{place}: {new!r}"
    elif field == "findings":
        by_code = {f if isinstance(f, str) else f["code"]: f for f in new}
        for finding in old:
            code = finding if isinstance(finding, str) else finding["code"]
            if code in LASTING_FINDINGS:
                assert code in by_code, f"{place} lacks {code}"
                holds(finding, by_code[code], f"{place}.{code}")
    elif isinstance(old, dict):
        for name in old:
            # A figure has `findings` and a result has `notes` only where there are some.
            optional = name in ("findings", "notes") and "schema" not in old
            assert name in new or optional, f"{place} lacks {name}"
            holds(old[name], new.get(name, []), f"{place}.{name}", name)
    elif isinstance(old, list):
        assert len(new) == len(old), f"{place}: {new!r}"
        for number, pair in enumerate(zip(old, new, strict=True)):
            holds(*pair, f"{place}[{number}]")
    elif isinstance(old, float):
        assert math.isclose(old, new, abs_tol=1e-9), f"{place}: {old} became {new}"
    else:
        same = type(new) is type(old) and ALIKE.get(old, old) == ALIKE.get(new, new)
        assert same, f"{place}: {old!r} became {new!r}"


def outputs():
    """Each kind of JSON, by the name of its copy in `saved/`."""
    yield "verify", data("verify", 1)
    yield "verify-document", data("verify results.md")
    yield "history", data("history declared")
    yield "score", data(f"score {KEY} {A} -m AP --measure P@5 --per-query --gate 'AP >= 0.99'", 1)
    yield "score-level", data(f"score {KEY} {A} -m RR --relevance-level 2")
    yield "score-sample", data(f"score qrels/sample.qrels {B} -m MicroR@10 -m AP", 1)
    measures = (
        "P@5 Success@1 RR RBP RBP(p=0.95) Judged@10 SetP nDCG nDCG@10 R@10 F1@5 AP Rprec Bpref"
        " infAP SetR SetF MicroR@10 P(rel=2)@10 MRR@10 ndcg_cut.5 Recall@5 HitRate@5 P_3"
    )
    yield "measures", data(f"score {KEY} {B} " + " ".join(f"-m '{m}'" for m in measures.split()))
    compare = f"compare {KEY} {A} {B} -m nDCG@10 -m P@5"
    yield "compare", data(f"{compare} --test t --gate 'P@5 >= baseline - 0.5'")
    yield "compare-drawn", data(f"{compare} --test randomisation --seed 3 --relevance-level 2")
    yield "queries", data("queries loose other --baseline other --system loose -m P@5")
    yield "eval", data("eval loose plain -m P@5 --baseline plain --test randomization --seed 1")
    yield "eval-pool", data("eval pooled --strict --per-query")
    yield "eval-suite", data("eval suite --jobs 1 --rescore")
    yield "eval-differing", data("eval drifting --rescore", 1)
    write("broken.py", "def search(query, k):\n    raise ValueError('closed')\n")
    config("broken", system={"type": "python", "function": "broken:search"})
    yield "eval-failure", data("eval loose broken -m P@5", 2)
    yield "audit", data("audit ruled --ask-models")
    config("pair", system=None, systems=["loose.yaml", "other.yaml"])
    yield "eval-rerun", data("eval pair --jobs 1 --rerun")
    yield "audit-suite", data("audit pair --measure RR", 1)


def python_api():
    names = "Comparison Figure Finding HarnessError Report Result compare evaluate render score"
    assert set(names.split()) <= set(harness.__all__)

    def read(thing, fields):
        found = {name: getattr(thing, name) for name in fields.split()}
        return json.loads(json.dumps(found, default=dict))

    def agrees(report, name):
        """The objects hold what the saved JSON does."""
        saved = json.loads(Path(f"saved/{name}.json").read_text())
        assert isinstance(report, harness.Report)
        for old, row in zip(saved["results"], report.results, strict=True):
            assert isinstance(row, harness.Result)
            new = read(row, "system dataset reproduction notes record run_sha256")
            new["queries"] = read(row.queries, " ".join(old["queries"]))
            new["latency"] = row.latency and read(row.latency, "median_ms p95_ms")
            new["figures"] = {
                measure: read(figure, "status value interval per_query findings")
                for measure, figure in row.figures.items()
            }
            holds(old, new, name)
            assert all(isinstance(figure, harness.Figure) for figure in row.figures.values())
            assert all(isinstance(finding, harness.Finding) for finding in row.findings)
        for old, comparison in zip(saved["comparisons"], report.comparisons, strict=True):
            assert isinstance(comparison, harness.Comparison)
            holds(old, read(comparison, " ".join(old)), name)
        for system, figures in saved["averages"].items():
            for measure, old in figures.items():
                holds(old["value"], report.averages[system][measure].value, name)
        assert all(isinstance(note, str) for note in report.notes)
        return report

    report = harness.score(qrels="qrels/sample.qrels", runs=B, measures=["MicroR@10", "AP"])
    assert agrees(report, "score-sample").exit_status == 1
    withheld = report.results[0].figures["AP"]
    assert (withheld.value, withheld.interval, withheld.per_query) == (None, None, None)
    finding = next(finding for finding in report.findings if finding.code == "sampled-key")
    assert finding.message and isinstance(finding.remedy, str) and finding.fails is False
    assert finding.system in (None, report.results[0].system)
    assert finding.effects["AP"] == "withheld"

    measures = ["nDCG@10", "P@5"]
    report = harness.compare(Path(KEY), Path(A), [Path(B)], measures=measures, test="t", seed=0)
    assert agrees(report, "compare").exit_status == 0
    assert harness.compare(qrels=KEY, baseline=A, runs=B, test="randomisation", seed=3).comparisons
    assert all(harness.render(report, name, False) for name in FORMATS)
    text = harness.render(report=report, format="json", per_query=True)
    assert len(json.loads(text)["results"][0]["figures"]["P@5"]["per_query"]) == 10
    assert "|" in harness.render(report, "markdown")

    agrees(harness.evaluate(Path("configs/pooled.yaml"), strict=True), "eval-pool")
    agrees(harness.evaluate("suite", rescore=True), "eval-suite")
    report = harness.evaluate(
        configs=["loose", "other"],
        dataset=None,
        measures=["P@5"],
        baseline="other",
        accept=False,
        strict=False,
        rescore=True,
    )
    assert [(c.baseline, c.system) for c in report.comparisons] == [("other", "loose")]
    report = harness.evaluate(["plain", "broken"], accept=True)
    assert report.results[0].latency.p95_ms >= report.results[0].latency.median_ms
    assert read(report.failures[0], "system dataset") == {"system": "broken", "dataset": "shop"}
    assert report.failures[0].message and report.exit_status == 2
    try:
        harness.score(KEY, "absent.trec")
    except harness.HarnessError as error:
        assert "absent.trec" in str(error)
    else:
        raise AssertionError("a missing file was scored")


def commands(url):
    assert cli("--help") and cli("explain") and cli("explain circular-key") and cli("explain --all")
    cli("init fresh")
    assert Path("fresh/configs/rrf.yaml").is_file()
    p5 = value(f"score {KEY} {A} -m P@5")
    for name in FORMATS:
        assert cli(f"compare {KEY} {A} {B} --per-query --format {name}")
    row = next(csv.DictReader(io.StringIO(cli(f"score {KEY} {A} -m P@5 --format csv"))))
    assert (row["measure"], float(row["value"])) == ("P@5", p5)
    assert "q01" in cli(f"queries {KEY} {A} {B} --per-query --relevance-level 2 --measure AP")
    assert cli(f"queries {KEY} {A} {B} --query q01 --limit 3 --format markdown")

    def fused(flags):
        cli(f"fuse {A} {B} {flags}")
        return value(f"score {KEY} fused.trec -m P@5")

    inputs = [RUN | {"name": "a"}, {"name": "b", "type": "run", "path": B}]
    for flags, system in {
        "-o fused.trec -k 10 --weights 1 2": {"type": "rrf", "k": 10, "weights": [1, 2]},
        "--output fused.trec --method rrf --k 5 --depth 4": {"type": "rrf", "k": 5, "depth": 4},
        "-o fused.trec --method combsum --norm z-score": {"type": "combsum", "norm": "z-score"},
        "-o fused.trec --method combmnz --norm min-max": {"type": "combmnz", "norm": "min-max"},
        "-o fused.trec --method wsum --weights 0.3 0.7": {"type": "wsum", "weights": [0.3, 0.7]},
    }.items():
        config("fusion", system=system | {"of": inputs})
        assert fused(flags) == value("eval fusion")

    write("beir/corpus.jsonl", Path(FILES["documents"]).read_text().replace('"id"', '"_id"'))
    queries = Path(FILES["queries"]).read_text()
    write("beir/queries.jsonl", queries.replace('"id"', '"_id"').replace('"query"', '"text"'))
    rows = [f"{q}\t{d}\t{g}\n" for q, _, d, g in map(str.split, Path(KEY).read_text().splitlines())]
    write("beir/qrels/test.tsv", "query-id\tcorpus-id\tscore\n" + "".join(rows))
    config("moved", qrels="dataset", dataset={"documents": "beir", "split": "test"})
    assert value("eval moved --dataset beir --gate 'P@5 >= 0.01' --into mine.md") == p5
    assert harness.evaluate("moved", dataset="beir").results[0].figures["P@5"].value == p5
    assert value("eval moved --accept --baseline previous") == p5
    assert cli("audit moved --dataset beir -m P@1 --format table")
    assert cli("queries moved --dataset beir --query q01")
    assert len(data("history moved --dataset beir")["records"]) >= 1
    assert cli("verify mine.md --rerun --strict --download --format table")
    cli(f"eval absent.yaml --scheduler {url.replace('http', 'tcp')}", 2)
    assert len(data("history declared --prune")["records"]) == 1

    cli(f"pool {A} {B} --dataset configs/loose.yaml --depth 2 --output new.qrels")
    cli("judge new.qrels --export new.csv --config configs/loose.yaml")
    with Path("new.csv").open(encoding="utf-8-sig", newline="") as sheet:
        pairs = [row["pair"] for row in csv.DictReader(sheet)]
    write("new.csv", "pair,grade\n" + "".join(f"{pair},1\n" for pair in pairs))
    cli("judge new.qrels --import new.csv --name second-judge")
    assert value(f"score new.qrels {A} -m P@2", "P@2") == 1
    # Nothing is open, so no page is served.
    cli("judge new.qrels --port 0 --max-grade 1 --dataset configs/loose.yaml")
    cli(f"judge new.qrels --from-qrels {KEY} --again")
    assert "second-judge" in cli("judge new.qrels --agreement")
    cli(f"pool {B} --extend {KEY} -o more.qrels")
    assert set(Path(KEY).read_text().split("\n")) <= set(Path("more.qrels").read_text().split("\n"))
    cli(f"sample {A} --dataset configs/loose.yaml --budget 6 --seed 2 --output drawn.qrels")
    assert Path("drawn.qrels.candidates.tsv").is_file()

    cases = [{"query": "red oak chair", "relevant_docs": ["red oak chair"]}]
    write("golden.json", json.dumps({"test_cases": cases}))
    flags = f"--limit 2 --recall --golden golden.json --documents {FILES['documents']}"
    cli(f"golden {flags} --limit 0", 2)
    script = Path(harness.__file__).parent / "cli" / "evaluation_cli.py"
    done = subprocess.run([sys.executable, script, *flags.split()], capture_output=True, text=True)
    for line in ("k=2", "- Query: red oak chair", "Precision@2: 0.5000", "Recall@2: 1.0000"):
        assert line in done.stdout, done.stdout + done.stderr
    subprocess.run([sys.executable, "-m", "harness", "--help"], check=True, capture_output=True)


MINE = """
class Search:
    def __init__(self, ids):
        self.ids = ids

    def search_batch(self, queries, k):
        return [self.ids[:k] for query in queries]


def newest(query, documents):
    return [d.fields["year"] + len(d.id + d.text) for d in documents]


def grade(query, document):
    return int(document.id in document.fields["id"] and bool(document.text))
"""


def settings(url):
    write("mine.py", MINE)
    write("prompt.txt", "{query} {document} {grades}")
    write("dev.txt", "q00\nq01\nq02\n")
    common = {"depth": 5, "depends_on": ["mine.py"], "version": "1", "second_run": True}
    common |= {"tolerance": 0.01}

    def figure(measure="P@5", **given):
        config("trial", **given)
        return value("eval trial --jobs 1", measure)

    write("fixed.trec", "".join(f"q{n:02} Q0 d00#1 1 1 fixed\n" for n in range(10)))
    parent = {"parent": {"separator": "#"}}
    fixed = figure(system={"type": "run", "path": "fixed.trec"} | parent | common)
    python = {"type": "python", "function": "mine:Search", "options": {"ids": ["d00#1"]}}
    python |= {"batch_size": 4, "concurrency": 2, "timeout": 60, "parent": {"pattern": "(.*)#"}}
    assert figure(system=python | common) == fixed > 0
    http = {"type": "http", "url": url, "method": "POST", "headers": {"X-Shop": "${SHOP_KEY}"}}
    http |= {"params": {"q": "{id}"}, "body": {"text": "{query}", "limit": "{depth}"}}
    http |= {"hits": "hits", "id": "sku", "score": "score", "total": "total", "partial": "partial"}
    http |= {"timeout": 30, "retries": 1, "concurrency": 2}
    assert figure(system=http | parent | common) == fixed
    p5 = figure(
        dataset=FILES
        | {"fields": ["title"], "id_field": "id", "query_field": "query", "query_id_field": "id"}
        | {"drop_own_document": False, "relevance_level": 1},
        qrels={"path": KEY, "lineage": "independent"},
        gates=["P@5 >= 0.01"],
        baseline="trial",
    )
    paper = {"measure": "P@5", "value": p5, "source": "a paper", "tolerance": 0.01}
    elsewhere = paper | {"dataset": "films", "value": 0}
    assert figure(published=[paper, elsewhere]) == p5
    rerank = {"type": "rerank", "of": RUN, "top": 5, "function": "mine:newest"}
    assert figure(system=rerank) == p5
    lineage = {"origin": "pool", "contributors": [{"name": "elsewhere", "depth": 10}]}
    assert figure(qrels={"path": KEY, "lineage": lineage}) == p5
    scope = {"year": {"min": 2000, "max": 2020}, "text": {"contains": "home"}}
    scope |= {"title": {"none_of": ["x"]}, "id": {"one_of": [f"d{n:02}" for n in range(60)]}}
    assert figure(scope=scope) == p5
    config("unrun", dataset={"id": "films", "queries": FILES["queries"]})
    cli("eval unrun --rescore", 1)

    model = {"type": "model", "url": url, "model": "mock", "api_key_env": "SHOP_KEY"}
    model |= {"prompt": "prompt.txt", "grades": {0: "no", 1: "yes"}, "temperature": 0}
    model |= {"max_calls": 50, "concurrency": 2, "timeout": 30, "retries": 1}
    rule = {"type": "rule", "query_words": 0, "fields": ["title"], "where": {"year": {"min": 0}}}
    for judge in (model, rule, {"type": "python", "function": "mine:grade"}):
        recipe = {"pool": {"of": [RUN], "depth": 1}, "judge": judge, "drop_empty": True}
        recipe["path"] = f"qrels/{judge['type']}.qrels"
        assert figure("P@1", qrels=recipe, measures=["P@1"]) == 1
    write("rule.yaml", json.dumps(rule))
    cli("judge drawn.qrels --judge rule.yaml")
    sample = {"of": [RUN], "budget": 60, "seed": 1}
    assert figure(qrels={"sample": sample, "judge": {"type": "qrels", "key": KEY}}) >= 0

    systems = [{"config": "loose.yaml", "name": "cut", "grid": {"depth": [3, 5]}}]
    datasets = [{"dataset": FILES, "measures": ["P@5"], "qrels": KEY, "scope": scope}]
    suite = {"system": None, "dataset": None, "systems": systems, "datasets": datasets}
    assert figure(**suite, tune={"measure": "P@5", "dev_queries": "dev.txt"}) > 0

    # These need an engine or a model. They load, and then have no record to score.
    dense = {"type": "dense", "model": "shop/encoder", "revision": "main", "pooling": "cls"}
    dense |= {"runtime": "onnx", "normalize": False, "max_tokens": 64, "query_prefix": "q: "}
    dense |= {"passage_prefix": "p: ", "chunks": {"sentences": 4, "overlap": 1}}
    for system in (
        {"type": "bm25", "k1": 1.2, "b": 0.75, "fields": {"title": 2}, "language": "de"},
        {"type": "bm25", "rm3": {"documents": 5, "terms": 5, "query_weight": 0.4}},
        {"type": "bm25", "index": "data", "fields": ["title"]},
        {"type": "ql", "mu": 500, "rm3": True},
        dense,
        {"type": "dense", "runtime": "torch"},
        {"type": "rerank", "of": RUN, "model": "shop/cross-encoder", "revision": "main"},
        {"type": "command", "command": ["python3", "serve.py"], "timeout": 60} | parent,
        *({"type": "http", "url": url, "preset": p} for p in PRESETS),
    ):
        config("unrun", system=system | common)
        row = data("eval unrun --rescore", 1)["results"][-1]
        assert row["figures"]["P@5"]["status"] == "withheld", system


class Service(BaseHTTPRequestHandler):
    """One reply that serves as a search's and as a model's."""

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        reply = {"hits": [{"sku": "d00#1", "score": 1}], "total": 1, "partial": False}
        reply["choices"] = [{"message": {"content": "1"}, "finish_reason": "stop"}]
        body = json.dumps(reply).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass


@contextmanager
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), Service) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def run(save_in=None):
    os.environ |= {"SHOP_KEY": "made-up-value", "no_proxy": "127.0.0.1"}
    for name, found in outputs():
        saved = Path(f"saved/{name}.json")
        if save_in:
            for path in (saved, save_in / saved.name):
                write(path, json.dumps(found) + "\n")
        holds(json.loads(saved.read_text()), found, name)
    python_api()
    with service() as url:
        commands(url)
        settings(url)


if __name__ == "__main__":
    run()
