"""Many queries are copies of the documents that answer them.

Any system can find a document from its own text, so the figures say little about real queries. This
happens when a generator of queries quotes its input, or fails and returns it. The figures are
qualified when a fifth of the queries or more are such copies.

A query is a copy if it has twelve words in a row from a relevant document, or all the words of one
that has at least four. A title or a short phrase is no copy, and published collections are not
checked.

Write the queries as a person would ask them, or take them from a log.

Effect on a figure: qualified.
"""

from collections.abc import Iterator
from functools import lru_cache

import polars as pl

from harness.assess.checks.judged import is_published, reads_relevance
from harness.assess.checks.remedies import command
from harness.core.errors import HarnessError
from harness.core.figure import Finding, effects_on
from harness.core.key import Key
from harness.core.words import listed, words_of
from harness.data.datasets.base import Dataset
from harness.scoring.scored_run import ScoredRun

CODE = "copied-queries"
ON_DIFFERENCE = "caveat: many queries are copied from their answers"
LEAST_SHARE = 0.2
SHORTEST_DOCUMENT, SHORTEST_STRETCH = 4, 12


def check(scored: ScoredRun) -> Iterator[Finding]:
    key, dataset, hits = scored.key, scored.dataset, scored.hits
    if dataset is None or is_published(key) or not dataset.documents_at_hand():
        return
    fewest = LEAST_SHARE * len(key.queries)
    # Copies come first in any ranking, so most corpora need not be read for this.
    if ((hits["rank"] == 1) & (hits["grade"] > 0)).sum() < fewest:
        return
    if len(copies := _copies(key, dataset)) >= fewest:
        message = (
            f"{len(copies):,} of the {len(key.queries):,} queries are copied from a relevant "
            f"document's text, which any system finds: {listed(map(repr, copies), 3)}."
        )
        remedy = f"Write queries as a person would ask them: {command('explain', CODE)}"
        effects = effects_on(m for m in scored.measures if reads_relevance(m))
        yield Finding(CODE, None, message, remedy, effects)


@lru_cache(maxsize=2)
def _copies(key: Key, dataset: Dataset) -> list[str]:
    try:
        queries = {name: words_of(text) for name, text in dataset.query_texts().items()}
    except HarnessError:
        return []  # A run file needs no queries.
    long = [name for name, words in queries.items() if len(words) >= SHORTEST_DOCUMENT]
    pairs = key.table.filter(pl.col("grade") > 0, pl.col("query").is_in(long))
    documents = dataset.lookup(pairs["doc"].to_list()) if pairs.height else {}
    texts = {name: " ".join(words_of(document.text)) for name, document in documents.items()}
    return sorted(
        {q for q, doc, *_ in pairs.iter_rows() if _is_copy(queries[q], texts.get(doc, ""))}
    )


def _is_copy(words: list[str], text: str) -> bool:
    query = " ".join(words)
    return query == text or (len(words) >= SHORTEST_STRETCH and query in text)
