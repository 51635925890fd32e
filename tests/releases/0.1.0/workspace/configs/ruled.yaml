dataset: {name: shop, documents: data/products.jsonl, queries: data/queries.jsonl}
system: {type: run, path: data/a.trec}
qrels:
  pool: {of: [loose.yaml, other.yaml], depth: 5}
  judge: {type: rule, query_words: {1: 0.6, 2: 1}, fields: [title]}
measures: [P@5, R@5]
variants:
  judges: {strict: {type: rule, query_words: 1}, mild: {type: rule, query_words: 0.6}}
  scopes: {everything: all, recent: {year: {min: 2010}}}
