"""What a person is asked to judge, on the page or in a spreadsheet."""

from hashlib import sha256

from harness.core.key import Assessor
from harness.judging.store import JudgmentStore
from harness.keys.final_grades import PairId, standing


def token(*ids: str) -> str:
    """A name for a pair that shows no rank, and that no spreadsheet takes for a number or date."""
    return f"pair-{sha256(ascii(ids).encode()).hexdigest()[:16]}"


def own_grades(store: JudgmentStore, person: Assessor) -> dict[PairId, int | None]:
    by_pair = standing([*store.log, *store.pending])
    return {pair: e.grade for pair in by_pair for e in by_pair[pair] if e.assessor == person}


def to_judge(store: JudgmentStore, person: Assessor, again: bool) -> list[PairId]:
    """The open pairs, shuffled within each query so that the judge keeps one need in mind.

    Judging `again` is mostly a check on another judge. It starts with the pairs that this person
    has not graded, shuffled across queries, so that wherever they stop it is a random sample.
    """
    if again:
        done = own_grades(store, person)
        return sorted(store.selection.pairs.iter_rows(), key=lambda p: (p in done, token(*p)))
    return sorted(store.open_pairs(), key=lambda pair: (token(pair[0]), token(*pair)))
