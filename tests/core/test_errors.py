from itertools import permutations

import pytest

from harness.core.errors import nearest


def test_the_nearest_word_does_not_depend_on_the_order_of_the_choices():
    hints = {nearest("titel", words) for words in permutations(["title", "Title", "text"])}
    assert hints == {"did you mean 'Title'?"}


@pytest.mark.parametrize(
    ("word", "valid", "hint"),
    [
        ("ERR", ["RR", "AP"], "choose from AP, RR"),
        ("slices", ["baseline", "scope"], "choose from baseline, scope"),
        ("basline", ["baseline", "scope"], "did you mean 'baseline'?"),
        ("nDGC", ["nDCG", "AP"], "did you mean 'nDCG'?"),
        ("elastic", ["elasticsearch", "solr"], "did you mean 'elasticsearch'?"),
    ],
)
def test_only_a_misspelling_is_offered_a_word(word, valid, hint):
    assert nearest(word, valid) == hint
