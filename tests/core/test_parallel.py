import weakref

import pytest

from harness.core.parallel import peeked, side_by_side


@pytest.mark.parametrize("size", [0, 1, 2, 9])
def test_results_come_in_order(size):
    assert list(side_by_side(str, range(size))) == list(map(str, range(size)))


def test_few_items_are_taken_ahead():
    items = iter(range(100))
    results = side_by_side(str, items)
    assert (next(results), next(results)) == ("0", "1")
    assert next(items) == 4


@pytest.mark.parametrize(("texts", "fault"), [("1x", ValueError), ("12", OSError)])
def test_an_items_fault_comes_before_a_later_one_in_getting_the_items(texts, fault):
    def cut_off():
        yield from texts
        raise OSError

    with pytest.raises(fault):
        list(side_by_side(int, cut_off()))


def test_items_that_were_peeked_at_are_let_go_once_passed():
    start, every = peeked(({n} for n in range(4)), 2)
    assert start == [{0}, {1}]
    first = weakref.ref(start[0])
    del start
    assert [next(every) for _ in range(3)] == [{0}, {1}, {2}]
    assert first() is None
