"""Remedies run as printed, with spaces in their paths, and lead where they say."""

import re
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

import pytest

QUERIES = range(12)
GRADES = {0: 2, 1: 1, 3: 2, 20: 2, 21: 2}
"""Query n gives document n + 1 grade 1, and so on."""
TRUE = {(f"q{q}", f"d{d}"): GRADES.get(d - q, 0) for q in QUERIES for d in range(40)}
DATASET = "dataset: {documents: my docs.tsv, queries: my queries.tsv}"
GIT = "git -c user.name=t -c user.email=t@example.invalid"

POOL = "harness pool 'old run' --depth 5 -o 'my key'"
NAMED = " --dataset 'my old.yaml'"
GRADE = "harness judge 'my key' --from-qrels 'true key'"
POOL_BOTH = "harness pool 'old run' 'new run' --depth 5 -o 'my key'"
BY_MODEL = "harness judge 'my key' --from-qrels 'true key' --model llm"
PARTLY = "head -100 'true key' > part; harness judge 'my key' --from-qrels part"
ON_MY_KEY = "sed -i 's/true key/my key/' my*.yaml"
BY_FUNCTION = "sed -i 's/run, path: old run/python, function: mine:search/' 'my old.yaml'"
LOOSE = "'my key' 'old run' 'new run'"
RECORD = "harness eval 'my old.yaml'"
TABLE = f"{RECORD} --into 'my paper.md'"


class Case(NamedTuple):
    before: str
    """Commands that set the scene, parted by `; `."""
    asked: str
    lead: str
    """The words that the remedy's command follows."""
    gives: str
    """What that command prints."""
    cures: bool = True
    """Whether `asked` then has no need of the remedy."""
    status: int = 0


CASES = {
    "an open verdict": Case(
        f"{POOL}{NAMED}; {GRADE}",
        f"harness compare {LOOSE} -m P@5 --relevance-level 2",
        "decide it:",
        "P@5 is better",
    ),
    "an open gate": Case(
        f"{POOL}{NAMED}; {GRADE}",
        "harness score 'my key' 'new run' -m P@5 --gate 'P@5 >= 0.5'",
        "decide it:",
        "the gate 'P@5 >= 0.5' is met",
    ),
    "an open verdict between configs": Case(
        f"{POOL}; {GRADE}; {ON_MY_KEY}",
        "harness eval 'my old.yaml' 'my new.yaml' -m P@5",
        "decide it:",
        "P@5 is better",
    ),
    "open pairs": Case(
        f"{POOL_BOTH}{NAMED}; {PARTLY}", f"harness score {LOOSE} -m P@5", "the rest:", "none open"
    ),
    "open pairs in a config's key": Case(
        f"{POOL_BOTH}; {PARTLY}; {ON_MY_KEY}", RECORD, "the rest:", "none open"
    ),
    "open pairs without documents": Case(
        f"{POOL_BOTH}; {PARTLY}", f"harness score {LOOSE} -m P@5", "the rest:", "Fill in", False
    ),
    "no grade yet": Case(POOL_BOTH + NAMED, f"harness score {LOOSE}", "judge them:", "none open"),
    "no grade yet, and no documents": Case(
        POOL_BOTH, f"harness score {LOOSE}", "judge them:", "Fill in", False
    ),
    "a model's grades": Case(
        f"{POOL_BOTH}{NAMED}; {BY_MODEL}",
        f"harness score {LOOSE} -m nDCG@5",
        "pairs yourself:",
        "model llm person",
    ),
    "a model's grades without documents": Case(
        f"{POOL_BOTH}; {BY_MODEL}", f"harness score {LOOSE} -m P@5", "yourself:", "Fill in", False
    ),
    "a missed gate": Case(
        "",
        "harness compare 'true key' 'old run' ./-lax -m P@2 --relevance-level 2"
        " --gate 'P@2 >= baseline'",
        "12 queries lost, most of all 'q0', 'q1' and 'q10'. To see them:",
        "0 tied, 12 lost",
        False,
    ),
    "a config's missed gate": Case(
        "",
        "harness eval 'my new.yaml' 'my old.yaml' --gate 'P@5 >= baseline'",
        "To see them:",
        "0 tied, 12 lost",
        False,
    ),
    "a run that differs from its record": Case(
        f"{BY_FUNCTION}; {RECORD}; export TOP=d7", RECORD, "beside the old one:", "recorded"
    ),
    "a waived second run": Case(
        f"{BY_FUNCTION}; sed -i 's/type:/second_run: false, type:/' 'my old.yaml'",
        RECORD,
        "To run it again:",
        "P@5",
    ),
    "no key": Case(
        "sed -i /qrels/d 'my old.yaml'", RECORD, "results to judge:", "60 judgments needed", False
    ),
    "no record": Case("", f"{RECORD} --rescore", "To record it:", "recorded"),
    "no history": Case("", "harness history 'my old.yaml'", "To record it:", "recorded"),
    "an edit that is not recorded": Case(
        f"{RECORD}; cp 'new run' 'old run'", "harness verify", "To record it:", "recorded"
    ),
    "a lost run": Case(f"{RECORD}; rm runs/*/*/*.gz", "harness verify", "record it anew:", "P@5"),
    "an edited table": Case(
        f"{TABLE}; sed -i s/0.6000/0.7000/ 'my paper.md'",
        "harness verify 'my paper.md'",
        "write it again:",
        "0.6000",
    ),
    "a baseline with no record": Case(
        f"git init -qb 'main&co'; git add .; {GIT} commit -qm a; git switch -qc work; "
        f"cp 'new run' 'old run'; {GIT} commit -qam b",
        f"{RECORD} --baseline 'git:main&co' --gate 'P@5 >= baseline'",
        "To record it:",
        "0.6000",
        False,
    ),
    "a suite that cannot check a gate": Case(
        "echo 'gates: [P@5 >= 0.1]' >> 'my old.yaml'; "
        "echo 'systems: [my old.yaml]' > suite.yaml; head -100 'true key' > part; "
        f"echo 'datasets: [{{{DATASET}, qrels: part}}]' >> suite.yaml",
        "harness eval suite.yaml",
        "To check it:",
        "met",
        False,
    ),
    "a file of unknown columns": Case(
        "echo a,b,c > 'odd key.csv'; echo x,y,z >> 'odd key.csv'",
        "harness score 'odd key.csv' 'old run'",
        "kind of file:",
        "It does not look like any other kind",
        False,
        2,
    ),
    "a run in the key's place": Case(
        "", "harness score 'true key' 'true key'", "kind of file:", "is read as a key", False
    ),
}


@pytest.fixture
def user(workspace, monkeypatch):
    """Runs lines as a shell would, and grades truly wherever the browser opens."""

    def grade_all(session, port):
        while item := session.view()["item"]:
            session.grade(item["pair"], TRUE[session.work.first.ids])

    def run(line):
        if line.startswith("harness "):
            output = workspace(*shlex.split(line)[1:])
            return output.status, output.out + output.err
        if line.startswith("export "):
            monkeypatch.setenv(*line.split()[1].split("="))
        elif line.startswith("cd "):
            monkeypatch.chdir(*shlex.split(line)[1:])
        else:
            subprocess.run(line, shell=True, check=True, capture_output=True)
        return 0, ""

    for command in "judge", "settle":
        monkeypatch.setattr(f"harness.cli.{command}.serve", grade_all)
    workspace.write("my docs.tsv", "".join(f"d{d}\ttext {d}\n" for d in range(40)))
    workspace.write("my queries.tsv", "".join(f"q{q}\tquery {q}\n" for q in QUERIES))
    workspace.write("true key", "".join(f"{q} 0 {d} {grade}\n" for (q, d), grade in TRUE.items()))
    workspace.write("mine.py", "import os\nsearch = lambda query, k: [os.getenv('TOP', 'd3')]\n")
    tops = {"old run": (0, 3, 1, 4, 5), "new run": (20, 21, 0, 3, 22), "-lax": (0, 1, 2, 4, 5)}
    for name, top in tops.items():
        hits = (f"q{q} Q0 d{q + d} {n} {9 - n} t\n" for q in QUERIES for n, d in enumerate(top, 1))
        workspace.write(name, "".join(hits))
    for age in "old", "new":
        system = f"system: {{type: run, path: {age} run}}\nmeasures: [P@5]\n"
        workspace.write(f"my {age}.yaml", f"{DATASET}\nqrels: true key\n{system}")
    return run


def command_after(lead, printed):
    """The rest of the line after these words, or else the next line."""
    found = re.search(r"\s+".join(map(re.escape, lead.split())) + r"\s+(.+)", printed)
    return found and found[1]


@pytest.mark.extras
@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_a_remedy_runs_as_printed_and_leads_where_it_says(user, case):
    for line in filter(None, case.before.split("; ")):
        status, printed = user(line)
        assert status == 0, printed
    _, said = user(case.asked)
    remedy = command_after(case.lead, said)
    assert remedy, said
    for line in remedy.split(" && "):
        status, printed = user(line)
        assert status == case.status, f"{said}\n{printed}"
    assert case.gives in " ".join(printed.split()), f"{said}\n{printed}"
    assert not (case.cures and command_after(case.lead, user(case.asked)[1]))


def test_init_leads_into_the_folder_that_it_made(user, workspace):
    go_there, evaluate = command_after("Next:", user("harness init 'my folder'")[1]).split(" && ")
    user(go_there)
    assert Path(shlex.split(evaluate)[2]).resolve().is_relative_to(workspace.path / "my folder")
    assert Path(shlex.split(evaluate)[2]).is_file()


def test_settle_on_a_bare_key_says_that_it_needs_the_documents(user):
    user(POOL)
    user(GRADE)
    _, said = user(f"harness compare {LOOSE} -m P@5")
    remedy = command_after("decide it (add --dataset for the documents):", said)
    assert "P@5 is better" in user(f"{remedy} --dataset 'my old.yaml'")[1]


def test_the_settings_that_an_import_prints_make_a_config(user, workspace):
    rows = (f"{n},query 1,d{d},{d},{int(d == 1)}\n" for n in range(40) for d in (1, 2))
    workspace.write("log.csv", "search_id,query,doc_id,position,clicked\n" + "".join(rows))
    settings = user("harness import-log log.csv -o 'my #1, a: b'")[1].partition("in a config:\n")[2]
    system = "  system: {type: python, function: mine:search}\n"
    workspace.write("traffic.yaml", settings + system)
    output = workspace("eval", "traffic.yaml", "-m", "P@1", "--format", "json")
    assert output.json["results"][0]["queries"]["scored"] == 1
