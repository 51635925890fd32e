"""In an audit, a measure did not move when the run was made worse.

`harness audit` makes the run worse in three ways, and rebuilds the key by its recipe after each.
This measure should have fallen, but did not move on any query. So it says nothing about the system.

The usual cause is a key built from the system's own results: see `harness explain circular-key`.
Others are a cutoff as deep as the corpus, and a judge that accepts everything.

Effect on a figure: unchanged; exit 1.
"""

CODE = "insensitive-measure"
ON_DIFFERENCE = "none"
