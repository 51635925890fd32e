"""`frozen` is held to the standard library's frozen dataclasses."""

import copy
import inspect
import pickle
from dataclasses import FrozenInstanceError, asdict, dataclass, field, is_dataclass, replace
from functools import cached_property

import pytest

import harness
from harness.core.frozen import frozen
from harness.scoring.scores import Score


@pytest.fixture(params=[dataclass(frozen=True), frozen], ids=["standard", "ours"])
def decorate(request):
    return request.param


@pytest.fixture
def hit(decorate):
    @decorate
    class Hit:
        doc: str
        rank: int = 1
        tags: list = field(default_factory=list, hash=False)
        seen: int = field(default=0, repr=False, compare=False)
        run: str = field(default="a", kw_only=True)

        def __post_init__(self):
            object.__setattr__(self, "doc", self.doc.strip())

        @cached_property
        def upper(self):
            return self.doc.upper()

    return Hit


def test_fields_are_filled_in_their_order(hit):
    made = hit(run="b", doc=" d ")
    fields = [("doc", "d"), ("rank", 1), ("tags", []), ("seen", 0), ("run", "b")]
    assert [*vars(made).items()] == [*asdict(made).items()] == fields
    assert made.tags is not hit("d").tags
    assert repr(replace(made, rank=2)).endswith("Hit(doc='d', rank=2, tags=[], run='b')")


@pytest.mark.parametrize(
    ("args", "named"),
    [((), {}), (("d", 1, [], 0, "b"), {}), (("d",), {"doc": "e"}), (("d",), {"score": 1})],
    ids=["too few", "too many", "twice", "unknown"],
)
def test_wrong_arguments_are_refused(hit, args, named):
    with pytest.raises(TypeError):
        hit(*args, **named)


def test_it_compares_and_hashes_by_the_fields_that_ask_for_it(hit):
    assert {hit("d", seen=1)} == {hit("d", seen=2)}
    assert hit("d") not in (hit("e"), hit("d", tags=["x"]), ("d", 1), type("Sub", (hit,), {})("d"))
    assert hash(hit("d")) == hash(hit("d", tags=["x"])) != hash(hit("e"))


def test_nothing_can_be_changed(hit):
    made, extended = hit("d"), type("Sub", (hit,), {})("d")
    for target, name in (made, "doc"), (made, "new"), (extended, "doc"):
        with pytest.raises(FrozenInstanceError):
            setattr(target, name, "e")
    with pytest.raises(FrozenInstanceError):
        del made.rank
    assert made.upper == "D"


def test_a_plain_subclass_keeps_attributes_of_its_own(hit):
    class Counting(hit):
        def __init__(self, doc, start=0):
            super().__init__(doc)
            self.calls = start

    made = Counting("d", 2)
    made.calls += 1
    assert (made.doc, made.calls) == ("d", 3)
    del made.calls
    assert "calls" not in vars(made)
    assert str(inspect.signature(Counting)) == "(doc, start=0)"


def test_a_subclass_keeps_its_properties_and_slots(hit):
    class FromZero(hit):
        __slots__ = ("seen",)
        place = 0

        @property
        def rank(self):
            return self.place + 1

        @rank.setter
        def rank(self, rank):
            self.place = rank - 1

    made = FromZero("d", 3, seen=5)
    assert (made.rank, made.place, made.seen) == (3, 2, 5)


def test_a_mixin_still_sees_what_is_set_and_deleted(hit):
    seen = []

    class Watching:
        def __setattr__(self, name, value):
            seen.append((name, value))

        def __delattr__(self, name):
            seen.append(name)

    made = type("Sub", (hit, Watching), {})("d")
    made.note = 1
    del made.note
    assert seen == [("note", 1), "note"]


def test_the_signature_names_the_fields(hit):
    shown = str(inspect.signature(hit)).replace("<factory>", "[]")
    assert shown == (
        "(doc: str, rank: int = 1, tags: list = [], seen: int = 0, *, run: str = 'a') -> None"
    )


@pytest.mark.parametrize("extend", [dataclass(frozen=True), frozen])
def test_either_kind_extends_either(hit, extend):
    @extend
    class Graded(hit):
        grade: int = 0

        def __repr__(self):
            return "its own"

    assert Graded(" d", grade=2) == Graded("d", 1, [], 0, 2) != Graded("d")
    assert repr(Graded("d")) == "its own"
    assert [*inspect.signature(Graded).parameters][-2:] == ["grade", "run"]


def test_without_eq_each_is_itself():
    @frozen(eq=False)
    class Table:
        rows: list

    assert len({Table([]), Table([])}) == 2


def test_it_is_copied_and_pickled():
    score = Score(0.5, interval=(0.25, 0.75))
    assert pickle.loads(pickle.dumps(score)) == copy.deepcopy(score) == score


def test_public_classes_show_their_arguments():
    public = [*filter(is_dataclass, (getattr(harness, name) for name in harness.__all__))]
    assert [*inspect.signature(harness.Finding).parameters][:3] == ["code", "system", "message"]
    assert harness.Finding in public
    assert not [cls for cls in public if "args" in inspect.signature(cls).parameters]
