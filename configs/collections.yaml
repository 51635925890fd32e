# The shipped systems on three small public collections.
datasets:
  - beir/scifact/test
  # Cranfield's grades run the other way in its own readme, so only binary measures are safe.
  - {dataset: cranfield, measures: [AP, P@5, R@100]}
  - {dataset: vaswani, measures: [AP, P@5, R@100]}
systems: [bm25.yaml, dense.yaml, rrf.yaml]
measures: [nDCG@10, P@5, R@100]
