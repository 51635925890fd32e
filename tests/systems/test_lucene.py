import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest
from pydantic import ValidationError

from harness.core.errors import HarnessError, Unavailable
from harness.core.files import cache_folder
from harness.core.key import Key
from harness.data.datasets.spec import DatasetSpec
from harness.formats.runs import read_run
from harness.scoring.measures import parse_measures
from harness.scoring.scorer import score
from harness.systems.base import retrieve
from harness.systems.lucene.system import LANGUAGES
from tests.corpora import corpus, opened, registered, run_of, system
from tests.loopback import AWKWARD
from tests.oracles import anserini, trec_eval

DOCS = {"a": "bear bear honey", "b": "bear marmalade sandwich hat coat", "c": "shark"}


@pytest.fixture(scope="module")
def scifact(collection):
    return opened(collection("beir/scifact/test"))


@pytest.fixture
def indexes(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_CACHE", str(tmp_path / "cache"))
    return lambda: sorted(path for path in cache_folder("lucene").iterdir() if path.is_dir())


@pytest.mark.parametrize(
    ("settings", "ndcg", "recall"),
    [
        ({"type": "bm25"}, 0.6789, 0.9253),
        pytest.param(
            {"type": "bm25", "fields": ["title", "text"]}, 0.6647, 0.9076, marks=pytest.mark.extras
        ),
        pytest.param({"type": "bm25", "rm3": True}, 0.6457, 0.9147, marks=pytest.mark.extras),
        pytest.param({"type": "ql"}, 0.6702, 0.9209, marks=pytest.mark.extras),
    ],
    ids=["bm25", "two fields", "rm3", "ql"],
)
def test_scifact_gives_anserinis_figures(scifact, settings, ndcg, recall):
    run = run_of(scifact, depth=100, **settings)
    scores = score(run, scifact.key(), parse_measures(["nDCG@10", "R@100"])).by_measure
    assert [round(figure.value, 4) for figure in scores.values()] == [ndcg, recall]


@pytest.mark.extras
def test_ties_come_out_as_trec_eval_scores_anserinis_own_run_file(workspace, indexes):
    random, words = Random(0), [f"w{n}" for n in range(500)]
    texts = [" ".join(random.choices(words, k=60)) for _ in range(60)]
    copies = [150] + [3] * 59  # Past 100, Anserini's steps reach below the next score.
    documents = {f"d{n}-{c:03}": text for n, text in enumerate(texts) for c in range(copies[n])}
    queries = {str(n): " ".join(text.split()[: n + 1]) for n, text in enumerate(texts)}
    run = run_of(corpus(workspace, documents, queries), type="bm25")

    workspace.write("topics.tsv", "".join(f"{n}\t{text}\n" for n, text in queries.items()))
    workspace.write("key.qrels", "".join(f"{n} 0 d{n}-000 1\n" for n in queries))
    flags = "-bm25 -topics topics.tsv -topicReader TsvString -output anserini.trec"
    anserini("io.anserini.search.SearchCollection", "-index", indexes()[0], *flags.split())

    key = Key.of({n: {f"d{n}-000": 1} for n in queries})
    ndcg = score(run, key, parse_measures(["nDCG@10"])).by_measure["nDCG@10"].value
    expected = trec_eval("key.qrels", "anserini.trec", "-m", "ndcg_cut.10")["ndcg_cut_10"]
    assert round(ndcg, 4) == expected["all"]
    assert run.table.equals(read_run(workspace.path / "anserini.trec").table)
    # Low scores keep Anserini's order of a tie, and high ones lose it.
    assert (run.ranking("5")[0], run.ranking("59")[0]) == ("d5-000", "d59-002")


def test_k1_b_and_mu_enter_the_scores_as_the_formulas_say(workspace):
    dataset = corpus(workspace, DOCS, {"q": "honey bears"})

    def bm25(tf, df, length):
        return (
            math.log(1 + (3 - df + 0.5) / (df + 0.5)) * tf / (tf + 2 * (0.25 + 0.75 * length / 3))
        )

    def dirichlet(tf, cf, length):
        return math.log(1 + tf / (5 * (cf + 1) / (9 + 1))) + math.log(5 / (length + 5))

    assert run_of(dataset, type="bm25", k1=2, b=0.75).table["score"].to_list() == pytest.approx(
        [bm25(2, 2, 3) + bm25(1, 1, 3), bm25(1, 2, 5)], abs=1e-4
    )
    best = run_of(dataset, type="ql", mu=5).table["score"][0]
    assert best == pytest.approx(dirichlet(2, 3, 3) + dirichlet(1, 1, 3), abs=1e-4)


@pytest.mark.parametrize("rm3", [False, True])
def test_a_query_is_plain_text_of_any_length(workspace, rm3):
    texts = [*AWKWARD, "-bear", "NOT bear AND", "title:(b* ~2 [a TO", "\0"]
    texts.append(" ".join(f"w{n}" for n in range(3000)))
    queries = {str(n): f"{text} shark" for n, text in enumerate(texts)}
    run = run_of(corpus(workspace, DOCS, queries | {"none": "the of ?"}), type="bm25", rm3=rm3)
    assert all("c" in run.ranking(query) for query in queries)
    assert run.queries == sorted(queries)


def test_ids_and_terms_cross_into_java_and_back_unchanged(workspace):
    names = ["a b", "Amélie", "🐻", 'q"\\', "007"]
    documents = dict.fromkeys(names, "熊 🐻 café") | {"blank": " \x01"}
    dataset = corpus(workspace, documents, {"🐻 q": "🐻", "é": "café", "熊": "熊"})
    run = run_of(dataset, type="bm25")
    assert [run.ranking(query) for query in dataset.query_texts()] == [sorted(names)] * 3


@pytest.mark.parametrize("settings", [{"type": "bm25", "rm3": True}, {"type": "ql"}])
def test_the_order_of_documents_changes_nothing(workspace, monkeypatch, settings):
    random, words = Random(0), [f"w{n}" for n in range(200)]
    documents = [(f"d{n}", " ".join(random.choices(words, k=5))) for n in range(400)]
    queries = {word: f"{word} w0" for word in words[:10]}
    runs = []
    for attempt in "12":
        monkeypatch.setenv("HARNESS_CACHE", str(workspace.path / attempt))
        random.shuffle(documents)
        runs.append(run_of(corpus(workspace, dict(documents), queries), depth=8, **settings))
    assert len(runs[0].table) == 80
    assert runs[0].table.equals(runs[1].table)


def test_weights_decide_between_fields_and_either_may_be_empty(workspace):
    documents = {"t": {"Title": "bear", "text": ""}, "x": {"Title": "", "text": "bear"}}
    dataset = corpus(workspace, documents, {"q": "bear"})
    assert run_of(dataset, type="bm25", fields={"title": 2, "text": 1}).ranking("q") == ["t", "x"]
    assert run_of(dataset, type="bm25", fields={"title": 1, "text": 2}).ranking("q") == ["x", "t"]
    with pytest.raises(HarnessError, match="no field 'titel'; did you mean 'Title'"):
        run_of(dataset, type="bm25", fields=["titel", "text"])


def test_the_language_chooses_the_stemmer(workspace):
    dataset = corpus(workspace, {"d": "Die Häuser"}, {"q": "Haus"})
    assert run_of(dataset, type="bm25").ranking("q") == []
    assert run_of(dataset, type="bm25", language="de").ranking("q") == ["d"]


@pytest.mark.parametrize(
    ("settings", "without", "ranking", "overruled"),
    [
        ({}, [], ["d"], {}),
        ({"language": "en"}, [], [], {"language": "en"}),
        ({}, ["collection-language"], [], {}),
        ({"language": "en"}, ["collection-language"], [], {}),
    ],
)
def test_the_analyzer_follows_the_collection_unless_one_is_stated(
    monkeypatch, settings, without, ranking, overruled
):
    registered(monkeypatch, "miracl/de/dev", {"d": "Die Häuser"}, {"q": "Haus"}, [], "de")
    dataset = DatasetSpec(id="miracl/de/dev").open(without=without)
    bm25 = system(type="bm25", **settings)
    assert retrieve(bm25, dataset).run.ranking("q") == ranking
    assert bm25.overrules(dataset.conventions) == overruled
    assert bm25.model_dump(exclude_defaults=True) == {"type": "bm25"}


@pytest.mark.parametrize(("language", "ranking", "remarks"), [("sw", [], 0), ("vi", ["d"], 1)])
def test_a_language_without_an_analyzer_is_read_as_pyserini_reads_it(
    monkeypatch, language, ranking, remarks
):
    registered(monkeypatch, "test-other", {"d": "bears"}, {"q": "bear"}, [], language)
    retrieval = retrieve(system(type="bm25"), opened("test-other"))
    assert (retrieval.run.ranking("q"), len(retrieval.remarks)) == (ranking, remarks)


def test_every_language_that_is_offered_loads(workspace):
    dataset = corpus(workspace, {"d": "paddington"}, {"q": "paddington"})
    for language in LANGUAGES.split():
        assert run_of(dataset, type="bm25", language=language).ranking("q") == ["d"], language


def test_feedback_keeps_terms_outside_the_latin_alphabet(workspace):
    documents = {f"n{n}": f"слово{n}" for n in range(30)} | {"a": "медведь лес", "b": "лес"}
    dataset = corpus(workspace, documents, {"q": "медведь"})
    assert run_of(dataset, type="bm25", language="ru", rm3=True).ranking("q") == ["a", "b"]


def test_an_index_is_shared_by_settings_and_rebuilt_for_an_edit(workspace, indexes):
    dataset = corpus(workspace, DOCS, {"q": "bear"})
    run_of(dataset, type="bm25")
    run_of(dataset, type="ql")
    assert len(indexes()) == 1
    edited = corpus(workspace, DOCS | {"a": "wolf"}, {"q": "bear"})
    assert run_of(edited, type="bm25").ranking("q") == ["b"]


def test_an_existing_index_needs_no_documents(workspace, indexes):
    built = run_of(corpus(workspace, DOCS, {"q": "bear"}), type="bm25")
    indexes()[0].rename("prebuilt")
    queries = opened(queries="queries.json")
    assert run_of(queries, type="bm25", index="prebuilt").table.equals(built.table)
    existing = system(type="bm25", index="prebuilt")
    assert not existing.reads_corpus
    assert "index" in existing.environment()
    with pytest.raises(HarnessError, match="-storeDocvectors"):
        run_of(queries, type="bm25", index="prebuilt", rm3=True)
    with pytest.raises(HarnessError, match="did you mean 'contents'"):
        run_of(queries, type="bm25", index="prebuilt", fields=["content"])
    with pytest.raises(Unavailable, match="elsewhere: no Lucene index"):
        run_of(queries, type="bm25", index="elsewhere")


SCRIPT = """
import os, sys
from harness.data.datasets.spec import DatasetSpec
from harness.systems.lucene import index as lucene_index
from harness.systems.lucene.system import BM25
from harness.systems.base import retrieve

if sys.argv[1:] == ["die"]:
    build = lucene_index._build
    def half_built(entries, size, plan, folder):
        build(entries, size, plan, folder)
        next(folder.glob("segments_*")).write_bytes(b"")
        os._exit(9)
    lucene_index._build = half_built
dataset = DatasetSpec(documents="docs.jsonl", queries="queries.json").open()
print(retrieve(BM25(type="bm25"), dataset).run.ranking("q"), os.environ["JAVA_HOME"])
"""


@pytest.mark.extras
def test_after_a_kill_two_processes_build_one_index_in_silence(workspace, indexes, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", "/users/own")
    corpus(workspace, DOCS, {"q": "bear"})
    command = [sys.executable, "-c", SCRIPT]
    assert subprocess.run([*command, "die"]).returncode == 9
    pair = [subprocess.Popen(command, stdout=-1, stderr=-1, text=True) for _ in range(2)]
    for process in pair:
        out, err = process.communicate()
        assert out == "['a', 'b'] /users/own\n"
        assert all(line.startswith(("indexing", "searching")) for line in err.strip().splitlines())
    assert len(indexes()) == 1


def test_threads_search_at_once(workspace, indexes):
    dataset = corpus(workspace, DOCS, {"q": "bear"})
    with ThreadPoolExecutor(4) as pool:
        runs = pool.map(lambda k1: run_of(dataset, type="bm25", k1=k1), range(1, 9))
        assert [run.ranking("q") for run in runs] == [["a", "b"]] * 8


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"language": "german"}, "choose from ar bn da de"),
        ({"rm3": "maybe"}, "true, false or"),
        ({"rm3": True, "fields": ["title"]}, "over one field"),
        ({"mu": 1}, "unknown setting 'mu'"),
    ],
)
def test_a_mistake_is_refused_in_the_config(settings, message):
    with pytest.raises(ValidationError, match=message):
        system(type="bm25", **settings)
