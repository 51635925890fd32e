import re
from collections import defaultdict
from statistics import fmean

import pytest
import pytrec_eval
from numpy import float32
from scipy.stats import kendalltau

import harness

TEAMS = ("NLE", "TUW", "ielab", "pash", "uogTr", "wat", "yorku")


@pytest.fixture(scope="module")
def teams(dl21):
    paths = sorted(dl21.glob("runs/*"))
    return {path: team for path in paths for team in TEAMS if path.name.startswith(team)}


@pytest.fixture(scope="module")
def audited(dl21, teams):
    named = {path.stem: team for path, team in teams.items()}
    options = {"measures": ["nDCG@10", "AP"], "relevance_level": 2}
    return harness.audit(dl21 / "qrels.txt", list(teams), teams=named, **options)


@pytest.mark.extras
def test_losses_and_tau_equal_those_from_trec_eval_on_cut_qrels(dl21, teams, audited):
    grades = pytrec_eval.parse_qrel((dl21 / "qrels.txt").read_text().splitlines())
    runs = {path: pytrec_eval.parse_run(path.read_text().splitlines()) for path in teams}
    brought_by = defaultdict(set)
    for path, run in runs.items():
        for query, scores in run.items():
            for doc in sorted(scores, key=lambda d: (float32(scores[d]), d), reverse=True)[:10]:
                brought_by[query, doc].add(teams[path])

    def figures(without):
        kept = {
            query: {doc: g for doc, g in docs.items() if brought_by[query, doc] != {without}}
            for query, docs in grades.items()
        }
        oracle = pytrec_eval.RelevanceEvaluator(kept, {"ndcg_cut_10", "map"}, relevance_level=2)
        values = {path: oracle.evaluate(run).values() for path, run in runs.items()}
        return {
            ours: {path: fmean(v[theirs] for v in values[path]) for path in runs}
            for ours, theirs in (("nDCG@10", "ndcg_cut_10"), ("AP", "map"))
        }

    whole, cut = figures(None), {team: figures(team) for team in TEAMS}
    assert (audited.depth, len(audited.teams)) == (10, 2 * len(TEAMS))
    for found in audited.teams:
        before, after = whole[found.measure], cut[found.team][found.measure]
        own = [path for path in runs if teams[path] == found.team]
        assert found.loss == pytest.approx(fmean(before[p] - after[p] for p in own), abs=1e-12)
        assert found.tau == pytest.approx(kendalltau([*before.values()], [*after.values()])[0])
    for measure, tau in audited.tau.items():
        outside = [cut[team][measure][path] for path, team in teams.items()]
        assert tau == pytest.approx(kendalltau([*whole[measure].values()], outside)[0])


def test_it_prints_as_the_command_does_with_the_answer_first(audited):
    assert re.match(r"nDCG@10: outside the pool, a run loses 0\.\d{4} on average", repr(audited))
    assert "--teams" not in repr(audited)


@pytest.fixture
def pool(workspace):
    """Three runs' top 2 are judged. `a` and `a2` share `x`, which `b` lacks."""
    tops = {"a": "x s u1", "a2": "s x u2", "b": "s y u3"}
    for name, docs in tops.items():
        hits = (f"q Q0 {doc} {n} {-n} {name}\n" for n, doc in enumerate(docs.split(), 1))
        workspace.write(f"{name}.trec", "".join(hits))
    workspace.write("key.txt", "q 0 x 1\nq 0 s 1\nq 0 y 0\n")
    return lambda *flags: workspace("audit", "key.txt", *(f"{n}.trec" for n in tops), *flags)


def test_near_copies_stand_for_a_team_and_the_depth_is_read_from_the_key(pool):
    data = pool("-m", "P@2", "--format", "json").json
    losses = [(t["team"], t["runs"], t["unique_relevant"], t["loss"]) for t in data["teams"]]
    assert (data["depth"], losses) == (2, [("a.trec", 2, 1, 0.5), ("b.trec", 1, 0, 0)])
    assert "--teams FILE" in pool("-m", "P@2").out


@pytest.mark.parametrize(
    "text",
    [
        "run,team\na,one\na2,two\xa0\nb,two\n",
        "\ufeffGroup;Run ID\r\none;a.trec\r\ntwo;a2.trec\r\ntwo;b.trec\r\nthree;absent\r\n",
    ],
)
def test_a_file_names_the_teams(pool, workspace, text):
    workspace.write("teams.csv", text)
    data = pool("-m", "P@2", "--teams", "teams.csv", "--format", "json").json
    assert [(t["team"], t["runs"], t["loss"]) for t in data["teams"]] == [
        ("one", 1, 0),
        ("two", 2, 0),
    ]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("run,team\na,one\nb,two\n", "no team is given for a2.trec"),
        ("a,one\na2,one\nb,two\n", "teams.csv:1: a table of teams has the header"),
        ("run,team\na,one\na,two\n", "teams.csv:3: a is in two here"),
        ("run,team\na,one\na2,\n", "teams.csv:3: the row needs"),
        ("run,team\na,one\na2,one\nb,one\n", "one team's"),
    ],
)
def test_a_faulty_table_of_teams_is_refused(pool, workspace, text, said):
    workspace.write("teams.csv", text)
    output = pool("--teams", "teams.csv")
    assert (output.status, said in output.err) == (2, True)


def test_a_key_that_is_no_pool_of_the_runs_needs_its_depth_stated(pool, workspace):
    workspace.write("key.txt", "q 0 y 1\nq 0 z 0\n")
    assert "give --depth" in pool().err
    assert pool("--depth", 2, "-m", "P@2", "--format", "json").json["teams"][0]["loss"] == 0.5
