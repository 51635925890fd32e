dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: rrf, depth: 12, of: [bm25.yaml, loose.yaml]}
qrels: data/shop.qrels
measures: [nDCG@10, P@5, R@10]
