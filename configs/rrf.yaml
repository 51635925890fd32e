# Reciprocal rank fusion of the other two, which get rows of their own.
dataset: films
qrels: dataset
system:
  type: rrf
  k: 60
  of: [bm25.yaml, dense.yaml]
measures: [nDCG@10, P@5, R@100]
