# How not to evaluate: the key is the system's own top five, judged by a rule. What the system
# missed is never judged, so `harness eval` withholds recall, and `harness audit` shows why.
dataset: films
system: {type: bm25}
qrels:
  pool: {depth: 5}
  judge: {type: rule, query_words: 0.5, where: {medium: live-action}}
  drop_empty: true
measures: [R@5, nDCG@5, P@5]
variants:
  judges:
    v1: {type: rule, query_words: 0.5, where: {medium: live-action}}
    v2: {type: rule, query_words: 0.25, where: {medium: live-action}}
  scopes:
    all slots: all
    live-action only: {medium: live-action}
