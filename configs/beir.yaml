# BM25 on the BEIR collections that ir_datasets can download, smallest first. The last six hold
# millions of documents each. `--dataset beir/nfcorpus/test` runs one of them, and
# `--dataset cqadupstack` its twelve forums.
datasets:
  - beir/nfcorpus/test
  - beir/scifact/test
  - beir/arguana
  - beir/scidocs
  - beir/fiqa/test
  - beir/trec-covid
  - beir/webis-touche2020/v2
  - {dataset: beir/cqadupstack/android, group: cqadupstack}
  - {dataset: beir/cqadupstack/english, group: cqadupstack}
  - {dataset: beir/cqadupstack/gaming, group: cqadupstack}
  - {dataset: beir/cqadupstack/gis, group: cqadupstack}
  - {dataset: beir/cqadupstack/mathematica, group: cqadupstack}
  - {dataset: beir/cqadupstack/physics, group: cqadupstack}
  - {dataset: beir/cqadupstack/programmers, group: cqadupstack}
  - {dataset: beir/cqadupstack/stats, group: cqadupstack}
  - {dataset: beir/cqadupstack/tex, group: cqadupstack}
  - {dataset: beir/cqadupstack/unix, group: cqadupstack}
  - {dataset: beir/cqadupstack/webmasters, group: cqadupstack}
  - {dataset: beir/cqadupstack/wordpress, group: cqadupstack}
  - beir/quora/test
  - beir/nq
  - beir/dbpedia-entity/test
  - beir/hotpotqa/test
  - beir/fever/test
  - beir/climate-fever
  - beir/msmarco/dev
measures: [nDCG@10, R@100]
systems:
  # Adding rrf.yaml brings dense retrieval, which takes days for the large collections on a few cores.
  - config: bm25.yaml
    # From Anserini 1.7.1's regressions, beir-v1.0.0-NAME.flat.yaml, which its jar holds under
    # reproduce/from-document-collection/configs. They have none for BEIR's copy of MS MARCO.
    published:
      - {dataset: beir/nfcorpus/test, measure: nDCG@10, value: 0.3218, source: Anserini}
      - {dataset: beir/nfcorpus/test, measure: R@100, value: 0.2457, source: Anserini}
      - {dataset: beir/scifact/test, measure: nDCG@10, value: 0.6789, source: Anserini}
      - {dataset: beir/scifact/test, measure: R@100, value: 0.9253, source: Anserini}
      - {dataset: beir/arguana, measure: nDCG@10, value: 0.3970, source: Anserini}
      - {dataset: beir/arguana, measure: R@100, value: 0.9324, source: Anserini}
      - {dataset: beir/scidocs, measure: nDCG@10, value: 0.1490, source: Anserini}
      - {dataset: beir/scidocs, measure: R@100, value: 0.3477, source: Anserini}
      - {dataset: beir/fiqa/test, measure: nDCG@10, value: 0.2361, source: Anserini}
      - {dataset: beir/fiqa/test, measure: R@100, value: 0.5395, source: Anserini}
      - {dataset: beir/trec-covid, measure: nDCG@10, value: 0.5947, source: Anserini}
      - {dataset: beir/trec-covid, measure: R@100, value: 0.1091, source: Anserini}
      - {dataset: beir/webis-touche2020/v2, measure: nDCG@10, value: 0.4422, source: Anserini}
      - {dataset: beir/webis-touche2020/v2, measure: R@100, value: 0.5822, source: Anserini}
      - {dataset: beir/cqadupstack/android, measure: nDCG@10, value: 0.3801, source: Anserini}
      - {dataset: beir/cqadupstack/android, measure: R@100, value: 0.6829, source: Anserini}
      - {dataset: beir/cqadupstack/english, measure: nDCG@10, value: 0.3453, source: Anserini}
      - {dataset: beir/cqadupstack/english, measure: R@100, value: 0.5757, source: Anserini}
      - {dataset: beir/cqadupstack/gaming, measure: nDCG@10, value: 0.4822, source: Anserini}
      - {dataset: beir/cqadupstack/gaming, measure: R@100, value: 0.7651, source: Anserini}
      - {dataset: beir/cqadupstack/gis, measure: nDCG@10, value: 0.2901, source: Anserini}
      - {dataset: beir/cqadupstack/gis, measure: R@100, value: 0.6119, source: Anserini}
      - {dataset: beir/cqadupstack/mathematica, measure: nDCG@10, value: 0.2015, source: Anserini}
      - {dataset: beir/cqadupstack/mathematica, measure: R@100, value: 0.4877, source: Anserini}
      - {dataset: beir/cqadupstack/physics, measure: nDCG@10, value: 0.3214, source: Anserini}
      - {dataset: beir/cqadupstack/physics, measure: R@100, value: 0.6326, source: Anserini}
      - {dataset: beir/cqadupstack/programmers, measure: nDCG@10, value: 0.2802, source: Anserini}
      - {dataset: beir/cqadupstack/programmers, measure: R@100, value: 0.5588, source: Anserini}
      - {dataset: beir/cqadupstack/stats, measure: nDCG@10, value: 0.2711, source: Anserini}
      - {dataset: beir/cqadupstack/stats, measure: R@100, value: 0.5338, source: Anserini}
      - {dataset: beir/cqadupstack/tex, measure: nDCG@10, value: 0.2244, source: Anserini}
      - {dataset: beir/cqadupstack/tex, measure: R@100, value: 0.4686, source: Anserini}
      - {dataset: beir/cqadupstack/unix, measure: nDCG@10, value: 0.2749, source: Anserini}
      - {dataset: beir/cqadupstack/unix, measure: R@100, value: 0.5417, source: Anserini}
      - {dataset: beir/cqadupstack/webmasters, measure: nDCG@10, value: 0.3059, source: Anserini}
      - {dataset: beir/cqadupstack/webmasters, measure: R@100, value: 0.5820, source: Anserini}
      - {dataset: beir/cqadupstack/wordpress, measure: nDCG@10, value: 0.2483, source: Anserini}
      - {dataset: beir/cqadupstack/wordpress, measure: R@100, value: 0.5152, source: Anserini}
      - {dataset: beir/quora/test, measure: nDCG@10, value: 0.7886, source: Anserini}
      - {dataset: beir/quora/test, measure: R@100, value: 0.9733, source: Anserini}
      - {dataset: beir/nq, measure: nDCG@10, value: 0.3055, source: Anserini}
      - {dataset: beir/nq, measure: R@100, value: 0.7513, source: Anserini}
      - {dataset: beir/dbpedia-entity/test, measure: nDCG@10, value: 0.3180, source: Anserini}
      - {dataset: beir/dbpedia-entity/test, measure: R@100, value: 0.4682, source: Anserini}
      - {dataset: beir/hotpotqa/test, measure: nDCG@10, value: 0.6330, source: Anserini}
      - {dataset: beir/hotpotqa/test, measure: R@100, value: 0.7957, source: Anserini}
      - {dataset: beir/fever/test, measure: nDCG@10, value: 0.6513, source: Anserini}
      - {dataset: beir/fever/test, measure: R@100, value: 0.9185, source: Anserini}
      - {dataset: beir/climate-fever, measure: nDCG@10, value: 0.1651, source: Anserini}
      - {dataset: beir/climate-fever, measure: R@100, value: 0.4249, source: Anserini}
