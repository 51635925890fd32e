import re
import shlex
import subprocess
import sys

import pytest

from tests.reports import write_files


@pytest.fixture(autouse=True)
def _files(workspace):
    write_files(workspace)


def test_json_has_the_figures_and_counts_worked_out_by_hand(workspace):
    workspace.write("key", "1 0 a 1\n1 0 b 1\n2 0 a 1\n3 0 a 0\n")
    workspace.write("run", "1 Q0 a 1 3 t\n1 Q0 x 2 2 t\n3 Q0 a 1 1 t\n9 Q0 a 1 1 t\n")
    data = workspace("score", "key", "run", "-m", "P@2", "--per-query", "--format", "json").json
    [result] = data["results"]
    assert (data["schema"], data["comparisons"]) == (1, [])
    assert (result["system"], result["reproduction"]) == ("run", "unrecorded")
    assert result["queries"] == {
        "scored": 3,
        "missing_from_run": 1,
        "not_in_key": 1,
        "without_relevant": 1,
    }
    assert result["figures"]["P@2"]["value"] == 0.5 / 3
    assert result["figures"]["P@2"]["per_query"] == {"1": 0.5, "2": 0, "3": 0}


def test_a_clean_score_is_a_table_and_one_line(workspace):
    output = workspace("score", "qrels.txt", "new.trec", "-m", "P@5")
    header, values, blank, line = output.out.splitlines()
    assert (output.status, output.err, header.split(), blank) == (0, "", ["system", "P@5"], "")
    assert values.startswith("new.trec  0.")
    assert line.startswith("30 queries scored (0 missing")
    assert "unrecorded" in line


def test_a_run_with_no_query_of_the_key_is_named(workspace):
    workspace.write("other.trec", "z Q0 a 1 1 t\n")
    output = workspace("score", "qrels.txt", "old.trec", "other.trec")
    assert output.status == 2
    assert ["other.trec", *["failed"] * 3] in map(str.split, output.out.splitlines())
    assert output.err.startswith("other.trec: the run and the key have no query in common")


def test_a_gate_adds_its_measure_and_holds_every_run(workspace):
    output = workspace("score", "qrels.txt", "old.trec", "new.trec", "--gate", "AP >= 0.8")
    assert output.status == 1
    assert output.out.splitlines()[2].split() == ["system", "nDCG@10", "P@5", "R@100", "AP"]
    assert "failed for old.trec (gate-missed): AP is 0." in output.out
    assert "met 'AP >= 0.8'" in output.out


def test_compare_tests_each_run_against_the_first(workspace):
    arguments = ("qrels.txt", "old.trec", "new.trec", "old.trec", "-m", "AP", "--format", "json")
    better, same = workspace("compare", *arguments, "--test", "randomization").json["comparisons"]
    assert (better["baseline"], better["system"]) == ("old.trec", "new.trec")
    assert (better["verdict"], better["test"]) == ("better", "randomisation")
    assert better["interval"][0] < better["difference"] < better["interval"][1]
    assert (same["p"], same["p_adjusted"], same["verdict"]) == (1, 1, "inconclusive")


def test_compare_does_not_hold_the_baseline_to_the_gates(workspace):
    gates = ("--gate", "AP >= 0.8", "--gate", "AP >= baseline - 0.01")
    assert workspace("compare", "qrels.txt", "old.trec", "new.trec", *gates).status == 0
    assert workspace("compare", "qrels.txt", "new.trec", "old.trec", *gates[2:]).status == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("score", "qrels.txt", "old.trec", "--gate", "AP >= baseline"), "harness compare"),
        (("score", "qrels.txt", "old.trec", "--relevance-level", "0"), "1 or more"),
        (("score", "qrels.txt", "-", "-"), "once"),
        (("score", "qrels.txt", "absent.trec"), "absent.trec"),
        (("compare", "qrels.txt", "old.trec", "new.trec", "--seed", "-1"), "0 or more"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(workspace, arguments, cause):
    output = workspace(*arguments)
    assert (output.status, output.out) == (2, "")
    assert cause in output.err


def test_score_reads_standard_input_and_imports_nothing_slow(workspace):
    script = (
        "import sys; from harness.cli.main import main; main(['score', 'qrels.txt', '-']);"
        "print(*sys.modules, file=sys.stderr)"
    )
    run = (workspace.path / "new.trec").read_text()
    done = subprocess.run([sys.executable, "-c", script], input=run, capture_output=True, text=True)
    assert "stdin" in done.stdout
    slow = {"pydantic", "ir_datasets", "scipy", "matplotlib", "jinja2", "tqdm", "pandas"}
    slow |= {"jmespath", "harness.assess.comparisons", "harness.formats.pairs.from_records"}
    slow |= {"xopen", "statistics", "harness.stats.claims", "harness.data.keys.stored_key"}
    assert slow & set(done.stderr.split()) == set()


@pytest.mark.parametrize(("gate", "status"), [("P@1 >= 0", 0), ("P@1 >= 1", 1)])
def test_the_process_ends_with_its_output_its_status_and_its_exit_handlers(workspace, gate, status):
    workspace.write("key", "q 0 a 1\n")
    workspace.write("run", "q Q0 b 1 1 t\nq Q0 a 2 0 t\n")
    script = "import atexit, os; atexit.register(os.mkdir, 'handled'); import harness.__main__"
    arguments = ["score", "key", "run", "--gate", gate, "--format", "json"]
    command = [sys.executable, "-c", script, *arguments]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, workspace(*arguments).out)
    assert (workspace.path / "handled").is_dir()


def test_rows_with_no_grade_are_left_out_and_said_to_be(workspace):
    workspace.write("key.csv", "query,docid,rating\nq,a,1\nq,b,\nq,c,\n")
    workspace.write("run.trec", "q Q0 b 1 2 t\nq Q0 a 2 1 t\n")
    output = workspace("score", "key.csv", "run.trec", "-m", "Judged@2", "--format", "json")
    assert output.json["results"][0]["figures"]["Judged@2"]["value"] == 0.5
    assert output.err == "key.csv:3: left out 2 rows with no grade, starting here\n"


def test_remedies_read_the_files_as_the_command_did(workspace):
    rated = "".join(f"{q},a,good\n{q},a,bad\n{q},x,bad\n" for q in range(8))
    workspace.write("rated.csv", f"ask,page,word\n{rated}")
    for name, docs in ("old", "ax"), ("new", "ya"):
        hits = "".join(f"{q},{doc},{n}\n" for q in range(8) for n, doc in enumerate(docs, 1))
        workspace.write(name, f"query,found,rank\n{hits}")
    flags = "--columns query=ask,doc=page,grade=word --grades good=1,bad=0 --combine highest"
    flags += " --run-columns doc=found --sort -m P@2"
    output = workspace("compare", "rated.csv", "old", "new", *flags.split()).out
    remedies = {words[0]: words for words in map(shlex.split, re.findall("harness (.*)", output))}
    assert workspace(*remedies["pool"]).status == 0
    gate = "--gate", "RR >= baseline", "--unjudged", "zero"
    missed = workspace("compare", "rated.csv", "old", "new", *flags.split(), *gate).out
    assert workspace(*shlex.split(re.findall("harness (queries .*)", missed)[0])).status == 0
    workspace.write("true", "".join(f"{q} 0 y 1\n" for q in range(8)))
    assert "is better" in " ".join(
        workspace(*remedies["settle"], "--from-qrels", "true").out.split()
    )


def test_a_closed_standard_input_is_an_empty_run(workspace, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    output = workspace("score", "qrels.txt", "-")
    assert output.status == 2
    assert "the run is empty" in output.err
