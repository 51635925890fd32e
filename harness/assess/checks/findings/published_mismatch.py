"""A figure differs from the published value that its config gives.

The difference is more than the config's `tolerance`. A higher figure counts too. It means that your
set-up is not the published one, so your figure cannot stand in a table beside that source's.

Compare the set-up with the source's. The usual causes are the fields that were indexed, the
system's parameters, the model's revision or token limit, the relevance level, and whether a query's
own document is dropped. If you changed the system on purpose, take the published figure out of its
config.

Effect on a figure: qualified; exit 1.
"""

CODE = "published-mismatch"
ON_DIFFERENCE = "none"
