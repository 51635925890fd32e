dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: python, function: "plain:search", depth: 10}
qrels: data/shop.qrels
measures: [nDCG@10, P@5, R@10]
