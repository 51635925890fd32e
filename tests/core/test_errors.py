from itertools import permutations

from harness.core.errors import nearest


def test_the_nearest_word_does_not_depend_on_the_order_of_the_choices():
    hints = {nearest("titel", words) for words in permutations(["title", "Title", "text"])}
    assert hints == {"did you mean 'Title'?"}
