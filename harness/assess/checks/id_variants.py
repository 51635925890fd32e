"""Ids that name one document in two ways, such as `533` and `00533`, `533.0` or `D533`."""

from functools import lru_cache
from unicodedata import normalize

import numpy as np
import polars as pl

from harness.assess.checks.judged import corpus_ids, once_per_run, top_slots
from harness.core.frozen import frozen
from harness.core.key import Key
from harness.scoring.scored_run import ScoredRun

LOOKED_AT = 5_000
"""Unjudged top results that are tried first. The rest are read only if one has a variant."""
_AFFIXES = (r"^\D+", r"^[^/:_-]*[/:_-]", r"^.*[/:]", r"[#.:_-][^#.:_-]*$")
_UNSPOKEN = r"(\d)\.0+$|^https?://(?:www\.)?|/$"
_ONE_ID = r"[^\s,;|]*[\d.][^\s,;|]*"
"""An id has a digit or a suffix, unlike a word of a title."""
_SEVERAL_IDS = rf"^{_ONE_ID}([\s,;|]+{_ONE_ID})+$"


@frozen
class IdVariants:
    """Relevant documents that the run seems to return under another id."""

    pairs: int
    in_run: str
    in_key: str

    def described(self) -> str:
        # Two ways to write an accent print alike.
        shown = ascii if normalize("NFC", self.in_run) == normalize("NFC", self.in_key) else repr
        return f"the run has {shown(self.in_run)} where the key has {shown(self.in_key)}"


@once_per_run
def id_variants(scored: ScoredRun) -> IdVariants | None:
    top = top_slots(scored, 10)
    top = top[np.flatnonzero(top["grade"].is_null().to_numpy())[:LOOKED_AT]]
    if top.is_empty():
        return None
    if not scored.hits.is_empty() and (
        _in_corpus(scored, top) or _variants(scored, top).is_empty()
    ):
        return None
    found = _variants(scored, scored.run.table)
    return IdVariants(found.height, *found.row(0)[1:]) if found.height else None


def shapes(ids: pl.Series) -> pl.Series:
    """`D9` for `D533`, `9` for `533`, `a` for a word or a hash, and `a/a` for a path."""
    unnumbered = ids.str.contains(r"^\D*$|^[0-9a-fA-F-]{16,}$")
    return ids.str.replace_all(r"[\w\s]+", "a").zip_with(
        unnumbered, ids.str.replace_all(r"\d+", "9")
    )


def _in_corpus(scored: ScoredRun, results: pl.DataFrame) -> bool:
    """Whether the corpus has all these ids and the key's, so that each names its own document."""
    corpus, tables = corpus_ids(scored), (results, scored.key.table)
    return bool(corpus) and all(corpus.issuperset(table["doc"].to_list()) for table in tables)


def _variants(scored: ScoredRun, results: pl.DataFrame) -> pl.DataFrame:
    """Each query with the run's id and the key's. An id that the key lists is another document."""
    ours = _spellings(results["query", "doc"])
    alike = ours.join(_relevant(scored.key).lazy(), on=["query", "spelling"], suffix="_key")
    both = alike.filter(pl.col("whole") | pl.col("whole_key")).collect()
    if both.is_empty():
        return both
    both = both.join(
        scored.hits, left_on=["query", "doc_key"], right_on=["query", "doc"], how="anti"
    )
    judged = scored.key.table["doc"]
    # `533-1` beside `533` is a variant only where the two files do not both use both forms.
    foreign = ~shapes(both["doc"]).is_in(shapes(judged).implode())
    foreign |= ~shapes(both["doc_key"]).is_in(shapes(results["doc"]).implode())
    both = both.filter(
        foreign | (both["whole"] & both["whole_key"]), ~pl.col("doc").is_in(judged.implode())
    )
    if (dataset := scored.dataset) and both.height and dataset.documents_at_hand():
        distinct = [set(ids) <= dataset.ids for ids in both["doc", "doc_key"].iter_rows()]
        both = both.filter(~pl.Series(distinct))
    return (
        both.sort("query", "doc")
        .unique(["query", "doc_key"], maintain_order=True)
        .select("query", "doc", "doc_key")
    )


@lru_cache(maxsize=2)
def _relevant(key: Key) -> pl.DataFrame:
    """The spellings of the relevant ids, and of each id in a cell such as `28, 35`."""
    pairs = key.table.filter(key.table["grade"] > 0)["query", "doc"]
    cells = pairs.lazy().filter(pl.col("doc").str.contains(_SEVERAL_IDS))
    each = pl.col("doc").str.to_lowercase().str.extract_all(_ONE_ID)
    parts = cells.with_columns(spelling=each, whole=False).explode("spelling")
    return pl.concat([_spellings(pairs), parts]).collect()


def _spellings(table: pl.DataFrame) -> pl.LazyFrame:
    """Each id without case, `.0`, leading zeros or a URL's scheme: whole, and less each affix."""
    plain, ids = pl.col("doc"), table["doc"]
    if (ids.str.len_bytes() != ids.str.len_chars()).any():  # Slow, and so spared plain ASCII.
        plain = plain.str.normalize("NFC")
    plain = plain.str.strip_chars().str.to_lowercase().str.replace_all(_UNSPOKEN, "$1")
    pairs = table.lazy().with_columns(spelling=plain.str.replace_all(r"(^|\D)0+(\d)", "$1$2"))
    cut = [pl.col("spelling").str.replace(affix, "") for affix in _AFFIXES]
    each = pairs.with_columns(pl.concat_list("spelling", *cut), whole=[True] + [False] * len(cut))
    return each.explode("spelling", "whole").filter(pl.col("whole") | (pl.col("spelling") != ""))
