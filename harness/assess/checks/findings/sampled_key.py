"""A sample of the corpus cannot give this measure.

A sampled key judges nearly all of the top ranks and a thin share of the rest, and each judged
document stands for others that were not. That supports sums over all queries, but not a figure for
each query. For most queries, the thin part of the sample holds no relevant document. Their recall
then comes out too high, and so does its mean.

| measure | on a sampled key |
|---|---|
| MicroR@k: all relevant documents found, over all that exist | estimated, with a 95% interval |
| P@k | estimated, or exact when the whole top k is judged |
| RR@k, Success@k, RBP, DCG, ERR | exact when the whole top k is judged, else withheld |
| R@k, AP, GMAP, nDCG, Rprec, IPrec, Bpref, infAP, F1, NumRel | withheld |

Ask for `-m MicroR@k` in place of R@k. For the other measures, use a pool (`harness pool`).

Effect on a figure: withheld.
"""

from collections.abc import Iterator

from harness.core.figure import Finding, effects_on
from harness.scoring.sampled import can_estimate
from harness.scoring.scored_run import ScoredRun

CODE = "sampled-key"
ON_DIFFERENCE = "no verdict: a sample cannot give this measure"


def check(scored: ScoredRun) -> Iterator[Finding]:
    if scored.key.sample is None:
        return
    beyond = [m for m in scored.measures if not can_estimate(m, scored.run, scored.key)]
    if beyond:
        recalls = [m for m in beyond if m.needs == "relevant" and not m.sees_order and m.cutoff]
        cutoff = (recalls or beyond)[0].cutoff or 20
        message = "the key is a sample of the corpus, on which a figure for each query is biased."
        remedy = f"It gives recall pooled over queries, with an interval: add -m MicroR@{cutoff}"
        yield Finding(CODE, None, message, remedy, effects_on(beyond, "withheld"))
