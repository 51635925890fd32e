"""How `workspace/` was made. Only release 0.1.0 (commit a1bd48c) may run this: python make.py"""

import csv
import json
import os
import random
import shutil
import tempfile
from itertools import product
from pathlib import Path

import program
from program import cli, write

COLOURS = ["red", "blue", "green", "black"]
MATERIALS = ["oak", "steel", "cane"]
ITEMS = ["chair", "table", "lamp", "shelf", "bench"]
SHOP = "dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}\n"
KEY = "qrels: data/shop.qrels\nmeasures: [nDCG@10, P@5, R@10]\n"

RANKING = """
import json
import zlib


def rank(query, k, salt):
    hits = []
    with open("data/products.jsonl", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            shared = len(set(query.split()) & set(row["title"].split()))
            noise = zlib.crc32(f"{salt} {query} {row['id']}".encode()) % 2500
            hits.append((row["id"], round(shared + noise / 1000 + int(row["id"][1:]) / 1e5, 5)))
    return sorted(hits, key=lambda hit: -hit[1])[:k]
"""
FUNCTION = """
import os

from ranking import rank


def search(query, k, salt="{name}"):
    return rank(query, k, salt + os.environ.get("SHOP_INDEX", ""))
"""
COMMAND = """
import json
import sys

from ranking import rank

for request in map(json.loads, sys.stdin):
    hits = [{"id": doc, "score": s} for doc, s in rank(request["query"], request["depth"], "c")]
    print(json.dumps({"id": request["id"], "hits": hits}), flush=True)
"""
SUITE = """
datasets:
  - {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
  - {name: outlet, documents: data/products.jsonl, queries: data/queries.jsonl, relevance_level: 2}
qrels: data/shop.qrels
systems:
  - {name: old, type: run, path: data/a.trec}
  - {name: tuned, type: python, function: "plain:search", depth: 10, grid: {depth: [3, 10]}}
measures: [nDCG@10, P@5]
tune: {measure: nDCG@10, dev: 0.5, seed: 0}
"""
RECIPE = """
qrels:
  pool: {of: [loose.yaml, other.yaml], depth: 5}
  judge: {type: rule, query_words: {1: 0.6, 2: 1}, fields: [title]}
measures: [P@5, R@5]
variants:
  judges: {strict: {type: rule, query_words: 1}, mild: {type: rule, query_words: 0.6}}
  scopes: {everything: all, recent: {year: {min: 2010}}}
"""


def data():
    draw = random.Random(0)
    kinds = {f"d{n:02}": kind for n, kind in enumerate(product(COLOURS, MATERIALS, ITEMS))}
    asked = {f"q{n:02}": kind for n, kind in enumerate(draw.sample(list(kinds.values()), 10))}
    products = [
        {"id": doc, "title": " ".join(kind), "text": "for the home", "year": 2000 + n % 20}
        for n, (doc, kind) in enumerate(kinds.items())
    ]
    queries = [{"id": query, "query": " ".join(kind)} for query, kind in asked.items()]
    write("data/products.jsonl", "".join(json.dumps(row) + "\n" for row in products))
    write("data/queries.jsonl", "".join(json.dumps(row) + "\n" for row in queries))
    shared = {
        (query, doc): len(set(asked[query]) & set(kinds[doc]))
        for query, doc in product(asked, kinds)
    }
    grades = {pair: max(n - 1, 0) for pair, n in shared.items()}
    judged = [pair for pair, n in shared.items() if n > 1 or draw.random() < 0.2]
    write("data/shop.qrels", "".join(f"{q} 0 {doc} {grades[q, doc]}\n" for q, doc in judged))
    for name, noise, digits in (("a", 3.5, 4), ("b", 2.5, 4), ("tied", 2.5, 0)):
        lines = []
        for q in asked:
            scores = {d: round(shared[q, d] + noise * draw.random(), digits) for d in kinds}
            best = sorted(scores, key=scores.get, reverse=True)[:12]
            lines += [f"{q} Q0 {d} {n} {scores[d]} {name}\n" for n, d in enumerate(best, 1)]
        write(f"data/{name}.trec", "".join(lines))


def config(name, system, key=KEY):
    write(f"configs/{name}.yaml", f"{SHOP}system: {system}\n{key.lstrip()}")


def on_another_index(*arguments):
    os.environ["SHOP_INDEX"] = "earlier"
    cli(*arguments)
    del os.environ["SHOP_INDEX"]


def records():
    write("ranking.py", RANKING)
    write("serve.py", COMMAND)
    for name in ("declared", "plain"):
        write(f"{name}.py", FUNCTION.format(name=name))
    declared = '{type: python, function: "declared:search", depends_on: [ranking.py], depth: %d}'
    config("declared", declared % 5)
    on_another_index("eval declared")
    config("declared", declared % 10)
    on_another_index("eval declared")
    cli("eval declared --accept")
    key = Path("data/shop.qrels")
    write(key, key.read_text().replace(" 1\n", " 2\n", 1))
    cli("eval declared")
    config("plain", '{type: python, function: "plain:search", depth: 10}')
    config("command", "{type: command, command: [python3, serve.py], depth: 10}")
    config("waived", '{type: python, function: "plain:search", depth: 8, second_run: false}')
    for name, file in (("loose", "a"), ("other", "b"), ("tied", "tied")):
        config(name, f"{{type: run, path: data/{file}.trec}}")
    config("bm25", "{type: bm25, depth: 12}")
    config("fused", "{type: rrf, depth: 12, of: [bm25.yaml, loose.yaml]}")
    config("drifting", '{type: python, function: "plain:search", depth: 6}')
    on_another_index("eval drifting")
    cli("eval drifting", 1)


def keys():
    cli("pool loose other --depth 5 -o qrels/pool.qrels")
    cli("judge qrels/pool.qrels --export sheet.csv")
    with Path("sheet.csv").open(encoding="utf-8-sig", newline="") as sheet:
        rows = list(csv.DictReader(sheet))
    with Path("sheet.csv").open("w", encoding="utf-8", newline="") as sheet:
        writer = csv.DictWriter(sheet, rows[0])
        writer.writeheader()
        writer.writerows(row | {"grade": n % 3} for n, row in enumerate(rows[:20]))
    cli("judge qrels/pool.qrels --import sheet.csv --name first-judge")
    cli("judge qrels/pool.qrels --from-qrels data/shop.qrels")
    cli("sample loose --budget 14 --seed 1 -o qrels/sample.qrels")
    cli("judge qrels/sample.qrels --from-qrels data/shop.qrels")
    system = "{type: run, path: data/a.trec}"
    config("pooled", system, "qrels: qrels/pool.qrels\nmeasures: [P@5, R@5]\n")
    config("sampled", system, "qrels: qrels/sample.qrels\nmeasures: [MicroR@10, P@5]\n")
    config("ruled", system, RECIPE)


def tables():
    write("configs/suite.yaml", SUITE)
    write("results.md", "# Results\n")
    for configs in ("declared plain command waived", "fused tied", "pooled", "sampled", "ruled"):
        cli(f"eval {configs} --into results.md")
    cli("eval other")
    cli("eval suite --jobs 1 --into results.md")


if __name__ == "__main__":
    workspace = Path(__file__).resolve().parent / "workspace"
    shutil.rmtree(workspace, ignore_errors=True)
    workspace.mkdir()
    os.chdir(workspace)
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HARNESS_CACHE"] = f"{scratch}/cache"
        data()
        records()
        keys()
        tables()
        os.chdir(shutil.copytree(workspace, f"{scratch}/copy"))
        program.run(save_in=workspace / "saved")
    shutil.rmtree(workspace / "__pycache__", ignore_errors=True)
