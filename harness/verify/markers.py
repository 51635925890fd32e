"""Tables between markers in a Markdown or LaTeX document. docs/records.md has the format."""

import json
import re
import shlex
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from harness.assess.report import Report
from harness.core.digests import digest_of
from harness.core.errors import display_path, file_error
from harness.core.files import is_yaml
from harness.core.frozen import frozen
from harness.experiment.request import Request
from harness.formats.text import read_bytes, read_text
from harness.report.blocks import BETTER, WORSE
from harness.report.latex import end_of_group, escaped, paper_table
from harness.report.markdown import stable_markdown

FORMAT = 2
"""Raise it when the rules for marks change: only tables of this format are held to them."""

_FENCE_OR_MARKER = re.compile(
    r"^ {0,3}(?:(?P<fence>`{3,}|~{3,}).*"
    r"|(?P<marker>(?:(?P<tex>%)|<!--) harness (?P<kind>table|end) "
    r"(?P<json>.*)(?(tex)(?<=})| -->))\s*?)$",
    re.MULTILINE,
)
_CAPTION = re.compile(r"^[ \t]*\\caption\s*(?:\[[^]]*\])?\s*(?=\{)", re.MULTILINE)


@frozen
class MarkedTable:
    request: Request
    """Without its caption, which is the author's and stands in the body alone."""
    body: str
    records: tuple[str, ...]
    seal: str
    """A digest of the body's words and arrows, which a Markdown formatter does not change."""
    latex: bool = False
    format: int = FORMAT
    sealed_caption: str = ""
    """The caption that format 1 took into its seal."""
    line: int = 0
    span: tuple[int, int] = (0, 0)

    @classmethod
    def of(
        cls, request: Request, report: Report, latex: bool, caption: str | None = None
    ) -> "MarkedTable":
        """A report's table. `caption` is a whole `\\caption` command, to be kept as it is."""
        style = replace(request.style, caption="kept") if caption else request.style
        body = (paper_table if latex else stable_markdown)(replace(report, style=style))
        before, written, after = _around_caption(body)
        records = tuple(row.record for row in report.results if row.record)
        body, seal = before + (caption or written) + after, _seal(before + after, FORMAT)
        return cls(_captionless(request), body, records, seal, latex)

    @property
    def caption(self) -> str:
        return _around_caption(self.body)[1]

    @property
    def without_caption(self) -> str:
        return "".join(_around_caption(self.body)[::2])

    @property
    def edited(self) -> bool:
        before, _, after = _around_caption(self.body)
        return self.seal != _seal(before + self.sealed_caption + after, self.format)

    @property
    def text(self) -> str:
        request = TypeAdapter(Request).dump_python(self.request, mode="json", exclude_defaults=True)
        end = {"format": self.format, "records": self.records, "seal": self.seal}
        first, last = _marker("table", request, self.latex), _marker("end", end, self.latex)
        return ("\n" if self.latex else "\n\n").join([first, self.body.strip(), last])


def is_document(path: Path) -> bool:
    """Whether an argument of `eval` names a document, and not a config."""
    if path.suffix.lower() in (".md", ".tex"):
        return True
    other = path.is_file() and not is_yaml(path)
    return other and b" harness table {" in read_bytes(path)


def tables_of(path: Path) -> list[MarkedTable]:
    """The tables of a document that must have some."""
    if tables := list(tables_in(path, read_text(path))):
        return tables
    command = f"harness eval CONFIG --into {shlex.quote(display_path(path))}"
    raise file_error(path, None, f"no table here; write one: {command}")


def tables_in(path: Path, text: str) -> Iterator[MarkedTable]:
    """The marked tables of a document. Markers inside a code fence are only examples."""
    fence, start = "", None
    for match in _FENCE_OR_MARKER.finditer(text):
        if match["fence"] and path.suffix != ".tex":
            fence = "" if fence and match["fence"].startswith(fence) else fence or match["fence"]
        elif match["marker"] and not fence:
            if (match["kind"] == "end") != (start is not None):
                raise file_error(path, _line(start or match), "this table marker has no partner")
            if start:
                yield _table(path, start, match)
            start = None if start else match
    if start:
        raise file_error(path, _line(start), "this table marker has no partner")


def _table(path: Path, start: re.Match[str], end: re.Match[str]) -> MarkedTable:
    try:
        tie = json.loads(end["json"])
        if tie["format"] > FORMAT:
            raise file_error(
                path, _line(end), "this table is from a newer harness; upgrade harness"
            )
        request = TypeAdapter(Request).validate_json(start["json"])
        body = start.string[start.end() : end.start()]
        style, latex = request.style, bool(start["tex"])
        sealed = latex and tie["format"] == 1 and (style.caption or style.label)
        return MarkedTable(
            _captionless(request),
            body,
            tuple(tie["records"]),
            tie["seal"],
            latex,
            tie["format"],
            f"\\caption{{{escaped(style.caption or '')}}}" if sealed else "",
            _line(start),
            (start.start(), end.end("marker")),
        )
    except (ValueError, KeyError, TypeError):
        raise file_error(
            path, _line(start), "this table's markers are damaged; restore them"
        ) from None


def _captionless(request: Request) -> Request:
    return replace(request, style=replace(request.style, caption=None))


def _around_caption(body: str) -> tuple[str, str, str]:
    """The text before the `\\caption` command, the command, and the text after it."""
    start = _CAPTION.search(body)
    if start and (end := end_of_group(body, start.end())):
        return body[: start.start()], body[start.start() : end], body[end:]
    return body, "", ""


def _marker(kind: str, content: object, latex: bool) -> str:
    # Escaped, so that no name can close the comment.
    text = json.dumps(content, ensure_ascii=False).replace(">", "\\u003e")
    return f"% harness {kind} {text}" if latex else f"<!-- harness {kind} {text} -->"


def _seal(body: str, format: int) -> str:
    words = re.findall(rf"[-+−]?\d+(?:\.\d+)?|[^\W_]+|[{BETTER}{WORSE}]", body)
    return digest_of([word for word in words if format > 1 or word not in (BETTER, WORSE)])[:16]


def _line(match: re.Match[str]) -> int:
    return match.string.count("\n", 0, match.start()) + 1
