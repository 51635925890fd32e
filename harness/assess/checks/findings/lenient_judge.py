"""In an audit, an answer that ignores the query scores nearly as well.

`harness audit` scores a fixed list and a random list. For a measure with no cutoff, it scores a
very long list too. The best of these is the measure's floor. The audit fails when the floor is at
least 0.25, and at least a third of the system's figure: much of that figure then comes for free.

Make the judge stricter, choose a measure that charges for wrong answers (P@k, or a smaller cutoff),
or add queries whose answers differ. Until then, quote the floor beside the figure.

Effect on a figure: unchanged; exit 1.
"""

CODE = "lenient-judge"
ON_DIFFERENCE = "none"
