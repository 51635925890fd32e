"""A key's judgments, from rows and to TREC qrels."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from harness.core.key import JUDGMENTS, Key
from harness.core.passages import PASSAGE_ID, PLACES, Passages, Stated, with_spans
from harness.core.spans import MARK
from harness.core.subtopics import BY_SUBTOPIC, SubtopicKey
from harness.core.words import count
from harness.formats.columns import bare
from harness.formats.ids import escape_all
from harness.formats.pairs.grades import whole_grades
from harness.formats.pairs.query_ids import one_spelling
from harness.formats.pairs.tables import Pairs, empty, pairs_of
from harness.formats.reader import read_rows
from harness.formats.reading import USUAL, Reading
from harness.formats.rows import BY_QUERY, KEY, Places, Rows
from harness.formats.typed_rows import IDS, SWAPPED, cited, first_repeat, first_where, typed

_LONGEST_SCALE = 5


def read_judgments(path: Path, reading: Reading = USUAL) -> Key:
    return key_of(key_rows(path, reading), reading)


def key_rows(path: Path, reading: Reading) -> Rows:
    return read_rows(path, KEY.with_names(**reading.columns), reading.encoding)


def key_of(rows: Rows, reading: Reading = USUAL) -> Key:
    if not rows.tables:
        from harness.formats.pairs.quotations import of_passages, stated_passages

        rows, holds_passages = of_passages(rows, reading)
        if holds_passages:
            return _as_stated(stated_passages(rows, reading), rows.places)
    table, pairs = judgments_in(rows, reading)
    if _by_subtopic(table, rows, reading):
        return _subtopic_key(table, pairs, reading)
    if MARK in table["doc"][0] and not (places := with_spans(table))["start"].has_nulls():
        group = pl.col("iteration") if "iteration" in table.columns else pl.lit(0)
        group = group.cast(pl.Int64, strict=False).fill_null(0)
        return Key.of_passages(Passages(places.with_columns(group=group).select(*PLACES)))
    return Key(table.select(*JUDGMENTS), notes=tuple(pairs.notes))


def judgments_in(rows: Rows, reading: Reading) -> tuple[pl.DataFrame, Pairs]:
    """The judgments, each with its place, and how they were read."""
    pairs = pairs_of(rows, KEY, reading.columns)
    table, places = pl.concat(pairs.tables, how="vertical_relaxed"), pairs.places
    if "iteration" in table.columns and _is_smart(table):
        numbers = pl.col("query", "iteration").str.replace(r"^0+(\d)", "${1}")
        table = table.select("place", numbers).rename({"iteration": "doc"})
        pairs = replace(pairs, form="SMART's judgments")
    if "grade" not in table.columns:
        table = table.with_columns(grade=1.0)
    unnamed = pairs.is_typed or pairs.form == BY_QUERY
    scores = unnamed or bare(pairs.columns.get("grade", "")) == "score"
    table, notes = whole_grades(table, places, reading.grades, scores)
    if table.is_empty():
        raise empty(places, KEY)
    if pairs.bare and _are_ranks(table):
        cause = f"the third column counts 1, 2, 3, … as ranks do; {SWAPPED}"
        raise places.error(table["place"][0], cause)
    if not pairs.is_typed:
        table = typed(table, places)
    # Ids in TREC qrels are exact: harness stores keys so.
    if "iteration" not in table.columns and (same := one_spelling(table["query"].unique())):
        table = table.with_columns(pl.col("query").replace(same))
    if _by_subtopic(table, rows, reading):
        table = table.rename({"iteration": "subtopic"}, strict=False)
        return _one_row_a_subtopic(table, places), replace(pairs, notes=[*pairs.notes, *notes])
    if reading.combine:
        table, note = _combined(table, reading.combine)
        notes += note
    return _one_row_a_pair(table, places), replace(pairs, notes=[*pairs.notes, *notes])


def key_bytes(key: Key) -> bytes:
    """A key as sorted TREC qrels. A passage's `group` stands in the second column.

    Subtopics are written as a table, whose header tells them from the rounds of other keys.
    """
    if isinstance(key, SubtopicKey):
        return key.judgments.write_csv().encode()
    rows = key.table.with_columns(group=0)
    if key.passages:
        rows = key.passages.table.with_columns(doc=PASSAGE_ID)
    rows = rows.sort("query", "doc")
    query, doc = (escape_all(rows[name]) for name in IDS)
    lines = pl.DataFrame([query, rows["group"], doc, rows["grade"]])
    return lines.write_csv(separator=" ", include_header=False, quote_style="never").encode()


def _by_subtopic(table: pl.DataFrame, rows: Rows, reading: Reading) -> bool:
    """Unasked, only one header says so: other keys have rounds, raters or kinds of query there."""
    if tuple(rows.names) == BY_SUBTOPIC:
        return True
    column = next((table[name] for name in ("subtopic", "iteration") if name in table), None)
    return reading.subtopics and column is not None and not column.is_in(["0", "Q0"]).all()


def _subtopic_key(table: pl.DataFrame, pairs: Pairs, reading: Reading) -> SubtopicKey:
    best, note = _combined(table, reading.combine or "highest")
    notes = *pairs.notes, *(f"outside the measures of diversity, {text}" for text in note)
    return SubtopicKey(best.select(*JUDGMENTS), notes=notes, subtopics=table.select(BY_SUBTOPIC))


def _one_row_a_subtopic(table: pl.DataFrame, places: Places) -> pl.DataFrame:
    table = table.with_columns(pl.col("subtopic").cast(pl.String).fill_null(""))
    if row := first_where(table, (pl.col("subtopic") == "") & (pl.col("grade") > 0)):
        raise places.error(row["place"], "the subtopic of a relevant document is blank")
    table = table.unique(BY_SUBTOPIC, keep="first", maintain_order=True)
    if repeat := first_repeat(table, "subtopic", *IDS):
        first, again = repeat
        pair = f"document {cited(again['doc'])} of query {cited(again['query'])}"
        cause = f"{pair} has another grade for this subtopic on {places.name(first['place'])}"
        raise places.error(again["place"], cause)
    return table


def _as_stated(stated: list[Stated], places: Places) -> Key:
    """Without the documents, offsets are taken on trust, and a quotation stands for its own."""
    same = one_spelling(passage.query for passage in stated)
    stated = [replace(passage, query=same.get(passage.query, passage.query)) for passage in stated]
    if unplaced := next((passage for passage in stated if not passage.doc), None):
        cause = "a quotation can be found only in its documents; name them in a config, with "
        raise places.error(unplaced.place, cause + "`dataset: {documents: …, queries: …}`")
    if len(spans := {p: [p.span] for p in stated if p.span}) == len(set(stated)):
        return Key.of_passages(Passages.of(spans))
    table = pl.DataFrame([(p.query, p.doc, p.grade) for p in stated], JUDGMENTS, orient="row")
    return Key(table.group_by(*IDS, maintain_order=True).max())


def _is_smart(table: pl.DataFrame) -> bool:
    """`query doc 0 0`, which lists the relevant pairs. As TREC qrels it would judge only '0'."""
    numbers = (table[name].cast(pl.Float64, strict=False) for name in ("grade", "doc"))
    zeros = all(column.eq_missing(0).all() for column in numbers)
    return zeros and not table["iteration"].is_in(["0", "Q0"]).all()


def _are_ranks(table: pl.DataFrame) -> bool:
    grade = pl.col("grade")
    if not table.select(grade.max() > _LONGEST_SCALE).item():
        return False
    counting = (grade.min() == 1) & (grade.max() == pl.len()) & (grade.n_unique() == pl.len())
    return table.group_by("query").agg(counting)["grade"].all()


def _combined(table: pl.DataFrame, rule: str) -> tuple[pl.DataFrame, list[str]]:
    """One grade for each pair, and a note. A negative grade is no vote, and a tie goes down."""
    grade = pl.col("grade")
    votes = grade.filter((grade >= 0) | (grade.max() < 0))
    chosen = {
        "highest": votes.max(),
        "median": votes.quantile(0.5, "lower"),
        "majority": votes.mode().min(),
    }[rule]
    pairs = table.group_by(*IDS, maintain_order=True).agg(
        pl.first("place"), chosen.cast(pl.Int32), differ=grade.n_unique() > 1
    )
    differ = int(pairs["differ"].sum())
    note = f"the {rule} grade counts for the {count(differ, 'pair')} whose grades differ"
    return pairs.drop("differ"), [note] if differ else []


def _one_row_a_pair(table: pl.DataFrame, places: Places) -> pl.DataFrame:
    if table.select(*IDS).hash_rows().n_unique() == len(table):
        return table
    table = table.unique([*JUDGMENTS], keep="first", maintain_order=True)
    if repeat := first_repeat(table, *IDS):
        first, again = repeat
        pair = f"document {cited(again['doc'])} of query {cited(again['query'])}"
        grades = f"{again['grade']} here and {first['grade']} on {places.name(first['place'])}"
        cause = f"{pair} has two grades, {grades}"
        if any(first.get(name) != again.get(name) for name in ("iteration", "subtopic")):
            cause += ", under two subtopics or rounds (alpha_nDCG@10 would read subtopics)"
        how = "`--combine highest` or `combine: highest`; `median` and `majority` work too"
        raise places.error(again["place"], f"{cause}. To make them one, say {how}")
    return table
