"""Small runs, keys and reports for the tests of verdicts and renderings."""

import random
from concurrent.futures import wait
from dataclasses import replace

from harness.assess.comparisons import with_comparisons
from harness.assess.report import ComparisonOptions, Failure, Report
from harness.assess.result import Result, result_of
from harness.core import workers
from harness.core.figure import Figure
from harness.core.key import Contributor, Key, Lineage
from harness.core.run import Run
from harness.scoring.measures import parse_measures
from harness.scoring.scored_run import ScoredRun
from harness.scoring.scores import QueryCounts

QUERIES = [f"q{n}" for n in range(1, 31)]
DOCS = [f"d{n}" for n in range(40)]
RELEVANT = set(DOCS[:8])
HOSTILE = [
    "<b>bold</b>",
    "</script><img src=x onerror=alert(1)>",
    "100% a_b_ & c",
    "a|b",
    "=1+1",
    "two\nlines",
    "\x1b[31mred",
    r"\input{x} $x^2$ #1 ~",
    "[a](b) *c* `d`",
    "é ą 中文",
]


def rankings(skill, queries=QUERIES, seed=0):
    """Relevant documents rise with the skill."""
    noise = random.Random(f"{skill} {seed}")

    def hits():
        scored = [(doc, round(noise.random() + skill * (doc in RELEVANT), 6)) for doc in DOCS]
        return sorted(scored, key=lambda hit: -hit[1])

    return {query: hits() for query in queries}


def complete_key(queries=QUERIES):
    grades = {query: {doc: int(doc in RELEVANT) for doc in DOCS} for query in queries}
    return Key.of(grades, Lineage("independent"))


def key_from(name, ranked, depth=5):
    """A circular key: only this run's top results are judged."""
    grades = {q: {d: int(d in RELEVANT) for d, _ in hits[:depth]} for q, hits in ranked.items()}
    return Key.of(grades, Lineage("pool", (Contributor(name, depth),)))


def assessed(name, ranked, key=None, measures=("nDCG@10", "P@5"), **more):
    key = key or complete_key(ranked)
    return result_of(ScoredRun(name, Run.of(ranked), key, parse_measures(measures), **more))


def compared(*results, **options):
    return with_comparisons(Report(results), ComparisonOptions(**options))


def row(name, values, dataset="", measure="AP"):
    """A result that is only its per-query values."""
    per_query = values if isinstance(values, dict) else dict(zip(QUERIES, values, strict=False))
    figure = Figure("reported", sum(per_query.values()) / len(per_query), per_query=per_query)
    return Result(name, "identical", QueryCounts(len(per_query)), {measure: figure}, (), dataset)


def clean_report():
    return compared(assessed("old", rankings(0.2)), assessed("new", rankings(0.6)))


def circular_report():
    own, other = rankings(0.3), rankings(0.25)
    key, measures = key_from("own", own), ("P@5", "nDCG@5", "R@3", "AP")
    return compared(assessed("own", own, key, measures), assessed("other", other, key, measures))


def hostile_report():
    runs = {HOSTILE[0]: 0.1, HOSTILE[4]: 0.5, HOSTILE[7]: 0.3, "[x]|_y\x1b[2J": 0.2}
    report = compared(*(assessed(name, rankings(s, HOSTILE)) for name, s in runs.items()))
    return replace(report, notes=tuple(HOSTILE))


def suite_report(datasets=("first", "second")):
    """The last dataset has its own measure, and one system fails on it."""
    results = []
    for seed, dataset in enumerate(datasets):
        last = dataset == datasets[-1]
        for name, skill in list({"old": 0.2, "new": 0.6, "frail": 0.2001}.items())[: 3 - last]:
            measures = ("nDCG@10", "AP" if last else "P@5")
            result = assessed(name, rankings(skill, seed=seed), measures=measures)
            results.append(replace(result, dataset=dataset))
    averages = {
        "old": {"nDCG@10": Figure("reported", 0.25)},
        "new": {"nDCG@10": Figure("reported", 0.75)},
        "frail": {"nDCG@10": Figure("withheld")},
    }
    failures = (Failure("frail", datasets[-1], "the server went away"),)
    return with_comparisons(Report(tuple(results), failures=failures, averages=averages))


def write_run(workspace, name, ranked):
    lines = (
        f"{query} Q0 {doc} {rank} {score} tag\n"
        for query, hits in ranked.items()
        for rank, (doc, score) in enumerate(hits, 1)
    )
    return workspace.write(name, "".join(lines))


def write_key(workspace, key, name="qrels.txt"):
    return workspace.write(name, "".join(f"{q} 0 {d} {g}\n" for q, d, g in key.table.iter_rows()))


def write_files(workspace):
    """qrels.txt, and old.trec with the clearly better new.trec."""
    write_key(workspace, complete_key())
    write_run(workspace, "old.trec", rankings(0.2))
    write_run(workspace, "new.trec", rankings(0.6))


def until_the_workers_end():
    wait(worker.job for worker in workers._standing_by if hasattr(worker, "job"))
