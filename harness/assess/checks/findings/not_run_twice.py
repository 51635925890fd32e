"""The system ran only once, so nothing shows that its figures repeat.

With `second_run: false`, a new experiment is recorded after one run. Its figures are qualified,
as are those of any fusion or reranker over it. The stored run is still hashed and re-scored.

A later `harness eval` runs the system again, and reports the figures plainly when that run agrees.

Two runs may also differ, yet agree on the measures asked for at the time. A measure that you add
later then gets this finding too.

Effect on a figure: qualified.
"""

CODE = "not-run-twice"
ON_DIFFERENCE = "caveat: nothing shows that {system} repeats"
