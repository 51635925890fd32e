dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: python, function: "declared:search", depends_on: [ranking.py], depth: 10}
qrels: data/shop.qrels
measures: [nDCG@10, P@5, R@10]
