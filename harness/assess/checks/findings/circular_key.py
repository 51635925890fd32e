"""The key was built from one system's results, so its misses were never judged.

If you judge only a search's top five, it has found every relevant document in the key. Its recall
is then a number divided by itself. For any other system, recall measures overlap with the first.

| measures | the system behind the key | any other system |
|---|---|---|
| of the returned documents (P@k, RR, Success@k, RBP) | reported to the judged depth | qualified |
| against an ideal ranking (nDCG) | qualified: judges the order only | qualified |
| of all relevant documents (R@k, AP, Rprec, Bpref, F1) | withheld at every cutoff | withheld |

A pool is circular when its contributors are one family: a single system, near-copies of it, or a
system and its rerankers. A pool of unlike systems is not circular. Grades that `judge --from-qrels`
copies from a circular key are circular too, even in a sample.

A key that harness did not build is tested against the runs. On an honest key, judged documents thin
out down a ranking. If they stop dead at some rank of one run, harness infers that the key came from
that run, or from an earlier version of it. If a few relevant documents were added since, recall is
qualified instead of withheld.

A key may be a system's whole top k with every document marked relevant, as when an approximate
index is held to exact search. Overlap is then what you asked for, so the other systems' recall is
shown, qualified. Only the reference's own is withheld.

An inference can be wrong, so you can declare the key's origin: with `--lineage`, with `lineage:` in
a config, or in the key's lineage file. You cannot overrule a lineage that harness recorded.

- `candidates` fits a reranking benchmark, where each system orders the same given documents. The
  figures are reported, as relative to those candidates.
- `independent` fits a key made with no search system, such as from product attributes. The figures
  are shown, but qualified while the files still suggest a circular key.

To measure recall, judge documents that the system did not choose. A sample of the whole corpus
gives MicroR@k with an interval. A pool of unlike systems gives recall relative to the pool. Both
commands take run files or configs, and `harness judge` then takes the judgments:

```sh
harness sample configs/rrf.yaml --budget 100 --seed 1 -o qrels/sample.qrels
harness pool configs/bm25.yaml configs/dense.yaml --depth 10 -o qrels/pool.qrels
```

Effect on a figure: withheld, or qualified.
"""

from collections.abc import Iterator, Sequence
from pathlib import PurePath

import polars as pl

from harness.assess.checks.inference.borrowed import pools_behind_grades
from harness.assess.checks.inference.family import is_circular, is_reference
from harness.assess.checks.inference.lineage import Inferred, hash_of_top, returns_only_judged
from harness.assess.checks.judged import (
    JUDGED,
    if_unjudged_were_relevant,
    lists_non_relevant,
    top_slots,
)
from harness.assess.checks.remedies import by_hand_command, command, declaration, sample_command
from harness.core.figure import Finding, Status, effects_on
from harness.core.key import Key
from harness.core.words import count, listed
from harness.scoring.measures.base import Measure
from harness.scoring.scored_run import ScoredRun

CODE = "circular-key"
ON_DIFFERENCE = "caveat: the key was built from one system's results"
# Not all of them: a tie at the last rank may have fallen the other way when the key was made.
OWN_SHARE = 0.98


def check(scored: ScoredRun) -> Iterator[Finding]:
    lineage = scored.key.lineage
    if is_circular(scored.key):
        yield _circular(scored)
    elif lenders := [(name, key) for name, key in pools_behind_grades(scored) if is_circular(key)]:
        yield _borrowed(scored, *lenders[0])
    elif isinstance(lineage, Inferred):
        yield from _in_doubt(scored, lineage)


def favours(winner: ScoredRun, loser: ScoredRun, measure: Measure) -> bool:
    """A system that wins on another's key has won against the odds, and `settle` evens them."""
    if not is_circular(winner.key):
        return True
    return winner.key.drawable is None and is_behind_key(winner, winner.key.lineage.depth)


def remedy(runs: Sequence[ScoredRun], measures: Sequence[Measure]) -> str:
    lines, lineage = [], runs[0].key.lineage
    if not (is_circular(runs[0].key) or isinstance(lineage, Inferred)):
        again = by_hand_command(runs[0], "--again")
        return f"Have the pairs judged anew, and not looked up in that key: {again}"
    if is_reference(runs[0].key):
        source = lineage.contributors[0].name
        lines.append(f"If agreement with {source} is what you measure, leave its own row out.")
    if isinstance(lineage, Inferred) and not lineage.declared:
        if lists_non_relevant(runs[0].key) and any(map(returns_only_judged, runs)):
            fits = "If every system was given these documents to put in order"
            lines.append(f"{fits}, {declaration(runs[0], 'candidates')}")
        fits = "If no search system chose the key's documents"
        lines.append(f"{fits}, {declaration(runs[0], 'independent')}")
    goal = "To measure recall" if any(m.needs == "relevant" for m in measures) else "For a fair key"
    lead = f"{goal}, judge a pool of unlike systems' results, or a sample of the corpus:"
    return "\n".join([*lines, lead, sample_command(runs) or command("explain", CODE)])


def _borrowed(scored: ScoredRun, name: str, lender: Key) -> Finding:
    tops = listed(f"{c.name}'s top {c.depth}" for c in lender.lineage.contributors)
    message = f"the grades come from {name}, which judged only {tops}, so a miss cannot show."
    effects: dict[str, Status] = {
        m.name: "withheld" if m.needs == "relevant" else "qualified" for m in scored.measures
    }
    return Finding(CODE, None, message, effects=effects)


def _in_doubt(scored: ScoredRun, lineage: Inferred) -> Iterator[Finding]:
    if lineage.origin == "candidates" and returns_only_judged(scored):
        return
    mark = f"{lineage.source}'s top {lineage.cliff.depth}: {lineage.cliff.described()}"
    message = f"the key seems to be little more than {mark}, so few misses can show."
    if lineage.declared:
        message = f"the key's origin is declared as {lineage.origin}, yet it looks like {mark}."
    if effects := effects_on(m for m in scored.measures if m.needs != "returned"):
        yield Finding(CODE, scored.system, message, effects=effects)


def _circular(scored: ScoredRun) -> Finding:
    depth = scored.key.lineage.depth
    own = is_behind_key(scored, depth)
    statuses = {m.name: _status(scored, m, depth, own) for m in scored.measures}
    effects = {name: status for name, status in statuses.items() if status != "reported"}
    message = f"{_evidence(scored, depth, own)}, so {_consequence(scored, own)}."
    return Finding(CODE, scored.system, message, effects=effects, size=own)


def _status(scored: ScoredRun, measure: Measure, depth: int, own: bool) -> Status:
    if measure.needs == "relevant":
        return "qualified" if not own and is_reference(scored.key) else "withheld"
    exact = own and measure.needs == "returned" and _stays_within(scored, measure, depth)
    return "reported" if exact else "qualified"


def _stays_within(scored: ScoredRun, measure: Measure, depth: int) -> bool:
    """Whether nothing below the judged depth can change it."""
    if measure.cutoff and measure.cutoff <= depth:
        return True
    below = top_slots(scored, depth + 1).filter(pl.col("rank") > depth)
    if below.is_empty():
        return True
    value = scored.scores.by_measure[measure.name].value
    return if_unjudged_were_relevant(scored, below, [measure])[measure.name].value == value


def is_behind_key(scored: ScoredRun, depth: int) -> bool:
    """Whether the key is this run's top. A name may be that of a system edited since."""
    within = scored.hits.filter(JUDGED, pl.col("rank") <= depth).height
    if lists_non_relevant(scored.key):
        return within >= OWN_SHARE * top_slots(scored, depth).height
    lineage = scored.key.lineage
    if within < OWN_SHARE * scored.key.before_settling.filter(JUDGED).height:
        return False
    # Another system may find all of a short list of relevant documents, so that is not enough.
    if isinstance(lineage, Inferred):
        return hash_of_top(scored, depth) == lineage.top
    files = (PurePath(name).name.partition(".")[0] for name in (scored.system, scored.argument))
    names = {scored.system, *files, *scored.parts}
    return any(contributor.name in names for contributor in lineage.contributors)


def _evidence(scored: ScoredRun, depth: int, own: bool) -> str:
    lineage = scored.key.lineage
    first, *others = (contributor.name for contributor in lineage.contributors)
    top = f"{first}'s top {depth}"
    if first == scored.system and own:
        top = f"{first}'s own top {depth}"
    elif first == scored.system and _has_changed(scored, depth):
        top = f"the top {depth} of an earlier version of {first}"
    elif first == scored.system:
        top += ", or an earlier version's"
    if isinstance(lineage, Inferred):
        return f"the key is inferred to come from {top}: {lineage.cliff.described()}"
    earlier = scored.key.before_settling
    judged = count(earlier.filter(JUDGED).height, "judged document")
    if drawn := scored.key.table.height - earlier.height:
        judged += f", other than {drawn:,} that `settle` drew,"
    if others:
        top = f"the top {depth} of {listed([first, *others])}, which are one system or its variants"
    return f"all {judged} {'are declared to ' if lineage.declared else ''}come from {top}"


def _has_changed(scored: ScoredRun, depth: int) -> bool:
    """Whether a run that has the name of the key's source is surely not that run."""
    if isinstance(lineage := scored.key.lineage, Inferred):
        return hash_of_top(scored, depth) != lineage.top
    return lists_non_relevant(scored.key)


def _consequence(scored: ScoredRun, own: bool) -> str:
    if own:
        return "a miss cannot show"
    if is_reference(scored.key):
        return "figures measure agreement with that top, and not relevance"
    return "what only another system finds counts as wrong"
