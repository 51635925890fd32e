"""A small workspace around a Python system, whose behaviour a test can change."""

import gzip
import json
import subprocess
import sys

SYSTEM = """
import os, random, time

def search(query, k):
    with open(os.environ.get("LAB_LOG", "calls.log"), "a") as log:
        log.write(query + "\\n")
    time.sleep(float(os.environ.get("LAB_DELAY", 0)))
    n = int(query.split()[-1])
    docs = [f"d{(n + i * STEP) % 23}" for i in range(10)]
    hits = [(doc, 10.0 - i) for i, doc in enumerate(docs)]
    mode = os.environ.get("LAB_MODE")
    if mode == "random":
        random.shuffle(docs)
    if mode == "swap" and n in (2, 5):
        docs[0], docs[9] = docs[9], docs[0]
    if mode == "noise":
        hits = [(doc, score + random.uniform(-4e-6, 4e-6)) for doc, score in hits]
    if mode == "fail" and n == 6:
        raise RuntimeError("the index is down")
    return [(doc, score) for doc, (_, score) in zip(docs, hits)]
"""

DATA = "dataset: {documents: docs.jsonl, queries: queries.jsonl}\nqrels: key.qrels\n"
QUERIES = 8


class Lab:
    """Query n's relevant documents are n, n+2 and n+15. `mine` finds the first two, at ranks 1
    and 3, so its P@5 is 0.4; `other` finds them at ranks 1 and 2."""

    def __init__(self, workspace):
        self.run, self.path, self.write = workspace, workspace.path, workspace.write
        documents = ({"id": f"d{i}", "text": f"text {i}"} for i in range(23))
        queries = ({"id": f"q{i}", "text": f"query {i}"} for i in range(QUERIES))
        self.write("docs.jsonl", "".join(f"{json.dumps(row)}\n" for row in documents))
        self.write("queries.jsonl", "".join(f"{json.dumps(row)}\n" for row in queries))
        pairs = ((n, n + step) for n in range(QUERIES) for step in (0, 2, 15))
        self.write("key.qrels", "".join(f"q{n} 0 d{doc} 1\n" for n, doc in pairs))
        self.write("mine.py", SYSTEM.replace("STEP", "1"))
        self.write("other.py", SYSTEM.replace("STEP", "2").replace("LAB_MODE", "OTHER_MODE"))
        self.config("mine", "{type: python, function: 'mine:search'}")
        self.config("other", "{type: python, function: 'other:search'}")
        self.config("fused", "{type: rrf, k: 60, of: [mine.yaml, other.yaml]}")

    def config(self, name, system, rest="measures: [P@5, nDCG@10]\n"):
        self.write(f"configs/{name}.yaml", f"{DATA}system: {system}\n{rest}")

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new))

    def eval(self, *arguments):
        return self.run("eval", *arguments, "--format", "json")

    def state(self, *arguments):
        """The last row's reproduction state, and the exit status."""
        output = self.eval(*arguments)
        return output.json["results"][-1]["reproduction"], output.status

    def calls(self):
        """How many queries the systems were asked since the last look."""
        log = self.path / "calls.log"
        asked = len(log.read_text().splitlines()) if log.exists() else 0
        log.unlink(missing_ok=True)
        return asked

    def stored(self, system, pattern="*.trec.gz"):
        return sorted((self.path / "runs" / "docs" / system).glob(pattern))

    def records(self, system):
        return self.stored(system, "????-*.json")

    def edit_run(self, system, old, new):
        (path,) = self.stored(system)
        content = gzip.decompress(path.read_bytes())
        assert old in content
        path.write_bytes(gzip.compress(content.replace(old, new, 1)))

    def edit_record(self, system, change):
        path = self.records(system)[-1]
        record = json.loads(path.read_text())
        change(record)
        path.write_text(json.dumps(record))

    def snapshot(self):
        return {f: f.read_bytes() for f in (self.path / "runs").rglob("*") if f.is_file()}

    def start(self, *arguments, **options):
        """The command line as a process of its own."""
        command = [sys.executable, "-m", "harness", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, cwd=self.path, **pipes, **options)


def values(output, row=-1):
    return {name: f["value"] for name, f in output.json["results"][row]["figures"].items()}


def messages(output):
    return " ".join(f"{f['message']} {f['remedy']}" for f in output.json["findings"])
