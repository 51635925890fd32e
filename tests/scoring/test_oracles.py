"""Per-query agreement with the real trec_eval and with ir_measures, from the same files."""

import random

import ir_measures
import pytest

from harness.datasets.spec import DatasetSpec
from harness.formats.keys import key_bytes, read_judgments
from harness.formats.runs import read_run, write_run
from harness.scoring.measures import parse_measures
from harness.scoring.scorer import score
from harness.systems.base import retrieve
from harness.systems.lucene.system import BM25
from tests.oracles import trec_eval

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
}
CUT = {"RR@7": "recip_rank", "Rprec@7": "Rprec", "Bpref@7": "bpref", "infAP@7": "infAP"}


def random_files(folder, seed, ties=True, lowest=-1):
    """Each side has queries that the other lacks, and the lines are in no order."""
    draw = random.Random(seed)
    ids = [f"d{n}" for n in range(80)]
    qrels, run = [], []
    for query in range(40):
        judged = draw.sample(ids, draw.randint(1, 30))
        qrels += [f"q{query} 0 {judged[0]} {draw.randint(0, 3)}\n"]
        qrels += [f"q{query} 0 {doc} {draw.randint(lowest, 3)}\n" for doc in judged[1:]]
    for query in range(4, 43):
        for n, doc in enumerate(draw.sample(ids, draw.randint(1, 60))):
            value = draw.randint(-3, 8) + draw.choice([0, 1e-9, 0.5]) if ties else n
            run.append(f"q{query} Q0 {doc} 0 {value} seeded\n")
    for name, lines in ("qrels", qrels), ("run", run):
        (folder / name).write_text("".join(draw.sample(lines, len(lines))))
    return folder / "qrels", folder / "run"


def ours(qrels, run, names, level=1):
    return score(read_run(run), read_judgments(qrels), parse_measures(names), level).by_measure


def assert_agrees_with_trec_eval(qrels, run, names, *flags, level=1):
    asked = [word for name in names.values() for word in ("-m", name)]
    theirs = trec_eval(qrels, run, f"-l{level}", *flags, *asked)
    for name, found in ours(qrels, run, names, level).items():
        printed = theirs[names[name].replace(".", "_")]
        assert found.value == pytest.approx(printed.pop("all"), abs=5.01e-5), name
        every = dict.fromkeys(found.per_query, 0.0) | printed
        assert found.per_query == pytest.approx(every, abs=5.01e-5), name


def assert_agrees_with_ir_measures(qrels, run, names):
    judgments = list(ir_measures.read_trec_qrels(str(qrels)))
    hits = list(ir_measures.read_trec_run(str(run)))
    for name, found in ours(qrels, run, names).items():
        metrics = ir_measures.iter_calc([ir_measures.parse_measure(name)], judgments, hits)
        theirs = {metric.query_id: metric.value for metric in metrics}
        assert found.per_query == pytest.approx(theirs, abs=1e-12), name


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


def test_bm25_on_cranfield_agrees_with_both(tmp_path, collection):
    dataset = DatasetSpec.model_validate(collection("cranfield")).open()
    qrels, run = tmp_path / "qrels", tmp_path / "run"
    qrels.write_bytes(key_bytes(dataset.key()))
    write_run(retrieve(BM25(type="bm25", depth=200), dataset).run, run, "bm25")
    assert ours(qrels, run, ["AP"])["AP"].value > 0.2
    assert_agrees_with_trec_eval(qrels, run, WHOLE)
    assert_agrees_with_ir_measures(qrels, run, [*WHOLE, "RR@10"])
