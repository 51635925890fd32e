"""The lines that trec_eval prints. pytrec_eval gives each query's values; the sums are ours."""

from collections.abc import Collection, Iterator, Mapping
from functools import reduce
from math import copysign, exp, isnan, log
from operator import add

import polars as pl

from harness.core.frozen import frozen
from harness.core.key import Key
from harness.core.run import Run
from harness.formats.ids import escape
from harness.scoring import trec
from harness.scoring.graded_rankings import GradedRanking, Grading
from harness.scoring.judged_run import JudgedRun
from harness.scoring.matching import judged_hits
from harness.scoring.measures import Measure
from harness.scoring.measures.gains import MAX_GAIN
from harness.scoring.measures.ranks import LEAST_AP
from harness.scoring.scorer import refuse_high_grades
from harness.scoring.trec_eval.selection import Row, Selection

Values = Mapping[str, Mapping[str, float | str]]
"""By query, then by pytrec_eval's name."""

_NOT_PYTREC_EVALS = ("runid", "num_q", "relstring")
_SUMMARY_ONLY = ("runid", "num_q", "gm_map", "gm_bpref")


class _WholeRanking(Measure):
    """Asks for all that trec_eval would see of a query."""

    family = "trec_eval"
    counts_returned = True
    sees_nonrelevant = True
    highest_grade = MAX_GAIN

    def grading(self, relevance_level: int) -> Grading:
        return Grading(0, graded=True, keeps_nonrelevant=True)


@frozen
class TrecEval:
    selection: Selection
    level: int = 1
    judged_only: bool = False
    complete: bool = False
    """Whether the key's queries that the run lacks count, as zero."""

    def values(self, run: Run, key: Key) -> Values:
        """Each line's values on the queries that run and key share, in trec_eval's order."""
        whole = _WholeRanking()
        refuse_high_grades(key, [whole])
        graded = JudgedRun(run, key, judged_hits(run, key), [whole]).graded(whole)
        queries = sorted(set(run.queries).intersection(key.queries), key=escape)
        rankings = [_with_a_judgment(graded.of(query)) for query in queries]
        asked = self.selection.parameters
        names = {f"{n}.{p}" if p else n for n, p in asked.items() if n not in _NOT_PYTREC_EVALS}
        settings = {"relevance_level": self.level, "judged_docs_only_flag": self.judged_only}
        computed = trec.evaluate(rankings, names or {"num_ret"}, **settings)
        length = int(asked.get("relstring") or 10)
        return {
            query: {**values, "relstring": self._relstring(ranking, length)}
            for query, ranking, values in zip(queries, rankings, computed, strict=True)
        }

    def query_lines(self, values: Values, withheld: Collection[str]) -> Iterator[str]:
        rows = [row for row in self.selection.rows if row.base not in _SUMMARY_ONLY]
        for query, own in values.items():
            for row in rows:
                yield _line(row, escape(query), own[row.computed_as], withheld)

    def summary(
        self, values: Values, key: Key, tag: str, withheld: Collection[str]
    ) -> Iterator[str]:
        for row in self.selection.rows:
            if row.base != "relstring":
                value = tag if row.base == "runid" else self._overall(row, values, key)
                yield _line(row, "all", value, withheld)

    def _overall(self, row: Row, values: Values, key: Key) -> float:
        queries = len(key.queries) if self.complete else len(values)
        if row.base == "num_q":
            return queries
        if row.base == "num_rel" and self.complete:
            # trec_eval counts them again from the key, and forgets -l.
            return key.table.filter(pl.col("grade") > 0).height
        # One after another, as in C: an exact sum can round the fourth decimal the other way.
        total = reduce(add, (float(own[row.computed_as]) for own in values.values()), 0.0)
        if row.base.startswith("gm_"):
            return exp((total + (queries - len(values)) * log(LEAST_AP)) / queries)
        return total if row.base.startswith("num_") else total / queries

    def _relstring(self, ranking: GradedRanking, length: int) -> str:
        marks = {slot: "." if g < 0 else ">" if g > 9 else str(g) for slot, g in ranking.hits}
        if self.judged_only:
            return repr("".join(marks.values()).replace(".", "")[:length])
        return repr("".join(marks.get(n + 1, "-") for n in range(min(length, ranking.returned))))


def _with_a_judgment(ranking: GradedRanking) -> GradedRanking:
    """A query with only negative grades can crash pytrec_eval. A zero not returned is harmless."""
    if ranking.in_key[0][0] >= 0:
        return ranking
    return ranking._replace(in_key=((0, 1), *ranking.in_key))


def _line(row: Row, query: str, value: float | str, withheld: Collection[str]) -> str:
    if row.label in withheld:
        value = "withheld"
    elif not isinstance(value, str):
        value = f"{value:.0f}" if row.base.startswith("num_") else _decimal(value)
    return f"{row.label:<22}\t{query}\t{value}\n"


def _decimal(value: float) -> str:
    """C's `%6.4f`, which shows the sign of 0/0."""
    return "  -nan" if isnan(value) and copysign(1, value) < 0 else f"{value:6.4f}"
