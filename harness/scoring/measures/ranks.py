"""Measures of where the relevant documents stand."""

from collections.abc import Mapping
from math import exp, log
from typing import Any, ClassVar

from harness.core.frozen import frozen
from harness.scoring.measures.base import Reader, TrecMeasure, Weights, read, recall_level, whole

LEAST_AP = 0.00001
"""trec_eval's floor, without which one query at zero would make a geometric mean zero."""


class ReciprocalRank(TrecMeasure):
    family = "RR"
    aliases = ("MRR", "recip_rank")
    definition = "1 over the rank of the first relevant document"
    in_plain_words = "How soon the first relevant document comes in {top}: 1 if first, ½ if second."
    in_trec_eval = "recip_rank"
    needs = "returned"
    stops_at_first = True


class AveragePrecision(TrecMeasure):
    family = "AP"
    aliases = ("MAP", "map_cut")
    definition = "precision at each relevant document found, summed, over all relevant"
    in_plain_words = "How many of the relevant documents are in {top}, and how early; 1 is perfect."
    in_trec_eval = "map"


class GeometricMAP(TrecMeasure):
    family = "GMAP"
    aliases = ("gm_map",)
    definition = "geometric mean of each query's AP, taken as 0.00001 at least"
    in_trec_eval = "map"
    is_mean = False

    def mean(self, values: Mapping[str, float], weights: Weights = None) -> float:
        logs = {query: log(max(value, LEAST_AP)) for query, value in values.items()}
        return exp(super().mean(logs, weights))


class RPrecision(TrecMeasure):
    family = "Rprec"
    aliases = ("R-Precision",)
    definition = "precision at rank R, the number of relevant documents"
    in_trec_eval = "Rprec"


@frozen
class InterpolatedPrecision(TrecMeasure):
    family = "IPrec"
    aliases = ("iprec_at_recall",)
    definition = "highest precision at any rank that reaches this recall"
    takes_cutoff = "never"

    recall: float = 0.0

    @property
    def suffix(self) -> str:
        return f"@{self.recall}"

    @classmethod
    def read_suffix(cls, text: str | None) -> dict[str, Any]:
        return {"recall": read(recall_level, text or "", "the recall after @")}

    @property
    def trec_name(self) -> str:
        return f"iprec_at_recall_{self.recall:.2f}"


class Bpref(TrecMeasure):
    family = "Bpref"
    definition = "how seldom judged non-relevant documents precede relevant ones"
    in_trec_eval = "bpref"
    parameters: ClassVar[dict[str, Reader]] = {"rel": whole}
    sees_nonrelevant = True


class InferredAP(TrecMeasure):
    family = "infAP"
    definition = "AP inferred from a sampled pool, where a negative grade is pooled but unjudged"
    in_trec_eval = "infAP"
    parameters: ClassVar[dict[str, Reader]] = {"rel": whole}
    sees_nonrelevant = True
