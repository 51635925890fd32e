"""Every kind of fault in a TREC run that could not be read, so that its author can mend all."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from math import isfinite
from pathlib import Path

from harness.core.errors import HarnessError, display_path, file_error
from harness.core.words import count, listed
from harness.formats.containers.fields import TREC_RUN, Layout, is_number
from harness.formats.containers.streams import blocks_of, read_chunks
from harness.formats.typed_rows import cited

_LINES_NAMED = 5
_MOST_LINES = 10_000_000
"""The search is line by line, so it stops here."""
_Fault = tuple[str, int, str]
"""Its kind, its line and its cause."""


def with_all_faults(first: HarnessError, path: Path) -> HarnessError:
    """The reader's error, which is the first fault that it met, followed by the file's others."""
    kinds: dict[str, list[tuple[int, str]]] = defaultdict(list)
    # What cannot be decoded or unpacked ends the search, and is the reader's own error.
    with suppress(HarnessError):
        for kind, line, cause in _faults(path):
            kinds[kind].append((line, cause))
    said = [str(first)]
    met = said[0].removeprefix(f"{display_path(path)}:").partition(":")[0]
    for faults in kinds.values():
        # The reader passes over queries that the key lacks, so its fault may not be the earliest.
        (line, cause), *others = sorted(faults, key=lambda fault: str(fault[0]) != met)
        lines = listed((f"{line}" for line, _ in others), _LINES_NAMED)
        more = f"\n  the same on {'lines' if others[1:] else 'line'} {lines}" if others else ""
        if str(line) == met and said[0] == str(first):
            said[0] += more
        else:
            said.append(f"{file_error(path, line, cause)}{more}")
    return HarnessError("\n".join(said))


def _faults(path: Path) -> Iterator[_Fault]:
    """None for a file that does not start as a TREC run."""
    layout, is_trec = Layout(TREC_RUN), False
    seen: dict[bytes, dict[bytes, int]] = defaultdict(dict)
    tags: set[bytes] = set()
    for start, block in blocks_of(read_chunks(path), path):
        lines = block.split(b"\n")
        is_trec = is_trec or any(_is_hit(layout.split(text)) for text in lines[:10])
        if not is_trec or start > _MOST_LINES:
            return
        for line, text in enumerate(lines, start):
            if not (fields := layout.split(text)) or (
                fields[0].startswith(b"#") and layout.is_comment(text)
            ):
                continue
            if len(fields) != 6 and not layout.has_remark(fields):
                yield "fields", line, f"the line has {count(len(fields), 'field')}, not 6"
                continue
            query, _, doc, rank, score, tag = fields[:6]
            for name, text in (("rank", rank), ("score", score)):
                if not (is_number(text) and isfinite(float(text))):
                    yield name, line, f"the {name} {cited(text.decode())} is not a finite number"
            if (earlier := seen[query].setdefault(doc, line)) != line:
                twice = f"is twice in the ranking of query {cited(query.decode())}"
                yield (
                    "twice",
                    line,
                    f"document {cited(doc.decode())} {twice}, first on line {earlier}",
                )
            if tags and tag not in tags:
                yield "tag", line, f"the run's tag changes to {cited(tag.decode())}"
            tags.add(tag)


def _is_hit(fields: list[bytes]) -> bool:
    return len(fields) == 6 and all(map(is_number, fields[3:5]))
