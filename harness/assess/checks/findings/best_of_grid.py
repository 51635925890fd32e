"""A grid's best setting is scored on the queries that chose it.

The best of many settings has been fitted to these queries' noise, so its figure is too high. It
will tend to do worse on other queries.

Add `tune: {dev: 0.5}` to the suite. It picks parameters on some queries and reports on the rest.

Effect on a figure: qualified.
"""

CODE = "best-of-grid"
ON_DIFFERENCE = "caveat: {system} was chosen on these queries"
