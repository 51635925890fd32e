"""A model read only the beginning of the texts that it was given.

A model ignores all text past its limit of tokens: with a limit of 256, it reads less than half of a
chunk of 512 words. A comparison of chunk sizes or models then measures the cut.

Figures are qualified when a tenth of the tokens or more went unread. A smaller loss is a note. It
is also only a note if the model reads a public collection's whole documents up to its own limit,
since published figures are made that way.

Split the documents with `chunks`, make the chunks smaller, or choose a model that reads more. If
`max_tokens` is below the model's own length, leave it out.

Effect on a figure: qualified, or unchanged.
"""

CODE = "cut-text"
ON_DIFFERENCE = "none"
