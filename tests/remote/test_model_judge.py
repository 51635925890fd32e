import pytest
from pydantic import TypeAdapter, ValidationError

from harness.core.errors import SystemFailure
from harness.datasets.base import Document
from harness.judging.judges.base import AnyJudge, Pair
from harness.judging.judges.model_prompt import grade_in
from tests.loopback import AWKWARD, Response


@pytest.fixture
def judge(server, waits):
    def build(**settings):
        usual = {"type": "model", "url": server.url + "/v1", "model": "m", "concurrency": 1}
        return TypeAdapter(AnyJudge).validate_python(usual | settings)

    return build


def said(text, ending="stop"):
    return {"choices": [{"message": {"content": text}, "finish_reason": ending}]}


def pairs(n):
    return [Pair("q", "bears", Document(f"d{i}", f"text {i}", {})) for i in range(n)]


def grades(judge, n):
    return {pair.document.id: grade for pair, grade in judge.grade(pairs(n))}


@pytest.mark.parametrize(
    "reply",
    ["2", " 2.\n", "**2**", "Grade: 2", '```json\n{"grade": 2}\n```', "<think>0 or 1?</think>\n2"],
)
def test_a_plain_grade_is_read(reply):
    assert grade_in(reply, {0, 1, 2}) == 2


@pytest.mark.parametrize(
    "reply",
    ["", "3", "-1", "1.5", ".1", "1 or 2", "1/2", "0 idea", "Error 0", "not 2", "no", "<think>1"],
)
def test_anything_else_is_no_grade(reply):
    assert grade_in(reply, {0, 1, 2}) is None


def test_it_gets_through_429_500_slowness_and_nonsense(server, judge, waits, capsys):
    server.script(
        *(Response(status=429, headers={"Retry-After": "3"}), said("2")),
        *(Response(status=500), said("0")),
        *(server.hang, said("1")),
        said("I would rather not say."),
        said("1", "length"),
        said(None),
        {"error": "quota"},
        Response(b"too long for the model", 400),
    )
    assert grades(judge(timeout=1), 8) == {"d0": 2, "d1": 0, "d2": 1}
    assert waits[0] == 3
    out, err = capsys.readouterr()
    assert out == ""
    assert "m graded 3 of 8 pairs in 11 calls" in err
    assert '4 left open by a reply that is not a grade, such as "I would rather not say."' in err
    assert "1 left open by a failed call, such as HTTP 400: too long" in err


def test_the_calls_are_stated_first_and_grades_come_as_they_arrive(server, judge, capsys):
    before = []
    server.script(lambda _: before.append(capsys.readouterr().err) or said("1"))
    assert next(judge().grade(pairs(3)))[1] == 1
    assert before == ["m: 3 calls to judge 3 pairs; max_calls is 1,000, retries included\n"]


@pytest.mark.parametrize("concurrency", [1, 8])
def test_the_cap_holds_with_retries(server, judge, capsys, concurrency):
    server.script(*[Response(status=429), said("1")] * 30)
    assert len(grades(judge(max_calls=11, concurrency=concurrency), 50)) == 5
    assert len(server.received) == 11
    assert "left open by max_calls" in capsys.readouterr().err


def test_a_cap_of_zero_only_counts(server, judge, capsys):
    assert (grades(judge(max_calls=0), 4), server.received) == ({}, [])
    assert "0 calls to judge 4 pairs" in capsys.readouterr().err


def test_an_endpoint_that_breaks_is_an_error_after_the_grades_it_gave(server, judge, monkeypatch):
    monkeypatch.setenv("LLM", "sk-zq9x")
    server.script(said("2"), lambda sent: Response(sent.headers["Authorization"].encode(), 401))
    arriving = judge(api_key_env="LLM").grade(pairs(100))
    assert next(arriving)[1] == 2
    with pytest.raises(SystemFailure, match=r"graded 1 of 100 .* HTTP 401: Bearer \$\{LLM\}$"):
        next(arriving)
    assert len(server.received) == 6
    assert server.received[0].headers["Authorization"] == "Bearer sk-zq9x"


@pytest.mark.parametrize("reply", [said("?"), Response(status=400)])
def test_pairs_that_never_get_a_grade_do_not_block_those_behind(server, judge, reply):
    server.script(*[reply] * 9, said("1"))
    assert grades(judge(), 10) == {"d9": 1}


def test_an_unset_key_is_named_before_any_call(server, judge):
    with pytest.raises(SystemFailure, match="NO_SUCH_VARIABLE is not set"):
        grades(judge(api_key_env="NO_SUCH_VARIABLE"), 1)
    assert not server.received


def test_text_is_never_taken_for_template_syntax(server, judge, workspace, monkeypatch):
    monkeypatch.setenv("HARNESS_TEST_TOKEN", "must-not-be-sent")
    prompt = workspace.write("prompt.txt", '{query}|{document}|{"grade": N}|${HARNESS_TEST_TOKEN}')
    server.script(said("0"))
    texts = [*AWKWARD, "{document} {grades} \\1"]
    list(judge(prompt=prompt).grade([Pair("q", t, Document("d", t, {})) for t in texts]))
    assert [sent.json["messages"][0]["content"] for sent in server.received] == [
        f'{text}|{text}|{{"grade": N}}|${{HARNESS_TEST_TOKEN}}' for text in texts
    ]


@pytest.mark.parametrize("end", ["/v1", "/v1/", "/v1/chat/completions"])
def test_the_request_is_a_chat_completion_with_the_scale(server, judge, end):
    server.script(said("5"))
    assert grades(judge(url=f"{server.url}{end}?v=1", grades={0: "bad", 5: "good"}), 1) == {"d0": 5}
    (sent,) = server.received
    assert sent.target == "/v1/chat/completions?v=1"
    assert (sent.json["model"], sent.json["temperature"]) == ("m", 0)
    assert "0 = bad\n5 = good" in sent.json["messages"][0]["content"]


def test_the_edition_follows_only_what_decides_a_grade(judge, workspace):
    prompt = workspace.write("prompt.txt", "{query}\n{document}\n")
    changes = [{}, {"model": "n"}, {"grades": [0, 1]}, {"prompt": prompt}, {"temperature": 1}]
    assert len({judge(**change).edition() for change in changes}) == len(changes)
    assert judge(max_calls=5, concurrency=9, retries=0).edition() == judge().edition()
    before = judge(prompt=prompt).edition()
    prompt.write_bytes(b"\xef\xbb\xbf{query} \r\n{document}\r\n\r\n")
    assert judge(prompt=prompt).edition() == before


def test_the_dump_validates_back(judge):
    binary = judge(grades=[0, 1])
    assert judge(**binary.model_dump(mode="json")) == binary


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"api_key_env": "gsk_aB3"}, "name of the variable"), ({"prompt": "p.txt"}, "no {document}")],
)
def test_a_mistaken_judge_is_refused(judge, workspace, settings, message):
    workspace.write("p.txt", "{query} {doc}")
    with pytest.raises(ValidationError, match=message):
        judge(**settings)
