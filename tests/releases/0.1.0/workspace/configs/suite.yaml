datasets:
  - {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
  - {name: outlet, documents: data/products.jsonl, queries: data/queries.jsonl, relevance_level: 2}
qrels: data/shop.qrels
systems:
  - {name: old, type: run, path: data/a.trec}
  - {name: tuned, type: python, function: "plain:search", depth: 10, grid: {depth: [3, 10]}}
measures: [nDCG@10, P@5]
tune: {measure: nDCG@10, dev: 0.5, seed: 0}
