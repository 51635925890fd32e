# Exact search over all-MiniLM-L6-v2 embeddings, on onnxruntime.
dataset: films
qrels: dataset
system:
  type: dense
measures: [nDCG@10, P@5, R@100]
published:
  - {dataset: beir/scifact/test, measure: nDCG@10, value: 0.6451, tolerance: 0.0005, source: MTEB}
  - {dataset: beir/scifact/test, measure: R@100, value: 0.9250, tolerance: 0.0005, source: MTEB}
