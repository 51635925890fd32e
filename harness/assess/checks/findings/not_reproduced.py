"""The run, or its figures, did not come out the same again.

Every figure of that system is withheld, and so are those of any fusion or reranker over it.

The message names what changed: the stored run, the key, the corpus, a model, a library or a
measure's definition. When nothing recorded changed, the system is not deterministic, or it depends
on something that the config does not declare.

- A damaged or missing run: restore `runs/` from git.
- A source file or remote index that harness cannot see: declare it with `depends_on` or `version`.
- A system that is random by nature: declare `repeats`. One on data that changes: `volatile`.
- A change that you meant: `harness eval CONFIG --accept` records it beside the old record.

Effect on a figure: withheld.
"""

CODE = "not-reproduced"
ON_DIFFERENCE = "no verdict: {system} did not reproduce"
