"""Each peer as its own documentation uses it: `python -m benchmarks.speed.peers JOB FILE...`.

A job imports only its own library, and prints a list of figures as JSON.
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

MEASURES = ("nDCG@10", "AP", "RR", "P@10", "R@1000")
TREC_NAMES = ("ndcg_cut_10", "map", "recip_rank", "P_10", "recall_1000")
RANX_NAMES = ("ndcg@10", "map", "mrr", "precision@10", "recall@1000")
DRAWS = 10_000


def with_pytrec_eval(qrels: str, *runs: str) -> list[float]:
    import pytrec_eval

    with Path(qrels).open() as lines:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(lines), TREC_NAMES)
    figures: list[float] = []
    for run in runs:
        with Path(run).open() as lines:
            rows = evaluator.evaluate(pytrec_eval.parse_run(lines)).values()
        figures += (sum(row[name] for row in rows) / len(rows) for name in TREC_NAMES)
    return figures


def with_ir_measures(qrels: str, *runs: str) -> list[float]:
    import ir_measures

    measures = [ir_measures.parse_measure(name) for name in MEASURES]
    evaluator = ir_measures.evaluator(measures, ir_measures.read_trec_qrels(qrels))
    means = (evaluator.calc_aggregate(ir_measures.read_trec_run(run)) for run in runs)
    return [mean[measure] for mean in means for measure in measures]


def with_ranx(qrels: str, *runs: str) -> list[float]:
    from ranx import Qrels, Run, evaluate

    key = Qrels.from_file(qrels, kind="trec")
    means = (evaluate(key, Run.from_file(run), list(RANX_NAMES)) for run in runs)
    return [mean[name] for mean in means for name in RANX_NAMES]


def ranx_fuse(output: str, *runs: str) -> list[float]:
    from ranx import Run, fuse

    fuse([Run.from_file(run) for run in runs], norm=None, method="rrf").save(output)
    return []


def ranx_compare(qrels: str, *runs: str) -> list[float]:
    """It has no baseline, and tests every ordered pair. The figures are p against the first."""
    from ranx import Qrels, Run, compare

    key, loaded = Qrels.from_file(qrels, kind="trec"), [Run.from_file(run) for run in runs]
    report = compare(key, loaded, list(RANX_NAMES), stat_test="fisher", n_permutations=DRAWS)
    first, *others = report.model_names
    return [report.comparisons[first, other][m]["p_value"] for other in others for m in RANX_NAMES]


def ranx_baseline(qrels: str, *runs: str) -> list[float]:
    """Only the tests that `harness compare` makes, through ranx's own parts."""
    from ranx import Qrels, Run, evaluate
    from ranx.statistical_tests import fisher_randomization_test as test

    key = Qrels.from_file(qrels, kind="trec")
    first, *others = (
        evaluate(key, Run.from_file(run), list(RANX_NAMES), return_mean=False) for run in runs
    )
    return [test(first[m], other[m], DRAWS, 0.01, 42)[0] for other in others for m in RANX_NAMES]


def fused_gap(ours: str, theirs: str, *runs: str) -> list[float]:
    """The largest relative gap between two fusions of `runs`. Not timed.

    Each tool orders an input's tied scores in its own way, so those documents are left out.
    """
    import polars as pl

    def read(path: str) -> pl.DataFrame:
        names = ["query", "round", "doc", "rank", "score", "tag"]
        table = pl.read_csv(path, separator=" ", has_header=False, new_columns=names)
        return table.select("query", "doc", "score")

    both = read(ours).join(read(theirs), on=["query", "doc"], how="full", coalesce=True)
    for run in runs:
        tied = read(run).filter(pl.len().over("query", "score") > 1)
        both = both.join(tied, on=["query", "doc"], how="anti")
    gap = (pl.col("score") / pl.col("score_right") - 1).abs().fill_null(1)
    return [both.select(gap.max()).item()]


JOBS: dict[str, Callable[..., list[float]]] = {
    "pytrec_eval": with_pytrec_eval,
    "ir_measures": with_ir_measures,
    "ranx": with_ranx,
    "ranx_fuse": ranx_fuse,
    "ranx_compare": ranx_compare,
    "ranx_baseline": ranx_baseline,
    "fused_gap": fused_gap,
}

if __name__ == "__main__":
    print(json.dumps(JOBS[sys.argv[1]](*sys.argv[2:])))
