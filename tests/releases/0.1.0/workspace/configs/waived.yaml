dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: python, function: "plain:search", depth: 8, second_run: false}
qrels: data/shop.qrels
measures: [nDCG@10, P@5, R@10]
