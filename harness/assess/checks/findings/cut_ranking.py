"""A service ended its rankings before the depth that was asked for.

A vector search in Elasticsearch or OpenSearch returns `k` hits and calls that the total, whatever
`size` is. Recall and other deep measures then count every document below rank `k` as a miss.

Write `k: "{depth}"` in the request, and raise `num_candidates` to match. If the short ranking is
what your users get, set the system's `depth` to `k`.

Effect on a figure: qualified.
"""

CODE = "cut-ranking"
ON_DIFFERENCE = "caveat: {system}'s rankings were cut short"
