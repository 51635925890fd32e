"""A run that is read for a key's queries alone has the hits that the whole run has for them."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.core.errors import HarnessError
from harness.formats.containers.skimming import skimmed
from harness.formats.ids import escape
from harness.formats.pairs.query_ids import as_seen
from harness.formats.runs import read_run

# Ids that start alike, that are escaped, that only look alike, and that are very long.
IDS = ["1", "10", "100", "1a", "2", "a b", "a\xa0b", "é", "x" * 63, "x" * 64, "x" * 70, "x" * 71]


def lines(queries, depth=20, gap=" "):
    hits = ((escape(q), n) for q in queries for n in range(1, depth + 1))
    return [gap.join([q, "Q0", f"d{n}", f"{n}", f"{-n // 2}", "tag"]) + "\n" for q, n in hits]


@settings(max_examples=40)
@given(
    st.permutations(IDS),
    st.sets(st.sampled_from(IDS), min_size=1, max_size=3),
    st.sampled_from(" \t"),
    st.integers(0, 100),
)
def test_the_wanted_queries_keep_their_hits_and_the_rest_their_ids(
    tmp_path_factory, order, judged, gap, cut
):
    text, path = lines(order, gap=gap), tmp_path_factory.getbasetemp() / "skimmed.trec"
    path.write_text("".join(text[cut:] + text[:cut]), "utf-8")  # One query may be in two places.
    only = frozenset(map(as_seen, judged))
    whole, part = read_run(path), read_run(path, only=only)
    expected = whole.on_queries([query for query in IDS if as_seen(query) in only])
    assert part.table.sort("query", "rank").equals(expected.table.sort("query", "rank"))
    assert part.all_queries == set(IDS)


def test_one_line_stands_for_a_query_that_is_not_wanted():
    text = lines(["1", "10", "2"], depth=3)
    some, numbers = skimmed("".join(text).encode(), 6, {"10"})
    assert numbers.tolist() == [0, 3, 4, 5, 6]
    assert some.decode() == "".join(text[number] for number in numbers)


@pytest.mark.parametrize(
    ("line", "text", "cause"),
    [
        (45, "3 Q0 d1 5 -2 tag\n", "45: document 'd1' is twice .* first on line 41"),
        (45, "3 Q0 d5 5 nan tag\n", "45: the score 'nan'"),
        (40, "2 Q0 d20 20 -10 tag", "40: the line has 11 fields, .* joined"),
        (100, "5 Q0 d20", "100: the line has 3 fields"),
    ],
)
def test_a_fault_that_could_change_a_figure_is_named_with_its_line(tmp_path, line, text, cause):
    content = lines("12345")
    content[line - 1] = text
    (tmp_path / "run").write_text("".join(content))
    with pytest.raises(HarnessError, match=cause):
        read_run(tmp_path / "run", only=frozenset("3"))


def test_queries_that_the_key_lacks_are_counted_and_raise_no_alarm(workspace):
    workspace.write("qrels", "3 0 d1 1\n")
    upside_down = [f"{q} Q0 d{n} {n} {n} tag\n" for q in "1245" for n in (1, 2, 3)]
    workspace.write("run", "".join([*upside_down, "3 Q0 d1 1 2 tag\n3 Q0 d2 2 1 tag\n"]))
    report = workspace("score", "qrels", "run", "-m", "RR", "--format", "json").json
    (row,) = report["results"]
    assert row["queries"]["not_in_key"] == 4
    assert (row["figures"]["RR"]["value"], row["figures"]["RR"]["status"]) == (1, "reported")
