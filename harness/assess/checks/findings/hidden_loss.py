"""A system gains overall, but is significantly worse on a slice.

The loss has passed the usual test, corrected for the number of slices and systems. This is a note,
so it changes neither a figure nor the exit status.

To make such a loss fail a build, name the slice in a gate:
`--gate 'nDCG@10[tenant=acme] >= baseline - 0.01'`.

Effect on a figure: unchanged.
"""

CODE = "hidden-loss"
ON_DIFFERENCE = "none"
FOLLOWS_FROM_KEY = True
