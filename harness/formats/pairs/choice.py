"""Which columns of a key or a run hold the query, the document and its number."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from harness.core.errors import HarnessError, nearest
from harness.core.frozen import frozen
from harness.formats import columns
from harness.formats.columns import Column, bare, quoted, spelled
from harness.formats.containers.json_rows import GOLDEN
from harness.formats.pairs.grades import is_grade, looks_like_grade, whole_grades
from harness.formats.pairs.listed import is_list
from harness.formats.reading import NONE
from harness.formats.rows import KEY, Record, Rows, Wanted
from harness.formats.typed_rows import SWAPPED

_COUNT = re.compile(r"0|[1-9][0-9]{0,8}")
_LIST_MARKS = re.compile(r"""["',]|^\[\d*\]$""")
_REJECTION = re.compile(r"(?i)(bad|poor|wrong|incorrect)$|(not |non-|ir)relevant")
_COUNTED = re.compile(r"(?i)impression|views|count|freq|sessions|price|index|idx|num|page|year")
_MOSTLY = 0.8
_MOST_WORDS = 6
"""A column with more values than this is no scale of grades."""


@frozen
class Chosen:
    columns: Mapping[str, str]
    """The rows' own name for `query`, `doc`, and each other column that is used."""
    listed: bool = False
    """A row is a query, and `doc` holds its documents."""
    telling: Sequence[str] = ()
    """The columns in which two queries with one text differ."""
    notes: Sequence[str] = ()


@frozen
class Chooser:
    rows: Rows
    sample: Sequence[Record]
    names: Sequence[str]
    wanted: Wanted
    named: Mapping[str, str]
    """The columns that the user has named."""

    def choose(self) -> Chosen:
        if fixed := self.rows.fixed:
            return Chosen(fixed, listed="grade" not in fixed)
        is_key = self.wanted.name == KEY.name
        lists = columns.JUDGED if is_key else columns.RETRIEVED
        doc, notes = self._doc(lists)
        cells = [cell for cell in self._cells(doc) if cell]
        listed = bool(lists.all_in([doc]) or _are_lists(cells))
        chosen = self._query(doc, listed) | {"doc": doc}
        chosen |= self._grade(chosen, listed) if is_key else self._order(listed)
        if is_key and listed and (excluded := self._one("excluded", columns.EXCLUDED, self.names)):
            chosen["excluded"] = excluded
        if is_key and not listed and "grade" not in chosen:
            notes.append("the key has no grades, so each of its pairs has grade 1")
        others = [name for name in self.names if name not in chosen.values()]
        telling: Sequence[str] = []
        if "text" in chosen and self.named.get("tenant") != NONE:
            tenant = self._one("tenant", columns.TENANT, others)
            telling = [tenant] if tenant else others if listed and is_key else []
            maybe = [] if telling or not is_key else columns.MAYBE_TENANT.all_in(others)
            if name := next((n for n in maybe if self._varies(n, chosen["query"])), None):
                apart = self._how(f"tenant={name}", " to tell them apart")
                notes.append(f"rows with one text and another '{name}' are one query; {apart}")
        return Chosen(chosen, listed, telling, notes)

    def _query(self, doc: str, listed: bool) -> dict[str, str]:
        """`text` is the column that names a query which has no id."""
        others = [name for name in self.names if name != doc]
        texts = columns.QUERY_TEXT.candidates(others)
        if "query" in self.named:
            if not columns.TOPIC_ID.all_in([query := self._named("query")]):
                return {"query": query, "text": query}
            return {"query": query} | ({"text": texts[0]} if listed and texts else {})
        found = None if self.rows.form == GOLDEN else self._one("query", columns.QUERY_ID, others)
        if found and texts and bare(found) == "topic" and self._varies(texts[0], found):
            raise self._ask("query", f"{quoted([found, texts[0]])} could each be the query")
        if found := found or (self._one("query", columns.ROW_ID, others) if listed else None):
            return {"query": found} | ({"text": texts[0]} if listed and texts else {})
        if found := self._one("query", columns.QUERY_TEXT, others):
            return {"query": found, "text": found}
        raise self._missing("query", "query")

    def _doc(self, lists: Column) -> tuple[str, list[str]]:
        if "doc" in self.named:
            return self._named("doc"), []
        plain = columns.PLAIN_DOC.candidates(self.names)
        found = self._one("doc", lists, self.names)
        # `ratings` or `ranking` can be a number beside one document and its grade or score.
        numbers = [c for c in (columns.GRADE, columns.SCORE, columns.RANK) if c.all_in(self.names)]
        single = plain or (numbers and columns.DOC.all_in(self.names))
        of_raters = found and plain and all(map(looks_like_grade, self._values(found)))
        if found and not of_raters and (not single or any(map(is_list, self._cells(found)))):
            return found, []
        if not plain and (judged := columns.RELEVANT.candidates(self.names)):
            raise self._error(f"'{judged[0]}' lists judgments; {SWAPPED}")
        others = [name for name in self.names if name not in self.named.values()]
        leads = "id" in map(bare, columns.DOC.candidates(others)) and bare(others[0]) == "id"
        if leads and (choice := self._beside_row_numbers(others[0], others[1:])):
            return choice
        if found := self._one("doc", columns.DOC, others):
            return found, []
        raise self._missing("doc", "document")

    def _beside_row_numbers(self, first: str, rest: list[str]) -> tuple[str, list[str]] | None:
        """The document, if a first column `id` could count the rows, even with some deleted."""
        ids = {int(cell) for cell in map(str, self._cells(first)) if _COUNT.fullmatch(cell)}
        if len(ids) < max(2, len(self.sample)) or max(ids) - min(ids) >= 2 * len(ids):
            return None
        unbroken = min(ids) <= 1 and max(ids) - min(ids) < len(ids)
        names = columns.DOC.candidates(rest)
        # A document that two queries share would have one id.
        repeats = any(len(set(map(str, self._cells(name)))) < len(ids) for name in names)
        if (unbroken or repeats) and (found := self._one("doc", columns.DOC, rest)):
            return found, [f"'{first}' numbers the rows, so '{found}' is the document"]
        if names and len(ids) > 2:
            how = self._how(f"doc={names[0]}", " if it only numbers the rows")
            return first, [f"'{first}' is taken for the document; {how}"]
        known = {name for column in self.wanted.columns for name in column.all_in(rest)}
        if unbroken and len(ids) > 2 and set(rest) - known:
            raise self._ask("doc", f"'{first}' seems to number the rows, not documents")
        return None

    def _grade(self, chosen: Mapping[str, str], listed: bool) -> dict[str, str]:
        others = [name for name in self.names if name not in chosen.values()]
        doc, is_graded = chosen["doc"], self.named.get("grade") != NONE
        has_grades = is_graded and ("grade" in self.named or columns.GRADE.candidates(others))
        if bare(doc) == "id" and "doc" not in self.named and not (listed or has_grades):
            raise self._ask("doc", f"there are no grades, and '{doc}' could be the query's")
        if not is_graded:
            return {}
        if listed and "grade" not in self.named and columns.RELEVANT.all_in([doc]):
            # Beside a list of relevant documents, a single `label` or `score` is the query's.
            others = [name for name in others if any(map(is_list, self._cells(name)))]
        subtopic = dict(zip(["subtopic"], columns.SUBTOPIC.candidates(others), strict=False))
        if grade := self._one("grade", columns.GRADE, others):
            return {"grade": grade} | ({} if listed else subtopic)
        if listed:
            doubts = [name for name in others if self._grades_each(name, doc)]
        elif ranks := columns.RANK.candidates(others):
            raise self._error(f"there is no grade column, and '{ranks[0]}' is a run's; {SWAPPED}")
        else:
            doubts = [name for name in others if self._could_be_grades(name, chosen["query"])]
        if doubts:
            cause = f"no grade column among {quoted(self.names)}"
            name, more = next(filter(None, map(self._tried, doubts)), ("NAME", ""))
            otherwise = f"{more} if that is it, or grade={NONE} if every pair is relevant"
            raise self._error(f"{cause}; {self._how(f'grade={name}', otherwise)}")
        return {}

    def _tried(self, name: str) -> tuple[str, str] | None:
        """A column whose cells do make a scale of grades, and what else it takes to read them."""
        values = [value for value in self._values(name) if value]
        table = pl.Series("grade", values, pl.String).to_frame().with_row_index("place")
        if _COUNTED.search(name) or any(is_grade(v) and not looks_like_grade(v) for v in values):
            return None
        try:
            whole_grades(table, self.rows.places, {}, could_be_scores=False)
        except HarnessError:
            return name, ", with `--grades` or `grades` to give its values their numbers,"
        return name, ""

    def _order(self, listed: bool) -> dict[str, str]:
        usual = {"score": columns.SCORE, "rank": columns.RANK}
        usual = {ours: column for ours, column in usual.items() if self.named.get(ours) != NONE}
        named = usual.keys() & self.named
        found = {
            ours: name
            for ours, column in usual.items()
            if (ours in named or not named) and (name := self._one(ours, column, self.names))
        }
        if listed:
            return {k: v for k, v in found.items() if all(map(is_list, self._cells(v)))}
        if not found and "score" in usual:
            cause = f"no score column or rank column among {quoted(self.names)}"
            advice = self._how("rank=NAME", " if 1 is best, or score=NAME if higher is better")
            raise self._error(f"{cause}; {advice}")
        return found

    def _could_be_grades(self, name: str, query: str) -> bool:
        """Mostly numbers, or a few words that reject a document or differ within queries."""
        cells = Counter(filter(None, self._values(name)))
        values = cells.keys()
        if not values or bare(name).endswith("id") or columns.TENANT.all_in([name]):
            return False
        few = len(values) <= _MOST_WORDS and all(len(value.split()) <= 3 for value in values)
        few &= not columns.DOC.all_in([name])
        rejects = len(values) <= _MOST_WORDS and any(map(_REJECTION.match, values))
        graded = sum(n for value, n in cells.items() if is_grade(value)) > _MOSTLY * cells.total()
        return graded or rejects or (few and self._varies(name, query))

    def _grades_each(self, name: str, doc: str) -> bool:
        """Whether it holds a list of grades as long as the list of documents, in each row."""
        pairs = list(zip(self._cells(name), self._cells(doc), strict=True))
        if columns.RELEVANT.all_in([doc]) or bare(name).endswith("ids"):
            return False
        lists = all(isinstance(a, list) and is_list(b) and len(a) == len(b) for a, b in pairs)
        return lists and {looks_like_grade(item) for items, _ in pairs for item in items} == {True}

    def _varies(self, name: str, query: str) -> bool:
        """Whether a column varies within more than a few queries."""
        values = defaultdict(set)
        for _, row in self.sample:
            values[str(row.get(query))].add(str(row.get(name)))
        return sum(len(each) > 1 for each in values.values()) > len(values) / 10

    def _cells(self, name: str) -> list[Any]:
        return [row.get(name) for _, row in self.sample]

    def _values(self, name: str) -> list[str]:
        """A column's cells as text, and of a list its items."""
        lists = (cell if isinstance(cell, list) else [cell] for cell in self._cells(name))
        return ["" if value is None else str(value) for each in lists for value in each]

    def _one(self, ours: str, column: Column, names: Sequence[str]) -> str | None:
        if ours in self.named:
            return self._named(ours)
        if len(found := column.candidates(names)) > 1:
            raise self._ask(ours, f"{quoted(found)} could each be the {column.what}")
        return found[0] if found else None

    def _named(self, ours: str) -> str:
        if found := spelled(name := self.named[ours], self.names):
            return found
        raise self._error(f"no column '{name}'; {nearest(name, self.names)}")

    def _missing(self, ours: str, what: str) -> HarnessError:
        header = ", or add a header if this row is data" if self.rows.header else ""
        cause = f"no {what} column among {quoted(self.names)}"
        return self._error(f"{cause}; {self._how(f'{ours}=NAME')}{header}")

    def _ask(self, ours: str, doubt: str) -> HarnessError:
        return self._error(f"{doubt}; {self._how(f'{ours}=NAME')}")

    def _how(self, choice: str, condition: str = "") -> str:
        ours, _, name = choice.partition("=")
        if not self.rows.places.is_file:
            return f"call the right one '{'doc_id' if ours == 'doc' else ours}'"
        flag = "--columns" if self.wanted.name == KEY.name else "--run-columns"
        return f"say `{flag} {choice}` or `columns: {{{ours}: {name}}}`{condition}"

    def _error(self, cause: str) -> HarnessError:
        first = self.sample[0][0] if self.sample and not self.rows.select else None
        return self.rows.places.shape_error(self.rows.header or first, cause)


def _are_lists(cells: Sequence[Any]) -> bool:
    """Whether the cells are lists. Brackets alone do not make one: a GUID has them too."""
    plain = (not isinstance(cell, str) or _LIST_MARKS.search(cell) for cell in cells)
    return all(map(is_list, cells)) and any(plain)
