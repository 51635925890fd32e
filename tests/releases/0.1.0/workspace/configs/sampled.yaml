dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: run, path: data/a.trec}
qrels: qrels/sample.qrels
measures: [MicroR@10, P@5]
