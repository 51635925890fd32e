"""Measures of the characters that a run of passages has in common with a key of passages."""

from collections.abc import Mapping
from dataclasses import field
from math import inf
from typing import ClassVar, Literal

import polars as pl

from harness.core.errors import HarnessError
from harness.core.frozen import frozen
from harness.core.passages import Passages
from harness.scoring.coverage import coverages, hits_read, length, touching
from harness.scoring.judged_run import JudgedRun, Needs
from harness.scoring.measures.base import Measure, Reader, whole

FOR_PASSAGES = ("SpanR(chars=2000)", "SpanR(chars=8000)")
"""The defaults on a key of passages: no system wins these by returning more text."""


@frozen
class SpanMeasure(Measure):
    parameters: ClassVar[Mapping[str, Reader]] = {"rel": whole}
    takes_cutoff: ClassVar[Literal["optional", "required"]] = "required"
    sees_order = False
    reads_passages = True

    chars: int | None = field(default=None, kw_only=True)
    """How many characters are read down the ranking, where the name states that."""

    def of_counts(self, found: int, relevant: int, read: int) -> float:
        """One query's value, from its relevant characters that are covered, all, and all read."""
        raise NotImplementedError

    def read(self, judged: JudgedRun) -> tuple[pl.DataFrame, Passages, int]:
        """The hits that it reads, the key's passages, and the lowest grade that is relevant."""
        hits, passages = judged.run.passages, judged.key.passages
        if passages is None or hits is None:
            raise HarnessError(
                f"{self.name} needs a key of passages, with quotations or offsets; "
                "this one judges whole documents"
            )
        if hits["end"].has_nulls():
            raise HarnessError(
                f"{self.name} needs the length of each whole document that is returned; "
                "score the run in a config that names the documents, as a system of `type: run`"
            )
        read = hits_read(hits, self.cutoff, self.chars, judged.scope)
        return read, passages, self.lowest_grade(judged.relevance_level)

    def per_query(self, judged: JudgedRun) -> Mapping[str, float]:
        return {
            query: self.of_counts(length(each.found), length(each.relevant), each.read)
            for query, each in coverages(*self.read(judged)).items()
        }


class SpanCover(SpanMeasure):
    """A measure that more text cannot lower, so that it can read a length in place of a top k."""

    parameters: ClassVar[Mapping[str, Reader]] = {"chars": whole, "rel": whole}
    takes_cutoff = "optional"


class SpanRecall(SpanCover):
    family = "SpanR"
    aliases = ("SpanRecall",)
    definition = "relevant characters that what is read covers, over all relevant characters"
    in_plain_words = "The share of the answers' text that is in {top}."

    def of_counts(self, found: int, relevant: int, read: int) -> float:
        return found / (relevant or 1)


class SpanSuccess(SpanCover):
    family = "SpanSuccess"
    aliases = ("SpanHit", "SpanHitRate")
    definition = "1 if what is read covers a relevant character"
    in_plain_words = "The share of queries for which {top} touch the answer."
    needs: ClassVar[Needs] = "returned"

    def of_counts(self, found: int, relevant: int, read: int) -> float:
        return float(found > 0)


class SpanReciprocalRank(SpanCover):
    family = "SpanRR"
    aliases = ("SpanMRR",)
    definition = "1 over the rank of the first hit that covers a relevant character"
    in_plain_words = "How early a chunk in {top} touches the answer: 1 if first, ½ if second."
    needs: ClassVar[Needs] = "returned"
    sees_order = True

    def per_query(self, judged: JudgedRun) -> Mapping[str, float]:
        first = dict(touching(*self.read(judged)).group_by("query").min().iter_rows())
        return {query: 1 / first.get(query, inf) for query in judged.key.queries}


class SpanComplete(SpanCover):
    family = "SpanComplete"
    definition = "1 if what is read covers every relevant character, apart from gaps of up to 2"
    in_plain_words = "The share of queries whose whole answer is in {top}."

    def per_query(self, judged: JudgedRun) -> Mapping[str, float]:
        covered = coverages(*self.read(judged))
        return {query: float(each.is_complete) for query, each in covered.items()}


class SpanPrecision(SpanMeasure):
    family = "SpanP"
    aliases = ("SpanPrecision",)
    definition = "relevant characters that the top k cover, over their summed lengths"
    in_plain_words = "The share of the text in {top} that belongs to an answer."
    needs: ClassVar[Needs] = "returned"

    def of_counts(self, found: int, relevant: int, read: int) -> float:
        return found / (read or 1)


class SpanIoU(SpanMeasure):
    family = "SpanIoU"
    definition = "relevant characters that the top k cover, over their lengths and those missed"
    in_plain_words = "How closely the text in {top} matches the answers, no more and no less."

    def of_counts(self, found: int, relevant: int, read: int) -> float:
        return found / (read + relevant - found or 1)
