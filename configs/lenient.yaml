# A lenient judge: an answer of thirty films counts as right if any one of them is. `harness audit`
# shows what a list that never reads the query gets that way, and exits 1. P@5 is not so easily had.
dataset: films
system: {type: bm25}
measures: [Success@30, P@5]
