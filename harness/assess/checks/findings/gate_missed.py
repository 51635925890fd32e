"""A gate is missed or undecided.

A gate is a condition such as `nDCG@10 >= baseline - 0.01`. It is met only if the evidence shows
that it holds.

A gate is undecided when the true figure could lie on either side of the threshold. The doubt may
come from unjudged results, a draw of pairs to grade, a random system's runs, tied scores, or
queries that a run lacks. The finding then names the largest doubt and the step that would settle
it. A gate is also undecided when its figure or the baseline's is withheld, when it needs a baseline
and has none, and when the two systems cannot be compared.

After a miss, see which queries lost: `harness queries CONFIG`, or
`harness queries QRELS BASELINE RUN` for loose files. If the figure is withheld, deal with the
finding that withholds it.

Effect on a figure: unchanged; exit 1.
"""

CODE = "gate-missed"
ON_DIFFERENCE = "none"
