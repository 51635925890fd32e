import numpy as np
import pytest

from harness.stats.priority import Round, as_far_as_graded, orders, random_numbers, sizes_for

PAIRS = [("q", str(n)) for n in range(60)]
SIZES = np.linspace(0.2, 3, 60)
NONE, ALL = np.zeros(60, dtype=bool), np.ones(60, dtype=bool)


def rounds(seed, *requests):
    """Each request is how many more to draw, with the sizes and a step in the seed."""
    made = []
    for more, sizes, step in requests:
        taken = NONE.copy()
        taken[np.concatenate([[], *orders(made)]).astype(int)] = True
        numbers = random_numbers(PAIRS, seed + step)
        with np.errstate(divide="ignore"):
            made.append(Round.adding(more, taken, seed + step, numbers, sizes))
    return made


def test_a_pairs_number_is_fixed_for_good_since_stored_draws_rest_on_it():
    assert random_numbers([("q1", "d1")], 0) == pytest.approx([0.6660123336457928], abs=1e-12)


def test_asking_twice_draws_what_asking_once_for_the_sum_does():
    (once,) = orders(rounds(1, (25, SIZES, 0)))
    assert (
        once.tolist()
        == np.concatenate(orders(rounds(1, *[(n, SIZES, 0) for n in (10, 15)]))).tolist()
    )


def test_stopping_part_way_is_the_smaller_draw():
    large, small = rounds(2, (30, SIZES, 0)), rounds(2, (12, SIZES, 0))
    drawn, chances = as_far_as_graded(small, ALL)
    stopped = as_far_as_graded(large, drawn)
    assert drawn.sum() == 12
    assert (stopped[0] == drawn).all() and stopped[1] == pytest.approx(chances)


def test_a_gap_is_a_skip_and_a_lone_late_grade_is_not_the_end():
    draw = rounds(3, (30, SIZES, 0))
    (order,), graded = orders(draw), NONE.copy()
    graded[order[[0, 1, 2, 4, 5, 6, 28]]] = True
    assert set(np.flatnonzero(as_far_as_graded(draw, graded)[0])) == set(order[:7])


def test_asking_for_all_makes_every_pair_certain():
    drawn, chances = as_far_as_graded(rounds(4, (999, SIZES, 0)), ALL)
    assert drawn.all() and (chances == 1).all()


@pytest.mark.parametrize(
    "requests",
    [
        [(20, SIZES, 0)],
        [(15, SIZES, 0), (15, SIZES[::-1], 0)],
        [(15, SIZES, 0), (15, SIZES, 10**6)],
        [(15, np.where(np.arange(60) < 30, SIZES, 0), 0), (15, SIZES, 0)],
    ],
    ids=["one round", "another aim", "another seed", "a key that grew"],
)
def test_each_pair_is_drawn_as_often_as_its_chance_says(requests):
    found = [as_far_as_graded(rounds(seed, *requests), ALL) for seed in range(800)]
    stands_for = np.mean([drawn / chances for drawn, chances in found], axis=0)
    assert stands_for.reshape(3, 20).mean(axis=1) == pytest.approx([1, 1, 1], abs=0.04)


def test_a_draw_for_a_verdict_goes_where_the_systems_differ_and_leaves_no_pair_out():
    weights = [np.array([[0.1, 0.1, 0, 0], [0.1, 0, 0.1, 0]])]
    shared, one, other, neither = sizes_for(weights, np.zeros(4, dtype=bool), verdict=True)
    assert one == other > 3 * shared > 3 * neither > 0
