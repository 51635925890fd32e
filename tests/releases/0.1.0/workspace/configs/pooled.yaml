dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: run, path: data/a.trec}
qrels: qrels/pool.qrels
measures: [P@5, R@5]
