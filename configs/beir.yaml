# BM25 on the BEIR collections that ir_datasets can download, smallest first. The last six hold
# millions of documents each. `--dataset beir/nfcorpus/test` runs one of them.
# CQADupStack is left out, because its published figure is a mean over twelve forums.
datasets:
  - beir/nfcorpus/test
  - beir/scifact/test
  - beir/arguana
  - beir/scidocs
  - beir/fiqa/test
  - beir/trec-covid
  - beir/webis-touche2020/v2
  - beir/quora/test
  - beir/nq
  - beir/dbpedia-entity/test
  - beir/hotpotqa/test
  - beir/fever/test
  - beir/climate-fever
  - beir/msmarco/dev
systems:
  - bm25.yaml
  # - rrf.yaml adds dense retrieval, which takes days for the large collections on a few cores.
measures: [nDCG@10, R@100]
