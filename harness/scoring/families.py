"""What each kind of measure is, and what it needs from a run and a key."""

from dataclasses import dataclass
from typing import Literal

Needs = Literal["returned", "ideal", "relevant"]


@dataclass(frozen=True)
class Family:
    definition: str
    """Records keep this text: change it when, and only when, the figures change."""
    needs: Needs
    """From the key: the returned documents' grades, an ideal ranking, or all that is relevant."""
    trec_name: str | None = None
    """Its name in trec_eval, with `{k}` for a cutoff. None for the few that are ours."""
    cutoff: Literal["optional", "required", "never"] = "optional"
    parameters: tuple[str, ...] = ("rel",)
    sees_order: bool = True
    sees_nonrelevant: bool = False
    """It tells a document judged not relevant from one that the key lacks."""
    counts_returned: bool = False
    aliases: tuple[str, ...] = ()


FAMILIES = {
    "P": Family(
        "relevant in the top k, over k",
        "returned",
        "P_{k}",
        cutoff="required",
        sees_order=False,
        aliases=("Precision", "Prec"),
    ),
    "R": Family(
        "relevant in the top k, over all relevant",
        "relevant",
        "recall_{k}",
        cutoff="required",
        sees_order=False,
        aliases=("Recall",),
    ),
    "F1": Family(
        "harmonic mean of P@k and R@k",
        "relevant",
        cutoff="required",
        sees_order=False,
        aliases=("F",),
    ),
    "MicroR": Family(
        "relevant in every query's top k, over all relevant of every query",
        "relevant",
        cutoff="required",
        sees_order=False,
        aliases=("MicroRecall",),
    ),
    "Success": Family(
        "1 if the top k holds a relevant document",
        "returned",
        "success_{k}",
        cutoff="required",
        sees_order=False,
        aliases=("Hit", "HitRate"),
    ),
    "RR": Family(
        "1 over the rank of the first relevant document",
        "returned",
        "recip_rank",
        aliases=("MRR", "recip_rank"),
    ),
    "AP": Family(
        "precision at each relevant document found, summed, over all relevant",
        "relevant",
        "map",
        aliases=("MAP", "map_cut"),
    ),
    "nDCG": Family(
        "grades discounted by log2(rank + 1), over those of the ideal ranking",
        "ideal",
        "ndcg_cut_{k}",
        parameters=(),
        aliases=("ndcg_cut",),
    ),
    "Rprec": Family(
        "precision at rank R, the number of relevant documents",
        "relevant",
        "Rprec",
        aliases=("R-Precision",),
    ),
    "Bpref": Family(
        "how seldom judged non-relevant documents precede relevant ones",
        "relevant",
        "bpref",
        sees_nonrelevant=True,
    ),
    "infAP": Family(
        "AP inferred from a sampled pool, where a negative grade is pooled but unjudged",
        "relevant",
        "infAP",
        sees_nonrelevant=True,
    ),
    "RBP": Family(
        "(1 - p) times the sum of p^(rank - 1) over relevant documents",
        "returned",
        parameters=("p", "rel"),
    ),
    "Judged": Family(
        "share of the documents returned in the top k that have a grade of 0 or more",
        "returned",
        parameters=(),
        sees_order=False,
        counts_returned=True,
    ),
    "SetP": Family(
        "relevant returned, over all returned",
        "returned",
        "set_P",
        cutoff="never",
        sees_order=False,
        counts_returned=True,
    ),
    "SetR": Family(
        "relevant returned, over all relevant",
        "relevant",
        "set_recall",
        cutoff="never",
        sees_order=False,
        aliases=("set_recall",),
    ),
    "SetF": Family(
        "harmonic mean of SetP and SetR",
        "relevant",
        "set_F",
        cutoff="never",
        sees_order=False,
        counts_returned=True,
        aliases=("SetF1",),
    ),
}
