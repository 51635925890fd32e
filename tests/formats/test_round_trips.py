import gzip
import random
from itertools import combinations, pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness.core.errors import HarnessError
from harness.core.key import Key
from harness.core.run import Run
from harness.formats import query_groups as spans
from harness.formats.containers import streams
from harness.formats.ids import escape, unescape
from harness.formats.keys import key_bytes, read_judgments
from harness.formats.runs import parse_run, read_run, run_bytes, write_run
from harness.formats.text import gzipped

IDS = st.text(min_size=1, max_size=4) | st.lists(
    st.sampled_from([*' \t\n\r\0\xa0\u2028\ufeff␣␛#"{},;é1', "0020", "%20", "query", "Q0", "PAR1"]),
    min_size=1,
    max_size=3,
).map("".join)
SCORES = st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0, 1.0, -1.0, 1e300, -1e300])


def nested(values):
    documents = st.dictionaries(IDS, values, min_size=1, max_size=6)
    return st.dictionaries(IDS, documents, min_size=1, max_size=3)


def written_scores(*scores):
    run = Run.of({"q": [(f"d{n}", score) for n, score in enumerate(scores)]})
    return [line.split()[4] for line in run_bytes(run, "t").decode().splitlines()]


@given(IDS)
@example("")
def test_an_escaped_id_is_one_field_and_comes_back(id_):
    assert escape(id_).split() == [escape(id_)]
    assert unescape(escape(id_)) == id_


@settings(max_examples=80)
@given(nested(SCORES), st.booleans())
def test_a_written_run_reads_back_in_its_order(scores, descending):
    order = (lambda hit: -hit[1]) if descending else (lambda hit: 0)
    run = Run.of({query: sorted(docs.items(), key=order) for query, docs in scores.items()})
    content = run_bytes(run, "my tag")
    back = parse_run(content, Path("run"))
    assert back.table.drop("score").equals(run.table.drop("score").sort("query", "rank"))
    assert run_bytes(back, "my tag") == content
    for above, below in pairwise(map(str.split, content.decode().splitlines())):
        assert below[3] == "1" or np.float32(float(above[4])) > np.float32(float(below[4]))


@settings(max_examples=80)
@given(grades=nested(st.integers(-2, 5)))
@example(grades={"PAR1é": {"d": 1}})
def test_a_written_key_reads_back(tmp_path_factory, grades):
    file = tmp_path_factory.getbasetemp() / "round-trip.qrels"
    file.write_bytes(key_bytes(Key.of(grades)))
    assert read_judgments(file).table.equals(Key.of(grades).table.sort("query", "doc"))


def test_ties_are_separated_by_the_smallest_steps():
    assert written_scores(1, 1, 0.99999994, 0.1) == ["1.0", "0.99999994", "0.9999999", "0.1"]
    assert written_scores(-0.0, 0.0, -2, -2) == ["0.0", "-1e-45", "-2.0", "-2.0000002"]
    largest, next_ = np.finfo(np.float32).max, np.nextafter(np.finfo(np.float32).max, 0)
    extremes = np.float32(written_scores(1e300, 1e299, -1e299, -1e300))
    assert list(extremes) == [largest, next_, -next_, -largest]


def test_scores_that_rise_are_replaced_by_ranks():
    assert written_scores(0.1, 0.3, 0.2) == ["3.0", "2.0", "1.0"]


def test_the_float32_whose_shortest_text_rounds_twice_reads_back():
    score = np.uint32(0x15AE43FD).view(np.float32)
    assert np.float32(float(str(score))) != score
    assert np.float32(float(written_scores(float(score))[0])) == score


def test_a_run_has_the_same_bytes_in_any_query_order_and_gzipped(tmp_path):
    run = parse_run(b"b Q0 x 1 2 t\na Q0 y 1 1 t\n", Path("run"))
    write_run(run, file := tmp_path / "run.trec.gz", "t")
    assert gzip.decompress(file.read_bytes()) == b"a Q0 y 1 1.0 t\nb Q0 x 1 2.0 t\n"
    assert file.read_bytes() == gzipped(run_bytes(run, "t"))
    assert file.read_bytes()[3:8] == bytes(5), "no name and no time"
    assert read_run(file).queries == ["a", "b"]


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(streams, "CHUNK_BYTES", 173)
    monkeypatch.setattr(spans, "BATCH_ROWS", 7)


@pytest.mark.parametrize("seed", range(24))
def test_a_run_read_in_pieces_has_the_order_and_conflicts_of_a_plain_sort(small_pieces, seed):
    rng = random.Random(seed)
    hits = [
        (f"q{query}", f"d{doc}", rank + rng.choice([0] * 9 + [3]), -rank // 3)
        for query in rng.sample(range(20), 5)
        for rank, doc in enumerate(rng.sample(range(30), rng.randint(1, 20)))
    ]
    if seed % 3 == 1:
        rng.shuffle(hits)
    if seed % 3 == 2:
        hits.append(hits.pop(0))
    text = "".join("{} Q0 {} {} {} t\r\n".format(*hit) for hit in hits).encode()
    run = parse_run(gzip.compress(text) if seed % 2 else text, Path("run"))
    hits.sort(key=lambda hit: (hit[3], hit[1]), reverse=True)
    expected = Run.of({q: [(h[1], h[3]) for h in hits if h[0] == q] for q, *_ in hits})
    assert run.table.sort("query", maintain_order=True).equals(expected.table.sort("query", "rank"))
    assert run.table["query"].rle().len() == 5
    assert run_bytes(run, "t") == run_bytes(expected, "t")
    pairs = combinations(hits, 2)
    conflicts = {a[0] for a, b in pairs if a[0] == b[0] and a[3] > b[3] and a[2] > b[2]}
    assert run.rank_conflicts == len(conflicts)


@pytest.mark.parametrize("last", ["q0 Q0 d1 9 0 t", "q9 Q0 d1 9 0 t", "q9 Q0 x 9"])
def test_a_fault_in_a_late_piece_names_its_line(small_pieces, last):
    text = "".join(f"q{n // 6} Q0 d{n % 6} 1 1 t\r\n\r\n" for n in range(60)) + last
    with pytest.raises(HarnessError, match=r"^run:121: "):
        parse_run(text.encode(), Path("run"))
