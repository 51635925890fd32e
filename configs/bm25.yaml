# BM25 in Lucene, with Anserini's defaults.
dataset: films
qrels: dataset
system:
  type: bm25
  k1: 0.9
  b: 0.4
measures: [nDCG@10, P@5, R@100]
published:
  - {dataset: beir/scifact/test, measure: nDCG@10, value: 0.6789, tolerance: 0.0005, source: Anserini}
  - {dataset: beir/scifact/test, measure: R@100, value: 0.9253, tolerance: 0.0005, source: Anserini}
