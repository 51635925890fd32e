dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: bm25, depth: 12}
qrels: data/shop.qrels
measures: [nDCG@10, P@5, R@10]
