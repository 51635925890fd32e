dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: run, path: data/tied.trec}
qrels: data/shop.qrels
measures: [nDCG@10, P@5, R@10]
