from pathlib import Path

import pytest

from harness.data.keys.lineage import read_key
from harness.formats.runs import read_run
from harness.scoring.measures import parse_measures
from harness.scoring.scorer import score
from tests.judging.shop import scored
from tests.pages import examples, run_page


@pytest.mark.extras
def test_recall_falls_from_the_false_one_to_its_true_value(workspace):
    run_page("keys.md", workspace, end="## Pool")
    for key, shown in {"pool": "0.3016*", "sample": "0.2492 [0.216, 0.280]"}.items():
        workspace.write(f"{key}.yaml", f"system: {{type: bm25}}\nqrels: qrels/{key}.qrels")
        output = workspace("eval", f"{key}.yaml", "-m", "MicroR@5")
        assert output.status == 0 and shown in output.out
    (run,) = Path("runs/films/circular").glob("*.trec*")
    circular = read_key(Path("qrels/films/circular.qrels"))
    assert score(read_run(run), circular, parse_measures(["R@5"])).by_measure["R@5"].value == 1
    pooled, sampled, true = (
        scored(workspace, run, "MicroR@5", key=key)[0]["MicroR@5"]
        for key in ("qrels/pool.qrels", "qrels/sample.qrels", "films")
    )
    assert true["value"] < pooled["value"] < 0.5
    assert sampled["interval"][0] <= true["value"] <= sampled["interval"][1]
    assert abs(sampled["value"] - true["value"]) < 0.03


def test_a_sheet_a_key_and_the_pages_rule_judge_one_pool(workspace):
    hits = ["killer␣shark␣attack Q0 f001 1 3", "killer␣shark␣attack Q0 f002 2 2"]
    workspace.write("mine.trec", "".join(f"{h} x\n" for h in [*hits, "prison␣escape Q0 f002 1 3"]))
    workspace.write("rule.yaml", *examples("judging.md", "type: rule"))
    assert workspace("pool", "mine.trec", "--dataset", "films", "-o", "my.qrels").status == 0
    for options in (
        "--export pairs.csv",
        "--import pairs.csv --name ana",
        "--from-qrels films",
        "--judge rule.yaml --again",
        "--agreement",
    ):
        output = workspace("judge", "my.qrels", *options.split())
        assert output.status == 0, output.err
    said = " ".join(output.out.split())
    assert "judge against pairs same kappa binary kappa key films rule" in said
    assert "3 pairs judged, none open" in said
