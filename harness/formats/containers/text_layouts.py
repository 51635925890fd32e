"""Tools' own layouts of queries and documents in text files, each turned into rows."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from html import unescape
from pathlib import Path

from harness.formats.containers.streams import unpacked_name
from harness.formats.rows import QUERIES, Places, Records, Rows, Wanted

Lines = Iterable[tuple[int, str]]
Adapter = Callable[[Lines, Places], Records]

PLAIN_LINES, SMART = "a query a line", "SMART's records"

_MARKUP = re.compile(r"\s*(<\?xml|<(top|topics?|doc)[\s>])", re.IGNORECASE)
_START = re.compile(r"<(top|topic|doc)(\s[^<>]*)?>", re.IGNORECASE)
_NUMBER = re.compile(r"""\b(?:number|id)\s*=\s*["']([^"']*)""")
_FIELD = re.compile(
    r"<([a-z][\w-]*)(?:\s[^<>]*)?>(.*?)(?=</?[a-z][\w-]*(?:\s[^<>]*=[^<>]*)?>|\Z)", re.I | re.S
)
_LABEL = re.compile(r"^(Number|Topic|Description|Narrative):\s*")
_NAMES = {"num": "id", "docno": "id", "desc": "description", "narr": "narrative"}
_SMART_MARK = re.compile(r"\.I\s+(\S+)\s*|\.([A-Z])\s*")
_SMART_NAMES = {"T": "title", "W": "text", "A": "author", "B": "source", "K": "key_terms"}
_NUMBERED = re.compile(r"\s*(\d+):(.*)")
_WITH_PRIORITY = re.compile(r"\s*(\d+):[1-4]:(.*)")
_BOTH_QUOTED = re.compile(r'"([^"\t]*)"\t"(.*)"\s*')
_CLOCK = re.compile(r"\s*\d\d?:[0-5]\d\b")


def layout_rows(head: Sequence[str], lines: Lines, places: Places, wanted: Wanted) -> Rows | None:
    """`head` is the first lines that are not blank. None if they are in none of these layouts."""
    data = [text for text in head if not text.startswith("#")] or [""]
    if not head:
        return None
    asked = wanted.name == QUERIES.name
    first = head[0].rstrip().split("\t")
    has_id = len(first) == 2 and re.fullmatch(r"\S*\d\S*", first[0]) and not wanted.known(first)
    numbered = _WITH_PRIORITY if all(map(_WITH_PRIORITY.match, head)) else _NUMBERED
    is_numbered = all(map(numbered.match, head)) and not all(map(_CLOCK.match, head))
    layouts: list[tuple[object, str, Adapter]] = [
        (any(map(_MARKUP.match, head if asked else data[:1])), "TREC's markup", _tagged),
        (data[0].startswith(".I "), SMART, _smart),
        (has_id and first[1], "an id, a tab and a text", _id_and_text),
        (asked and is_numbered, "numbered lines", partial(_numbered, numbered)),
        (asked and _is_plain(head, places.source, wanted), PLAIN_LINES, _plain),
    ]
    return next(
        (Rows(form, places, read(lines, places)) for is_, form, read in layouts if is_), None
    )


def _is_plain(head: Sequence[str], path: Path | str, wanted: Wanted) -> bool:
    if unpacked_name(Path(path)).suffix.lower() != ".txt" or any("\t" in text for text in head):
        return False
    return wanted.known(re.split("[,;]", head[0])) < 2


def _plain(lines: Lines, places: Places) -> Records:
    for line, text in lines:
        if re.fullmatch(r"</[a-z]+>|<([a-z]+)>.*</\1>", text.strip(), re.IGNORECASE):
            cause = "this is markup, and harness reads <top>, <topic> and <DOC>"
            raise places.shape_error(line, cause)
        if text.strip() == "/":
            raise places.shape_error(line, "'/' ends a record here; put each query on one line")
        if text.strip():
            yield line, {"text": text}


def _numbered(form: re.Pattern[str], lines: Lines, places: Places) -> Records:
    """TREC's Terabyte and Million Query topics: `1:text`, or with a priority `1:4:text`."""
    for line, text in lines:
        if found := form.match(text):
            yield line, {"id": found[1], "text": found[2]}
        elif text.strip():
            raise places.error(line, "expected a number, a colon and a text")


def _id_and_text(lines: Lines, places: Places) -> Records:
    """MS MARCO's layout, with no header. A quote is text, unless the id is in quotes too."""
    for line, text in lines:
        if text.strip():
            name, tab, rest = text.partition("\t")
            if both := _BOTH_QUOTED.fullmatch(text):
                name, rest = both[1], both[2].replace('""', '"')
            if not tab:
                raise places.error(line, "expected an id, a tab and a text")
            yield line, {"id": name.strip(), "text": rest.strip()}


def _tagged(lines: Lines, places: Places) -> Records:
    """TREC topics, in the classic form or as XML, and <DOC> elements."""
    text = "\n".join(text for _, text in lines)
    starts = list(_START.finditer(text))
    starts = [start for start in starts if start[1].lower() == starts[0][1].lower()]
    line, counted = 1, 0
    for start, end in zip(starts, [*(s.start() for s in starts[1:]), len(text)], strict=False):
        line, counted = line + text.count("\n", counted, start.start()), start.start()
        body, is_topic = text[start.end() : end], start[1].lower() != "doc"
        if (close := body.lower().find(f"</{start[1].lower()}>")) < 0:
            what = "topic" if is_topic else "element"
            raise places.error(line, f"this {what} has no </{start[1]}>; is the file cut off?")
        row = {_NAMES.get(tag.lower(), tag.lower()): _tidy(v) for tag, v in _FIELD.findall(body)}
        if number := _NUMBER.search(start[2] or ""):
            row["id"] = number[1]
        if not is_topic:
            rest = re.sub(r"(?is)<docno>.*?</docno>|</?[a-z][^<>]*>", " ", body[:close])
            row = {"id": row.get("id", ""), "text": _tidy(rest)}
        # The early topics are numbered 051 and the Microblog track's MB051, their judgments 51.
        elif number := re.fullmatch(r"(?:MB)?0*(\d+)", row.get("id", "")):
            row["id"] = number[1]
        yield line, row


def _tidy(text: str) -> str:
    return _LABEL.sub("", " ".join(unescape(text).split()))


def _smart(lines: Lines, _: Places) -> Records:
    """`.I 1` starts a record, and a line such as `.W` one of its fields."""
    start, name, row = 0, "", dict[str, str]()
    for line, text in lines:
        mark = _SMART_MARK.fullmatch(text)
        if mark and mark[1]:
            if row:
                yield start, row
            start, name, row = line, "text", {"id": mark[1].lstrip("0") or "0"}
        elif mark:
            name = _SMART_NAMES.get(mark[2], "")
        elif name and text.strip():
            row[name] = f"{row.get(name, '')} {text.strip()}".lstrip()
    # CACM's queries end with an empty record.
    if len(row) > 1:
        yield start, row
