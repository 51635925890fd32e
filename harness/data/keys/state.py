"""What a judged key's files say together.

The log is the truth, and the key file is written from it. The two can differ in three ways: grades
were logged since, someone edited the key file, or git merged the files of two branches.
"""

from dataclasses import field, replace
from functools import cached_property

import polars as pl

from harness.core.frozen import frozen
from harness.core.key import BY_HAND, JUDGMENTS, Assessor, Contributor, Key, Lineage
from harness.data.keys.candidates import ADDED_BY_HAND, DRAWN, PAIR, POOLED, candidates_of, keeping
from harness.data.keys.families import with_families
from harness.data.keys.final_grades import PairId, key_of, settle
from harness.data.keys.judgment_log import Entry
from harness.data.keys.lineage_file import LineageFile


@frozen(eq=False)
class KeyState:
    about: LineageFile
    candidates: pl.DataFrame
    log: list[Entry]
    edits: list[Entry] = field(default_factory=list)
    """What the key file says and the log does not yet."""

    @cached_property
    def verdicts(self) -> dict[PairId, Entry]:
        return settle([*self.log, *self.edits], self.about.retired_editions)

    @cached_property
    def key(self) -> Key:
        return key_of(self.candidates, self.about.lineage, self.verdicts, self.about.drop_empty)

    def reconciled(self, found: Key, merged: bool = False) -> "KeyState":
        """This state with what the key file adds. `merged`: the files are from two branches."""
        found = Key(found.table)
        state, count = self._with_merged_candidates(), self.about.log_entries
        written = (state if count == len(self.log) else replace(state, log=self.log[:count])).key
        if merged or written.digest != self.about.key_digest:
            return state._with_every_grade(found, self.log)
        if count != len(self.log):
            return state._with_every_grade(found, self.log[count:])
        if found.digest == written.digest:
            return state
        both = written.table.join(found.table, on=PAIR, how="full", coalesce=True).sort(PAIR)
        changes = [row for row in both.iter_rows() if row[2] != row[3]]
        if _is_another_branchs(changes, self.candidates):
            return state._with_every_grade(found, [])
        edits = [Entry(query, doc, new, BY_HAND) for query, doc, _, new in changes]
        return replace(state, edits=edits)._with_pairs(found.table)

    def _with_every_grade(self, found: Key, news: list[Entry]) -> "KeyState":
        """A missing or outdated line may be another branch's, so here it takes nothing back.

        `news` are the entries that the lineage, and so perhaps the candidates, do not know of.
        """
        vouched = found.digest == self.about.key_digest
        judge = sole_assessor(self.about.lineage, "(a merged key)") if vouched else BY_HAND
        logged = {entry[:3] for entry in self.log}
        rows = found.table.iter_rows()
        edits = [Entry(q, d, grade, judge) for q, d, grade in rows if (q, d, grade) not in logged]
        # A recipe's log also holds the grades of candidates that it no longer has.
        graded = [] if self.about.recipe else [entry[:3] for entry in settle(news).values()]
        pairs = pl.concat([found.table, pl.DataFrame(graded, JUDGMENTS, orient="row")])
        return replace(self, edits=edits)._with_pairs(pairs)

    def _with_pairs(self, pairs: pl.DataFrame) -> "KeyState":
        candidates = keeping(self.candidates, pairs, ADDED_BY_HAND)
        if candidates.height == self.candidates.height:
            return self
        about = replace(self.about, lineage=with_unknown_additions(self.about.lineage))
        return replace(self, about=about, candidates=candidates)

    def _with_merged_candidates(self) -> "KeyState":
        """The candidates may be those of two branches, and the lineage that of one."""
        about, candidates = self.about, self.candidates
        contributors = {c.name: c for c in about.lineage.contributors}
        deepest = candidates.filter(POOLED).group_by("source").agg(pl.max("rank")).sort("source")
        for name, depth in deepest.iter_rows():
            known = contributors.get(name, Contributor(name, depth))
            contributors[name] = replace(known, depth=max(depth, known.depth))
        if (pooled := tuple(contributors.values())) != about.lineage.contributors:
            lineage = replace(about.lineage, contributors=with_families(pooled, candidates))
            about = replace(about, lineage=lineage)
        if about.sample and _has_two_draws(candidates, about.sample["budget"]):
            about = replace(about, lineage=replace(about.lineage, origin="pool"), sample=None)
            candidates = candidates_of(candidates.drop("size"))
        return self if about is self.about else replace(self, about=about, candidates=candidates)


def sole_assessor(lineage: Lineage, name: str) -> Assessor:
    """Who to credit with a key's grades when there is no log. A model's part must show."""
    if len(lineage.assessors) == 1:
        return lineage.assessors[0]
    return next((a for a in lineage.assessors if a.kind == "model"), Assessor("key", name))


def with_unknown_additions(lineage: Lineage) -> Lineage:
    """Nobody recorded how the pairs that an edit added were found."""
    if lineage.origin == "pool":
        return replace(lineage, extends="unknown")
    return replace(lineage, declared=True) if lineage.origin == "independent" else lineage


def _is_another_branchs(
    changes: list[tuple[str, str, int | None, int | None]], candidates: pl.DataFrame
) -> bool:
    """A colleague's key file lacks pairs that were judged here, and has some that are open here."""
    added = {(query, doc) for query, doc, old, _ in changes if old is None}
    lacks_some = any(new is None for *_, new in changes)
    return lacks_some and not added.isdisjoint(candidates.select(PAIR).iter_rows())


def _has_two_draws(candidates: pl.DataFrame, budget: int) -> bool:
    """The pairs of two draws have no known chances together, so they are only a pool."""
    return bool((candidates.filter(DRAWN).group_by("query").len()["len"] > budget).any())
