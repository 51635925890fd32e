"""Per-query agreement with the real trec_eval and with ir_measures, from the same files."""

from math import log2

import ir_measures
import pytest
from cwl.ruler.measures.cwl_dcg import NDCGCWLMetric
from cwl.ruler.measures.cwl_rbp import RBPCWLMetric
from cwl.ruler.ranking import Ranking

from harness.data.datasets.spec import DatasetSpec
from harness.formats.keys import key_bytes, read_judgments
from harness.formats.runs import read_run, write_run
from harness.scoring.measures import parse_measures
from harness.scoring.scorer import score
from harness.systems.base import retrieve
from harness.systems.lucene.system import BM25
from tests.oracles import trec_eval
from tests.scoring.random_files import random_files

WHOLE = {
    "P@5": "P.5",
    "R@20": "recall.20",
    "AP": "map",
    "AP@10": "map_cut.10",
    "RR": "recip_rank",
    "nDCG": "ndcg",
    "nDCG@10": "ndcg_cut.10",
    "Rprec": "Rprec",
    "Bpref": "bpref",
    "infAP": "infAP",
    "Success@3": "success.3",
    "SetP": "set_P",
    "SetR": "set_recall",
    "SetF": "set_F",
    "IPrec@0.3": "iprec_at_recall.0.30",
    "NumRet": "num_ret",
    "NumRelRet": "num_rel_ret",
}
CUT = {"RR@7": "recip_rank", "Rprec@7": "Rprec", "Bpref@7": "bpref", "infAP@7": "infAP"}


def ours(qrels, run, names, level=1):
    return score(read_run(run), read_judgments(qrels), parse_measures(names), level).by_measure


def assert_agrees_with_trec_eval(qrels, run, names, *flags, level=1):
    asked = [word for name in names.values() for word in ("-m", name)]
    theirs = trec_eval(qrels, run, f"-l{level}", *flags, *asked)
    for name, found in ours(qrels, run, names, level).items():
        printed = theirs[names[name].replace(".", "_", 1)]
        assert found.value == pytest.approx(printed.pop("all"), abs=5.01e-5), name
        every = dict.fromkeys(found.per_query, 0.0) | printed
        assert found.per_query == pytest.approx(every, abs=5.01e-5), name


def assert_agrees_with_ir_measures(qrels, run, names, within=1e-12):
    judgments = list(ir_measures.read_trec_qrels(str(qrels)))
    hits = list(ir_measures.read_trec_run(str(run)))
    for name, found in ours(qrels, run, names).items():
        metrics = ir_measures.iter_calc([ir_measures.parse_measure(name)], judgments, hits)
        theirs = {metric.query_id: metric.value for metric in metrics}
        assert found.per_query == pytest.approx(theirs, abs=within), name


@pytest.mark.parametrize(("seed", "level"), [(0, 1), (1, 2), (2, 3)])
def test_random_runs_agree_with_trec_eval(tmp_path, seed, level):
    files = random_files(tmp_path, seed)
    assert_agrees_with_trec_eval(*files, WHOLE, level=level)
    assert_agrees_with_trec_eval(*files, CUT, "-M7", level=level)


@pytest.mark.parametrize("seed", range(3))
def test_random_runs_agree_with_ir_measures(tmp_path, seed):
    stated = ["P(rel=2)@5", "AP(rel=2)", "RR(rel=3)", "Bpref(rel=2)", "infAP(rel=2)"]
    assert_agrees_with_ir_measures(*random_files(tmp_path, seed), [*WHOLE, *stated])


def test_without_ties_or_negative_grades_the_other_providers_of_ir_measures_agree(tmp_path):
    files = random_files(tmp_path, 0, ties=False, lowest=0)
    assert_agrees_with_ir_measures(*files, ["RR@3", "RR(rel=2)@10", "Judged@10", "Judged"])


def test_judged_only_figures_agree_with_both(tmp_path):
    files = random_files(tmp_path, 3)
    names = {
        "P(judged_only=True)@5": "P.5",
        "R(judged_only=True)@5": "recall.5",
        "AP(judged_only=True)": "map",
        "RR(judged_only=True)": "recip_rank",
        "Rprec(judged_only=True)": "Rprec",
        "nDCG(judged_only=True)@10": "ndcg_cut.10",
        "SetP(judged_only=True)": "set_P",
    }
    assert_agrees_with_trec_eval(*files, names, "-J")
    assert_agrees_with_ir_measures(*files, [*names, "P(rel=2,judged_only=True)@3"])


def test_custom_gains_agree_with_ir_measures(tmp_path):
    names = ["nDCG(gains={2:3,3:7})@10", "nDCG(gains={1:0,3:10})", "nDCG(gains={1:5})@3"]
    assert_agrees_with_ir_measures(*random_files(tmp_path, 4), names)


def test_exponential_gains_and_err_agree_with_gdeval(tmp_path):
    files = random_files(tmp_path, 5, ties=False)
    names = ["nDCG(dcg='exp-log2')@10", "ERR@20", "ERR@3"]
    assert_agrees_with_ir_measures(*files, names, within=5.01e-6)


def test_dcg_and_graded_rbp_agree_with_cwl_eval(tmp_path):
    qrels, run = random_files(tmp_path, 6, ties=False, lowest=0)
    dcg, rbp = ours(qrels, run, ["DCG@10", "RBP(p=0.9,max_rel=3)"]).values()
    grades, ranked = {(q, d): g for q, d, g in read_judgments(qrels).table.rows()}, read_run(run)
    # cwl_eval gives DCG over that of ten documents at the top grade.
    best = sum(3 / log2(rank + 1) for rank in range(1, 11))
    for query in rbp.per_query:
        gains = [grades.get((query, doc), 0) / 3 for doc in ranked.ranking(query)]
        ranking = Ranking(query, gains, [1.0] * len(gains))
        assert rbp.per_query[query] == pytest.approx(RBPCWLMetric(0.9).measure(ranking))
        assert dcg.per_query[query] == pytest.approx(best * NDCGCWLMetric(10).measure(ranking))


def test_gmap_and_the_keys_counts_agree_with_trec_eval(tmp_path):
    files = random_files(tmp_path, 7)
    names = {"GMAP": "gm_map", "NumQ": "num_q", "NumRel": "num_rel"}
    theirs = trec_eval(*files, *(f"-m{name}" for name in names.values()))
    for name, found in ours(*files, names).items():
        assert found.value == pytest.approx(theirs[names[name]]["all"], abs=5.01e-5), name
        assert found.value > 0.005


@pytest.mark.extras
def test_bm25_on_cranfield_agrees_with_both(tmp_path, collection):
    dataset = DatasetSpec.model_validate(collection("cranfield")).open()
    qrels, run = tmp_path / "qrels", tmp_path / "run"
    qrels.write_bytes(key_bytes(dataset.key()))
    write_run(retrieve(BM25(type="bm25", depth=200), dataset).run, run, "bm25")
    assert ours(qrels, run, ["AP"])["AP"].value > 0.2
    assert_agrees_with_trec_eval(qrels, run, WHOLE)
    assert_agrees_with_ir_measures(qrels, run, [*WHOLE, "RR@10"])
