"""A run's ranks contradict its scores.

Like trec_eval, harness orders a run file by score. It ignores the rank column, and the order of a
list of hits. If those ranks are the order that you meant, the figures are for another ranking. The
usual causes are a reranker that kept the first stage's scores, and a distance, for which lower is
better.

When the two disagree in most queries, each figure that the ranks would change is qualified, and the
message gives its other value. Otherwise this is a note.

Write scores that fall as the rank rises; the negated rank will do. Or choose one of the two:
`--run-columns score=none` orders by rank, and `--run-columns rank=none` by score.

A function or a program is scored in the order of its answer. If its scores neither fall nor rise in
most queries, it has probably not sorted its hits, and its figures are qualified. Sort them. If the
order is already right, return the ids alone.

Effect on a figure: qualified, or unchanged.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from harness.assess.checks.judged import changed_figures
from harness.assess.checks.remedies import command
from harness.core.figure import Finding, Status
from harness.core.run import Run
from harness.core.words import count, listed
from harness.scoring.scored_run import ScoredRun

CODE = "rank-order"
ON_DIFFERENCE = "caveat: {system}'s stated order contradicts its scores"
QUOTES_VALUES = True


def check(scored: ScoredRun) -> Iterator[Finding]:
    run = scored.run
    if not run.rank_conflicts:
        return
    changed = {}
    if run.stated_ranks is not None and run.rank_conflicts > len(run.queries) / 2:
        hits = run.table.drop("rank").join(
            run.stated_ranks, ["query", "doc"], maintain_order="left"
        )
        by_rank = replace(scored, run=Run.in_order(hits.sort("rank", maintain_order=True)))
        changed = changed_figures(scored, by_rank.scores.by_measure)
    message = (
        f"the stated order contradicts the scores in {count(run.rank_conflicts, 'query')}; "
        "the scores decide the order, as in trec_eval"
    )
    message += f". By the ranks, {listed(changed.values())}." if changed else "."
    remedy = f"If the ranks are the order that you meant: {command('explain', CODE)}"
    effects: dict[str, Status] = dict.fromkeys(changed, "qualified")
    yield Finding(CODE, scored.system, message, remedy, effects, size=run.rank_conflicts)


def by_its_scores(scored: ScoredRun, answered: Run, shown: Collection[str]) -> str:
    """The sentence to add for a function, from its fresh run: a stored one has lost its scores."""
    other = replace(scored, run=Run.by_score(answered.table)).scores.by_measure
    changed = changed_figures(scored, {name: other[name] for name in shown if name in other})
    return f" By the scores, {listed(changed.values())}." if changed else ""
